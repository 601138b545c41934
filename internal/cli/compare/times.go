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
	for _, t := range activeTriggers(a) {
		e.old = append(e.old, t.Schedule)
	}
	for _, t := range activeTriggers(b) {
		if i := slices.IndexFunc(e.old, func(old *schedule.Spec) bool { return sameTimes(old, t.Schedule) }); i >= 0 {
			e.old = slices.Delete(e.old, i, i+1)
		} else {
			e.updated = append(e.updated, t.Schedule)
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

// sameTimes reports whether two schedules certainly have the same times, without computing them.
func sameTimes(a, b *schedule.Spec) bool {
	if a.Key() != b.Key() || a.Calendar().Digest() != b.Calendar().Digest() {
		return false
	}
	// A schedule's key includes neither on_excluded nor the zone in which its calendar is read.
	return a.Calendar() == nil || a.Describe() == b.Describe() && a.Zone().String() == b.Zone().String()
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

// stream gives the times that several schedules have in a window, in order.
type stream struct {
	window    schedule.Period
	schedules []*schedule.Schedule
	// nextTimes has the next time of each schedule, or zero.
	nextTimes []time.Time
}

func newStream(specs []*schedule.Spec, window schedule.Period) *stream {
	s := &stream{window: window, nextTimes: make([]time.Time, len(specs))}
	for i, spec := range specs {
		s.schedules = append(s.schedules, spec.Bind(window.From))
		s.advance(i, window.From)
	}
	return s
}

func (s *stream) advance(i int, after time.Time) {
	s.nextTimes[i] = time.Time{}
	if next, ok := s.schedules[i].Next(after); ok && !next.After(s.window.Until) {
		s.nextTimes[i] = next
	}
}

func (s *stream) peek() (first time.Time) {
	for _, next := range s.nextTimes {
		first = earliest(first, next)
	}
	return first
}

func (s *stream) pop() time.Time {
	first := s.peek()
	s.advance(slices.IndexFunc(s.nextTimes, first.Equal), first)
	return first
}

// all counts the whole stream, but computes only the times that it lists.
func (s *stream) all(maxListed int) (list TimeList) {
	for _, times := range s.schedules {
		n, _ := times.Span(s.window.From, s.window.Until)
		list.Count += n
	}
	for len(list.First) < maxListed && !s.peek().IsZero() {
		list.First = append(list.First, s.pop())
	}
	return list
}
