package schedule

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/cron"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// A grid is a rising series of points: instants, or wall-clock readings for a
// schedule that follows the wall clock.
type grid interface {
	// next is the first point at or after p. With none, it is past [wall.End].
	next(p int64) int64
	// count is the number of points in [from, until).
	count(from, until int64) int64
	// seam is the first place after p where the pattern of points may change.
	// Take two seamless stretches that begin at the same time of day, and lay one
	// on the other: they have all their points in common, or none.
	seam(p int64) int64
}

// steps are evenly spaced points from first on.
type steps struct{ first, step int64 }

// before counts the points that are less than p.
func (g steps) before(p int64) int64 {
	if p <= g.first {
		return 0
	}
	return (p-g.first-1)/g.step + 1
}

func (g steps) next(p int64) int64            { return g.first + g.before(p)*g.step }
func (g steps) count(from, until int64) int64 { return g.before(until) - g.before(from) }

func (g steps) seam(p int64) int64 {
	if p < g.first {
		return g.first
	}
	return wall.Never
}

// months are readings on one day of every so many months, or on the last day of
// a month that lacks it.
type months struct {
	first, step int64 // in months since the start of year 0
	day         int
	clock       int64
}

func monthNumber(year int, month time.Month) int64 { return int64(year)*12 + int64(month) - 1 }

func (g months) point(k int64) int64 {
	n := g.first + k*g.step
	year, month := int(n/12), time.Month(n%12+1)
	return wall.Of(year, month, min(g.day, wall.DaysIn(year, month))) + g.clock
}

func (g months) before(p int64) int64 {
	year, month, _ := wall.Date(p)
	k := max(0, (monthNumber(year, month)-g.first)/g.step)
	if g.point(k) < p {
		k++
	}
	return k
}

func (g months) next(p int64) int64            { return g.point(g.before(p)) }
func (g months) count(from, until int64) int64 { return g.before(until) - g.before(from) }
func (g months) seam(p int64) int64            { return wall.Midnight(p) + wall.Day }

// wallCron is the readings that an expression matches.
type wallCron struct{ expr *cron.Expr }

func (g wallCron) next(p int64) int64            { return g.expr.Next(p) }
func (g wallCron) count(from, until int64) int64 { return g.expr.Count(from, until) }
func (g wallCron) seam(p int64) int64            { return wall.Midnight(p) + wall.Day }

// realCron is the instants at which the clock shows a reading that the
// expression matches, so both copies of a repeat and nothing for a gap.
type realCron struct{ *Spec }

func (g realCron) next(t int64) int64 {
	for t < wall.End {
		era := wall.EraAt(g.zone, t)
		w := g.expr.Next(t + era.Offset)
		if w-era.Offset < era.Until {
			return w - era.Offset
		}
		// A change that is near may bring back readings from before t. Otherwise
		// nothing matches until a little before w, whatever the offset is by then.
		const margin = 2 * wall.Day
		if era.Until-t < margin {
			t = era.Until
		} else {
			t = max(era.Until, w-margin)
		}
	}
	return wall.Never
}

func (g realCron) count(from, until int64) (n int64) {
	for from < until {
		era := wall.EraAt(g.zone, from)
		end := min(until, era.Until)
		n += g.expr.Count(from+era.Offset, end+era.Offset)
		from = end
	}
	return n
}

func (g realCron) seam(t int64) int64 {
	era := wall.EraAt(g.zone, t)
	return min(era.Until, wall.Midnight(t+era.Offset)+wall.Day-era.Offset)
}

// lateStart is the instants of a calendar interval that starts in the second
// copy of a repeated time, which no reading can stand for.
type lateStart struct {
	first int64
	rest  *Schedule
}

func (g lateStart) next(t int64) int64 {
	if t <= g.first {
		return g.first
	}
	return g.rest.nextNominal(t)
}

func (g lateStart) count(from, until int64) int64 {
	n := g.rest.countNominal(from, until)
	if from <= g.first && g.first < until {
		n++
	}
	return n
}

func (g lateStart) seam(t int64) int64 { return g.next(t) + 1 }
