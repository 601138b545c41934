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

// accountKey tells triggers apart by what the file says, not by the core's ids.
type accountKey struct{ job, schedule string }

func (k accountKey) String() string { return k.job + ":" + k.schedule }

// account is the judge's own book of one trigger.
type account struct {
	accountKey
	def  *config.Trigger
	live bool
	// removed is when it last left the config.
	removed time.Time
	// loaded is when the core says it was first loaded, and grids where it says
	// that misfires restarted it.
	loaded time.Time
	grids  []model.IntervalRestart
	// rewound says that a clock coming back has given it a different schedule.
	rewound bool
	ran     map[int64]bool
}

// openAccounts brings the accounts into line with the config in force.
func (j *judge) openAccounts() {
	wasLive := map[*account]bool{}
	for _, a := range j.accounts {
		wasLive[a], a.live = a.live, false
	}
	for _, job := range j.inForce.Jobs {
		for _, def := range job.Triggers {
			key := accountKey{firstKey(job.Key), def.Schedule.Key()}
			if j.accounts[key] == nil {
				j.accounts[key] = &account{accountKey: key, ran: map[int64]bool{}}
			}
			j.accounts[key].def, j.accounts[key].live = def, true
		}
	}
	for a, was := range wasLive {
		if was && !a.live {
			a.removed = j.node.Now
		}
	}
}

func (j *judge) notePosition(p model.Position) {
	a := j.accounts[accountKey{p.Job, p.Schedule}]
	if j.byID[p.ID] == nil && !a.loaded.IsZero() {
		j.fail("%s lost its position", a)
	}
	j.byID[p.ID] = a
	if a.loaded.IsZero() {
		a.loaded = p.LoadedAt
	}
	regridded := !p.Restart.Start.IsZero() && (len(a.grids) == 0 || !a.grids[len(a.grids)-1].Start.Equal(p.Restart.Start))
	if regridded {
		a.grids = append(a.grids, p.Restart)
	}
	if !p.LoadedAt.Equal(a.loaded) || regridded && !p.Restart.Start.Equal(j.node.Now) {
		a.rewound = true
	}
}

// settle checks the history as the store has it, once the faults have ended
// and the engine has had time to catch up.
func (j *judge) settle(ctx context.Context, history store.History) error {
	records, err := history.Runs(ctx, store.RunFilter{})
	if err != nil {
		return err
	}
	of := map[*account][]model.Run{}
	for _, record := range records {
		inForce := slices.ContainsFunc(j.inForce.Jobs, func(job *config.Job) bool { return firstKey(job.Key) == firstKey(record.Job) })
		if inForce && !slices.ContainsFunc(j.inForce.Jobs, func(job *config.Job) bool { return job.Key == record.Job }) {
			j.fail("a record is still under the former key %s", record.Job)
		}
		if !record.Status.Final() && inForce && j.node.Now.Sub(record.ScheduledAt).Abs() > time.Hour {
			j.fail("%s has no outcome for %s", record.Job, record.ScheduledAt)
		}
		if a := j.byID[record.TriggerID]; a != nil {
			of[a] = append(of[a], record)
			j.checkWithdrawn(a, &record)
		}
	}
	for _, a := range j.accounts {
		switch {
		case a.loaded.IsZero():
			j.fail("%s was never given a position", a)
		case a.rewound || a.def.Schedule.Startup():
			j.checkAlive(a, of[a])
		default:
			j.checkAccounted(a, of[a])
		}
	}
	return j.verdict
}

// checkWithdrawn checks that a clock's jump has left no record that a future time did not run.
func (j *judge) checkWithdrawn(a *account, record *model.Run) {
	notRun := record.Status == model.Missed || record.Status == model.Skipped
	if notRun && !a.def.Schedule.Startup() && record.LastAt.After(j.node.Now) {
		j.fail("%s still has a %s record (%s) for the future time %s", a, record.Status, record.Reason, record.LastAt)
	}
}

// checkAlive checks that a clock's jump has not silenced a frequent, endless trigger.
func (j *judge) checkAlive(a *account, records []model.Run) {
	spec := a.def.Schedule
	if _, endless := spec.Bind(j.node.Now).Next(j.node.Now.AddDate(1, 0, 0)); !a.live || !endless || spec.MinGap() > 5*time.Minute || spec.MinGap() == 0 {
		return
	}
	for _, r := range records {
		// Under overlap: skip, another trigger with the same times may rightly take them all.
		if (!r.StartedAt.IsZero() || r.Reason == event.ReasonOverlap) && j.node.Now.Sub(r.LastAt).Abs() < time.Hour {
			return
		}
	}
	j.fail("%s has fallen silent", a)
}

// checkAccounted checks that each of the trigger's times is in exactly one record.
func (j *judge) checkAccounted(a *account, records []model.Run) {
	due := j.node.Now.Add(-time.Hour)
	if !a.live {
		due = earliest(due, a.removed)
	}
	if len(a.grids) > 0 {
		// What a jump left in the future is on a grid that a restart has since replaced.
		records = slices.DeleteFunc(records, func(r model.Run) bool { return r.LastAt.After(j.node.Now) })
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
			j.fail("%s has a %s record of %d times from %s to %s, which its schedule does not have",
				a, record.Status, record.Count, record.ScheduledAt, record.LastAt)
			return
		}
		for i := first; i <= last; i++ {
			covered[i]++
		}
	}
	for i, at := range times {
		if covered[i] > 1 || covered[i] == 0 && milli(at).Before(due) && !a.waitsForCalendar(j.node.Now) {
			j.fail("%s has %d records of %s", a, covered[i], milli(at))
		}
	}
}

// waitsForCalendar reports whether a catch-up could still be waiting, rightly.
func (a *account) waitsForCalendar(now time.Time) bool {
	allowed, _ := a.def.Schedule.Bind(a.loaded).Allowed(now.Add(-time.Hour))
	return a.live && allowed.After(now)
}

// times lists the trigger's times up to through, one by one.
func (a *account) times(through time.Time) (times []int64) {
	list := func(s *schedule.Schedule, from, through time.Time) {
		for at, ok := s.Next(from.Add(-time.Millisecond)); ok && !at.After(through); at, ok = s.Next(at) {
			times = append(times, at.UnixMilli())
		}
	}
	s, from := a.def.Schedule.Bind(a.loaded), a.loaded
	if first, _ := s.Next(milli(0)); first.Before(from) {
		from = from.Add(time.Millisecond) // It was under way before the load.
	}
	for _, grid := range a.grids {
		list(s, from, earliest(through, grid.Start.Add(-time.Millisecond)))
		s, from = s.Restart(grid.Start, grid.Left), grid.Start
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
