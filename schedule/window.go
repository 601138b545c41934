package schedule

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// lastSecond is where a window closes by default.
const lastSecond = wall.Day - wall.Second

// A window is the grid of an every with between or days: on each of its days,
// the instant at which it opens and each step of elapsed time until it closes.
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

// on gives the instants of the window that opens on a day. It may be empty.
func (w *window) on(day int64) span {
	opens, closes := day+w.opens, day+w.closes
	if era := wall.EraAt(w.zone, opens-2*wall.Day); era.Until > closes+2*wall.Day {
		return span{opens - era.Offset, min(closes+1, opens+wall.Day) - era.Offset}
	}
	// Closing at the last second of a repeated hour takes in both its copies.
	last := max(wall.Instant(w.zone, closes), wall.Instant(w.zone, closes+wall.Second)-wall.Second)
	return span{wall.Instant(w.zone, opens), min(last+1, wall.Instant(w.zone, opens+wall.Day))}
}

// around gives the window that holds t, or else the first one after it.
func (w *window) around(t int64) span {
	// Begin with the last opening that the clock has reached.
	day := wall.Midnight(wall.EraAt(w.zone, t).Unreached(w.zone, t) - 1 - w.opens)
	for ; ; day += wall.Day {
		if w.days>>wall.Weekday(day)&1 == 0 {
			continue
		}
		if open := w.on(day); open.until > max(t, open.from) {
			return open
		}
	}
}

func (w *window) next(t int64) int64 {
	open := w.around(t)
	if point := (steps{open.from, w.step}).next(t); point < open.until {
		return point
	}
	return w.around(open.until).from
}

func (w *window) count(from, until int64) (n int64) {
	for open := w.around(from); open.from < until; open = w.around(open.until) {
		n += steps{open.from, w.step}.count(from, min(until, open.until))
	}
	return n
}

func (w *window) seam(t int64) int64 {
	open := w.around(t)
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
