package core

import (
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

func (r *reload) removeJob(j *job) {
	j.def, j.seen = nil, nil
	r.lingering[j.Key] = j
	if j.RemovedAt.IsZero() {
		j.RemovedAt = r.now
		r.saveJob(j)
		r.news.add(event.JobRemoved, j.Key, nil)
	}
	for _, t := range slices.Clone(j.triggers) {
		r.removeTrigger(t)
	}
}

// removeTrigger stops a trigger and keeps its position, since the file may only
// be half saved, or the edit be reverted.
func (r *reload) removeTrigger(t *trigger) {
	if t.spec == nil && !r.recall(t) {
		return
	}
	t.def = nil
	t.line.leave()
	r.lingering[t.Job] = t.job
	if !t.removed() {
		t.RemovedAt, t.BackBy = r.now, r.now.Add(r.cfg.Scheduler.MisfireThreshold)
		r.save(t)
		r.news.add(event.TriggerRemoved, t.Job, t)
	}
	r.awaitReturn(t)
}

func (s *State) awaitReturn(t *trigger) {
	if !t.BackBy.IsZero() {
		s.wakeAt(t, t.BackBy.Add(time.Millisecond))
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

// giveUp records what a trigger owed when it was removed, now that it has not come back.
func (s *State) giveUp(t *trigger) {
	s.missDowntime(t, justBefore(t.RemovedAt))
	s.pass(t, justBefore(t.RemovedAt), Skipped, event.ReasonRemoved)
	t.BackBy, t.LateSince, t.held = time.Time{}, time.Time{}, ""
	s.save(t)
}

// restore brings a removed trigger back, without the times that its job ran meanwhile.
func (r *reload) restore(t *trigger) {
	j := t.job
	if t.BackBy.IsZero() || r.now.After(t.BackBy) {
		r.giveUp(t)
		r.pass(t, later(justBefore(r.now), j.lastRun()), Skipped, event.ReasonRemoved)
	} else if t.held == "" {
		t.held = event.ReasonRemoved
	}
	for _, other := range j.triggers {
		if other != t {
			t.Taken = t.Taken.union(other.Ran).after(t.After)
		}
	}
	t.RemovedAt, t.BackBy = time.Time{}, time.Time{}
	if !r.due(t) {
		t.held = ""
	}
	r.save(t)
	r.news.add(event.TriggerAdded, j.Key, t)
}

// taken reports whether the job has run at already, through another trigger
// while this one was away or the clock was ahead.
func (t *trigger) taken(at time.Time) bool {
	_, taken := t.Taken.find(at)
	return taken || slices.ContainsFunc(t.job.triggers, func(other *trigger) bool { return other.ranAhead(at) })
}

// awaitsReturn reports whether one of the job's triggers could yet come back as merely late.
func (j *job) awaitsReturn() bool {
	return slices.ContainsFunc(j.triggers, func(t *trigger) bool { return !t.BackBy.IsZero() })
}

// lastRun is the latest time that any of the job's triggers ran.
func (j *job) lastRun() (last time.Time) {
	for _, t := range j.triggers {
		last = later(last, t.LastRun)
	}
	return last
}

// sweep forgets, now and then, what has been removed for as long as history is kept.
func (s *State) sweep() {
	if len(s.lingering) == 0 || s.now.Before(s.sweepAt) {
		return
	}
	s.sweepAt = s.now.Add(min(s.cfg.History.Keep, time.Minute))
	horizon := s.Horizon()
	for _, key := range slices.Sorted(maps.Keys(s.lingering)) {
		j := s.lingering[key]
		for _, t := range slices.Clone(j.triggers) {
			if t.removed() && t.BackBy.IsZero() && t.RemovedAt.Before(horizon) {
				s.forgetTrigger(t)
			}
		}
		switch {
		case slices.ContainsFunc(j.triggers, (*trigger).removed):
		case j.def != nil:
			delete(s.lingering, key)
		case j.running == 0 && j.RemovedAt.Before(horizon):
			delete(s.lingering, key)
			delete(s.jobs, key)
			s.out.Changes.ForgottenJobs = append(s.out.Changes.ForgottenJobs, key)
		}
	}
}

func (s *State) forgetTrigger(t *trigger) {
	t.job.triggers = slices.DeleteFunc(t.job.triggers, func(other *trigger) bool { return other == t })
	s.out.Changes.ForgottenPositions = append(s.out.Changes.ForgottenPositions, t.ID)
}
