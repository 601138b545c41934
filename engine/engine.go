// Package engine runs the scheduler's main loop. The loop collects inputs, gives
// them to the leader, and carries out the shutdown.
//
// Other goroutines add results, commands and queries to an input queue, which
// never makes them wait for a commit. In each iteration the loop takes what has
// arrived and calls the engine's role, which is one of these two:
//
//   - A single engine is always the leader. It calls [leader.Leader.Step] once.
//   - A member of a cluster calls [cluster.Node.Tick]. While the node is the
//     leader, Tick calls the same Step.
//
// Whatever arrives during one commit goes into the next, so a busy engine makes
// few and large commits. The loop then sleeps until an input arrives or a
// scheduled time is due.
//
// The loop also handles what both roles share. It retries with a backoff while
// the store is down, and alerts listeners of the outage. It tracks readiness. It
// prunes history in the background. At a shutdown it waits for the jobs, and
// then for the listeners.
//
// A notice is an event that is raised outside the core and waits to be given to
// the listeners. The core receives notices as [core.Inputs.ExternalEvents].
//
// The loop reads the time and waits only through a [Runtime], so the fault
// simulator runs this code on a virtual clock.
package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/cluster"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/leader"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

var (
	// ErrStopped is returned for a command or query that arrives after the engine has stopped.
	ErrStopped = errors.New("the scheduler has stopped")
	// ErrStoreDown is returned for commands that were refused because of a store outage. They have no effect.
	ErrStoreDown = errors.New("the store cannot be written")
	// ErrNoLeader is returned if a cluster's node got no response from a leader.
	ErrNoLeader = errors.New("the cluster has no leader that this node can reach; try again in a few seconds")
)

// Scheduler is a running engine, as the API, the file watchers and the jobs use it.
type Scheduler interface {
	// Do executes commands in one commit, and replies once the commit is durable.
	// After an error other than ErrStoreDown, the commands may still take effect.
	Do(ctx context.Context, commands ...model.Command) ([]model.Reply, error)
	// Ask reads the scheduler's current state.
	Ask(ctx context.Context, query model.Query) (model.Answer, error)
}

// Runner executes the runs of one node. The loop calls it, so no method may block.
type Runner interface {
	// Start begins a run, and reports its result exactly once.
	Start(start model.Start, to Reporter)
	// Cancel ends a run, if it is still in progress. The result is Interrupted if
	// the reason is a shutdown, and otherwise Cancelled.
	Cancel(run event.RunID, reason event.Reason)
}

// Reporter receives the output and the results of runs, from any goroutine. It never blocks.
type Reporter interface {
	// Progress saves the output so far, so that a crash does not lose it.
	Progress(output model.Output)
	// Done reports a run's result. It is the last call that a Runner makes for that run.
	Done(result model.Result)
}

// Options are an engine's settings.
type Options struct {
	Events event.Sink
	Node   string
	// Labels let jobs choose this node with run_on.
	Labels config.Labels
	// Runtime defaults to real time and goroutines.
	Runtime Runtime
	// Clock is the machine's wall clock. The default is Runtime.Now.
	Clock func() time.Time
	// Mask hides the secrets in an error of the store. It may be nil.
	Mask func(string) string
	// NoPruning keeps all history, whatever the config says.
	NoPruning bool
	// Paging is zero except in tests.
	Paging core.PagingLimits
	// AlwaysOverlap makes a cluster's leader decide ahead whenever it can, however few runs it has. Only tests set it.
	AlwaysOverlap bool
}

// Engine is one scheduler. Its methods are safe for concurrent use, also before Run.
type Engine struct {
	Options
	inputs inputQueue
	health atomic.Pointer[Health]
	// stopped is closed when Run or RunCluster returns.
	stopped chan struct{}

	pruning pruning
	outage  outage
	// deliveries send the alert about an outage.
	deliveries     taskGroup
	brokenPlugins  atomic.Pointer[[]string]
	previousConfig atomic.Pointer[config.Config]
}

// Health is the loop's status after its last iteration.
type Health struct {
	// At is when that iteration began, or zero before the first iteration. The loop iterates at least about once a second.
	At time.Time
	// Err is why the store cannot be written, or nil.
	Err      error
	Stopping bool
	// Leading is true if this engine decides what runs. A single engine always does.
	Leading bool
	// Roster is nil outside a cluster, and while the node has no session.
	Roster *cluster.Roster
	Readiness
}

// New returns an engine that has not started.
func New(opts Options) *Engine {
	if opts.Runtime == nil {
		opts.Runtime = systemRuntime{}
	}
	e := &Engine{Options: opts, stopped: make(chan struct{})}
	e.inputs.arrived = newSignal()
	e.pruning.startNow = newSignal()
	e.deliveries.init(opts.Runtime)
	e.health.Store(&Health{})
	e.inputs.addNotices(event.Event{Kind: event.NodeStarted})
	return e
}

// Apply makes cfg the active config of a single engine. It does not wait: a config.loaded event reports the change.
func (e *Engine) Apply(cfg *config.Config) {
	e.inputs.add(func(in *inputs) { in.Config = cfg })
}

// SetPreviousConfig gives the engine the config that this node used before it was restarted. Call it before Run.
// The audit log can then name the keys that were edited while the node was stopped.
func (e *Engine) SetPreviousConfig(cfg *config.Config) { e.previousConfig.Store(cfg) }

// takePreviousConfig returns the config only once, so that its memory can be freed.
func (e *Engine) takePreviousConfig() *config.Config { return e.previousConfig.Swap(nil) }

// Stop begins a shutdown. No more jobs start, and the runs in progress may continue
// until the config's shutdown timeout. A second call cancels those runs at once.
func (e *Engine) Stop() {
	e.inputs.add(func(in *inputs) { in.stopCalls++ })
}

// Health returns the loop's latest status.
func (e *Engine) Health() Health { return *e.health.Load() }

// Publish logs events from outside the core, and gives them to the listeners.
func (e *Engine) Publish(events ...event.Event) {
	e.Events.Publish(events...)
	e.inputs.addNotices(events...)
}

// EndRejection tells the leader that this node no longer rejects a plugin, or its config if plugin is empty. The
// leader then stops repeating the alert.
func (e *Engine) EndRejection(plugin string) {
	e.inputs.addNotices(event.Event{Kind: event.RejectionEnded, Plugin: plugin})
}

// Post is like Do, but does not wait. Commands that are posted before Run are executed before any job starts.
// In a cluster, the commands stay queued until there is a leader. The channel is closed if their replies are lost.
func (e *Engine) Post(commands ...model.Command) <-chan []model.Reply {
	r := leader.NewCommands(commands)
	r.WaitsForLeader = true
	e.inputs.addRequest(r)
	return r.Replies
}

// Do implements Scheduler.
func (e *Engine) Do(ctx context.Context, commands ...model.Command) ([]model.Reply, error) {
	if err := e.Health().Err; err != nil {
		return nil, fmt.Errorf("%w: %w", ErrStoreDown, err)
	}
	r := leader.NewCommands(commands)
	e.inputs.addRequest(r)
	return awaitResponse(ctx, r.Replies, e.stopped)
}

// Ask implements Scheduler. A single engine answers even while the store is down.
func (e *Engine) Ask(ctx context.Context, query model.Query) (model.Answer, error) {
	return core.AskInChunks(query, func(chunk model.Query) (model.Answer, error) {
		r := leader.NewQuery(chunk)
		e.inputs.addRequest(r)
		return awaitResponse(ctx, r.Answer, e.stopped)
	})
}

func awaitResponse[T any](ctx context.Context, response <-chan T, stopped <-chan struct{}) (value T, err error) {
	var received bool
	select {
	case value, received = <-response:
	case <-ctx.Done():
		return value, ctx.Err()
	case <-stopped:
		// The last commit may have sent the response.
		select {
		case value, received = <-response:
		default:
			return value, ErrStopped
		}
	}
	if !received {
		return value, ErrNoLeader
	}
	return value, nil
}

// wallTime returns the wall clock's time. now must be a fresh value of Runtime.Now.
func (e *Engine) wallTime(now time.Time) time.Time {
	if e.Clock != nil {
		return e.Clock()
	}
	return now
}

// newSession returns a random session id. It is never zero, because zero means no session.
func (e *Engine) newSession() model.Session { return model.Session(e.Runtime.Uint64() | 1) }

// report logs an event, and gives it to the listeners. During an outage, a store
// error is not given to the listeners, because they have already been alerted.
func (e *Engine) report(kind event.Kind, note string, err error) {
	logged := e.log(kind, note, err)
	if kind != event.SchedulerError || err == nil || !e.outage.active.Load() {
		e.inputs.addNotices(logged)
	}
}

// log logs an event and returns it. It does not give it to the listeners.
func (e *Engine) log(kind event.Kind, note string, err error) event.Event {
	logged := e.newEvent(kind, note)
	if err != nil {
		logged.Error = e.mask(err.Error())
	}
	e.Events.Publish(logged)
	return logged
}

func (e *Engine) newEvent(kind event.Kind, note string) event.Event {
	return event.Event{Time: e.wallTime(e.Runtime.Now()), Kind: kind, Node: e.Node, Note: note}
}

func (e *Engine) mask(text string) string {
	if e.Mask == nil {
		return text
	}
	return e.Mask(text)
}
