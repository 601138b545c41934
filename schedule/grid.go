package schedule

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/cron"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// A grid is an increasing series of points. They are wall times for a schedule that follows the
// wall clock, and otherwise instants.
type grid interface {
	// next returns the first point at or after p. If there is none, the result is after [wall.End].
	next(p int64) int64
	// count is the number of points in [from, until).
	count(from, until int64) int64
	// nextBoundary returns the first position after p where the pattern of points may change. If two
	// ranges start at the same time of day and contain no boundary, then their points are either all
	// at the same offsets, or all at different ones.
	nextBoundary(p int64) int64
}

// steps is a grid of evenly spaced points that starts at first.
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

func (g steps) nextBoundary(p int64) int64 {
	if p < g.first {
		return g.first
	}
	return wall.Never
}

// months is a grid of wall times on one day of every step months. A shorter month uses its last day.
type months struct {
	first, step int64 // in months since the start of year 0
	day         int
	clock       int64
}

func monthNumber(year int, month time.Month) int64 { return int64(year)*12 + int64(month) - 1 }

func (g months) point(k int64) int64 {
	n := g.first + k*g.step
	year := int(n / 12)
	month := time.Month(n%12 + 1)
	return wall.FromDate(year, month, min(g.day, wall.DaysIn(year, month))) + g.clock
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
func (g months) nextBoundary(p int64) int64    { return wall.Midnight(p) + wall.Day }

// wallCron is the grid of wall times that an expression matches.
type wallCron struct{ expr *cron.Expr }

func (g wallCron) next(p int64) int64            { return g.expr.Next(p) }
func (g wallCron) count(from, until int64) int64 { return g.expr.Count(from, until) }
func (g wallCron) nextBoundary(p int64) int64    { return wall.Midnight(p) + wall.Day }

// elapsedCron is the grid of instants whose wall time matches the expression. So a repeated wall
// time fires twice, and a skipped one does not fire.
type elapsedCron struct{ *Spec }

func (g elapsedCron) next(t int64) int64 {
	for t < wall.End {
		period := wall.ZonePeriodAt(g.zone, t)
		w := g.expr.Next(t + period.Offset)
		if w-period.Offset < period.Until {
			return w - period.Offset
		}
		// A clock change that is close may repeat wall times from before t. Otherwise nothing matches
		// until shortly before w, whatever the offset is by then.
		const margin = 2 * wall.Day
		if period.Until-t < margin {
			t = period.Until
		} else {
			t = max(period.Until, w-margin)
		}
	}
	return wall.Never
}

func (g elapsedCron) count(from, until int64) (n int64) {
	for from < until {
		period := wall.ZonePeriodAt(g.zone, from)
		end := min(until, period.Until)
		n += g.expr.Count(from+period.Offset, end+period.Offset)
		from = end
	}
	return n
}

func (g elapsedCron) nextBoundary(t int64) int64 {
	period := wall.ZonePeriodAt(g.zone, t)
	return min(period.Until, wall.Midnight(t+period.Offset)+wall.Day-period.Offset)
}

// repeatedStart is the grid of a calendar interval that starts in the second occurrence of a
// repeated hour. A wall time cannot express that start, so this grid uses instants.
type repeatedStart struct {
	first int64
	rest  *Schedule
}

func (g repeatedStart) next(t int64) int64 {
	if t <= g.first {
		return g.first
	}
	return g.rest.nextNominal(t)
}

func (g repeatedStart) count(from, until int64) int64 {
	n := g.rest.countNominal(from, until)
	if from <= g.first && g.first < until {
		n++
	}
	return n
}

func (g repeatedStart) nextBoundary(t int64) int64 { return g.next(t) + 1 }
