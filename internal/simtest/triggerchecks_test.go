package simtest

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// triggerKey tells triggers apart by what the file says, not by the core's ids.
type triggerKey struct{ job, schedule string }

func (k triggerKey) String() string { return k.job + ":" + k.schedule }

// triggerLog is what the checker knows of one trigger.
type triggerLog struct {
	triggerKey
	def  *config.Trigger
	live bool
	// removed is when it last left the config.
	removed time.Time
	// loaded is the time of its first load, as the core recorded it.
	loaded time.Time
	// restarts are the recorded times at which a misfire restarted its interval.
	restarts []model.IntervalRestart
	// rewound is true if setting the clock back has changed its schedule.
	rewound bool
	ran     map[int64]bool
	// position is the latest stored position of a trigger with `from: finish`.
	position model.Position
}

// trackTriggers updates the triggers from the active config.
func (c *checker) trackTriggers() {
	wasLive := map[*triggerLog]bool{}
	for _, a := range c.triggers {
		wasLive[a] = a.live
		a.live = false
	}
	for _, job := range c.active.Jobs {
		for _, def := range job.Triggers {
			key := triggerKey{originalKey(job.Key), def.Schedule.Key()}
			if c.triggers[key] == nil {
				c.triggers[key] = &triggerLog{triggerKey: key, ran: map[int64]bool{}}
			}
			c.triggers[key].def = def
			c.triggers[key].live = true
		}
	}
	for a, was := range wasLive {
		if was && !a.live {
			a.removed = c.now()
		}
	}
}

func (c *checker) notePosition(p model.Position) {
	a := c.triggers[triggerKey{p.Job, p.Schedule}]
	if c.byID[p.ID] == nil && !a.loaded.IsZero() {
		c.fail("%s lost its position", a)
	}
	c.byID[p.ID] = a
	if a.loaded.IsZero() {
		a.loaded = p.LoadedAt
	}
	if a.def.Schedule.FromFinish() {
		a.position = p
		return
	}
	restarted := !p.Restart.Start.IsZero() && (len(a.restarts) == 0 || !a.restarts[len(a.restarts)-1].Start.Equal(p.Restart.Start))
	if restarted {
		a.restarts = append(a.restarts, p.Restart)
	}
	if !p.LoadedAt.Equal(a.loaded) || restarted && !p.Restart.Start.Equal(c.now()) {
		a.rewound = true
	}
}

// checkHistory is called once the faults have ended and the engine has had time to catch up.
func (c *checker) checkHistory(history store.History) {
	records, _ := history.Runs(context.Background(), store.RunFilter{})
	of := map[*triggerLog][]model.Run{}
	for _, record := range records {
		active := slices.ContainsFunc(c.active.Jobs, func(job *config.Job) bool { return originalKey(job.Key) == originalKey(record.Job) })
		if active && !slices.ContainsFunc(c.active.Jobs, func(job *config.Job) bool { return job.Key == record.Job }) {
			c.fail("a record is still under the former key %s", record.Job)
		}
		if !record.Status.Final() && active && c.now().Sub(record.ScheduledAt).Abs() > time.Hour {
			c.fail("%s has no outcome for %s", record.Job, record.ScheduledAt)
		}
		if a := c.byID[record.TriggerID]; a != nil {
			of[a] = append(of[a], record)
			c.checkWithdrawn(a, &record)
		}
	}
	for _, a := range c.triggers {
		switch {
		case a.loaded.IsZero():
			c.fail("%s was never given a position", a)
		case a.def.Schedule.FromFinish():
			c.checkFromFinish(a, of[a])
		case a.rewound || a.def.Schedule.Startup():
			c.checkAlive(a, of[a])
		default:
			c.checkAccounted(a, of[a])
		}
	}
}

// checkWithdrawn checks that a clock's jump has left no record that a future time did not run.
func (c *checker) checkWithdrawn(a *triggerLog, record *model.Run) {
	notRun := record.Status == model.Missed || record.Status == model.Skipped
	if notRun && !a.def.Schedule.Startup() && record.LastAt.After(c.now()) {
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
		if (!r.StartedAt.IsZero() || r.Reason == event.ReasonOverlap) && c.now().Sub(r.LastAt).Abs() < time.Hour {
			return
		}
	}
	c.fail("%s no longer fires", a)
}

// checkAccounted checks that each of the trigger's times is in exactly one record.
func (c *checker) checkAccounted(a *triggerLog, records []model.Run) {
	due := c.now().Add(-time.Hour)
	if !a.live {
		due = earliest(due, a.removed)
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
		if covered[i] > 1 || covered[i] == 0 && milli(at).Before(due) && !a.waitsForCalendar(c.now()) {
			c.fail("%s has %d records of %s", a, covered[i], milli(at))
		}
	}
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
