// Package engine is the loop round the core: it gathers inputs, commits what
// the core decides, and only then starts runs and publishes events. Whatever
// arrives during one commit goes into the next.
package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

var (
	// ErrStopped is returned for a command or query that comes after the engine's end.
	ErrStopped = errors.New("the scheduler has stopped")
	// ErrStoreDown is returned for commands that were not passed on, and so have no effect.
	ErrStoreDown = errors.New("the store cannot be written")
	// ErrNoLeader is returned for one that a cluster's node could not get a response to.
	ErrNoLeader = errors.New("the cluster has no leader that this node can reach; try again in a few seconds")
)

// Scheduler is a running scheduler, as its API, watchers and jobs see it.
type Scheduler interface {
	// Do carries out commands in one commit, and replies once that is durable.
	// After an error other than ErrStoreDown they may yet take effect.
	Do(ctx context.Context, commands ...model.Command) ([]model.Reply, error)
	// Ask says how things stand.
	Ask(ctx context.Context, query model.Query) (model.Answer, error)
}

// Options are an engine's settings.
type Options struct {
	Events event.Sink
	Node   string
	// Clock is the machine's wall clock. The default is time.Now.
	Clock func() time.Time
	// Mask, if set, hides the secrets in an error of the store.
	Mask func(string) string
}

// Engine is one scheduler. Its methods are safe for concurrent use, also before Run.
type Engine struct {
	Options
	mail      mailbox
	retention atomic.Pointer[store.Retention]
	// newOutput counts the bytes of output since the last pruning. pruneNow starts the next one early.
	newOutput atomic.Int64
	pruneNow  chan struct{}
	// pruneErr is set while pruning keeps failing.
	pruneErr atomic.Pointer[error]
	pulse    atomic.Pointer[Health]
	ended    chan struct{}

	outage        outage
	alerts        alerts
	brokenPlugins atomic.Pointer[[]string]
	// leaderHealth is nil on a node that does not lead.
	leaderHealth atomic.Pointer[wire.Health]
}

// Health is the loop's sign of life.
type Health struct {
	// At is when it last turned, which it does at least every second or so. It is zero before the first turn.
	At time.Time
	// Err is why the store cannot be written, if it cannot.
	Err      error
	Stopping bool
	// Leading says that it is the one that schedules, as an engine on its own always is.
	Leading bool
	// Roster is nil outside a cluster, and while the node has no session.
	Roster *Roster
	Readiness
}

// New returns an engine that has not started.
func New(opts Options) *Engine {
	e := &Engine{Options: opts, mail: mailbox{arrived: make(chan struct{}, 1)}, ended: make(chan struct{})}
	e.pruneNow = make(chan struct{}, 1)
	e.pulse.Store(&Health{})
	return e
}

// Run schedules cfg's jobs until a shutdown is complete.
func (e *Engine) Run(ctx context.Context, store store.Store, runner Runner, cfg *config.Config) error {
	defer close(e.ended)
	machine, err := NewMachine(ctx, store, core.Identity{Node: e.Node, Session: randomSession()})
	if err != nil {
		return err
	}
	l := e.newLoop(runner)
	l.role = &solo{loop: l, machine: machine, last: time.Now()}
	l.role.take(mail{Inputs: core.Inputs{Config: cfg}})
	if err := l.runBeside(ctx, store); err != nil {
		return err
	}
	e.Events.Publish(l.farewell())
	return nil
}

func randomSession() model.Session { return model.Session(rand.Uint64() | 1) }

// wall returns the wall clock's time, given time.Now's.
func (e *Engine) wall(now time.Time) time.Time {
	if e.Clock != nil {
		return e.Clock()
	}
	return now
}

// Apply puts a config in force, outside a cluster. The config.loaded event says when it is.
func (e *Engine) Apply(cfg *config.Config) { e.mail.post(func(m *mail) { m.Config = cfg }) }

// Stop begins a shutdown: nothing more starts, and the runs in progress have
// the config's shutdown timeout to end. A second call cancels them at once.
func (e *Engine) Stop() { e.mail.post(func(m *mail) { m.stops++ }) }

// Health returns the loop's latest sign of life.
func (e *Engine) Health() Health { return *e.pulse.Load() }

// Publish logs events from outside the core, and gives them to the listeners.
func (e *Engine) Publish(events ...event.Event) {
	e.Events.Publish(events...)
	e.mail.notice(events...)
}

// Post is Do for a caller that does not wait. Before Run, its commands come before any start.
// In a cluster they wait for a leader, and the channel is closed if their replies are lost.
func (e *Engine) Post(commands ...model.Command) <-chan []model.Reply {
	return e.order(newOrder(commands, true))
}

func (e *Engine) order(o order) <-chan []model.Reply {
	e.mail.post(func(m *mail) { m.orders = append(m.orders, o) })
	return o.replies
}

// Do implements Scheduler.
func (e *Engine) Do(ctx context.Context, commands ...model.Command) ([]model.Reply, error) {
	if err := e.Health().Err; err != nil {
		return nil, fmt.Errorf("%w: %w", ErrStoreDown, err)
	}
	return await(ctx, e.order(newOrder(commands, false)), e.ended)
}

// Ask implements Scheduler. An engine on its own answers while the store is down, too.
func (e *Engine) Ask(ctx context.Context, query model.Query) (model.Answer, error) {
	q := question{query, make(chan model.Answer, 1)}
	e.mail.post(func(m *mail) { m.questions = append(m.questions, q) })
	return await(ctx, q.answer, e.ended)
}

func await[T any](ctx context.Context, result <-chan T, ended <-chan struct{}) (value T, err error) {
	var answered bool
	select {
	case value, answered = <-result:
	case <-ctx.Done():
		return value, ctx.Err()
	case <-ended:
		select {
		case value, answered = <-result:
		default:
			return value, ErrStopped
		}
	}
	if !answered {
		return value, ErrNoLeader
	}
	return value, nil
}

// say logs an event, and gives it to the listeners. During an outage they have had the alert, so a store's error is only logged.
func (e *Engine) say(kind event.Kind, note string, err error) {
	logged := e.logMasked(kind, note, err)
	if kind != event.SchedulerError || err == nil || !e.outage.open.Load() {
		e.mail.notice(logged)
	}
}

func ownEvent(at time.Time, node string, kind event.Kind, note string, err error) event.Event {
	e := event.Event{Time: at, Kind: kind, Node: node, Note: note}
	if err != nil {
		e.Error = err.Error()
	}
	return e
}
