package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A standby is timed or untimed, and the scheduler can be on both at once. A restart ends only the untimed one. The
// time on a timed standby does not count towards expect_success_within.

// maxPastStandbys bounds Ledger.PastStandbys, because the ledger is written with every commit.
const maxPastStandbys = 8

func (s *step) onTimedStandby() bool { return !s.Ledger.TimedStandby.Until.IsZero() }

// standbyUntil returns when the scheduler leaves standby, or zero if that is not known.
func (s *step) standbyUntil() time.Time {
	if s.Ledger.StandbyContinues {
		return time.Time{}
	}
	return s.Ledger.TimedStandby.Until
}

// forgetUntimedStandby is called when the scheduler starts.
func (s *step) forgetUntimedStandby() {
	s.Ledger.StandbyContinues = false
	if !s.onTimedStandby() {
		s.Ledger.Standby = false
		s.Ledger.StandbyReason = ""
	}
}

// rewindStandby is called after the clock has jumped back. A timed standby that began in what is now the future begins
// again, with the same length.
func (s *step) rewindStandby() {
	if timed := &s.Ledger.TimedStandby; timed.From.After(s.Now) {
		*timed = model.StandbyPeriod{From: s.Now, Until: s.Now.Add(timed.Until.Sub(timed.From))}
	}
	s.Ledger.PastStandbys = slices.DeleteFunc(slices.Clone(s.Ledger.PastStandbys), func(p model.StandbyPeriod) bool { return p.Until.After(s.Now) })
}

// enterStandby carries out DoStandby.
func (d *dispatcher) enterStandby(c *model.Command) model.Reply {
	ledger := &d.Ledger
	oldUntil, oldReason := d.standbyUntil(), ledger.StandbyReason
	until := d.endOf(c)
	if !until.IsZero() {
		ledger.TimedStandby = model.StandbyPeriod{From: cursor.EarliestSet(ledger.TimedStandby.From, d.Now), Until: until}
	}
	ledger.StandbyContinues = until.IsZero() && d.onTimedStandby()
	ledger.StandbyReason = cmp.Or(c.Reason, ledger.StandbyReason)
	note := c.Note
	if details := describeEndAndReason(until, c.Reason); details != "" {
		note = "an operator has put the scheduler on standby" + details
	}
	entered := d.setStandby(true, note)
	return model.Reply{Changed: entered || !oldUntil.Equal(until) || oldReason != ledger.StandbyReason, Until: until}
}

// leaveStandby carries out DoStart. It reports whether the scheduler was on standby.
func (d *dispatcher) leaveStandby(note string) bool {
	d.endTimedStandby()
	d.Ledger.StandbyReason = ""
	return d.setStandby(false, note)
}

// endUntimedStandby carries out DoEndUntimedStandby. It reports whether the scheduler has left standby.
func (d *dispatcher) endUntimedStandby(note string) bool {
	d.Ledger.StandbyContinues = false
	return !d.onTimedStandby() && d.leaveStandby(note)
}

// endExpiredStandby ends a timed standby whose end has been reached, and reports whether there was one.
func (d *dispatcher) endExpiredStandby() bool {
	switch {
	case !d.onTimedStandby() || d.Ledger.TimedStandby.Until.After(d.Now):
		return false
	case d.Ledger.StandbyContinues:
		d.endTimedStandby()
	default:
		d.leaveStandby("the standby has reached its end")
	}
	return true
}

func (d *dispatcher) endTimedStandby() {
	if !d.onTimedStandby() {
		return
	}
	ledger := &d.Ledger
	ended := model.StandbyPeriod{From: ledger.TimedStandby.From, Until: cursor.Earlier(ledger.TimedStandby.Until, d.Now)}
	kept := ledger.PastStandbys[max(len(ledger.PastStandbys)+1-maxPastStandbys, 0):]
	ledger.PastStandbys = append(slices.Clone(kept), ended)
	ledger.TimedStandby = model.StandbyPeriod{}
	ledger.StandbyContinues = false
	for d.suspendedDeadlines.len() > 0 {
		d.timers.sleepUntil(d.suspendedDeadlines.pop(), d.Now)
	}
}

// checkDeadline is called when a job's deadline has passed. It marks the job as overdue, unless a timed standby has
// extended the deadline.
func (d *dispatcher) checkDeadline(w *waiter) {
	switch deadline := d.extendDeadline(w.job, w.job.firstDeadline()); {
	case d.onTimedStandby():
		d.suspendedDeadlines.put(&w.queued, rank{tieBreak: w.tieBreak})
	case deadline.After(d.Now):
		d.timers.sleepUntil(w, deadline)
	default:
		d.health.markOverdue(w.job)
	}
}

// extendDeadline adds to one of the job's deadlines the time that the scheduler has spent on timed standby, since the
// job's expect_success_within began to count towards that deadline.
func (s *step) extendDeadline(j *job, deadline time.Time) time.Time {
	if deadline.IsZero() {
		return deadline
	}
	since := deadline.Add(-j.def.ExpectSuccessWithin)
	for _, period := range s.Ledger.PastStandbys {
		if period.Until.After(since) && !period.From.After(deadline) {
			deadline = deadline.Add(period.Until.Sub(cursor.Later(period.From, since)))
		}
	}
	return deadline
}

// setStandby enters or leaves standby mode, and reports whether that is a change.
func (d *dispatcher) setStandby(standby bool, note string) bool {
	if d.Ledger.Standby == standby {
		return false
	}
	d.Ledger.Standby = standby
	kind := event.SchedulerResumed
	if standby {
		kind = event.SchedulerStandby
	}
	d.emit(kind, "", "").Note = note

	// The reason why triggers wait has changed, so reset their timers to enqueue them again. A job can have blocked
	// triggers only if it has a run or has waiters in a pool's or limit's queue, so it is enough to visit those jobs.
	var waiters []*waiter
	for _, p := range d.pools.all {
		for _, queue := range p.queues() {
			waiters = append(waiters, queue.items()...)
		}
	}
	for _, g := range d.limits.groups.backlogged {
		waiters = append(waiters, g.rest.items()...)
	}
	for _, l := range d.limits.contended {
		waiters = append(waiters, l.waiting.items()...)
	}
	for q := range d.turns.backlogged {
		waiters = append(waiters, q.rest.items()...)
	}
	for _, r := range d.runs.byID {
		waiters = append(waiters, &r.waiter)
	}
	for _, w := range waiters {
		j := w.job
		if w.kind == forTrigger {
			d.triggers.resetTimer(w.trigger)
		}
		for blocked := j.health().blocked; blocked != nil && blocked.triggers.len() > 0; {
			d.triggers.resetTimer(blocked.triggers.pop().trigger)
		}
	}
	return true
}
