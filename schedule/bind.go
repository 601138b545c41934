package schedule

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// Bind gives the schedule of a trigger that was first loaded at that time.
//
// Relative instants count from it. Without start, times counts those strictly
// after it, and an every first fires one interval after it, or on its daily grid
// if it has between or days.
func (s *Spec) Bind(loaded time.Time) *Schedule { return s.bind(toMillis(loaded)) }

func (s *Spec) bind(loaded int64) *Schedule {
	b := &Schedule{spec: s, loaded: loaded, start: wall.First, end: wall.End, from: wall.First, until: wall.End + wall.Day}
	origin := loaded
	if s.start.given() {
		origin = s.start.resolve(loaded, s.zone)
	}
	switch s.kind {
	case kindOnce:
		b.grid, b.until = steps{origin, 1}, origin+1
		return b
	case kindCron:
		b.onWall = !s.expr.EveryHour()
		if b.onWall {
			b.grid = wallCron{s.expr}
		} else {
			b.grid = realCron{s}
		}
	case kindElapsed:
		if !s.start.given() {
			origin += s.step
		}
		b.grid, b.times = steps{origin, s.step}, s.times
	case kindWindow:
		b.grid = s.window
	case kindDays, kindMonths:
		b.layCalendarInterval(origin)
	}
	if s.start.given() {
		b.start, b.from = origin, b.position(origin)
	}
	if s.end.given() {
		b.end = min(b.end, s.end.resolve(loaded, s.zone)+1)
		b.until = b.position(b.end)
	}
	if !s.start.given() && s.kind != kindElapsed {
		origin++ // A time at the very instant of the load does not run, so it must not count.
	}
	if s.times > 0 {
		b.keepFirst(s.times, origin)
	}
	return b
}

func (s *Schedule) layCalendarInterval(origin int64) {
	spec := s.spec
	reading := wall.Reading(spec.zone, origin)
	repeated := spec.start.given() && wall.Instant(spec.zone, reading) != origin
	var first int64 // in steps from the origin
	if repeated || !spec.start.given() {
		first = spec.step
	}
	s.onWall = true
	if spec.kind == kindDays {
		s.grid = steps{reading + first*wall.Day, spec.step * wall.Day}
	} else {
		year, month, day := wall.Date(reading)
		s.grid = months{monthNumber(year, month) + first, spec.step, day, reading - wall.Midnight(reading)}
	}
	if repeated {
		s.grid, s.onWall = lateStart{origin, new(*s)}, false
	}
}

// keepFirst ends the nominal times after the first n from an instant on.
func (s *Schedule) keepFirst(n, from int64) {
	if s.spec.kind == kindElapsed {
		if n < s.grid.count(from, wall.End) {
			s.until = min(s.until, from+(n-1)*s.spec.step+1)
		}
		return
	}
	if n > s.mostTimes(from) {
		return
	}
	// Take strides that double until one holds the last time, and then halve.
	for stride, growing := wall.Minute, true; n > 1; {
		from = s.nextNominal(from)
		if from == wall.Never {
			return
		}
		until := min(from+stride, wall.End)
		if passed := s.countNominal(from, until); passed < n {
			from, n = until, n-passed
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

// mostTimes is a quick upper bound on the nominal times from an instant on.
func (s *Schedule) mostTimes(from int64) int64 {
	perDay := int64(1)
	if w := s.spec.window; w != nil {
		perDay += (w.closes - w.opens) / w.step
	} else if s.spec.expr != nil {
		perDay = s.spec.expr.PerDay()
	}
	return 2 * perDay * ((s.end-from)/wall.Day + 2) // Twice, for days that clock changes lengthen.
}

// Left is how many of an elapsed interval's times lie after an instant, leaving
// end and the calendar aside. It is -1 if there is no limit, or for another kind
// of schedule.
func (s *Schedule) Left(after time.Time) int64 {
	if s.spec.kind != kindElapsed || s.times == 0 {
		return -1
	}
	return max(0, s.times-s.grid.count(wall.First, toMillis(after)+1))
}

// Restart gives an elapsed interval a new grid that has its first time at `at`,
// and left times in all: -1 for no limit. The end and the calendar stay. Any
// other kind of schedule is returned as it is.
func (s *Schedule) Restart(at time.Time, left int64) *Schedule {
	if s.spec.kind != kindElapsed {
		return s
	}
	first := toMillis(at)
	r := &Schedule{
		spec: s.spec, grid: steps{first, s.spec.step}, loaded: s.loaded,
		start: first, end: s.end, from: first, until: s.end,
	}
	switch {
	case left == 0:
		r.times, r.until = -1, first
	case left > 0:
		r.times = left
		r.keepFirst(left, first)
	}
	return r
}
