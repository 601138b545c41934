package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// punctual is how late a run may start and not be a catch-up, which has to
// wait for its calendar.
const punctual = time.Second

// fire decides for a trigger that has a free slot and an idle job: it applies
// the rules for late times, and starts what they leave.
func (s *State) fire(t *trigger, node *model.Member) {
	if s.due(t) {
		s.skipMisfired(t)
		if s.waitsForCalendar(t) {
			return
		}
		s.catchUp(t, node)
	}
	s.settle(t)
}

// skipMisfired applies `misfire: skip` to a due trigger. It records its late times as missed.
func (s *State) skipMisfired(t *trigger) {
	if s.misfired(t) && t.def.Misfire == config.MisfireSkip {
		s.miss(t, justBefore(t.startable(s.now)))
		t.LateSince = time.Time{}
	}
}

// settle has a trigger that has moved on wait for whatever comes next.
func (s *State) settle(t *trigger) {
	switch {
	case t.Next.IsZero():
		if !t.spec.Startup() {
			s.emit(event.TriggerFinished, t.Job, t.label())
		}
		s.retireAdded(t)
		s.sleep(t)
	case t.startOf(t.Next).After(s.now):
		t.held = ""
		s.sleep(t)
	default:
		s.enqueue(&t.waiter)
	}
}

// catchUp starts the owed time that is to run now, if there is one.
func (s *State) catchUp(t *trigger, node *model.Member) {
	if !s.due(t) {
		return
	}
	if s.misfired(t) && t.restartsGrid() {
		s.restartGrid(t)
		if !s.due(t) {
			return
		}
	}
	following := t.timeAfter(t.Next)
	if !following.IsZero() && !following.After(s.now) {
		s.missOvertaken(t)
		following = t.timeAfter(t.Next)
	}
	if t.taken(t.Next) {
		s.pass(t, t.Next, model.Skipped, event.ReasonRemoved)
		t.LateSince = time.Time{}
		return
	}
	s.start(t, following, node)
}

func (s *State) due(t *trigger) bool {
	return !t.Next.IsZero() && !t.startOf(t.Next).After(s.now)
}

func (s *State) misfired(t *trigger) bool {
	return s.now.Sub(t.startOf(t.oldest())) > s.cfg.Scheduler.MisfireThreshold
}

// startable returns the first instant whose time, if it is one, is not yet late at now.
func (t *trigger) startable(now time.Time) time.Time {
	last := t.latestDue(now)
	if t.startOf(last).Before(now) {
		return last.Add(time.Millisecond)
	}
	return last
}

func (t *trigger) runsEveryTime() bool {
	return t.def.Misfire == config.MisfireFireAll || t.def.Misfire == config.MisfireNowExistingCount
}

func (t *trigger) restartsGrid() bool {
	return t.def.Misfire == config.MisfireNowExistingCount || t.def.Misfire == config.MisfireNowRemainingCount
}

// missOvertaken records all the overdue times but the latest, unless the policy runs them all.
func (s *State) missOvertaken(t *trigger) {
	if t.runsEveryTime() {
		return
	}
	now := s.now
	if t.down && now.Equal(s.up) && s.misfired(t) {
		now = justBefore(now) // A time at the very instant of the start was not missed.
	}
	if latest := t.latestDue(now); latest.After(t.Next) {
		t.LateSince = t.oldest()
		s.miss(t, justBefore(latest))
	}
}

// restartGrid gives up the overdue times, and begins the interval again from now.
func (s *State) restartGrid(t *trigger) {
	before := justBefore(s.now)
	left := t.times.Left(t.After)
	if t.def.Misfire == config.MisfireNowRemainingCount && left > 0 {
		left = t.times.Left(before) + 1
	}
	s.miss(t, before)
	if gap := t.lastGap(); gap != nil && gap.Until.Equal(t.After) {
		gap.Until = before
	}
	t.Restart, t.After, t.LateSince = model.IntervalRestart{Start: s.now, Left: left}, before, time.Time{}
	t.Moves = t.grid().Moves(before)
	t.bind()
	s.save(t)
}

// waitsForCalendar puts a catch-up off while its calendar excludes the present.
func (s *State) waitsForCalendar(t *trigger) bool {
	if t.Calendar == "" || !s.due(t) || s.now.Sub(t.startOf(t.oldest())) <= punctual {
		return false
	}
	allowed, ever := t.times.Allowed(s.now)
	switch {
	case !ever || t.def.Misfire == config.MisfireSkip && allowed.Sub(t.startOf(t.oldest())) > s.cfg.Scheduler.MisfireThreshold:
		s.miss(t, s.now) // It is not going to run, and must not make a later time look late.
		t.LateSince = time.Time{}
		return false
	case allowed.After(s.now):
		s.missOvertaken(t)
		s.wakeAt(&t.waiter, allowed)
		return true
	}
	return false
}
