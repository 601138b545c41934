package simtest

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// checkFromFinish checks that a trigger with `from: finish` has not stopped by accident, and that each of its records
// begins one interval after the previous one ended.
func (c *checker) checkFromFinish(a *triggerLog, records []model.Run) {
	spec := a.def.Schedule
	if awaited := a.position.AwaitedRun; awaited != 0 && a.deletedAt.IsZero() && c.records[awaited].Status.Final() {
		c.fail("%s waits for a run that has ended", a)
	}
	if spec.Times() == 0 {
		c.checkAlive(a, records)
	}
	if a.rewound {
		return
	}
	slices.SortFunc(records, func(x, y model.Run) int { return x.ScheduledAt.Compare(y.ScheduledAt) })
	var count int64
	for i, record := range records {
		count += record.Count
		if i == 0 {
			continue
		}
		if want := c.timeFollowing(a, &records[i-1]); !record.ScheduledAt.Equal(want) {
			c.fail("%s has a record of %s after a %s record of %s, but its interval gives %s",
				a, record.ScheduledAt, records[i-1].Status, records[i-1].LastAt, want)
		}
	}
	hasEnded := a.position.Next.IsZero() && a.position.AwaitedRun == 0
	if hasEnded && count != spec.Times() {
		c.fail("%s has ended after %d of its %d times", a, count, spec.Times())
	}
}

// timeFollowing returns the scheduled time that must follow a record.
func (c *checker) timeFollowing(a *triggerLog, record *model.Run) time.Time {
	end := record.LastAt
	neverAssigned := record.Status == model.Missed || record.Status == model.Skipped && record.Reason != event.ReasonVetoed && record.Detail == nil
	// If the clock was set back during the run, the record's end can be in the future.
	if finished := earliest(record.FinishedAt, c.endCommittedAt[record.ID]); !neverAssigned && finished.After(end) {
		end = finished.Truncate(time.Millisecond)
	}
	spec := a.def.Schedule
	at, _ := spec.Bind(a.loaded).Allowed(end.Add(spec.Elapsed()))
	return at
}

// fromFinishJob is the cluster's job with `from: finish`, and fromFinishInterval is its interval.
const (
	fromFinishJob      = "polls"
	fromFinishInterval = 4 * time.Second
)

// checkFromFinish checks that the job has not stopped, and that its scheduled times are at least an interval apart.
// The nodes' clocks and lost commits keep the exact times from being known.
func (s *clusterScenario) checkFromFinish() {
	records := s.recordsOf(fromFinishJob)
	slices.SortFunc(records, func(x, y model.Run) int { return x.ScheduledAt.Compare(y.ScheduledAt) })
	if len(records) == 0 || s.now().Sub(records[len(records)-1].LastAt) > fromFinishInterval+maxLateness {
		s.fail("%s no longer fires", fromFinishJob)
	}
	// After a restore, a reported run can lie within a range of skipped times.
	for i := 1; i < len(records) && s.restoredAt.IsZero(); i++ {
		if records[i].ScheduledAt.Sub(records[i-1].LastAt) < fromFinishInterval {
			s.fail("%s has records of both %s and %s", fromFinishJob, records[i-1].LastAt, records[i].ScheduledAt)
		}
	}
}
