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
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
	"github.com/sidereal-scheduler/sidereal/internal/waitfor"
)

// waitForRetryInterval is how often to retry if the address in scheduler.wait_for cannot be used.
const waitForRetryInterval = time.Second

// applicationWait tracks the wait for the application whose address is in scheduler.wait_for. The wait
// ends permanently when the application answers, or when an operator turns standby on or off.
type applicationWait struct {
	mu sync.Mutex
	// cfg has the address to wait for. It is nil when there is no wait.
	cfg *config.Config
	// cancelAttempt interrupts waitForApplication when cfg changes.
	cancelAttempt context.CancelFunc
}

// beginStandby sets up the standby that Options.Standby or scheduler.wait_for asks for. It returns
// the commands that the engine must apply before it starts any run. In a cluster, wait_for delays
// only this node's runs, because each node has its own application.
func (a *app) beginStandby() []model.Command {
	cfg := a.localConfig()
	mustWait := cfg.Scheduler.WaitFor != ""
	if mustWait && a.cluster != nil {
		a.waitFor.cfg = cfg
		a.publish(event.Event{Kind: event.SchedulerStandby, Node: a.engine.Node, Note: "this node takes no runs until scheduler.wait_for answers"})
	}
	if a.opts.Standby {
		return []model.Command{{Verb: model.DoStandby, Note: "on standby until `sidereal standby --off`"}}
	}
	if mustWait && a.cluster == nil {
		a.waitFor.cfg = cfg
		return []model.Command{{Verb: model.DoStandby, Note: "on standby until scheduler.wait_for answers"}}
	}
	return nil
}

func (a *app) endStandby(note string) {
	if a.cluster != nil {
		a.publish(event.Event{Kind: event.SchedulerResumed, Node: a.engine.Node, Note: note})
	} else {
		a.engine.Post(model.Command{Verb: model.DoEndUntimedStandby, Note: note})
	}
}

// waitForApplication ends the standby once scheduler.wait_for answers. It returns when the wait or ctx ends.
func (a *app) waitForApplication(ctx context.Context) {
	var errs errorReporter
	for ctx.Err() == nil {
		attempt, cancel := context.WithCancel(ctx)
		cfg := a.waitFor.beginAttempt(cancel)
		if cfg == nil {
			cancel()
			return
		}
		note, err := a.waitForAddress(attempt, cfg)
		if err == nil {
			a.waitFor.end(func() { a.endStandby(note) })
		} else if attempt.Err() == nil {
			errs.report(a.publish, err, "scheduler.wait_for cannot be used, so the standby continues")
			fswatch.Sleep(attempt, waitForRetryInterval)
		}
		cancel()
	}
}

// waitForAddress waits until the address in scheduler.wait_for answers. It returns a note for the
// log that says why the wait has ended.
func (a *app) waitForAddress(ctx context.Context, cfg *config.Config) (note string, err error) {
	if cfg.Scheduler.WaitFor == "" {
		return "scheduler.wait_for was removed from the config, so the standby ends", nil
	}
	address, err := a.expandReferences(cfg, cfg.Scheduler.WaitFor)
	if err != nil {
		return "", err
	}
	return "scheduler.wait_for has answered, so the standby ends", waitfor.Wait(ctx, address)
}

func (s *applicationWait) isWaiting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cfg != nil
}

// beginAttempt saves the cancel function of a new attempt to reach the application. It returns the
// config with the address, or nil if the wait has ended.
func (s *applicationWait) beginAttempt(cancel context.CancelFunc) *config.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancelAttempt = cancel
	return s.cfg
}

// setConfig makes a wait that is in progress use a new config's address.
func (s *applicationWait) setConfig(cfg *config.Config) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cfg != nil {
		s.replaceLocked(cfg)
	}
}

// end ends the wait and calls onEnd, if a wait is in progress. It calls onEnd with the lock held, so
// that a command from onEnd reaches the engine before any later standby command from an operator.
func (s *applicationWait) end(onEnd func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cfg != nil {
		s.replaceLocked(nil)
		onEnd()
	}
}

func (s *applicationWait) replaceLocked(cfg *config.Config) {
	s.cfg = cfg
	if s.cancelAttempt != nil {
		s.cancelAttempt()
	}
}

// operatorScheduler is the scheduler that the API uses. A command that turns standby on or off also
// ends the wait for scheduler.wait_for.
type operatorScheduler struct {
	engine.Scheduler
	waitFor *applicationWait
}

func (o operatorScheduler) Do(ctx context.Context, commands ...model.Command) ([]model.Reply, error) {
	if slices.ContainsFunc(commands, func(c model.Command) bool { return c.Verb == model.DoStandby || c.Verb == model.DoStart }) {
		o.waitFor.end(func() {})
	}
	return o.Scheduler.Do(ctx, commands...)
}
