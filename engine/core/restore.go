package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// recovery handles a store that was restored from a backup, or that lost commits in a failover.
//
// Such a store has no record of what ran after its last commit. Anything that became due before the restore may
// therefore have run already, and must not start automatically. It is recorded as skipped, and an operator can
// backfill it.
//
// In this file, "a restore" is the procedure that handles such a store. It begins in an engine's first step, and
// usually ends in the same step. It takes more steps if nodes have more runs to report, or if many retries have large
// inputs. No run starts until it ends.
type recovery struct {
	*step
	tables
	lifecycle *lifecycle
}

// beginRestore starts a restore: it records the current time and emits an event. It also marks the runs that are
// assigned to nodes, because the store may have lost their results.
func (rc *recovery) beginRestore() {
	rc.Ledger.RestoredAt = rc.Now
	for _, r := range rc.runs.sorted((*run).assigned) {
		r.detail.Restored = true
		rc.runs.save(r)
	}
	kind := event.SchedulerWarning
	if rc.LostThrough > 0 {
		kind = event.SchedulerError // No operator asked for this restore.
	}
	rc.emit(kind, "", "").Note = "the store was restored to an earlier state, so what fell due before now may have run already; " +
		"it is recorded as skipped, with the reason restored, and `sidereal backfill` can run it"
}

// finishRestore ends the restore. It skips the unrecorded scheduled times and the retries that became due before the
// restore. Requests are skipped later, as they reach the front of their queues. If the step's byte budget runs out,
// the restore continues in the next step.
func (rc *recovery) finishRestore() {
	if done := rc.skipLargeRetries(); !done {
		return
	}
	rc.Ledger.Restored = false
	rc.Ledger.RestoredRun = rc.Ledger.LastRun
	rc.Ledger.Corrections.Restores++
	for j := range rc.jobs.withPartitions() {
		for t := range j.allTriggers() {
			if t.Spec != nil && (!t.Removed() || t.InGracePeriod()) {
				rc.skipOwedTimes(t)
				rc.triggers.awaitReportedRun(t)
			}
		}
		rc.skipDueRetries(j)
	}
}

func (rc *recovery) skipDueRetries(j *job) {
	for _, r := range slices.Clone(j.runs) {
		if rc.retryWasDue(r) {
			rc.lifecycle.finishSkipped(r, event.ReasonRestored)
		}
	}
}

func (rc *recovery) retryWasDue(r *run) bool {
	return !r.assigned() && r.record.DueAt.Before(rc.Ledger.RestoredAt)
}

// skipLargeRetries skips the due retries whose inputs were left in the store to save memory. It returns false if the
// step's byte budget ran out first.
func (rc *recovery) skipLargeRetries() (done bool) {
	for _, r := range rc.runs.sorted(func(r *run) bool { return rc.retryWasDue(r) && r.record.InputsOmitted() }) {
		if !rc.reserveBytes(r.record.StoredSize()) {
			return false
		}
		rc.lifecycle.finishSkipped(r, event.ReasonRestored)
	}
	return true
}

// skipOwedTimes skips the trigger's unrecorded scheduled times from before the restore, and resets its timer.
func (rc *recovery) skipOwedTimes(t *trigger) {
	before := t.Next
	t.SkipRestored(rc.Ledger.RestoredAt)
	if t.Next.Equal(before) || t.Removed() {
		return
	}
	t.EndWait()
	rc.triggers.resetTimer(t)
	rc.triggers.expireIfFinished(t)
}

// skipRestored skips the requests at the front of a queue that became due before the last restore. It reports whether
// there were any. If there were, it has also reset the queue's timer.
func (qs *requestQueues) skipRestored(q *requestQueue) (found bool) {
	var count int64
	var first model.Run
	for len(q.window) > 0 && qs.predatesRestore(&q.window[0]) {
		found = true
		if !qs.reserveBytes(q.window[0].StoredSize()) {
			qs.timers.sleepUntil(&q.waiter, qs.Now.Add(time.Millisecond))
			break
		}
		record := qs.endRequest(q.job, q.window[0], model.Skipped, event.ReasonRestored)
		if count == 0 {
			first = record
		}
		count++
	}
	if count > 0 {
		qs.emitRun(event.FireSkipped, &first).Count = count
	}
	return found
}

// predatesRestore reports whether a queued request was both made and due before the last restore.
func (qs *requestQueues) predatesRestore(record *model.Run) bool {
	restoredAt := qs.Ledger.RestoredAt
	return record.ID <= qs.Ledger.RestoredRun && record.DueAt.Before(restoredAt) && record.Detail.RequestedAt.Before(restoredAt)
}

// mayHaveBeenHandled reports whether a commit that the store has lost may already
// have applied the result, by retrying the run or by queueing its followers.
func (l *lifecycle) mayHaveBeenHandled(r *run, result *model.Result) bool {
	checkingVetoes := r.state == runCheckingVetoes
	predatesRestore := l.Ledger.Restored || r.record.ID <= l.Ledger.RestoredRun
	if predatesRestore && result.FinishedAt.Before(l.Ledger.RestoredAt) {
		return true
	}
	if !r.detail.Restored {
		return r.detail.MaybeEnded && result.Status == model.Interrupted && !checkingVetoes
	}
	outcomeUnknown := result.Status == model.Interrupted || result.Status == model.Queued
	return checkingVetoes || outcomeUnknown
}
