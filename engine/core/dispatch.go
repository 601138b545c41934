package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// holdReview is the least time between two records of a held trigger's lost
// times, so that a quick one does not cost a commit at each of them.
const holdReview = time.Second

// sleep takes the trigger out of any queue, until its next time.
func (s *State) sleep(t *trigger) {
	if t.Next.IsZero() {
		t.waiter.rest()
		return
	}
	s.wakeAt(&t.waiter, t.startOf(t.Next))
}

// wakeAt has the waiter wait for a time, and for nothing else.
func (s *State) wakeAt(w *waiter, at time.Time) {
	w.line.leave()
	s.timers.put(&w.timer, 0, at.UnixMilli())
}

// wake deals with every timer that has run out.
func (s *State) wake() {
	for now := s.now.UnixMilli(); s.timers.Len() > 0 && s.timers.entries[0].at <= now; {
		switch w := s.timers.take(); {
		case w == w.job.deadline:
			s.overdue(w.job)
		case w.trigger != nil && w.trigger.removed():
			s.giveUp(w.trigger)
		default:
			s.enqueue(w)
		}
	}
}

// rearm sets the job's waiting runs and requests going again, after a change
// that may have stopped or freed them.
func (s *State) rearm(j *job) {
	for _, r := range j.runs {
		if r.record.Session == 0 {
			s.wakeAt(&r.waiter, r.record.DueAt)
		}
	}
	if j.backlog != nil {
		s.armBacklog(j.backlog)
	}
	s.armDeadline(j)
}

// rank returns what the waiter's turn goes by: its priority, and since when it is due.
func (w *waiter) rank() (priority int, since time.Time) {
	switch {
	case w.trigger != nil:
		return w.trigger.def.Priority, later(w.trigger.oldest(), w.trigger.caughtUp)
	case w.run != nil:
		return w.run.detail.Priority, w.run.record.DueAt
	}
	head := &w.backlog.window[0]
	return head.Detail.Priority, later(head.DueAt, head.Detail.RequestedAt)
}

// detail is that of the run, or of the backlog's first request.
func (w *waiter) detail() *model.Detail {
	if w.run != nil {
		return &w.run.detail
	}
	return w.backlog.window[0].Detail
}

// enqueue puts a due waiter in line: behind its own job if that is running,
// and otherwise for a slot.
func (s *State) enqueue(w *waiter) {
	j := w.job
	if w.backlog != nil && s.skipRestoredRequests(w.backlog) {
		return
	}
	if s.parks(w) || w.trigger != nil && s.skipsPaused(w.trigger) {
		return
	}
	if w.overlaps() && (!s.ledger.Standby || j.listener) && !s.settleOverlap(w) {
		return
	}
	q := &j.pool.waiting
	if w.overlaps() {
		q = &j.waiting
	}
	priority, since := w.rank()
	q.put(&w.line, priority, since.UnixMilli())
	if w.trigger != nil {
		s.queued = append(s.queued, w)
	}
}

// parks reports whether the waiter has to wait for more than time and a slot,
// and if so leaves it out of every queue until the job is rearmed.
func (s *State) parks(w *waiter) bool {
	j := w.job
	held := j.Paused && w.trigger == nil && !w.detail().Forced
	if j.def == nil || held || s.halted || s.stopping && !j.listener {
		w.rest()
		return true
	}
	return false
}

// overlaps reports whether the waiter's job is too busy for it. A run between
// attempts counts as running, for everything but another such run.
func (w *waiter) overlaps() bool {
	if w.job.def.Overlap == config.OverlapAllow {
		return false
	}
	if w.run != nil {
		return w.job.executing > 0
	}
	if w.job.Paused {
		// The retries that the pause holds up must not hold up a run by hand.
		return slices.ContainsFunc(w.job.runs, func(r *run) bool { return r.record.Session != 0 || r.detail.Forced })
	}
	return len(w.job.runs) > 0
}

// settleOverlap applies the job's policy, and reports whether the waiter is still due.
func (s *State) settleOverlap(w *waiter) bool {
	j, t := w.job, w.trigger
	if w.run != nil || t != nil && !s.due(t) {
		return true
	}
	// What was already owed when a run began waits for it. Otherwise a backlog,
	// or the times that fire-all keeps, would do away with each other.
	_, since := w.rank()
	if t != nil {
		since = t.latestDue(s.now)
	}
	switch {
	case j.def.Overlap == config.OverlapReplace:
		replaces := slices.ContainsFunc(j.runs, func(r *run) bool { return since.After(r.began) && r.detail.CancelReason == "" })
		if replaces && len(s.vetoesToAsk(w)) > 0 {
			return !s.askBeforeReplacing(w)
		}
		for _, r := range slices.Clone(j.runs) {
			if since.After(r.began) {
				s.cancel(r, event.ReasonReplaced)
			}
		}
	case j.def.Overlap == config.OverlapSkip && t != nil && (!t.runsEveryTime() || !t.Next.Before(j.runs[0].began)):
		s.missDowntime(t, s.now)
		s.skip(t, event.ReasonOverlap)
		return false
	}
	return true
}

// skip records the trigger's overdue times as skipped, and puts it to sleep.
func (s *State) skip(t *trigger, reason event.Reason) {
	if s.due(t) {
		s.pass(t, t.latestDue(s.now), model.Skipped, reason)
	}
	t.LateSince, t.held = time.Time{}, ""
	s.settle(t)
}

// dispatch fills the free slots, and notes why the other due triggers wait.
func (s *State) dispatch() {
	for _, p := range s.pools {
		if !s.ledger.Standby || p.name == config.ListenerPool {
			s.serve(p)
		}
	}
	for _, w := range s.queued {
		if w.line.queue != nil {
			s.hold(w.trigger)
		}
	}
	s.queued = emptied(s.queued)
}

func (s *State) serve(p *pool) {
	// stranded cannot run on any node that has a free slot, or do not fit in this step.
	var stranded []*waiter
	for p.waiting.Len() > 0 && s.place(p, nil) != nil {
		w := p.waiting.take()
		if s.parks(w) {
			continue
		}
		switch node := s.place(p, w.job, s.vetoesToAsk(w)...); {
		case w.overlaps():
			s.enqueue(w)
		case node == nil || !s.takeRoom(w, node):
			stranded = append(stranded, w)
		case w.trigger != nil:
			s.fire(w.trigger, node)
		case w.run != nil:
			s.hand(w.run, node)
		default:
			s.startRequest(w.backlog, node)
		}
	}
	for _, w := range stranded {
		priority, since := w.rank()
		p.waiting.put(&w.line, priority, since.UnixMilli())
	}
}

// hold keeps a due trigger waiting. The times that newer ones have overtaken go
// on record as it waits, so a stuck job shows at once.
func (s *State) hold(t *trigger) {
	if !s.due(t) {
		s.sleep(t) // The clock was set back.
		return
	}
	s.missOvertaken(t)
	switch {
	case s.ledger.Standby:
		t.held = event.ReasonStandby
	case t.waiter.overlaps():
		t.held = event.ReasonOverlap
	default:
		t.held, t.heldBy = event.ReasonPoolFull, s.holdersOf(t.job.pool)
	}
	following := t.timeAfter(t.Next)
	if t.runsEveryTime() {
		// It loses no time, but a new one may have a run to replace.
		following = (time.Time{})
		if t.job.def.Overlap == config.OverlapReplace {
			following = t.timeAfter(t.latestDue(s.now))
		}
	}
	if following.IsZero() || s.ledger.Standby {
		t.waiter.timer.leave()
	} else {
		s.timers.put(&t.waiter.timer, 0, later(t.startOf(following), s.now.Add(holdReview)).UnixMilli())
	}
}

// advance moves the trigger past a time that is now on record.
func (s *State) advance(t *trigger, at, following time.Time) {
	t.Previous = at
	t.advance(at, following)
	// The job's other triggers may still need a range that this one has passed, so it lasts as long as history.
	t.Closed = t.Closed.After(earlier(at, s.Horizon()))
	t.down = t.down && following.Before(s.up)
	s.save(t)
}
