package compare

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Where a job has both old and new times, they are compared one by one. The
// jobs share this many steps, and each gets a few however many there are.
const (
	allSteps   = 4_000_000
	leastSteps = 1000
)

// Times is how an edit moves a job's coming times.
type Times struct {
	Gained, Lost Some
	// Until is how far they were compared: the window's end, unless there were too many.
	Until time.Time
}

// Some is a number of times, and the first of them.
type Some struct {
	Count int64
	First []time.Time
}

// edit is the schedules that only one version of a job has.
type edit struct{ old, now []*schedule.Spec }

func newEdit(a, b *config.Job) (e edit) {
	for _, t := range firing(a) {
		e.old = append(e.old, t.Schedule)
	}
	for _, t := range firing(b) {
		if i := slices.IndexFunc(e.old, func(old *schedule.Spec) bool { return sameTimes(old, t.Schedule) }); i >= 0 {
			e.old = slices.Delete(e.old, i, i+1)
		} else {
			e.now = append(e.now, t.Schedule)
		}
	}
	return e
}

func firing(job *config.Job) []*config.Trigger {
	if job.Paused {
		return nil
	}
	return job.Triggers
}

// sameTimes is true only where that is sure without looking at them.
func sameTimes(a, b *schedule.Spec) bool {
	if a.Key() != b.Key() || a.Calendar().Digest() != b.Calendar().Digest() {
		return false
	}
	// A key leaves out on_excluded, and the zone that a calendar is read in.
	return a.Calendar() == nil || a.Describe() == b.Describe() && a.Zone().String() == b.Zone().String()
}

func (e edit) twoSided() bool { return len(e.old) > 0 && len(e.now) > 0 }

func compareTimes(edits []edit, window schedule.Period, listed int) []Times {
	walks := 0
	for _, e := range edits {
		if e.twoSided() {
			walks++
		}
	}
	all := make([]Times, len(edits))
	for i, e := range edits {
		old, now := newStream(e.old, window), newStream(e.now, window)
		if e.twoSided() {
			all[i] = walk(old, now, listed, max(allSteps/walks, leastSteps))
		} else {
			all[i] = Times{Gained: now.all(listed), Lost: old.all(listed), Until: window.Until}
		}
	}
	return all
}

// walk pairs off the times of both streams. A time that two triggers have counts twice, as it runs twice.
func walk(old, now *stream, listed, steps int) Times {
	t := Times{Until: old.window.Until}
	for last := old.window.From; ; steps-- {
		a, b := old.peek(), now.peek()
		first := earliest(a, b)
		switch {
		case first.IsZero():
			return t
		case steps <= 0 && first.After(last):
			t.Until = last
			return t
		case a.Equal(b):
			old.pop()
			now.pop()
		case first.Equal(a):
			t.Lost.add(old.pop(), listed)
		default:
			t.Gained.add(now.pop(), listed)
		}
		last = first
	}
}

func (s *Some) add(at time.Time, listed int) {
	s.Count++
	if len(s.First) < listed {
		s.First = append(s.First, at)
	}
}

// earliest takes the zero time for never.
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
	// heads has the next time of each schedule, or zero.
	heads []time.Time
}

func newStream(specs []*schedule.Spec, window schedule.Period) *stream {
	s := &stream{window: window, heads: make([]time.Time, len(specs))}
	for i, spec := range specs {
		s.schedules = append(s.schedules, spec.Bind(window.From))
		s.advance(i, window.From)
	}
	return s
}

func (s *stream) advance(i int, after time.Time) {
	s.heads[i] = time.Time{}
	if next, ok := s.schedules[i].Next(after); ok && !next.After(s.window.Until) {
		s.heads[i] = next
	}
}

func (s *stream) peek() (first time.Time) {
	for _, head := range s.heads {
		first = earliest(first, head)
	}
	return first
}

func (s *stream) pop() time.Time {
	first := s.peek()
	s.advance(slices.IndexFunc(s.heads, first.Equal), first)
	return first
}

// all counts the whole stream, and visits only the times that it lists.
func (s *stream) all(listed int) (some Some) {
	for _, times := range s.schedules {
		n, _ := times.Span(s.window.From, s.window.Until)
		some.Count += n
	}
	for len(some.First) < listed && !s.peek().IsZero() {
		some.First = append(some.First, s.pop())
	}
	return some
}
