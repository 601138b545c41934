package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// When the run for a watched file is vetoed, it is tried again after a delay. The delay starts at minVetoDelay, and
// doubles with each veto up to maxVetoDelay.
const (
	minVetoDelay = time.Second
	maxVetoDelay = 30 * time.Second
)

// applyVetoResult handles the result of a run's veto listeners. It starts the job, requeues the run or ends the run.
func (l *lifecycle) applyVetoResult(r *run, result *model.Result) {
	if result.Status == model.Succeeded {
		r.detail.VetoesPassed = true
		if !r.maybeHandled && l.mayKeepSlot(r) {
			r.detail.Assignment++
			l.send(r)
			return
		}
	}
	r.unassign()
	if r.maybeHandled || result.Status == model.Succeeded || result.Status == model.Interrupted {
		result.Status = model.Queued // The job itself never started.
	}
	l.route(r, result)
}

// mayKeepSlot reports whether a run that no listener vetoed can start in the slot that it already has. Otherwise the
// run is requeued, and dispatcher.admit checks it again.
func (l *lifecycle) mayKeepSlot(r *run) bool {
	j := r.job
	node := l.pools.member(r.record.Session)
	switch {
	case r.detail.CancelReason != "" || !j.active() || l.stopping || node == nil || !node.Ready || j.triggerWasRemoved(r.record.ID):
		return false
	case r.pool != j.pool || r.pool.usedSlots[node.Session] > r.pool.size:
		return false
	case !r.holdsItsLimits() || !l.pools.hasLabels(node, j.def.RunOn):
		return false
	case j.def.Overlap == config.OverlapReplace && r.record.Attempt == 1:
		return len(j.runs) == 1
	}
	return j.def.Overlap == config.OverlapAllow || j.assignedRuns == 1
}

// recordVeto ends a run that a listener vetoed.
func (l *lifecycle) recordVeto(r *run, result *model.Result) {
	record := &r.record
	record.Attempt = 0
	record.Error = result.Error
	retriesFile := r.detail.File != nil && !result.Permanent && r.detail.Rerun == nil
	if retriesFile && r.detail.VetoCount > 0 {
		// Only a file's first veto gets a record of its own.
		l.runs.remove(r, runRequeued)
		l.requeueFile(r, record.ID)
		l.wakeBlocked(r.job)
		return
	}
	e := l.finishSkipped(r, event.ReasonVetoed)
	if retriesFile {
		l.requeueFile(r, l.NewRunID())
	}
	// The clock may have jumped back while the vetoes were being checked. The skipped time is then in the future, and
	// must be scheduled again.
	l.triggers.withdrawRecord(record, l.Ledger.LatestTime)
	if t := r.job.triggerWithID(record.TriggerID); t != nil {
		e.Run = t.NoteVeto(record, r.detail.PreviousAt)
	}
}

// requeueFile queues a new request for a watched file whose run was vetoed. The watch will not report the file again.
func (l *lifecycle) requeueFile(r *run, id event.RunID) {
	const maxDoublings = 10
	old, at := &r.detail, r.record.ScheduledAt
	delay := min(minVetoDelay<<min(old.VetoCount, maxDoublings), maxVetoDelay)
	l.requests.push(r.job, model.Run{
		ID: id, Job: r.job.Key, Trigger: r.record.Trigger, ScheduledAt: at, LastAt: at, Count: 1,
		DueAt: l.requests.trustedNow().Add(delay), Status: model.Queued, Reason: event.ReasonVetoed, Error: r.record.Error,
		Detail: &model.Detail{
			File: old.File, Stamp: old.Stamp, Data: old.Data, Priority: old.Priority,
			Assignment: old.Assignment, VetoCount: old.VetoCount + 1,
		},
	})
}
