package simtest

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// checkHistory is called once the faults have ended and the engine has had time to catch up.
func (c *checker) checkHistory(records []model.Run) {
	of := map[*triggerLog][]model.Run{}
	for _, record := range records {
		job := c.activeJob(originalKey(record.Job))
		if job != nil && job.Key != record.Job && (!c.mayExpire() || !c.wasRemoved[originalKey(job.Key)]) {
			c.fail("a record is still under the former key %s", record.Job)
		}
		// The requests and retries of a value that has left for_each wait for its return.
		active := job != nil && (record.Partition == "" || job.ForEach.Input == "" || hasValue(job, record.Partition))
		if !record.Status.Final() && active && c.now().Sub(record.ScheduledAt).Abs() > time.Hour {
			c.fail("%s has no outcome for %s", record.PartitionKey(), record.ScheduledAt)
		}
		if a := c.byID[record.TriggerID]; a != nil {
			of[a] = append(of[a], record)
			c.checkWithdrawn(a, &record)
		}
	}
	c.checkJoinAccounted(records)
	for _, a := range c.allTriggers {
		switch {
		case a.loaded.IsZero():
			if a.live {
				c.fail("%s was never given a position", a)
			}
		case a.hasSuccessor:
		case a.def.Schedule.FromFinish():
			c.checkFromFinish(a, of[a])
		case a.rewound || a.def.Schedule.Startup():
			c.checkAlive(a, of[a])
		default:
			c.checkAccounted(a, append(of[a], of[a.predecessor]...))
		}
	}
}

// checkWithdrawn checks that a clock's jump has left no record that a future time did not run.
func (c *checker) checkWithdrawn(a *triggerLog, record *model.Run) {
	notRun := record.Status == model.Missed || record.Status == model.Skipped && !record.CountsAsSuccess()
	_, partition := model.SplitPartitionKey(a.job)
	wasMoved := !a.isAdded() && record.Partition != partition
	wasQueued := wasMoved || record.Detail != nil && record.Reason == event.ReasonRemoved
	// A run that began during the jump can be vetoed after it.
	vetoedLater := record.Reason == event.ReasonVetoed && !c.endCommittedAt[record.ID].After(c.now())
	if notRun && !wasQueued && !vetoedLater && a.deletedAt.IsZero() && !a.def.Schedule.Startup() && record.LastAt.After(c.now()) {
		c.fail("%s still has a %s record (%s) for the future time %s", a, record.Status, record.Reason, record.LastAt)
	}
}

// checkAlive checks that a clock's jump has not stopped a frequent trigger that has no end.
func (c *checker) checkAlive(a *triggerLog, records []model.Run) {
	spec := a.def.Schedule
	if _, endless := spec.Bind(c.now()).Next(c.now().AddDate(1, 0, 0)); !a.live || !endless || spec.MinGap() > 5*time.Minute || spec.MinGap() == 0 {
		return
	}
	for _, r := range records {
		// Under overlap: skip, another trigger with the same times may rightly take them all.
		// Another trigger may also have run them all while the clock was ahead.
		alreadyRan := r.Reason == event.ReasonRemoved && c.anyTriggerRan(a.job, r.LastAt.UnixMilli())
		if (!r.StartedAt.IsZero() || r.Reason == event.ReasonOverlap || alreadyRan) && c.now().Sub(r.LastAt).Abs() < time.Hour {
			return
		}
	}
	c.fail("%s no longer fires", a)
}

// anyTriggerRan reports whether a trigger of the job or partition ran that time. For a partition, that includes the
// job's own runs of a schedule that the partition has too.
func (c *checker) anyTriggerRan(partitionKey string, at int64) bool {
	if _, ran := c.ran[jobTime{partitionKey, at}]; ran {
		return true
	}
	return slices.ContainsFunc(c.allTriggers, func(a *triggerLog) bool {
		return a.job == partitionKey && a.deletedAt.IsZero() && c.jobRanItself(a, at)
	})
}

// checkAccounted checks that each of the trigger's times is in exactly one record.
func (c *checker) checkAccounted(a *triggerLog, records []model.Run) {
	due := c.now().Add(-time.Hour)
	if !a.live {
		due = earliest(due, a.removed)
	}
	if p := &a.position; !a.live && a.deletedAt.IsZero() && p.Paging != nil && p.Orphaned() {
		// A config can allow a paged trigger so briefly that the engine does not read it. Its earlier removal then stands.
		due = earliest(due, p.RemovedAt)
	}
	if a.waitsForConfig(c.activeJob(a.position.Job) != nil) {
		due = earliest(due, a.position.Next)
	}
	if len(a.restarts) > 0 {
		// The records that a clock jump left can belong to an interval that has since been restarted.
		records = slices.DeleteFunc(records, func(r model.Run) bool {
			ranDuringJump := r.StartedAt.After(c.now())
			return r.LastAt.After(c.now()) || ranDuringJump && !slices.Contains(a.times(r.LastAt), r.LastAt.UnixMilli())
		})
	}
	horizon := due
	for _, record := range records {
		if record.LastAt.After(horizon) {
			horizon = record.LastAt
		}
	}
	times := a.times(horizon)
	covered := make([]int, len(times))
	for _, record := range records {
		first, okFirst := slices.BinarySearch(times, record.ScheduledAt.UnixMilli())
		last, okLast := slices.BinarySearch(times, record.LastAt.UnixMilli())
		if !okFirst || !okLast || int64(last-first+1) != record.Count {
			c.fail("%s has a %s record of %d times from %s to %s, which its schedule does not have",
				a, record.Status, record.Count, record.ScheduledAt, record.LastAt)
			return
		}
		for i := first; i <= last; i++ {
			covered[i]++
		}
	}
	for i, at := range times {
		isMissing := covered[i] == 0 && milli(at).Before(due) && milli(at).After(a.since) && !a.waitsForCalendar(c.now())
		// A partition does not repeat a time that its job ran while the clock was ahead.
		if covered[i] > 1 || isMissing && (c.jumpedBackAt.IsZero() || !c.jobRanItself(a, at) && !c.hasMovedRecord(a, at)) {
			c.fail("%s has %d records of %s", a, covered[i], milli(at))
		}
	}
}

// waitsForConfig reports whether an added trigger's next time gets its record only when the trigger can run again, or expires.
// That is so for a one-shot trigger, and for a paged trigger of a removed job.
func (a *triggerLog) waitsForConfig(jobIsActive bool) bool {
	isSuspended := a.isAdded() && !a.live && a.deletedAt.IsZero() && !a.position.Next.IsZero()
	return isSuspended && (a.def.Schedule.MinGap() == 0 || a.position.Paging != nil && !jobIsActive)
}

// waitsForCalendar reports whether a catch-up could still be waiting, rightly.
func (a *triggerLog) waitsForCalendar(now time.Time) bool {
	allowed, _ := a.def.Schedule.Bind(a.loaded).Allowed(now.Add(-time.Hour))
	return a.live && allowed.After(now)
}

// times lists the trigger's times up to through, one by one.
func (a *triggerLog) times(through time.Time) (times []int64) {
	list := func(s *schedule.Schedule, from, through time.Time) {
		for at, ok := s.Next(from.Add(-time.Millisecond)); ok && !at.After(through); at, ok = s.Next(at) {
			times = append(times, at.UnixMilli())
		}
	}
	s := a.def.Schedule.Bind(a.loaded)
	from := a.loaded
	if first, _ := s.Next(milli(0)); first.Before(from) {
		from = from.Add(time.Millisecond) // It was under way before the load.
	}
	for _, restart := range a.restarts {
		list(s, from, earliest(through, restart.Start.Add(-time.Millisecond)))
		s = s.Restart(restart.Start, restart.Left)
		from = restart.Start
	}
	list(s, from, through)
	return times
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
