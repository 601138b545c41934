// Package cron parses cron expressions, and finds and counts the wall times that they match. It
// does not handle time zones.
package cron

import (
	"math/bits"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

const (
	firstYear = 1970
	lastYear  = 2199

	allSixty    = 1<<60 - 1
	allHours    = 1<<24 - 1
	allDates    = 1<<32 - 2
	allMonths   = 1<<13 - 2
	allWeekdays = 1<<7 - 1
)

// Expr is a parsed expression. Each field is a set, with a bit for each value.
type Expr struct {
	seconds, minutes uint64
	hours            uint32
	months           uint16
	eitherDayField   bool // a day need match only one of dates and weekdays
	dates            dates
	weekdays         weekdays
	years            *yearSet // nil means every year
}

// dates is the day-of-month field.
type dates struct {
	plain          uint32 // n
	beforeLast     uint32 // L-n
	near           uint32 // nW
	nearBeforeLast uint32 // L-nW
}

// weekdays is the day-of-week field. Sunday is bit 0.
type weekdays struct {
	plain uint8    // d
	last  uint8    // dL
	nth   [5]uint8 // d#k
}

// yearSet has a bit for each year from firstYear on.
type yearSet [4]uint64

func (s *yearSet) add(year int) { s[(year-firstYear)/64] |= 1 << ((year - firstYear) % 64) }

func (s *yearSet) has(year int) bool {
	if s == nil {
		return true
	}
	i := year - firstYear
	return year >= firstYear && year <= lastYear && s[i/64]>>(i%64)&1 != 0
}

func (s *yearSet) members() []int {
	var years []int
	for year := firstYear; year <= lastYear; year++ {
		if s.has(year) {
			years = append(years, year)
		}
	}
	return years
}

func (d dates) all() bool    { return d.plain == allDates }
func (w weekdays) all() bool { return w.plain == allWeekdays }

// byWeek reports whether any weekday is tied to a week of the month.
func (w weekdays) byWeek() bool { return w != weekdays{plain: w.plain} }

func (e *Expr) everyDay() bool {
	return e.dates.all() && e.weekdays.all() && e.months == allMonths && e.years == nil
}

// EveryHour reports whether the hour field covers the whole day.
func (e *Expr) EveryHour() bool { return e.hours == allHours }

// SameInAllZones reports whether e matches the same instants in every zone. It relies on all
// offsets being multiples of 15 minutes.
func (e *Expr) SameInAllZones() bool {
	rotated := (e.minutes<<15 | e.minutes>>45) & allSixty
	return e.everyDay() && e.EveryHour() && rotated == e.minutes
}

// month is one month of one year, as a search steps through them.
type month struct {
	year   int
	month  time.Month
	start  int64 // the wall time at which it begins
	length int
}

// monthOf returns the month that contains the wall time w, and the day of the month.
func monthOf(w int64) (month, int) {
	y, m, d := wall.Date(w)
	return month{y, m, wall.Midnight(w) - int64(d-1)*wall.Day, wall.DaysIn(y, m)}, d
}

func (m month) following() month {
	m.start = m.day(m.length + 1)
	m.month++
	if m.month > time.December {
		m.year++
		m.month = time.January
	}
	m.length = wall.DaysIn(m.year, m.month)
	return m
}

func (m month) day(d int) int64 { return m.start + int64(d-1)*wall.Day }

// nearestWeekday returns the Monday to Friday nearest to day d within the month.
func (m month) nearestWeekday(d int) int {
	switch weekday := wall.Weekday(m.day(d)); {
	case weekday == time.Saturday && d == 1:
		return 3
	case weekday == time.Saturday:
		return d - 1
	case weekday == time.Sunday && d == m.length:
		return d - 2
	case weekday == time.Sunday:
		return d + 1
	}
	return d
}

// days returns the set of the month's days, from bit 1, that e matches.
func (e *Expr) days(m month) uint64 {
	if e.months>>m.month&1 == 0 || !e.years.has(m.year) {
		return 0
	}
	whole := uint64(2)<<m.length - 2
	if e.eitherDayField {
		return (e.dates.in(m, whole) | e.weekdays.in(m)) & whole
	}
	return e.dates.in(m, whole) & e.weekdays.in(m) & whole
}

func (d dates) in(m month, whole uint64) uint64 {
	fromEnd := func(set uint32) uint64 { return uint64(bits.Reverse32(set) >> (31 - m.length)) }
	days := uint64(d.plain) | fromEnd(d.beforeLast)
	for near := (uint64(d.near) | fromEnd(d.nearBeforeLast)) & whole; near != 0; near &= near - 1 {
		days |= 1 << m.nearestWeekday(bits.TrailingZeros64(near))
	}
	return days
}

func (w weekdays) in(m month) uint64 {
	const weekly = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28
	first := wall.Weekday(m.start)
	firstWeek := func(set uint8) uint64 {
		return (uint64(set)>>first | uint64(set)<<(7-first)) & allWeekdays << 1
	}
	days := firstWeek(w.plain) * weekly
	if !w.byWeek() {
		return days
	}
	days |= firstWeek(w.last) * weekly & (allWeekdays << (m.length - 6))
	for k, set := range w.nth {
		days |= firstWeek(set) << (7 * k)
	}
	return days
}
