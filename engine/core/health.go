package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// recordOutcome updates the job's health, and raises job.failing and job.healthy once for each change.
func (s *State) recordOutcome(r *run) {
	j, record := r.job, &r.record
	j.Last = model.Outcome{Run: record.ID, Status: record.Status, At: record.FinishedAt}
	s.saveJob(j)
	switch {
	case record.Status == model.Cancelled:
	case len(j.TriggerHealth) > 0:
		s.recordTriggerOutcome(r)
	case record.Status != model.Succeeded:
		if !j.Failing {
			s.emitRun(event.JobFailing, record)
		}
		j.Failing = true
	default:
		wasUnhealthy := j.Failing || j.Overdue
		j.Failing = false
		if !r.detail.Backfill {
			j.LastSuccess = record.ScheduledAt
			j.SucceededAt = record.FinishedAt
			j.Overdue = false
			s.armDeadline(j)
		}
		if wasUnhealthy && !j.Overdue {
			s.emitRun(event.JobHealthy, record)
		}
	}
}

// setExpectation notes when the job's definition began, or ceased, to expect a success.
func (s *State) setExpectation(j *job) {
	expects := j.def.ExpectSuccessWithin > 0
	if expects != j.ExpectedSince.IsZero() {
		return
	}
	j.ExpectedSince = time.Time{}
	if expects {
		j.ExpectedSince = s.now
	}
	j.Overdue = false
	s.saveJob(j)
}

// successDeadline returns the time by which any run of the job has to succeed, or zero.
func (j *job) successDeadline() time.Time {
	if j.def == nil || j.def.ExpectSuccessWithin == 0 || j.Overdue {
		return time.Time{}
	}
	return later(j.SucceededAt, j.ExpectedSince).Add(j.def.ExpectSuccessWithin)
}

// armDeadline sets a timer for the first deadline of the job or of one of its triggers.
func (s *State) armDeadline(j *job) {
	first := j.successDeadline()
	for i := range j.TriggerHealth {
		if h := &j.TriggerHealth[i]; j.def != nil && !h.Overdue {
			first = earliestSet(first, h.Deadline)
		}
	}
	if first.IsZero() {
		if j.deadline != nil {
			j.deadline.rest()
		}
		return
	}
	if j.deadline == nil {
		j.deadline = new(waiter)
		j.deadline.init(j, int64(j.Digest>>1))
	}
	s.wakeAt(j.deadline, first)
}

// earliestSet is earlier, for times of which either may be zero.
func earliestSet(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// overdue raises job.overdue for each trigger that is past its deadline, or else for the job.
func (s *State) overdue(j *job) {
	if !s.markOverdueTriggers(j) {
		s.emit(event.JobOverdue, j.Key, "").Note = j.Key + j.noSuccessText()
	}
	j.Overdue = true
	s.saveJob(j)
	s.armDeadline(j)
}

func (j *job) noSuccessText() string {
	return " has had no success for " + schedule.FormatDuration(j.def.ExpectSuccessWithin)
}
