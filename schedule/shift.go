package schedule

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// This file implements on_excluded: earlier and later. It works backwards from the destination.
// The times in an allowed range come from its source ranges: the range itself, and the same time
// of day on each adjacent excluded day. Working with whole ranges makes a dense schedule as cheap
// as a sparse one.

// maxMoveDays is how many days a time can move. A time with no allowed day that near is dropped,
// for example if its hour is always excluded.
const maxMoveDays = 366

// visitSources calls visit with the start position of each source range of the allowed range that
// starts at the wall time w. The range itself comes first. It returns the length of the ranges, at
// most length, within which none has a boundary or a change of exclusion.
func (s *Schedule) visitSources(w, length int64, visit func(p int64)) int64 {
	visitSource := func(p int64) {
		length = min(length, s.nextBoundary(p)-p)
		visit(p)
	}
	for days := 0; days <= maxMoveDays; days, w = days+1, w-int64(s.spec.onExcluded)*wall.Day {
		occurrence, excluded, validFor := s.locate(w)
		length = min(length, validFor)
		if days > 0 && occurrence.RepeatAt != wall.Never && !s.usesWallTime {
			repeatExcluded, until := s.excludes(occurrence.RepeatAt)
			length = min(length, until-occurrence.RepeatAt)
			if repeatExcluded {
				visitSource(occurrence.RepeatAt)
			}
		}
		switch {
		case days > 0 && !excluded:
			return length
		case s.usesWallTime:
			visitSource(w)
		case !occurrence.Skipped:
			visitSource(occurrence.At)
		}
	}
	return length
}

// locate returns when the wall time w occurs, whether it is excluded, and for how long both answers stay valid.
func (s *Schedule) locate(w int64) (occurrence wall.Occurrence, excluded bool, validFor int64) {
	occurrence = wall.Locate(s.spec.zone, w)
	excluded, until := s.excludes(occurrence.At)
	if occurrence.Skipped {
		return occurrence, excluded, occurrence.ValidFor
	}
	return occurrence, excluded, min(occurrence.ValidFor, until-occurrence.At)
}

// visitSourcesAt is like visitSources, for the range that starts at any instant t.
func (s *Schedule) visitSourcesAt(t int64, visit func(p int64)) (length int64) {
	excluded, until := s.excludes(t)
	if excluded {
		return until - t
	}
	period := wall.ZonePeriodAt(s.spec.zone, t)
	wallTime := t + period.Offset
	unreached := period.FirstUnreached(s.spec.zone, t)
	switch {
	case unreached == wallTime:
		return s.visitSources(wallTime, until-t, visit)
	case unreached > wallTime: // Nothing moves into the second occurrence of a repeated hour.
		length = min(until-t, unreached-wallTime)
		if !s.usesWallTime {
			length = min(length, s.nextBoundary(t)-t)
			visit(t)
		}
		return length
	}
	// Everything that moves into a daylight saving gap fires once, at the gap's end.
	for w := unreached; w <= wallTime; w += length {
		wait, point := wall.Never, wall.Never
		length = s.visitSources(w, wallTime+1-w, func(p int64) {
			if next := s.nextPoint(p); next-p < wait {
				wait = next - p
				point = next
			}
		})
		if wait < length {
			visit(point)
			break
		}
	}
	return 1
}

// earliestDestination returns the first instant at or after t that a time could be moved to. It
// skips the days that are too far from any nominal time, and the times of day that the schedule
// never has.
func (s *Schedule) earliestDestination(t int64) int64 {
	const maxMove = (maxMoveDays + 2) * wall.Day
	if s.spec.onExcluded == later {
		t = max(t, s.nextNominal(t-maxMove))
	} else {
		t = max(t, s.nextNominal(t)-maxMove)
	}
	if t >= wall.End {
		return wall.Never
	}
	period := wall.ZonePeriodAt(s.spec.zone, t)
	if t == period.From { // This may be the end of a gap, which collects other times of day.
		return t
	}
	return min(t+s.untilNextTimeOfDay(t+period.Offset), period.Until)
}

// untilNextTimeOfDay returns how long after the wall time w the schedule's next time of day is, on
// any day. It returns 0 if that is unknown.
func (s *Schedule) untilNextTimeOfDay(w int64) int64 {
	if s.spec.kind != kindCron {
		return 0
	}
	return s.spec.expr.NextClock(w) - w
}

func (s *Schedule) nextMoved(from, until int64) int64 {
	t := s.earliestDestination(from)
	for limit := newSearchLimit(t, 20*maxMoveDays); t < until && limit.allowsStep(t); {
		wait := wall.Never
		length := s.visitSourcesAt(t, func(p int64) { wait = min(wait, s.nextPoint(p)-p) })
		if wait < length {
			return t + wait
		}
		t = s.earliestDestination(t + length)
	}
	return wall.Never
}

func (s *Schedule) countMoved(from, until int64) (n int64) {
	var positions, waits []int64
	for t := from; t < until; {
		positions = positions[:0]
		waits = waits[:0]
		length := min(until-t, s.visitSourcesAt(t, func(p int64) { positions = append(positions, p) }))
		for _, p := range positions {
			// Source ranges with the same first point have all the same points, so count them once.
			if wait := s.nextPoint(p) - p; wait < length && !slices.Contains(waits, wait) {
				waits = append(waits, wait)
				n += s.countPoints(p, p+length)
			}
		}
		t = s.earliestDestination(t + length)
	}
	return n
}

// visitMovesAcross visits the source ranges whose points may have been moved across the instant
// at. For each time of day, those are the sources of the nearest allowed day.
func (s *Schedule) visitMovesAcross(at int64, visit func(destination wall.Occurrence, positions []int64, length int64)) {
	zone := s.spec.zone
	stride := int64(s.spec.onExcluded) * wall.Day
	first := wall.ZonePeriodAt(zone, at+1).FirstUnreached(zone, at+1) + min(stride, 0)
	var positions []int64
	for from := first + s.untilNextTimeOfDay(first); from < first+wall.Day; from += s.untilNextTimeOfDay(from) {
		length := first + wall.Day - from
		for days, w := 0, from; days <= maxMoveDays; days, w = days+1, w+stride {
			occurrence, excluded, validFor := s.locate(w)
			length = min(length, validFor)
			if excluded {
				continue
			}
			if occurrence.At < s.start { // A time that is moved before the start is dropped.
				length = min(length, s.start-occurrence.At)
				break
			}
			if !occurrence.Skipped && occurrence.At == wall.ZonePeriodAt(zone, occurrence.At).From {
				length = 1 // The end of a gap shares its instant with the whole gap.
			}
			positions = positions[:0]
			length = s.visitSources(w, length, func(p int64) { positions = append(positions, p) })
			visit(occurrence, positions, length)
			break
		}
		from += length
	}
}
