package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// healthTracker keeps each job's failing and overdue status, and raises an event once for each change. If a job's
// triggers have their own data, each trigger also has its own status: see triggerhealth.go.
type healthTracker struct {
	*step
	timers *timers
	pools  *poolTable
}

// recordOutcome updates the health and the open alerts of a job whose run has ended.
func (h *healthTracker) recordOutcome(r *run) {
	if p := r.job; p.partition != nil && p.active() && !p.def.IsPartitioned() {
		// The run began before an edit made the job unpartitioned.
		r.job = p.root()
		defer func() { r.job = p }()
	}
	if r.job.collectsAlerts() {
		h.recordPartitionOutcome(r)
		return
	}
	eventCount := len(h.batch.Events)
	h.updateHealth(r)
	var raised *event.Event
	if len(h.batch.Events) > eventCount {
		raised = &h.batch.Events[eventCount]
	}
	h.updateAlerts(r, raised)
	h.closeRemovedAlerts(r.job) // The run may have outlasted its job or its trigger.
	// A run that had nothing to do does not show how long the work takes.
	if r.record.Status == model.Succeeded {
		h.recordDuration(r)
	}
}

// updateHealth updates the health of a job whose run has ended. It raises at most one event.
func (h *healthTracker) updateHealth(r *run) {
	j, record := r.job, &r.record
	// A run that leaves the job failing must not hide the failure.
	keepsFailure := j.Failing && (record.Status == model.Cancelled || record.CountsAsSuccess() && r.cannotRepair())
	if !keepsFailure {
		j.setLastOutcome(r.outcome())
	}
	h.saveJob(j)
	switch {
	case record.Status == model.Cancelled:
	case len(j.health().TriggerHealth) > 0:
		h.recordTriggerOutcome(r)
	case record.CountsAsSuccess():
		h.recordSuccess(r)
	case !j.Failing:
		j.Failing = true
		h.emitAttempt(event.JobFailing, r)
	}
}

func (r *run) outcome() model.Outcome {
	record := &r.record
	outcome := model.Outcome{Run: record.ID, Status: record.Status, At: record.FinishedAt}
	if record.Status == model.Failed || record.Status == model.Interrupted {
		outcome.ScheduledAt = record.ScheduledAt
		outcome.InputsDigest = model.InputsDigest(r.detail.Inputs)
	}
	return outcome
}

func (h *healthTracker) recordSuccess(r *run) {
	j := r.job
	wasUnhealthy := j.Failing || j.Overdue
	j.Failing = j.Failing && j.last.Run != r.record.ID
	if r.replacesSuccess(j.LastSuccess) {
		j.LastSuccess = r.record.ScheduledAt
		j.SucceededAt = r.record.FinishedAt
		j.Overdue = false
		h.armDeadline(j)
	}
	if wasUnhealthy && !j.Overdue && !j.Failing {
		h.emitAttempt(event.JobHealthy, r)
	}
}

// applyDefinition updates the health of a job that has a new definition.
func (h *healthTracker) applyDefinition(j *job) {
	hasDeadline := j.def.ExpectSuccessWithin > 0
	hadDeadline := !j.health().ExpectedSince.IsZero()
	if hasDeadline != hadDeadline {
		j.editHealth().ExpectedSince = time.Time{}
		if hasDeadline {
			j.editHealth().ExpectedSince = h.Now
		}
		j.Overdue = false
		h.saveJob(j)
	}
	if len(j.rowsOrEmpty().names) > 0 && (j.Failing || j.Overdue) {
		// All runs are in the partitions now, so none would end this.
		j.Failing = false
		j.Overdue = false
		h.saveJob(j)
	}
	h.rebuildTriggerHealth(j)
}

// armDeadline sets the job's timer to its firstDeadline, or stops the timer if there is no deadline.
func (h *healthTracker) armDeadline(j *job) {
	first := j.firstDeadline()
	if first.IsZero() {
		if j.health().deadline != nil {
			j.health().deadline.stopWaiting()
		}
		return
	}
	if j.health().deadline == nil {
		j.editHealth().deadline = &waiter{}
		j.health().deadline.init(forDeadline, j, int64(j.Digest>>1))
	}
	h.timers.sleepUntil(j.health().deadline, first)
}

// firstDeadline returns when the job, or one of its triggers, next becomes overdue. It returns zero if there is no
// deadline.
func (j *job) firstDeadline() (first time.Time) {
	rows := j.rowsOrEmpty()
	if !j.active() || len(rows.names) > 0 || j.extra().Activity != nil && j.extra().Activity.Idle {
		return first
	}
	if j.def.ExpectSuccessWithin > 0 && !j.Overdue {
		first = cursor.Later(cursor.Later(j.SucceededAt, rows.SucceededAt), j.health().ExpectedSince).Add(j.def.ExpectSuccessWithin)
	}
	for i := range j.health().TriggerHealth {
		if entry := &j.health().TriggerHealth[i]; !entry.Overdue {
			first = cursor.EarliestSet(first, entry.Deadline)
		}
	}
	return first
}

// markOverdue marks the job as overdue, along with each trigger that is past its deadline. It raises job.overdue for
// each such trigger, or once for the job if there is no such trigger.
func (h *healthTracker) markOverdue(j *job) {
	anyTrigger := false
	j.editHealth().TriggerHealth = slices.Clone(j.health().TriggerHealth)
	for i := range j.health().TriggerHealth {
		entry := &j.editHealth().TriggerHealth[i]
		if !entry.Overdue && !entry.Deadline.IsZero() && !h.extendDeadline(j, entry.Deadline).After(h.Now) {
			entry.Overdue = true
			anyTrigger = true
			h.raiseOverdue(j, entry.Trigger)
		}
	}
	if !anyTrigger {
		h.raiseOverdue(j, "")
	}
	j.Overdue = true
	h.saveJob(j)
	h.armDeadline(j)
}

func (h *healthTracker) raiseOverdue(j *job, entry string) {
	e := h.emit(event.JobOverdue, "", "")
	*e = h.overdueEvent(j, entry)
	h.openAlert(j, entry, e)
}

func (h *healthTracker) overdueEvent(j *job, entry string) event.Event {
	name := entryName(j, &model.TriggerHealth{Trigger: entry})
	note := name + " has had no success for " + schedule.FormatDuration(j.def.ExpectSuccessWithin)
	return event.Event{Time: h.Now, Kind: event.JobOverdue, Job: j.root().Key, Partition: j.partitionName(), Trigger: entry, Note: note}
}
