package cron

import (
	"math/bits"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// Next returns the first matching wall time at or after w, or [wall.Never].
func (e *Expr) Next(w int64) int64 {
	w = e.NextClock(w)
	day := wall.Midnight(w)
	switch matching := e.dayFrom(day); matching {
	case wall.Never:
		return wall.Never
	case day:
		return w
	default:
		return matching + e.firstClock()
	}
}

// NextClock returns the first wall time at or after w whose time of day matches, on any day.
func (e *Expr) NextClock(w int64) int64 {
	day := wall.Midnight(w)
	if clock, ok := e.clockFrom(secondsInto(day, w)); ok {
		return day + clock
	}
	return day + wall.Day + e.firstClock()
}

// secondsInto counts the whole seconds of the day that begin before w.
func secondsInto(day, w int64) uint { return uint((w - day + wall.Second - 1) / wall.Second) }

// lowestFrom returns the lowest member of the set that is at least from, or 64.
func lowestFrom(set uint64, from uint) uint { return uint(bits.TrailingZeros64(set >> from << from)) }

// countBelow counts the members of the set that are less than limit.
func countBelow(set uint64, limit uint) int64 { return size(set & (1<<limit - 1)) }

func size(set uint64) int64 { return int64(bits.OnesCount64(set)) }

func clockAt(h, m, s uint) int64 { return int64(h*3600+m*60+s) * wall.Second }

func (e *Expr) firstClock() int64 {
	return clockAt(lowestFrom(uint64(e.hours), 0), lowestFrom(e.minutes, 0), lowestFrom(e.seconds, 0))
}

// clockFrom returns the first matching time of day at or after the given second of the day.
func (e *Expr) clockFrom(second uint) (int64, bool) {
	h := second / 3600
	m := second / 60 % 60
	s := second % 60
	if e.hours>>h&1 != 0 {
		s = lowestFrom(e.seconds, s)
		if s < 60 && e.minutes>>m&1 != 0 {
			return clockAt(h, m, s), true
		}
		m = lowestFrom(e.minutes, m+1)
		if m < 60 {
			return clockAt(h, m, lowestFrom(e.seconds, 0)), true
		}
	}
	h = lowestFrom(uint64(e.hours), h+1)
	return clockAt(h, lowestFrom(e.minutes, 0), lowestFrom(e.seconds, 0)), h < 24
}

// dayFrom returns the first matching day at or after the given one.
func (e *Expr) dayFrom(day int64) int64 {
	if e.everyDay() {
		return day
	}
	m, from := monthOf(day)
	for ; m.start <= wall.End && (e.years == nil || m.year <= lastYear); m, from = m.following(), 1 {
		if d := lowestFrom(e.days(m), uint(from)); d < 64 {
			return m.day(int(d))
		}
	}
	return wall.Never
}

func (e *Expr) matchesDay(day int64) bool {
	m, d := monthOf(day)
	return e.days(m)>>d&1 != 0
}

// Count returns the number of matching wall times in [from, until). Its cost grows
// with the number of months.
func (e *Expr) Count(from, until int64) int64 {
	return e.countDays(wall.Midnight(from), wall.Midnight(until))*e.PerDay() +
		e.countSinceMidnight(until) - e.countSinceMidnight(from)
}

// PerDay returns the number of matches on a matching day.
func (e *Expr) PerDay() int64 { return size(uint64(e.hours)) * size(e.minutes) * size(e.seconds) }

func (e *Expr) countDays(from, until int64) int64 {
	if from == until || e.everyDay() {
		return (until - from) / wall.Day
	}
	m, d := monthOf(from)
	n := -countBelow(e.days(m), uint(d))
	for ; m.day(m.length) < until; m = m.following() {
		n += size(e.days(m))
	}
	return n + countBelow(e.days(m), uint((until-m.start)/wall.Day)+1)
}

func (e *Expr) countSinceMidnight(w int64) int64 {
	day := wall.Midnight(w)
	if !e.everyDay() && !e.matchesDay(day) {
		return 0
	}
	second := secondsInto(day, w)
	h := second / 3600
	m := second / 60 % 60
	s := second % 60
	n := countBelow(uint64(e.hours), h) * size(e.minutes) * size(e.seconds)
	if e.hours>>h&1 != 0 {
		n += countBelow(e.minutes, m) * size(e.seconds)
		if e.minutes>>m&1 != 0 {
			n += countBelow(e.seconds, s)
		}
	}
	return n
}

// Covers reports whether e matches the second that contains the wall time w. The answer stays the
// same at least until the returned wall time, which is no later than the next midnight.
func (e *Expr) Covers(w int64) (covered bool, until int64) {
	day := wall.Midnight(w)
	if !e.everyDay() && !e.matchesDay(day) {
		return false, day + wall.Day
	}
	second := uint((w - day) / wall.Second)
	clock, ok := e.clockFrom(second)
	switch {
	case !ok:
		return false, day + wall.Day
	case day+clock > w:
		return false, day + clock
	}
	h := second / 3600
	m := second / 60 % 60
	s := second % 60
	switch {
	case e.seconds != allSixty:
		return true, day + clockAt(h, m, lowestFrom(^e.seconds, s))
	case e.minutes != allSixty:
		return true, day + clockAt(h, lowestFrom(^e.minutes, m), 0)
	}
	return true, day + clockAt(lowestFrom(^uint64(e.hours), h), 0, 0)
}

// MinGap returns the least distance between two matching wall times, or 0 if there is only one.
func (e *Expr) MinGap() int64 {
	gap := wall.Never
	spread := int64(0)
	// Go from seconds to hours. spread is the distance from the first to the last match within one
	// unit of the current field.
	for _, field := range [...]struct {
		set  uint64
		unit int64
	}{{e.seconds, wall.Second}, {e.minutes, wall.Minute}, {uint64(e.hours), wall.Hour}} {
		first := lowestFrom(field.set, 0)
		last := first
		for v := lowestFrom(field.set, last+1); v < 64; last, v = v, lowestFrom(field.set, v+1) {
			gap = min(gap, int64(v-last)*field.unit-spread)
		}
		spread += int64(last-first) * field.unit
	}
	if days := e.minDayGap(); days != wall.Never {
		gap = min(gap, days-spread)
	}
	if gap == wall.Never {
		return 0
	}
	return gap
}

func (e *Expr) minDayGap() int64 {
	// Without a year field, two 28-year cycles contain every possible gap between matching days.
	until := wall.FromDate(firstYear+57, 1, 1)
	if e.years != nil {
		until = wall.End
	}
	gap := wall.Never
	for day := e.dayFrom(0); day < until && gap > wall.Day; {
		next := e.dayFrom(day + wall.Day)
		if next != wall.Never {
			gap = min(gap, next-day)
		}
		day = next
	}
	return gap
}
