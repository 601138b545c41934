package schedule

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// Bind returns the schedule of a trigger that was first loaded at the given time.
//
// Relative instants, such as +2s, count from that time. If start is not set, the times key counts
// the times strictly after it. An interval without start first fires one interval later, unless it
// has between or days, which give it fixed times of day.
func (s *Spec) Bind(loadedAt time.Time) *Schedule {
	loaded := toMillis(loadedAt)
	b := &Schedule{spec: s, start: wall.First, end: wall.End, from: wall.First, until: wall.End + wall.Day}
	origin := loaded
	if s.start.isSet() {
		origin = s.start.resolve(loaded, s.zone)
	}
	switch s.kind {
	case kindOnce:
		b.grid = steps{origin, 1}
		b.until = origin + 1
		return b
	case kindCron:
		b.usesWallTime = !s.expr.EveryHour()
		if b.usesWallTime {
			b.grid = wallCron{&s.expr}
		} else {
			b.grid = elapsedCron{s}
		}
	case kindElapsed:
		if !s.start.isSet() {
			origin += s.step
		}
		b.grid = steps{origin, s.step}
		b.times = s.times
	case kindWindow:
		b.grid = s.window
	case kindDays, kindMonths:
		b.setCalendarIntervalGrid(origin)
	}
	if s.start.isSet() {
		b.start = origin
		b.from = b.position(origin)
	}
	if s.end.isSet() {
		b.end = min(b.end, s.end.resolve(loaded, s.zone)+1)
		b.until = b.position(b.end)
	}
	if !s.start.isSet() && s.kind != kindElapsed {
		origin++ // A time exactly at the load does not run, so it must not be counted.
	}
	if s.times > 0 {
		b.limitTimes(s.times, origin)
	}
	return b
}

func (s *Schedule) setCalendarIntervalGrid(origin int64) {
	spec := s.spec
	wallTime := wall.FromInstant(spec.zone, origin)
	repeated := spec.start.isSet() && wall.ToInstant(spec.zone, wallTime) != origin
	var first int64 // in steps from the origin
	if repeated || !spec.start.isSet() {
		first = spec.step
	}
	s.usesWallTime = true
	if spec.kind == kindDays {
		s.grid = steps{wallTime + first*wall.Day, spec.step * wall.Day}
	} else {
		year, month, day := wall.Date(wallTime)
		s.grid = months{monthNumber(year, month) + first, spec.step, day, wallTime - wall.Midnight(wallTime)}
	}
	if repeated {
		s.grid = repeatedStart{origin, new(*s)}
		s.usesWallTime = false
	}
}

// limitTimes ends the schedule after its first n nominal times at or after from.
func (s *Schedule) limitTimes(n, from int64) {
	if s.spec.kind == kindElapsed {
		if n < s.grid.count(from, wall.End) {
			s.until = min(s.until, from+(n-1)*s.spec.step+1)
		}
		return
	}
	if n > s.maxTimesFrom(from) {
		return
	}
	// Find the nth time by an exponential search, and then a binary search.
	for stride, growing := wall.Minute, true; n > 1; {
		from = s.nextNominal(from)
		if from == wall.Never {
			return
		}
		until := min(from+stride, wall.End)
		if passed := s.countNominal(from, until); passed < n {
			from = until
			n -= passed
		} else {
			growing = false
		}
		if growing {
			stride *= 2
		} else {
			stride = max(stride/2, 1)
		}
	}
	if last := s.nextNominal(from); last != wall.Never {
		s.until = s.position(last + 1)
	}
}

// maxTimesFrom returns a cheap upper bound on the number of nominal times at or after from.
func (s *Schedule) maxTimesFrom(from int64) int64 {
	perDay := int64(1)
	if w := s.spec.window; w != nil {
		perDay += (w.closes - w.opens) / w.step
	} else if s.spec.kind == kindCron {
		perDay = s.spec.expr.PerDay()
	}
	return 2 * perDay * ((s.end-from)/wall.Day + 2) // Doubled, because a clock change can make a day longer.
}

// Left returns how many of an elapsed interval's times are after the given instant, ignoring end
// and the times that the calendar drops. It returns -1 if there is no limit, or for any other kind of
// schedule.
func (s *Schedule) Left(after time.Time) int64 {
	if s.spec.kind != kindElapsed || s.times == 0 {
		return -1
	}
	if s.postpones() {
		passed, _ := s.spanPostponed(wall.First, toMillis(after)+1)
		return max(0, s.times-passed)
	}
	return max(0, s.times-s.grid.count(wall.First, toMillis(after)+1))
}

// Restart returns a copy of an elapsed interval that first fires at the given time, and fires left
// times in total. A left of -1 means no limit. The end and the calendar are unchanged. Any other
// kind of schedule is returned unchanged.
func (s *Schedule) Restart(at time.Time, left int64) *Schedule {
	if s.spec.kind != kindElapsed {
		return s
	}
	first := toMillis(at)
	r := &Schedule{
		spec: s.spec, grid: steps{first, s.spec.step},
		start: first, end: s.end, from: first, until: s.end,
	}
	switch {
	case left == 0:
		r.times = -1
		r.until = first
	case left > 0:
		r.times = left
		r.limitTimes(left, first)
	}
	return r
}
