package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
)

// maxSweptPerStep bounds how many jobs one step of a sweep visits.
const maxSweptPerStep = 1000

// sweeper deletes removed jobs, removed triggers and finished added triggers, once history.keep has passed since they
// were removed or finished.
type sweeper struct {
	*step
	tables
	renamer   *renamer
	lifecycle *lifecycle
	nextAt    time.Time
	// sweptThrough is the last key that an unfinished sweep has visited.
	sweptThrough string
}

func (s *sweeper) hasWork() bool { return s.jobs.expiring.Len() > 0 && !s.stopping }

// sweep visits the next page of expiring jobs, if a sweep is due.
func (s *sweeper) sweep() {
	if !s.hasWork() || s.Now.Before(s.nextAt) {
		return
	}
	s.nextAt = s.Now.Add(min(s.Config.History.Keep, time.Minute))
	jobs := s.jobs.expiring.page(s.sweptThrough, maxSweptPerStep)
	for _, j := range jobs {
		s.sweepJob(j)
	}
	s.sweptThrough = ""
	if len(jobs) == maxSweptPerStep {
		s.sweptThrough = jobs[len(jobs)-1].Key
	}
	if s.sweptThrough != "" || s.budgetSpent() {
		s.nextAt = s.Now
	}
}

func (s *sweeper) sweepJob(j *job) {
	horizon := s.Horizon()
	hasIdleTriggers := false
	for t := range j.triggers.all() {
		switch since, idle := idleSince(t); {
		case !idle:
		case t.InGracePeriod() || !since.Before(horizon):
			hasIdleTriggers = true
		default:
			s.forgetTrigger(t)
		}
	}
	switch {
	case hasIdleTriggers:
	case j.active():
		s.jobs.expiring.remove(j)
		s.touchJob(j) // A partition that has no triggers left can be paged.
	case j.disabled() || len(s.jobs.movingFrom(j)) > 0 || s.renamer.keepsFormerKey(j, horizon):
	case j.partition != nil && !j.expired(horizon) && !j.root().expired(horizon):
	case j.extra().RemovedAt.Before(horizon) || j.partition != nil:
		s.forgetJob(j)
	}
}

// idleSince returns when the trigger was removed, or when an added trigger reached the end of its schedule. It returns
// false if the trigger must be kept.
func idleSince(t *trigger) (since time.Time, idle bool) {
	if !t.Removed() {
		return t.After, t.Added() != nil && t.Ended()
	}
	// An orphaned trigger is kept until someone deletes it or corrects the config. But if its job was removed, it
	// expires like any removed trigger.
	jobRemoved := !t.job.active() && !t.job.disabled()
	return t.Extra().RemovedAt, jobRemoved || !t.orphaned()
}

// forgetTrigger deletes a trigger. For an added trigger, it first saves the last recorded scheduled time in the job,
// so that adding the same trigger again does not repeat any runs.
func (s *sweeper) forgetTrigger(t *trigger) {
	if t.Removed() && t.Added() != nil && t.Spec != nil {
		t.SkipRemovedThrough(cursor.JustBefore(t.Extra().RemovedAt)) // A one-shot trigger could still have run until now.
	}
	if j := t.job; t.Added() != nil && t.Previous.After(j.extra().ForgottenUntil) {
		j.editExtra().ForgottenUntil = t.Previous
		s.saveJob(j)
	}
	s.triggers.forget(t)
}

// forgetJob ends the job's retries and requests, and then deletes the job. That may take several steps.
func (s *sweeper) forgetJob(j *job) {
	switch done := s.lifecycle.endWaitingWork(j); {
	case !done:
		s.nextAt = s.Now
	case j.rowsOrEmpty().anyLeft():
		if j.rows.Scan.Kind == "" {
			s.rows.beginScan(j) // Each row is deleted when it is activated.
		}
		for _, p := range slices.Collect(j.partitionsInMemory()) {
			s.jobs.expiring.add(p)
		}
	case len(j.runs) == 0:
		s.renamer.unlinkFormerKey(j)
		s.rows.forget(j)
		s.jobs.forget(j)
	}
}
