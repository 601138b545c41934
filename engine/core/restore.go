package core

import (
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A store that was restored from a backup, or that lost commits in a failover,
// does not know what ran after its last commit. So nothing that fell due before
// the restore may run by itself. It is recorded as skipped, for an operator to decide.
//
// A restore begins in an engine's first step. It ends in the same step, unless a
// cluster's inbox has more to read or many retries have large inputs. Nothing starts in between.

// beginRestore marks the runs in progress, whose later fate the store may have lost.
func (s *State) beginRestore() {
	s.ledger.RestoredAt = s.now
	for _, id := range slices.Sorted(maps.Keys(s.runs)) {
		if r := s.runs[id]; r.record.Session != 0 {
			r.detail.Restored = true
			s.writeRun(r)
		}
	}
	kind := event.SchedulerWarning
	if s.LostThrough > 0 {
		kind = event.SchedulerError // Nobody asked for this restore.
	}
	s.emit(kind, "", "").Note = "the store was restored to an earlier state, so what fell due before now may have run already; " +
		"it is recorded as skipped, with the reason restored, and `sidereal backfill` can run it"
}

// finishRestore skips the owed times and the due retries. Requests are skipped as they reach the front of their queues.
func (s *State) finishRestore() {
	if !s.skipLargeRetries() {
		return
	}
	s.ledger.Restored = false
	s.ledger.RestoredRun = s.ledger.LastRun
	for _, key := range s.sortedKeys() {
		j := s.jobs[key]
		for _, t := range j.triggers {
			if t.spec != nil && (!t.removed() || !t.ReturnBy.IsZero()) {
				s.skipOwedTimes(t)
			}
		}
		for _, r := range slices.Clone(j.runs) {
			if r.record.Session == 0 && r.record.DueAt.Before(s.ledger.RestoredAt) {
				s.skipRestoredRun(r)
			}
		}
	}
	s.witnessedTimes = nil
}

// skipLargeRetries skips as many of the due retries with omitted inputs as one step may, and reports whether that was all.
func (s *State) skipLargeRetries() bool {
	for _, id := range slices.Sorted(maps.Keys(s.runs)) {
		r := s.runs[id]
		if r.record.Session != 0 || !r.record.InputsOmitted() || !r.record.DueAt.Before(s.ledger.RestoredAt) {
			continue
		}
		if !s.mayRewrite(&r.record) {
			return false
		}
		s.skipRestoredRun(r)
	}
	return true
}

// skipRestoredTimes skips the times up to through that fell due before the restore.
// It leaves out those that a node has reported, which have their records.
func (s *State) skipRestoredTimes(t *trigger, through time.Time) {
	for _, at := range slices.SortedFunc(slices.Values(s.witnessedTimes[t.ID]), time.Time.Compare) {
		if at.After(through) {
			break
		}
		s.recordGaps(t, justBefore(at), model.Skipped, event.ReasonRestored)
		if t.Next.Equal(at) {
			t.LastRun = at
			s.advance(t, at, t.timeAfter(at))
		}
	}
	s.recordGaps(t, earlier(through, justBefore(s.ledger.RestoredAt)), model.Skipped, event.ReasonRestored)
}

// skipOwedTimes ends the restore for one trigger.
func (s *State) skipOwedTimes(t *trigger) {
	before := t.Next
	s.skipRestoredTimes(t, s.ledger.RestoredAt)
	if t.Next.Equal(before) || t.removed() {
		return
	}
	t.LateSince = time.Time{}
	t.held = ""
	s.sleep(t)
	s.retireAdded(t)
}

// skipRestoredRun ends a run that is with no node, in place of its next attempt.
func (s *State) skipRestoredRun(r *run) {
	s.untrack(r)
	r.record.End(model.Skipped, event.ReasonRestored, s.now)
	s.writeRun(r)
	s.emitRun(event.FireSkipped, &r.record).Count = 1
	s.release(r.job)
}

// predatesRestore reports whether a queued request was made, and fell due, before the last restore.
func (s *State) predatesRestore(record *model.Run) bool {
	l := &s.ledger
	return record.ID <= l.RestoredRun && record.DueAt.Before(l.RestoredAt) && record.Detail.RequestedAt.Before(l.RestoredAt)
}

// skipRestoredRequests skips such requests at the front of a queue, and reports whether there were any.
func (s *State) skipRestoredRequests(b *backlog) bool {
	var count int64
	var first model.Run
	postponed := false
	for len(b.window) > 0 && s.predatesRestore(&b.window[0]) {
		if !s.mayRewrite(&b.window[0]) {
			s.wakeAt(&b.waiter, s.now.Add(time.Millisecond))
			postponed = true
			break
		}
		record := s.dismiss(b.job, b.window[0], model.Skipped, event.ReasonRestored)
		if count == 0 {
			first = record
		}
		count++
	}
	if count > 0 {
		s.emitRun(event.FireSkipped, &first).Count = count
	}
	return count > 0 || postponed
}

// mayHaveBeenHandled reports whether a commit that the store has lost may already
// have dealt with the result: by retrying the run, or by starting its followers.
func (s *State) mayHaveBeenHandled(r *run, result *model.Result) bool {
	if !r.detail.Restored {
		return r.detail.MaybeEnded && result.Status == model.Interrupted && r.detail.Phase != model.PhaseVetoCheck
	}
	return r.detail.Phase == model.PhaseVetoCheck || result.Status == model.Interrupted || result.Status == model.Queued || result.FinishedAt.Before(s.ledger.RestoredAt)
}

// skipsRestoredFile reports whether a watched file was there before the last restore.
func (s *State) skipsRestoredFile(file *model.SeenFile) bool {
	return !file.PresentSince.IsZero() && file.PresentSince.Before(s.ledger.RestoredAt)
}
