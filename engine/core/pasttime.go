package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// A trigger that is added at run time may arrive after its first time: the
// request was slow, or the run that added it went on working. Such a time is
// late, and the trigger's misfire policy decides. The past times of a schedule
// that began long ago are not owed, as for a trigger in the file.

// firstOwedTime returns the past time that a newly added trigger owes first, or zero.
func (s *State) firstOwedTime(def *config.Trigger) time.Time {
	if def.Schedule.Startup() {
		return time.Time{}
	}
	times := def.Schedule.Bind(s.now)
	first, ok := times.Next(model.FromMillis(0))
	if !ok || !first.Before(s.now) {
		return time.Time{}
	}
	if _, continues := times.Next(justBefore(s.now)); !continues {
		if first.Before(s.Horizon()) {
			return time.Time{} // Such as a cron schedule with no start, whose end has passed.
		}
		return first
	}
	if s.now.Sub(first) > s.cfg.Scheduler.MisfireThreshold {
		return time.Time{}
	}
	return first
}

// checkNotExpired refuses a new trigger that would never run, or whose times may
// have run already under a trigger that has since been forgotten.
func (s *State) checkNotExpired(j *job, def *config.Trigger) error {
	if def.Schedule.Startup() {
		return nil
	}
	times := def.Schedule.Bind(s.now)
	if _, remains := times.Next(later(justBefore(s.Horizon()), j.ForgottenUntil)); remains {
		return nil
	}
	count, last := times.Span(model.FromMillis(0), s.now)
	if count == 0 {
		return model.Refuse(model.Invalid, "the trigger %q has no time at all; check its schedule", def.Name)
	}
	return model.Refuse(model.Invalid, "the last time of the trigger %q, %s, is older than the history that is kept (history.keep is %s), so it may have run already; give it a later time",
		def.Name, event.FormatTime(last), schedule.FormatDuration(s.cfg.History.Keep))
}

// replaceAdded starts a trigger that is added at run time, in place of old unless that is nil.
func (r *reload) replaceAdded(j *job, old *trigger, def *config.Trigger) *trigger {
	// What the old trigger ran must not run again under the new schedule.
	settled := j.ForgottenUntil
	var ranAt time.Time
	if old != nil {
		ranAt = old.LastRun
		r.dropTrigger(old)
	}
	t := r.newPosition(j, def)
	if first := r.firstOwedTime(def); !first.IsZero() {
		if !t.oneShot() || first.Equal(ranAt) {
			settled = later(settled, ranAt)
		}
		t.After = later(justBefore(first), settled)
		t.Moves = t.grid().Moves(t.After)
		t.bind()
	}
	r.announceTrigger(t)
	return t
}
