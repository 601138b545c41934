package engine

import (
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/leader"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Run schedules cfg's jobs as a single engine, until a shutdown is complete.
func (e *Engine) Run(ctx context.Context, db store.Store, runner Runner, cfg *config.Config) error {
	defer close(e.stopped)
	l := e.newLoop(runner)
	committed := func(batch *core.Batch) {
		// Update Health before the batch's events and replies are sent, so that their receivers see a healthy engine.
		l.setHealth(Health{Leading: true})
		e.pruning.countOutput(batch)
	}
	opts := leader.Options{Store: db, Committed: committed, Events: e.Events, Start: l.startRun, Cancel: runner.Cancel}
	lead, err := leader.Open(ctx, opts, core.Identity{Node: e.Node, Labels: e.Labels, Session: e.newSession(), Paging: e.Paging})
	if err != nil {
		return err
	}
	lead.State().SetPreviousConfig(e.takePreviousConfig())
	l.role = &single{Leader: lead, loop: l, steppedAt: e.Runtime.Now()}
	l.role.add(&inputs{Inputs: core.Inputs{Config: cfg}})
	if err := l.run(ctx, db); err != nil {
		return err
	}
	e.Events.Publish(l.stoppedEvent())
	return nil
}

// single is the role of an engine that does not share its store. It always leads, and sends no heartbeats.
type single struct {
	*leader.Leader
	loop      *loop
	cfg       *config.Config
	steppedAt time.Time
}

func (s *single) add(in *inputs) {
	if in.Config != nil {
		s.cfg = in.Config
	}
	s.Add(&core.Inputs{Config: in.Config, Results: in.Results, Progress: in.Progress, Stop: in.Stop, Halt: in.Halt})
	s.AddNotices(in.ExternalEvents)
	for _, r := range in.requests {
		s.Submit(r)
	}
}

func (s *single) tick(ctx context.Context) error {
	l := s.loop
	s.Add(&core.Inputs{Elapsed: l.now.Sub(s.steppedAt)})
	s.steppedAt = l.now
	err := s.Step(ctx, l.wallTime(l.now))
	fenced := errors.Is(err, store.ErrFenced)
	if err != nil {
		l.setHealth(Health{Err: err, Leading: !fenced})
	}
	if !fenced {
		// The limits apply even if the commit failed, since a lower limit may free a full disk.
		l.pruning.setLimits(s.cfg.History, s.State().HorizonFor(s.cfg.History.Keep))
	}
	return err
}

func (s *single) UntilNextTick() time.Duration { return s.until((*core.State).NextWake) }
func (s *single) UntilNextWork() time.Duration { return s.until((*core.State).NextWork) }

func (s *single) until(nextStep func(*core.State) (time.Time, bool)) time.Duration {
	if s.HasInputs() {
		return 0
	}
	if wake, ok := nextStep(s.State()); ok {
		return wake.Sub(s.loop.wallTime(s.loop.Runtime.Now()))
	}
	return forever
}

func (s *single) Config() *config.Config   { return s.cfg }
func (s *single) LeaderState() *core.State { return s.State() }
func (s *single) Flushed() bool            { return !s.HasInputs() }
func (s *single) HasListenerRuns() bool    { return s.State().ListenersBusy() }
