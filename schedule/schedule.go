package schedule

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// A Schedule computes the times at which a trigger fires. It is immutable, and safe for concurrent use.
type Schedule struct {
	spec         *Spec
	grid         grid
	from, until  int64 // the bounds of the points
	start, end   int64 // the bounds of the times; end is exclusive
	times        int64 // an elapsed interval's total: 0 for no limit, -1 for no times
	resumed      *resumeState
	usesWallTime bool // the points are wall times, not instants
}

// Next returns the first time strictly after the given one. It does not allocate.
func (s *Schedule) Next(after time.Time) (time.Time, bool) {
	t := s.next(toMillis(after)+1, wall.End)
	if t == wall.Never {
		return time.Time{}, false
	}
	return toTime(t), true
}

// Span returns the number of times in (after, through], and the last of them or the zero time. It
// computes the count without visiting each time.
func (s *Schedule) Span(after, through time.Time) (n int64, last time.Time) {
	until := toMillis(through) + 1
	first := s.next(toMillis(after)+1, until)
	if first == wall.Never {
		return 0, time.Time{}
	}
	if s.postpones() {
		count, latest := s.spanPostponed(first, until)
		return count, toTime(latest)
	}
	second := s.next(first+1, until)
	if second == wall.Never {
		return 1, toTime(first)
	}
	return 1 + s.count(second, until), toTime(s.last(second, until))
}

// Allowed returns the first instant at or after t that the calendar allows.
func (s *Schedule) Allowed(t time.Time) (time.Time, bool) {
	if s.spec.calendar == nil {
		return t.UTC(), true
	}
	ms := toMillis(t)
	switch allowed := s.spec.calendar.allowed(ms, s.spec.zone); allowed {
	case wall.Never:
		return time.Time{}, false
	case ms:
		return t.UTC(), true
	default:
		return toTime(allowed), true
	}
}

// AllowedFor returns how long after t the calendar first excludes an instant, up to limit.
func (s *Schedule) AllowedFor(t time.Time, limit time.Duration) time.Duration {
	if s.spec.calendar == nil {
		return limit
	}
	from := toMillis(t)
	for ms := from; ms < from+limit.Milliseconds(); {
		excluded, until := s.excludes(ms)
		if excluded {
			return toDuration(ms - from)
		}
		ms = until
	}
	return limit
}

// next returns the first time in [from, until), or Never.
func (s *Schedule) next(from, until int64) int64 {
	from = max(from, s.start)
	until = min(until, s.end)
	if r := s.resumed; r != nil {
		from = max(from, r.at+1)
		if r.catchUp && from == r.at+1 && from < until {
			return from
		}
	}
	t := wall.Never
	switch {
	case from >= until:
	case s.spec.calendar == nil:
		t = s.nextNominal(from)
	case s.postpones():
		t = s.nextPostponed(from, until)
	case s.spec.onExcluded == skip:
		t = s.nextAllowed(from, until)
	default:
		t = s.nextMoved(from, until)
	}
	if t >= until {
		return wall.Never
	}
	return t
}

// count returns the number of times in [from, until). from must be a time of the schedule, and not its first.
func (s *Schedule) count(from, until int64) int64 {
	until = min(until, s.end)
	switch {
	case s.spec.calendar == nil:
		return s.countNominal(from, until)
	case s.spec.onExcluded == skip:
		return s.countAllowed(from, until)
	}
	return s.countMoved(from, until)
}

// last finds the last time in [known, until) by binary search. known must be a time of the schedule.
func (s *Schedule) last(known, until int64) int64 {
	until = min(until, s.end)
	for {
		following := s.next(known+1, until)
		if following == wall.Never {
			return known
		}
		middle := following + (until-following)/2
		known = s.next(middle, until)
		if known == wall.Never {
			known = following
			until = middle
		}
	}
}

// nextAllowed alternates between finding the next nominal time and skipping the exclusion that covers it.
func (s *Schedule) nextAllowed(from, until int64) int64 {
	t := s.nextNominal(from)
	for limit := newSearchLimit(t, 100); t < until && limit.allowsStep(t); {
		excluded, end := s.excludes(t)
		if !excluded {
			return t
		}
		t = s.nextNominal(end)
	}
	return wall.Never
}

func (s *Schedule) countAllowed(from, until int64) (n int64) {
	for t := from; t < until; {
		excluded, end := s.excludes(t)
		if !excluded {
			n += s.countNominal(t, min(end, until))
		}
		t = s.nextNominal(end)
	}
	return n
}

func (s *Schedule) excludes(t int64) (excluded bool, until int64) {
	return s.spec.calendar.excludes(t, s.spec.zone)
}
