package schedule

import "github.com/sidereal-scheduler/sidereal/schedule/internal/wall"

// nextPoint returns the first point at or after p, or Never.
func (s *Schedule) nextPoint(p int64) int64 {
	for p = max(p, s.from); p < s.until; {
		p = s.grid.next(p)
		if p >= s.until {
			break
		}
		if s.resumed == nil {
			return p
		}
		done, until := s.resumed.handled.covers(p)
		if !done {
			return p
		}
		p = until
	}
	return wall.Never
}

// countPoints returns the number of points in [from, until).
func (s *Schedule) countPoints(from, until int64) (n int64) {
	from = max(from, s.from)
	until = min(until, s.until)
	for from < until {
		done, end := s.handled().covers(from)
		end = min(end, until)
		if !done {
			n += s.grid.count(from, end)
		}
		from = end
	}
	return n
}

// nextBoundary is like grid.nextBoundary, but also stops at the schedule's bounds and at the edges
// of the handled ranges.
func (s *Schedule) nextBoundary(p int64) int64 {
	switch {
	case p < s.from:
		return s.from
	case p >= s.until:
		return wall.Never
	}
	_, edge := s.handled().covers(p)
	return min(edge, s.until, s.grid.nextBoundary(p))
}

// position converts the instant t to a position on the grid. The points from there on are those
// whose instants are at or after t.
func (s *Schedule) position(t int64) int64 {
	if !s.usesWallTime {
		return t
	}
	return wall.ZonePeriodAt(s.spec.zone, t).FirstUnreached(s.spec.zone, t)
}

// nextNominal returns the first nominal time at or after t, or Never.
func (s *Schedule) nextNominal(t int64) int64 {
	if !s.usesWallTime {
		return s.nextPoint(t)
	}
	zone := s.spec.zone
	period := wall.ZonePeriodAt(zone, t)
	w := s.nextPoint(period.FirstUnreached(zone, t))
	switch {
	case w == wall.Never:
		return wall.Never
	case w-period.Offset < period.Until:
		return max(w-period.Offset, period.From)
	}
	return wall.ToInstant(zone, w)
}

// countNominal returns the number of nominal times in [from, until).
func (s *Schedule) countNominal(from, until int64) int64 {
	n := s.countPoints(s.position(from), s.position(until))
	if !s.usesWallTime || n < 2 {
		return n
	}
	// All wall times in a daylight saving gap, and the one at its end, fire as one time.
	for period := wall.ZonePeriodAt(s.spec.zone, from-1); period.Until < until; {
		next := wall.ZonePeriodAt(s.spec.zone, period.Until)
		n -= max(0, s.countPoints(period.Until+period.Offset, period.Until+next.Offset+1)-1)
		period = next
	}
	return n
}
