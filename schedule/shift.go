package schedule

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// This file moves excluded times. It works from where they land: the times in an
// allowed stretch are its own points, and those of the same stretch of the clock
// on each excluded day next to it. So dense schedules cost no more than sparse ones.

// farthestMove is how many days a time can move. One that finds no allowed day
// within it, as when its hour is always excluded, is dropped.
const farthestMove = 366

// column visits the position of each stretch whose points land on the allowed
// reading w and those after it, its own first. It returns how long the stretches
// are, which is at most length: that far, none has a seam or a change of calendar.
func (s *Schedule) column(w, length int64, visit func(p int64)) int64 {
	take := func(p int64) {
		length = min(length, s.seam(p)-p)
		visit(p)
	}
	for days := 0; days <= farthestMove; days, w = days+1, w-int64(s.spec.onExcluded)*wall.Day {
		place, excluded, holds := s.locate(w)
		length = min(length, holds)
		if days > 0 && place.Again != wall.Never && !s.onWall {
			again, until := s.excludes(place.Again)
			length = min(length, until-place.Again)
			if again {
				take(place.Again)
			}
		}
		switch {
		case days > 0 && !excluded:
			return length
		case s.onWall:
			take(w)
		case !place.Skipped:
			take(place.At)
		}
	}
	return length
}

// locate says when the clock reaches w, whether that is excluded, and for how
// long both answers hold.
func (s *Schedule) locate(w int64) (place wall.Place, excluded bool, holds int64) {
	place = wall.Locate(s.spec.zone, w)
	excluded, until := s.excludes(place.At)
	if place.Skipped {
		return place, excluded, place.Holds
	}
	return place, excluded, min(place.Holds, until-place.At)
}

// arrivals is like column, for the times from any instant t on.
func (s *Schedule) arrivals(t int64, visit func(p int64)) (length int64) {
	excluded, until := s.excludes(t)
	if excluded {
		return until - t
	}
	era := wall.EraAt(s.spec.zone, t)
	reading, unreached := t+era.Offset, era.Unreached(s.spec.zone, t)
	switch {
	case unreached == reading:
		return s.column(reading, until-t, visit)
	case unreached > reading: // Nothing moves into the second copy of a repeat.
		length = min(until-t, unreached-reading)
		if !s.onWall {
			length = min(length, s.seam(t)-t)
			visit(t)
		}
		return length
	}
	// All that lands in a gap is one time, at its end.
	for w := unreached; w <= reading; w += length {
		wait, point := wall.Never, wall.Never
		length = s.column(w, reading+1-w, func(p int64) {
			if next := s.nextPoint(p); next-p < wait {
				wait, point = next-p, next
			}
		})
		if wait < length {
			visit(point)
			break
		}
	}
	return 1
}

// soonestLanding skips, from t on, the days that no nominal time is near enough
// to reach, and the times of day that none has.
func (s *Schedule) soonestLanding(t int64) int64 {
	const reach = (farthestMove + 2) * wall.Day
	if s.spec.onExcluded == later {
		t = max(t, s.nextNominal(t-reach))
	} else {
		t = max(t, s.nextNominal(t)-reach)
	}
	if t >= wall.End {
		return wall.Never
	}
	era := wall.EraAt(s.spec.zone, t)
	if t == era.From { // This may be the end of a gap, which stands for other times of day.
		return t
	}
	return min(t+s.idleClock(t+era.Offset), era.Until)
}

// idleClock is how long from the reading w on no day has a point, as far as is known.
func (s *Schedule) idleClock(w int64) int64 {
	if s.spec.expr == nil {
		return 0
	}
	return s.spec.expr.NextClock(w) - w
}

func (s *Schedule) nextMoved(from, until int64) int64 {
	t := s.soonestLanding(from)
	for search := newSearch(t, 20*farthestMove); t < until && search.goesOn(t); {
		wait := wall.Never
		length := s.arrivals(t, func(p int64) { wait = min(wait, s.nextPoint(p)-p) })
		if wait < length {
			return t + wait
		}
		t = s.soonestLanding(t + length)
	}
	return wall.Never
}

func (s *Schedule) countMoved(from, until int64) (n int64) {
	var positions, waits []int64
	for t := from; t < until; {
		positions, waits = positions[:0], waits[:0]
		length := min(until-t, s.arrivals(t, func(p int64) { positions = append(positions, p) }))
		for _, p := range positions {
			// Stretches whose first points coincide have all their points in common.
			if wait := s.nextPoint(p) - p; wait < length && !slices.Contains(waits, wait) {
				waits = append(waits, wait)
				n += s.countPoints(p, p+length)
			}
		}
		t = s.soonestLanding(t + length)
	}
	return n
}

// crossings visits each column whose points may have been moved across the
// instant at: those that land nearest to it, for each time of day.
func (s *Schedule) crossings(at int64, visit func(lands wall.Place, positions []int64, length int64)) {
	zone, stride := s.spec.zone, int64(s.spec.onExcluded)*wall.Day
	first := wall.EraAt(zone, at+1).Unreached(zone, at+1) + min(stride, 0)
	var positions []int64
	for from := first + s.idleClock(first); from < first+wall.Day; from += s.idleClock(from) {
		length := first + wall.Day - from
		for days, w := 0, from; days <= farthestMove; days, w = days+1, w+stride {
			place, excluded, holds := s.locate(w)
			length = min(length, holds)
			if excluded {
				continue
			}
			if place.At < s.start { // What lands before the start is dropped.
				length = min(length, s.start-place.At)
				break
			}
			if !place.Skipped && place.At == wall.EraAt(zone, place.At).From {
				length = 1 // The end of a gap shares its instant with the whole gap.
			}
			positions = positions[:0]
			length = s.column(w, length, func(p int64) { positions = append(positions, p) })
			visit(place, positions, length)
			break
		}
		from += length
	}
}
