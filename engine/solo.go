package engine

import (
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// solo is the role of an engine that has its store to itself.
type solo struct {
	loop    *loop
	machine *Machine
	inbox   Inbox
	cfg     *config.Config
	last    time.Time
	// orders wait for the replies to the inbox's commands, and questions for the turn to end.
	orders    []order
	questions []question
}

func (s *solo) take(m mail) {
	in := &s.inbox
	if m.Config != nil {
		in.Config, s.cfg = m.Config, m.Config
	}
	in.Results = append(in.Results, m.Results...)
	for _, output := range m.Progress {
		in.AddProgress(output)
	}
	in.ExternalEvents = bounded(in.ExternalEvents, m.ExternalEvents)
	for _, o := range m.orders {
		in.Commands = append(in.Commands, o.commands...)
	}
	in.Stop, in.Halt = in.Stop || m.Stop, in.Halt || m.Halt
	s.orders, s.questions = append(s.orders, m.orders...), append(s.questions, m.questions...)
}

func (s *solo) turn(ctx context.Context) error {
	l := s.loop
	s.inbox.Elapsed += l.last.Sub(s.last)
	s.last = l.last
	batch, err := s.machine.Turn(ctx, l.wall(l.last), &s.inbox)
	l.beat(Health{Err: err, Leading: !errors.Is(err, store.ErrFenced)})
	if !errors.Is(err, store.ErrFenced) {
		// The limits apply even if the commit failed, since a lower one may free a full disk.
		l.retain(s.cfg.History, s.machine.State().HorizonFor(s.cfg.History.Keep))
	}
	if err == nil {
		s.act(batch)
	}
	return err
}

func (s *solo) act(batch *core.Batch) {
	l := s.loop
	if len(batch.Events) > 0 {
		l.Events.Publish(batch.Events...)
	}
	for i := range batch.Starts {
		l.start(batch.Starts[i])
	}
	for _, cancel := range batch.Cancels {
		l.runner.Cancel(cancel.Run, cancel.Reason)
	}
	for replies := batch.Replies; len(s.orders) > 0 && len(s.orders[0].commands) <= len(replies); s.orders = s.orders[1:] {
		n := len(s.orders[0].commands)
		s.orders[0].replies <- replies[:n:n]
		replies = replies[n:]
	}
	l.noteOutput(batch.Changes.Outputs)
}

func (s *solo) answer() {
	for _, q := range s.questions {
		q.answer <- s.machine.State().Answer(q.query)
	}
	s.questions = nil
}

func (s *solo) pause() time.Duration {
	if !s.inbox.Empty() {
		return 0
	}
	if wake, ok := s.machine.State().NextWake(); ok {
		return wake.Sub(s.loop.wall(time.Now()))
	}
	return maxSleep
}

func (s *solo) config() *config.Config { return s.cfg }
func (s *solo) settled() bool          { return s.inbox.Empty() }
func (s *solo) hasResults() bool       { return len(s.inbox.Results) > 0 }
func (s *solo) busy() bool             { return s.machine.State().ListenersBusy() }
