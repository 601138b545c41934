package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// judgeHealth notes an outcome, and raises job.failing and job.healthy once for each change.
func (s *State) judgeHealth(j *job, record *Run, backfill bool) {
	j.Last = Outcome{Run: record.ID, Status: record.Status, At: record.FinishedAt}
	s.saveJob(j)
	switch {
	case record.Status == Cancelled:
	case record.Status != Succeeded:
		if !j.Failing {
			s.emitRun(event.JobFailing, record)
		}
		j.Failing = true
	default:
		wasIll := j.Failing || j.Overdue
		j.Failing = false
		if !backfill {
			j.LastSuccess, j.SucceededAt, j.Overdue = record.ScheduledAt, record.FinishedAt, false
			s.armDeadline(j)
		}
		if wasIll && !j.Overdue {
			s.emitRun(event.JobHealthy, record)
		}
	}
}

// armDeadline sets the time by which the job has to succeed.
func (s *State) armDeadline(j *job) {
	expects := j.def != nil && j.def.ExpectSuccessWithin > 0
	if j.def != nil && expects == j.ExpectedSince.IsZero() {
		if j.ExpectedSince, j.Overdue = (time.Time{}), false; expects {
			j.ExpectedSince = s.now
		}
		s.saveJob(j)
	}
	if !expects || j.Overdue {
		if j.deadline != nil {
			j.deadline.rest()
		}
		return
	}
	if j.deadline == nil {
		j.deadline = new(waiter)
		j.deadline.init(j, int64(j.Digest>>1))
	}
	s.wakeAt(j.deadline, later(j.SucceededAt, j.ExpectedSince).Add(j.def.ExpectSuccessWithin))
}

func (s *State) overdue(j *job) {
	j.Overdue = true
	s.saveJob(j)
	s.emit(event.JobOverdue, j.Key, "").Note = j.Key + " has had no success for " + schedule.FormatDuration(j.def.ExpectSuccessWithin)
}
