package core

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// lostCommitMargin is added to the commit number after the store has lost commits, so that a new commit does not reuse
// the number of a lost commit.
const lostCommitMargin = 1_000_000

// ReportedRun is a node's report of an attempt that it started. The leader uses it to rebuild the run's record if the
// store has lost commits.
type ReportedRun struct {
	model.Ticket
	Job, Partition, Trigger string
	ScheduledAt, StartedAt  time.Time
	Attempt                 int
	Node                    string
	Session                 model.Session

	Inputs        map[string]string
	ParentResults model.ParentResults
	Event         *event.Event
	File          model.Path
	TriggerData   *data.Value
	Backfill      bool
	Rerun         *model.Rerun
	// Result is nil while the attempt is in progress.
	Result *model.Result
}

// Audit asks a node whether it has a run that the store says is assigned to it.
type Audit struct {
	model.Ticket
	Session model.Session
}

// detectFailover checks whether the store may have lost commits, because the database server has changed or a node has
// seen a later commit. If so, it skips ahead in the run ids and marks the assigned runs as uncertain. It must be called
// before this engine's first commit gets its number.
func (rc *recovery) detectFailover() {
	ledger := &rc.Ledger
	if rc.LostThrough > 0 {
		ledger.Restored = true
		rc.LostSince = ledger.LatestTime
		ledger.Commit = max(ledger.Commit, rc.LostThrough) + lostCommitMargin
	}
	serverChanged := ledger.Server != "" && ledger.Server != rc.Server
	ledger.Server = rc.Server
	if !serverChanged && rc.LostThrough == 0 {
		return
	}
	// Skip ahead in the run ids. Otherwise this session could reuse ids that it gave out in lost commits.
	ledger.LastRun += event.RunID(crc32.ChecksumIEEE(fmt.Append(nil, rc.Server, rc.LostThrough)))
	// The store may have lost a node's claim of an offer, its confirmation of the start, or its result.
	for _, r := range rc.runs.sorted((*run).assigned) {
		r.stopAwaitingConfirmation()
		r.detail.MaybeClaimed = true
		if rc.ReportedSessions != nil && !slices.Contains(rc.ReportedSessions, r.record.Session) {
			r.detail.MaybeEnded = true
		}
		rc.runs.save(r)
	}
}

// repeatCancels repeats the cancellations that the previous leader may not have sent.
func (rc *recovery) repeatCancels() {
	for _, r := range rc.runs.sorted(func(r *run) bool { return r.assigned() && r.detail.CancelReason != "" }) {
		rc.lifecycle.sendCancel(r)
	}
}

// auditNodes sends an Audit to the node of each run whose claim or result the store may have lost. It is called
// whenever the members change, because a node gets no messages until it has rejoined.
func (rc *recovery) auditNodes() {
	for _, r := range rc.runs.sorted(func(r *run) bool { return r.assigned() && r.detail.MaybeClaimed }) {
		rc.batch.Audits = append(rc.batch.Audits, Audit{r.ticket(), r.record.Session})
	}
}

// adoptReported records the runs that nodes report, in the order in which they started.
func (rc *recovery) adoptReported(reports []ReportedRun, found *foundRecords) {
	latestAssignment := map[event.RunID]int{}
	for i := range reports {
		id := reports[i].Run
		latestAssignment[id] = max(latestAssignment[id], reports[i].Assignment)
	}
	byStart := func(a, b ReportedRun) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.Run, b.Run))
	}
	for _, report := range slices.SortedFunc(slices.Values(reports), byStart) {
		if report.Assignment < latestAssignment[report.Run] {
			continue
		}
		if r := rc.runForReport(&report, found); r != nil {
			rc.adopt(r, &report, found)
			found.put(r.record)
		}
	}
}

// runForReport finds or creates the run that a report describes, and returns it with no node assigned. It returns nil
// if the store is already up to date with the report.
func (rc *recovery) runForReport(report *ReportedRun, found *foundRecords) *run {
	if r := rc.runs.byID[report.Run]; r != nil {
		rc.touchJob(r.job)
		if r.detail.Assignment > report.Assignment {
			return nil
		}
		if r.assigned() {
			held := r.detail.Limits
			checkpointVersion := r.detail.CheckpointVersion
			sameAttempt := r.detail.Assignment == report.Assignment
			r.unassign()
			if sameAttempt {
				r.detail.CheckpointVersion = checkpointVersion
			}
			r.detail.Limits = held // adopt acquires them again, even if an edit has removed them from the job.
		}
		r.waiter.stopWaiting()
		return r
	}
	record, stored := found.byID[report.Run]
	switch {
	case stored && record.Status == model.Queued:
		if record.Detail.Assignment > report.Assignment {
			return nil
		}
		rc.requests.remove(rc.jobs.getOrAdd(record.PartitionKey()), &record)
		return rc.runs.add(rc.ownerOf(report), &record)
	case stored && (record.Reason != event.ReasonRestored || record.Attempt > report.Attempt):
		return nil
	}

	j := rc.ownerOf(report)
	if !stored {
		at := report.ScheduledAt
		record = model.Run{ID: report.Run, Job: j.Key, Trigger: report.Trigger, ScheduledAt: at, LastAt: at, Count: 1}
		record.TriggerID = rc.noteReportedTime(j, report)
	}
	record.Detail = &model.Detail{
		Inputs: report.Inputs, Event: report.Event, File: report.File, Data: report.TriggerData, Backfill: report.Backfill, Rerun: report.Rerun,
		ParentResults: report.ParentResults,
	}
	if report.Run >= rc.Ledger.LastRun {
		// The lost commits may also have used the ids that follow this one.
		rc.Ledger.LastRun = report.Run + event.RunID(uint32(rc.Session))
	}
	return rc.runs.add(j, &record)
}

// ownerOf returns the job or partition of a reported run.
func (rc *recovery) ownerOf(report *ReportedRun) *job {
	j := rc.jobs.getOrAdd(model.PartitionKey(rc.jobs.currentKey(report.Job), report.Partition))
	if !j.root().active() {
		rc.jobs.expiring.add(j.root())
	}
	if j.partition != nil && j.partition.pending {
		rc.lifecycle.editor.definePartition(j)
	}
	return j
}

// noteReportedTime tells the reported run's trigger that the scheduled time has run, so that the time is neither run
// again nor recorded as skipped. It returns the trigger's id, or zero if no trigger has that scheduled time.
func (rc *recovery) noteReportedTime(j *job, report *ReportedRun) model.TriggerID {
	if report.Backfill || report.Rerun != nil {
		return 0
	}
	at := report.ScheduledAt
	t := j.findTrigger(report.Trigger, func(t *trigger) bool {
		return t.Spec != nil && (t.NoteReported(at) || t.RemoveFromGap(at))
	})
	if t == nil {
		return 0
	}
	return t.ID
}

// adopt assigns the run to the node that reported it, and applies its result if it has ended.
func (rc *recovery) adopt(r *run, report *ReportedRun, found *foundRecords) {
	j := r.job
	r.setState(runRunning)
	r.setRunningOn(report.Node, report.Session)
	r.record.FinishedAt = time.Time{}
	r.record.StartedAt = cursor.EarliestSet(r.record.StartedAt, report.StartedAt)
	r.record.Attempt = report.Attempt
	r.detail.Assignment = report.Assignment
	r.detail.Epoch = report.Epoch
	r.detail.VetoesPassed = true
	r.detail.Restored = report.Result != nil
	r.assignedAt = report.StartedAt
	if j.pool != nil {
		j.pool.takeSlot(r)
	}
	r.startPending = true
	rc.limits.acquire(r, r.detail.Limits)
	if j.active() {
		rc.limits.acquire(r, j.def.Limits)
	}
	r.endPendingStart(true) // The record of this start may be in the lost commits.
	if report.Result == nil {
		// The run may have ended since the report was made. A result that arrived before the report was ignored.
		rc.batch.Audits = append(rc.batch.Audits, Audit{r.ticket(), report.Session})
	}
	// The lost commits may have changed the job's state.
	if report.StateVersion > j.extra().StateVersion {
		j.editExtra().StateVersion = report.StateVersion
		rc.saveJob(j)
	}
	rc.runs.save(r)
	if report.Result != nil {
		rc.lifecycle.applyResult(*report.Result, found)
	}
}

// stateSuperseded reports whether the job state in the result is outdated and need not be saved. That happens if lost
// commits had already saved that state, and a later run of the job had started from it.
func (r *run) stateSuperseded(result *model.Result) bool {
	def := r.job.def
	return r.maybeHandled && result.StateVersion < r.job.extra().StateVersion && (def == nil || def.Overlap != config.OverlapAllow)
}
