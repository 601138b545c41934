package compare

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// If a job has both old and new schedules, their times are compared one by one.
// All jobs share totalSteps such comparisons, but each gets at least minSteps.
const (
	totalSteps = 4_000_000
	minSteps   = 1000
)

// Times is how an edit changes a job's future scheduled times.
type Times struct {
	Gained, Lost TimeList
	// Until is how far they were compared: the window's end, unless there were too many.
	Until time.Time
	// Estimated means that an edited schedule has `from: finish`. Its times are computed as if runs took no time.
	Estimated bool
}

// TimeList is a count of scheduled times, and the first few of them.
type TimeList struct {
	Count int64
	First []time.Time
}

// edit holds the schedules that only the old or only the updated version of a job has.
type edit struct{ old, updated []*schedule.Spec }

func newEdit(a, b *config.Job) (e edit) {
	// surplus is how many more triggers with those times the old version has.
	surplus := map[timesKey]int{}
	for _, t := range activeTriggers(a) {
		surplus[timesKeyOf(t.Schedule)]++
	}
	for _, t := range activeTriggers(b) {
		key := timesKeyOf(t.Schedule)
		surplus[key]--
		if surplus[key] < 0 {
			e.updated = append(e.updated, t.Schedule)
		}
	}
	for _, t := range activeTriggers(a) {
		if key := timesKeyOf(t.Schedule); surplus[key] > 0 {
			surplus[key]--
			e.old = append(e.old, t.Schedule)
		}
	}
	return e
}

func activeTriggers(job *config.Job) []*config.Trigger {
	if job.Paused {
		return nil
	}
	return job.Triggers
}

// timesKey is equal for two schedules only if they have the same times.
type timesKey struct {
	schedule          string
	calendar          uint64
	description, zone string
}

func timesKeyOf(spec *schedule.Spec) timesKey {
	if spec.Calendar() == nil {
		return timesKey{schedule: spec.Key()}
	}
	// A schedule's key includes neither on_excluded nor the zone in which its calendar is read.
	return timesKey{spec.Key(), spec.Calendar().Digest(), spec.Describe(), spec.Zone().String()}
}

func (e edit) hasOldAndNew() bool { return len(e.old) > 0 && len(e.updated) > 0 }

func compareTimes(edits []edit, window schedule.Period, maxListed int) []Times {
	comparisons := 0
	for _, e := range edits {
		if e.hasOldAndNew() {
			comparisons++
		}
	}
	all := make([]Times, len(edits))
	for i, e := range edits {
		old, updated := newStream(e.old, window), newStream(e.updated, window)
		if e.hasOldAndNew() {
			all[i] = compareStreams(old, updated, maxListed, max(totalSteps/comparisons, minSteps))
		} else {
			all[i] = Times{Gained: updated.all(maxListed), Lost: old.all(maxListed), Until: window.Until}
		}
		all[i].Estimated = slices.ContainsFunc(slices.Concat(e.old, e.updated), (*schedule.Spec).FromFinish)
	}
	return all
}

// compareStreams merges both streams. A time that two triggers share counts twice, because it runs twice.
func compareStreams(old, updated *stream, maxListed, steps int) Times {
	t := Times{Until: old.window.Until}
	for last := old.window.From; ; steps-- {
		a, b := old.peek(), updated.peek()
		first := earliest(a, b)
		switch {
		case first.IsZero():
			return t
		case steps <= 0 && first.After(last):
			t.Until = last
			return t
		case a.Equal(b):
			old.pop()
			updated.pop()
		case first.Equal(a):
			t.Lost.add(old.pop(), maxListed)
		default:
			t.Gained.add(updated.pop(), maxListed)
		}
		last = first
	}
}

func (s *TimeList) add(at time.Time, maxListed int) {
	s.Count++
	if len(s.First) < maxListed {
		s.First = append(s.First, at)
	}
}

// earliest returns the earlier of two times. It ignores a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
