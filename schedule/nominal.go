package schedule

import "github.com/sidereal-scheduler/sidereal/schedule/internal/wall"

// nextPoint is the first point at or after p, or Never.
func (s *Schedule) nextPoint(p int64) int64 {
	for p = max(p, s.from); p < s.until; {
		p = s.grid.next(p)
		if p >= s.until {
			break
		}
		if s.resumed == nil {
			return p
		}
		done, until := s.resumed.done.covers(p)
		if !done {
			return p
		}
		p = until
	}
	return wall.Never
}

// countPoints is the number of points in [from, until).
func (s *Schedule) countPoints(from, until int64) (n int64) {
	from, until = max(from, s.from), min(until, s.until)
	for from < until {
		done, end := s.done().covers(from)
		end = min(end, until)
		if !done {
			n += s.grid.count(from, end)
		}
		from = end
	}
	return n
}

// seam adds the bounds, and the edges of what is done, to the grid's seams.
func (s *Schedule) seam(p int64) int64 {
	switch {
	case p < s.from:
		return s.from
	case p >= s.until:
		return wall.Never
	}
	_, edge := s.done().covers(p)
	return min(edge, s.until, s.grid.seam(p))
}

// position is where the points begin whose instants are at or after t.
func (s *Schedule) position(t int64) int64 {
	if !s.onWall {
		return t
	}
	return wall.EraAt(s.spec.zone, t).Unreached(s.spec.zone, t)
}

// nextNominal is the first nominal time at or after t, or Never.
func (s *Schedule) nextNominal(t int64) int64 {
	if !s.onWall {
		return s.nextPoint(t)
	}
	zone := s.spec.zone
	era := wall.EraAt(zone, t)
	w := s.nextPoint(era.Unreached(zone, t))
	switch {
	case w == wall.Never:
		return wall.Never
	case w-era.Offset < era.Until:
		return max(w-era.Offset, era.From)
	}
	return wall.Instant(zone, w)
}

// countNominal is the number of nominal times in [from, until).
func (s *Schedule) countNominal(from, until int64) int64 {
	n := s.countPoints(s.position(from), s.position(until))
	if !s.onWall || n < 2 {
		return n
	}
	// The readings in a gap, and the one at its end, are one time.
	for era := wall.EraAt(s.spec.zone, from-1); era.Until < until; {
		next := wall.EraAt(s.spec.zone, era.Until)
		n -= max(0, s.countPoints(era.Until+era.Offset, era.Until+next.Offset+1)-1)
		era = next
	}
	return n
}
