package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

func (r *reload) removeJob(j *job) {
	j.def = nil
	r.rearm(j)
	r.lingering[j.Key] = j
	justRemoved := j.RemovedAt.IsZero()
	if justRemoved {
		j.RemovedAt = r.now
		r.saveJob(j)
		r.news.add(event.JobRemoved, j.Key, nil)
	}
	for _, t := range slices.Clone(j.triggers) {
		r.removeTrigger(t)
	}
	if justRemoved {
		r.warnOfOrphans(j)
	}
}

// removeTrigger stops a trigger and keeps its position, since the file may only
// be half saved, or the edit be reverted.
func (r *reload) removeTrigger(t *trigger) {
	if t.spec == nil && !r.recall(t) {
		return
	}
	t.def = nil
	t.waiter.rest()
	r.lingering[t.Job] = t.job
	if !t.removed() {
		t.RemovedAt, t.ReturnBy = r.now, r.now.Add(r.cfg.Scheduler.MisfireThreshold)
		t.job.returning++
		r.save(t)
		r.news.add(event.TriggerRemoved, t.Job, t)
	}
	r.awaitReturn(t)
}

func (s *State) awaitReturn(t *trigger) {
	if !t.ReturnBy.IsZero() {
		s.wakeAt(&t.waiter, t.ReturnBy.Add(time.Millisecond))
	}
}

// recall reads a schedule that only the store still has, for the times it owes.
func (r *reload) recall(t *trigger) bool {
	spec, err := schedule.ParseKey(t.Schedule, r.cfg.Calendars[t.Calendar])
	if err == nil {
		spec, err = spec.Excluding(t.Exclusion)
	}
	if err != nil {
		e := r.emit(event.SchedulerError, t.Job, t.Name)
		e.Note, e.Error = "forgetting a removed trigger whose schedule cannot be read", err.Error()
		r.forgetTrigger(t)
		return false
	}
	r.closePast(t)
	t.spec = spec
	r.rebind(t)
	return true
}

// keepsItsTime reports whether the trigger still owes its time however long it is
// orphaned. A one-off that was added at run time does, as a queued request does.
func (t *trigger) keepsItsTime() bool { return t.Added != nil && t.oneShot() }

// giveUp records what a trigger owed when it was removed, now that it has not come back.
func (s *State) giveUp(t *trigger) {
	if !t.keepsItsTime() {
		s.skipOwedAtRemoval(t)
	}
	t.LateSince, t.held = time.Time{}, ""
	t.stopReturning()
	s.save(t)
}

func (s *State) skipOwedAtRemoval(t *trigger) {
	s.missDowntime(t, justBefore(t.RemovedAt))
	s.pass(t, justBefore(t.RemovedAt), model.Skipped, event.ReasonRemoved)
}

func (t *trigger) stopReturning() {
	if !t.ReturnBy.IsZero() {
		t.ReturnBy = time.Time{}
		t.job.returning--
	}
}

// restore brings a removed trigger back, without the times that its job ran meanwhile.
func (r *reload) restore(t *trigger) {
	j := t.job
	switch {
	case t.keepsItsTime():
		// If the store was restored from a backup meanwhile, the time may have run already.
		if restoredAt := r.ledger.RestoredAt; restoredAt.After(t.RemovedAt) {
			r.pass(t, justBefore(restoredAt), model.Skipped, event.ReasonRestored)
		}
		t.held = event.ReasonRemoved
	case t.ReturnBy.IsZero() || r.now.After(t.ReturnBy):
		r.giveUp(t)
		r.pass(t, later(justBefore(r.now), j.lastRun()), model.Skipped, event.ReasonRemoved)
	case t.held == "":
		t.held = event.ReasonRemoved
	}
	for _, other := range j.triggers {
		if other != t && !t.keepsItsTime() {
			t.RanByOthers = t.RanByOthers.Union(other.Ran).After(t.After)
		}
	}
	t.RemovedAt = time.Time{}
	t.stopReturning()
	if !r.due(t) {
		t.held = ""
	}
	r.save(t)
	r.news.add(event.TriggerAdded, j.Key, t)
}

// taken reports whether the job has run at already, through another trigger
// while this one was away or the clock was ahead.
func (t *trigger) taken(at time.Time) bool {
	_, taken := t.RanByOthers.Find(at)
	return taken || t.job.rewound && slices.ContainsFunc(t.job.triggers, func(other *trigger) bool { return other.ranAhead(at) })
}

// lastRun is the latest time that any of the job's triggers ran.
func (j *job) lastRun() (last time.Time) {
	for _, t := range j.triggers {
		last = later(last, t.LastRun)
	}
	return last
}
