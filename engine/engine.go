// Package engine is the loop round the core: it gathers inputs, commits what
// the core decides, and only then starts runs and publishes events. Whatever
// arrives during one commit goes into the next.
package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// ErrStopped is returned for a command or query that comes after the engine's end.
var ErrStopped = errors.New("the scheduler has stopped")

// Scheduler is a running scheduler, as its API, watchers and jobs see it.
type Scheduler interface {
	// Do carries out commands in one commit, and replies once that is durable.
	// After an error they may yet take effect.
	Do(ctx context.Context, commands ...core.Command) ([]core.Reply, error)
	// Ask says how things stand.
	Ask(ctx context.Context, query core.Query) (core.Answer, error)
}

// Options are an engine's settings.
type Options struct {
	Events event.Sink
	Node   string
}

// Engine is one scheduler. Its methods are safe for concurrent use, also before Run.
type Engine struct {
	Options
	mail      mailbox
	retention atomic.Pointer[Retention]
	pulse     atomic.Pointer[Pulse]
	ended     chan struct{}
}

// Pulse is the loop's sign of life.
type Pulse struct {
	// At is when it last turned, which it does at least every second or so. It is zero before the first turn.
	At time.Time
	// Err is why the store cannot be written, if it cannot.
	Err      error
	Stopping bool
}

// New returns an engine that has not started.
func New(opts Options) *Engine {
	e := &Engine{Options: opts, mail: mailbox{arrived: make(chan struct{}, 1)}, ended: make(chan struct{})}
	e.pulse.Store(&Pulse{})
	return e
}

// Run schedules cfg's jobs until a shutdown is complete.
func (e *Engine) Run(ctx context.Context, store Store, runner Runner, cfg *config.Config) error {
	defer close(e.ended)
	session := core.Session(rand.Uint64() | 1)
	machine, err := NewMachine(ctx, store, core.Identity{Node: e.Node, Session: session})
	if err != nil {
		return err
	}
	var janitor sync.WaitGroup
	defer janitor.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	janitor.Go(func() { e.prune(ctx, store) })

	l := loop{Engine: e, machine: machine, runner: runner, cfg: cfg, last: time.Now(), live: make(map[event.RunID]bool)}
	l.inbox.Config = cfg
	if err := l.run(ctx); err != nil {
		l.cancel(true)
		return err
	}
	e.Events.Publish(l.farewell())
	return nil
}

// Apply puts a config in force. The config.loaded event says when it is.
func (e *Engine) Apply(cfg *config.Config) { e.mail.post(func(m *mail) { m.Config = cfg }) }

// Stop begins a shutdown: nothing more starts, and the runs in progress have
// the config's shutdown timeout to end. A second call cancels them at once.
func (e *Engine) Stop() { e.mail.post(func(m *mail) { m.stops++ }) }

// Pulse returns the loop's latest sign of life.
func (e *Engine) Pulse() Pulse { return *e.pulse.Load() }

// Publish logs events from outside the core, and gives them to the listeners.
func (e *Engine) Publish(events ...event.Event) {
	e.Events.Publish(events...)
	e.mail.notice(events...)
}

// Post is Do for a caller that does not wait. Before Run, its commands come before any start.
func (e *Engine) Post(commands ...core.Command) <-chan []core.Reply {
	o := order{commands, make(chan []core.Reply, 1)}
	e.mail.post(func(m *mail) { m.orders = append(m.orders, o) })
	return o.replies
}

// Do implements Scheduler.
func (e *Engine) Do(ctx context.Context, commands ...core.Command) ([]core.Reply, error) {
	if err := e.Pulse().Err; err != nil {
		return nil, fmt.Errorf("the store cannot be written: %w", err)
	}
	return await(ctx, e.Post(commands...), e.ended)
}

// Ask implements Scheduler. It answers while the store is down, too.
func (e *Engine) Ask(ctx context.Context, query core.Query) (core.Answer, error) {
	q := question{query, make(chan core.Answer, 1)}
	e.mail.post(func(m *mail) { m.questions = append(m.questions, q) })
	return await(ctx, q.answer, e.ended)
}

func await[T any](ctx context.Context, result <-chan T, ended <-chan struct{}) (none T, err error) {
	select {
	case value := <-result:
		return value, nil
	case <-ctx.Done():
		return none, ctx.Err()
	case <-ended:
	}
	select {
	case value := <-result:
		return value, nil
	default:
		return none, ErrStopped
	}
}

func (e *Engine) say(kind event.Kind, note string, err error) {
	ev := event.Event{Time: time.Now(), Kind: kind, Node: e.Node, Note: note}
	if err != nil {
		ev.Error = err.Error()
	}
	e.Publish(ev)
}
