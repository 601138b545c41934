package schedule

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// lastSecond is where a window closes by default.
const lastSecond = wall.Day - wall.Second

// A window is the grid of an "every" that has between or days. On each of its days, it has a point
// when it opens, and then one for each step of elapsed time until it closes.
type window struct {
	zone          *time.Location
	step          int64
	opens, closes int64 // since midnight; closes is inclusive, and may be on the next day
	days          uint8 // on which it opens; bit 0 is Sunday
}

func (w *window) key() string {
	if w.closes > wall.Day {
		return words.Clock(w.opens) + "-" + words.Clock(w.closes-wall.Day)
	}
	return words.Clock(w.opens) + "-" + words.Clock(w.closes)
}

// spanOnDay returns the instants of the window that opens on a day. The span may be empty.
func (w *window) spanOnDay(day int64) span {
	opens := day + w.opens
	closes := day + w.closes
	if period := wall.ZonePeriodAt(w.zone, opens-2*wall.Day); period.Until > closes+2*wall.Day {
		return span{opens - period.Offset, min(closes+1, opens+wall.Day) - period.Offset}
	}
	// A window that closes at the last second of a repeated hour includes both occurrences.
	last := max(wall.ToInstant(w.zone, closes), wall.ToInstant(w.zone, closes+wall.Second)-wall.Second)
	return span{wall.ToInstant(w.zone, opens), min(last+1, wall.ToInstant(w.zone, opens+wall.Day))}
}

// spanAtOrAfter returns the window that holds t, or else the first one after it.
func (w *window) spanAtOrAfter(t int64) span {
	// Begin with the last opening that the clock has reached.
	day := wall.Midnight(wall.ZonePeriodAt(w.zone, t).FirstUnreached(w.zone, t) - 1 - w.opens)
	for ; ; day += wall.Day {
		if w.days>>wall.Weekday(day)&1 == 0 {
			continue
		}
		if open := w.spanOnDay(day); open.until > max(t, open.from) {
			return open
		}
	}
}

func (w *window) next(t int64) int64 {
	open := w.spanAtOrAfter(t)
	if point := (steps{open.from, w.step}).next(t); point < open.until {
		return point
	}
	return w.spanAtOrAfter(open.until).from
}

func (w *window) count(from, until int64) (n int64) {
	for open := w.spanAtOrAfter(from); open.from < until; open = w.spanAtOrAfter(open.until) {
		n += steps{open.from, w.step}.count(from, min(until, open.until))
	}
	return n
}

func (w *window) nextBoundary(t int64) int64 {
	open := w.spanAtOrAfter(t)
	if t < open.from {
		return open.from
	}
	return open.until
}

func (w *window) minGap() int64 {
	spread := wall.Floor(min(w.closes-w.opens, wall.Day-1), w.step)
	apart := 1
	for twice := uint(w.days) | uint(w.days)<<7; twice&(twice>>apart) == 0; {
		apart++
	}
	gap := int64(apart)*wall.Day - spread
	if spread > 0 {
		return min(gap, w.step)
	}
	return gap
}
