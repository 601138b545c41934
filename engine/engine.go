// Package engine is the loop round the core: it gathers inputs, commits what
// the core decides, and only then starts runs and publishes events. Whatever
// arrives during one commit goes into the next.
package engine

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Options are an engine's parts.
type Options struct {
	Store  Store
	Runner Runner
	Events event.Sink
	Node   string
}

// Engine is one scheduler. Its methods are safe for concurrent use.
type Engine struct {
	Options
	mail      mailbox
	retention atomic.Pointer[Retention]
}

// New returns an engine that has not started.
func New(opts Options) *Engine {
	return &Engine{Options: opts, mail: mailbox{arrived: make(chan struct{}, 1)}}
}

// Apply puts a config in force. The config.loaded event says when it is.
func (e *Engine) Apply(cfg *config.Config) { e.mail.setConfig(cfg) }

// Stop begins a shutdown: nothing more starts, and the runs in progress have
// the config's shutdown timeout to end. A second call cancels them at once.
func (e *Engine) Stop() { e.mail.stop() }

// Run schedules cfg's jobs until a shutdown is complete.
func (e *Engine) Run(ctx context.Context, cfg *config.Config) error {
	machine, err := NewMachine(ctx, e.Store, core.Identity{Node: e.Node, Session: core.Session(rand.Uint64() | 1)})
	if err != nil {
		return err
	}
	var janitor sync.WaitGroup
	defer janitor.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	janitor.Go(func() { e.prune(ctx) })

	l := loop{Engine: e, machine: machine, cfg: cfg, last: time.Now()}
	l.inbox.Config = cfg
	if err := l.run(ctx); err != nil {
		return err
	}
	e.say(event.SchedulerStopped, l.cfg.Scheduler.Name+" has stopped", nil)
	return nil
}

func (e *Engine) say(kind event.Kind, note string, err error) {
	ev := event.Event{Time: time.Now(), Kind: kind, Node: e.Node, Note: note}
	if err != nil {
		ev.Error = err.Error()
	}
	e.Events.Publish(ev)
}
