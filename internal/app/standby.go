package app

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/waitfor"
)

// rewaitAfter is how soon a wait_for that cannot be resolved is tried again.
const rewaitAfter = time.Second

// standby is the wait for scheduler.wait_for, which ends for good once the
// application answers or an operator takes over.
type standby struct {
	mu sync.Mutex
	// cfg has the address to wait for. It is nil when there is no wait.
	cfg *config.Config
	// interrupt ends the present try.
	interrupt context.CancelFunc
}

// standBy returns the commands that must come before any start. In a cluster,
// wait_for holds back only this node: it is its own application that it waits for.
func (a *app) standBy(asked bool, cfg *config.Config) []model.Command {
	if cfg.Scheduler.WaitFor != "" && (!asked || a.cluster != nil) {
		a.standby.cfg = cfg
	}
	if a.cluster != nil && a.standby.waiting() {
		a.say(event.Event{Kind: event.SchedulerStandby, Node: a.engine.Node, Note: "this node takes no runs until scheduler.wait_for answers"})
	}
	switch {
	case asked:
		return []model.Command{{Verb: model.DoStandby, Note: "on standby until `sidereal standby --off`"}}
	case a.cluster == nil && a.standby.waiting():
		return []model.Command{{Verb: model.DoStandby, Note: "on standby until scheduler.wait_for answers"}}
	}
	return nil
}

func (a *app) endStandby(note string) {
	if a.cluster != nil {
		a.say(event.Event{Kind: event.SchedulerResumed, Node: a.engine.Node, Note: note})
	} else {
		a.engine.Post(model.Command{Verb: model.DoStart, Note: note})
	}
}

func (a *app) awaitApplication(ctx context.Context) {
	var trouble complaint
	for ctx.Err() == nil {
		try, cancel := context.WithCancel(ctx)
		cfg := a.standby.begin(cancel)
		if cfg == nil {
			cancel()
			return
		}
		note, err := a.waitFor(try, cfg)
		if err == nil {
			a.standby.end(func() { a.endStandby(note) })
		} else if try.Err() == nil {
			trouble.report(a, err, "scheduler.wait_for cannot be used, so the standby goes on")
			select {
			case <-try.Done():
			case <-time.After(rewaitAfter):
			}
		}
		cancel()
	}
}

func (a *app) waitFor(ctx context.Context, cfg *config.Config) (note string, err error) {
	if cfg.Scheduler.WaitFor == "" {
		return "scheduler.wait_for is out of the config, so the standby ends", nil
	}
	address, err := a.resolve(cfg, cfg.Scheduler.WaitFor)
	if err != nil {
		return "", err
	}
	return "scheduler.wait_for has answered, so the standby ends", waitfor.Wait(ctx, address)
}

func (s *standby) waiting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cfg != nil
}

// begin returns the config of the next try, or nil.
func (s *standby) begin(interrupt context.CancelFunc) *config.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interrupt = interrupt
	return s.cfg
}

// follow has a wait that is still going take a new config's address.
func (s *standby) follow(cfg *config.Config) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cfg != nil {
		s.switchTo(cfg)
	}
}

// end calls last if the wait was still going, before anyone else can end it.
func (s *standby) end(last func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cfg != nil {
		s.switchTo(nil)
		last()
	}
}

func (s *standby) switchTo(cfg *config.Config) {
	s.cfg = cfg
	if s.interrupt != nil {
		s.interrupt()
	}
}

// operated is the scheduler as operators have it: their word on standby ends the wait.
type operated struct {
	engine.Scheduler
	standby *standby
}

func (o operated) Do(ctx context.Context, commands ...model.Command) ([]model.Reply, error) {
	if slices.ContainsFunc(commands, func(c model.Command) bool { return c.Verb == model.DoStandby || c.Verb == model.DoStart }) {
		o.standby.end(func() {})
	}
	return o.Scheduler.Do(ctx, commands...)
}
