package core

import (
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// sweep forgets, now and then, what has been removed for as long as history is kept.
func (s *State) sweep() {
	if len(s.lingering) == 0 || s.now.Before(s.sweepAt) || s.stopping {
		return
	}
	s.sweepAt = s.now.Add(min(s.cfg.History.Keep, time.Minute))
	horizon := s.Horizon()
	for _, key := range slices.Sorted(maps.Keys(s.lingering)) {
		j := s.lingering[key]
		for _, t := range slices.Clone(j.triggers) {
			if since, idle := t.idleSince(); idle && t.ReturnBy.IsZero() && since.Before(horizon) {
				s.expireTrigger(t)
			}
		}
		switch {
		case slices.ContainsFunc(j.triggers, func(t *trigger) bool { _, idle := t.idleSince(); return idle }):
		case j.def != nil:
			delete(s.lingering, key)
		case j.disabled() || len(s.movingFrom(j)) > 0 || j.RenamedTo != "" && s.keepsFormerKey(j, horizon):
		case j.RemovedAt.Before(horizon):
			s.forgetJob(j)
		}
	}
	if s.rewrittenBytes >= StepBytes {
		s.sweepAt = s.now
	}
}

// idleSince returns when the trigger was removed or, if it was added at run time, ran out of times.
func (t *trigger) idleSince() (time.Time, bool) {
	if t.removed() {
		// An orphan is kept until someone deletes it or fixes the config, unless its job was removed.
		return t.RemovedAt, !t.orphaned() || t.job.def == nil && !t.job.disabled()
	}
	return t.After, t.Added != nil && t.Next.IsZero()
}

// expireTrigger forgets an idle trigger. Its job remembers how far its added triggers got.
func (s *State) expireTrigger(t *trigger) {
	if j := t.job; t.Added != nil && t.Previous.After(j.ForgottenUntil) {
		j.ForgottenUntil = t.Previous
		s.saveJob(j)
	}
	s.forgetTrigger(t)
}

func (s *State) forgetTrigger(t *trigger) {
	t.waiter.rest()
	t.stopReturning()
	t.def = nil
	t.job.triggers = slices.DeleteFunc(t.job.triggers, func(other *trigger) bool { return other == t })
	s.out.Changes.ForgottenPositions = append(s.out.Changes.ForgottenPositions, t.ID)
}

// forgetJob ends what a removed job still has waiting, a page at a time, and then forgets it.
func (s *State) forgetJob(j *job) {
	for _, r := range slices.Clone(j.runs) {
		if r.record.Session == 0 && s.mayRewrite(&r.record) {
			s.cancel(r, event.ReasonRemoved)
		}
	}
	if b := j.backlog; b != nil {
		for len(b.window) > 0 && s.mayRewrite(&b.window[0]) {
			s.dismiss(j, b.window[0], model.Skipped, event.ReasonRemoved)
		}
		if b.more || len(b.window) > 0 {
			b.limit, s.sweepAt = largePage, s.now
			return
		}
	}
	if len(j.runs) == 0 {
		s.unlinkFormerKey(j)
		delete(s.lingering, j.Key)
		delete(s.jobs, j.Key)
		s.keys = nil
		s.out.Changes.ForgottenJobs = append(s.out.Changes.ForgottenJobs, j.Key)
	}
}
