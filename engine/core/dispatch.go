package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// holdReview is the least time between two records of a held trigger's lost
// times, so that a quick one does not cost a commit at each of them.
const holdReview = time.Second

// sleep takes the trigger out of any queue, until its next time.
func (s *State) sleep(t *trigger) {
	t.line.leave()
	if t.Next.IsZero() {
		t.timer.leave()
		return
	}
	s.wakeAt(t, t.startOf(t.Next))
}

func (s *State) wakeAt(t *trigger, at time.Time) {
	s.timers.put(&t.timer, 0, at.UnixMilli())
}

// wake deals with every timer that has run out.
func (s *State) wake() {
	for now := s.now.UnixMilli(); s.timers.Len() > 0 && s.timers.entries[0].at <= now; {
		t := s.timers.take()
		if t.removed() {
			s.giveUp(t)
		} else {
			s.enqueue(t)
		}
	}
}

// enqueue puts a due trigger in line: behind its own job if that is running,
// and otherwise for a slot.
func (s *State) enqueue(t *trigger) {
	q := &t.job.pool.waiting
	if t.job.running > 0 {
		q = &t.job.waiting
	}
	q.put(&t.line, t.def.Priority, t.oldest().UnixMilli())
	s.queued = append(s.queued, t)
}

// dispatch fills the free slots, and notes why the other due triggers wait.
func (s *State) dispatch() {
	for _, p := range s.pools {
		for p.running < p.size && p.waiting.Len() > 0 {
			if t := p.waiting.take(); t.job.running > 0 {
				s.enqueue(t)
			} else {
				s.fire(t)
			}
		}
	}
	for _, t := range s.queued {
		if t.line.queue != nil {
			s.hold(t)
		}
	}
	s.queued = emptied(s.queued)
}

// hold keeps a due trigger waiting. The times that newer ones have overtaken go
// on record as it waits, so a stuck job shows at once.
func (s *State) hold(t *trigger) {
	if t.startOf(t.Next).After(s.now) {
		s.sleep(t) // The clock was set back.
		return
	}
	s.missOvertaken(t)
	t.held = event.ReasonPoolFull
	if t.job.running > 0 {
		t.held = event.ReasonOverlap
	}
	if following := t.timeAfter(t.Next); following.IsZero() || t.runsEveryTime() {
		t.timer.leave()
	} else {
		s.wakeAt(t, later(t.startOf(following), s.now.Add(holdReview)))
	}
}

// advance moves the trigger past a time that is now on record.
func (s *State) advance(t *trigger, at, following time.Time) {
	t.Previous = at
	t.advance(at, following)
	t.down = t.down && following.Before(s.up)
	s.save(t)
}
