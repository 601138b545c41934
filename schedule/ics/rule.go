package ics

import (
	"iter"
	"time"
)

// frequency is the period that a rule picks days from.
type frequency int

const (
	everyDay frequency = iota + 1
	everyWeek
	everyMonth
	everyYear
)

// numbers is a BY part of a rule. An empty set allows every value.
type numbers map[int]bool

// allows reports whether the set has the nth of count, from the start or from the end.
func (s numbers) allows(n, count int) bool { return len(s) == 0 || s[n] || s[n-count-1] }

// nthWeekday is an item of BYDAY, such as the last Friday. An nth of 0 means every such weekday.
type nthWeekday struct{ nth, weekday int }

// rule is an RRULE. It can be expanded for any range without expanding the years before it. The
// cost is proportional to the range.
type rule struct {
	start, last wallTime // Occurrences come after start, up to and including last.
	frequency   frequency
	interval    int
	weekStart   int
	times       []wallTime // The times of day, in order.

	months, weeks, yearDays, monthDays, positions numbers
	weekdays                                      map[nthWeekday]bool
}

// between yields, in order, the occurrences in [from, until).
func (r *rule) between(from, until wallTime) iter.Seq[wallTime] {
	from = max(from, r.start+1)
	until = min(until, r.last+1)
	return func(yield func(wallTime) bool) {
		if from >= until {
			return
		}
		first, last := r.periodOf(from), r.periodOf(until-1)
		if past := (first - r.periodOf(r.start)) % r.interval; past > 0 {
			first += r.interval - past
		}
		var days []wallTime
		for period := first; period <= last; period += r.interval {
			days = r.appendDays(days[:0], period)
			count := len(days) * len(r.times)
			for i := range count {
				t := days[i/len(r.times)] + r.times[i%len(r.times)]
				if from <= t && t < until && r.positions.allows(i+1, count) && !yield(t) {
					return
				}
			}
		}
	}
}

// periodOf numbers the day, week, month or year that holds t.
func (r *rule) periodOf(t wallTime) int {
	switch r.frequency {
	case everyDay:
		return int(t / day)
	case everyWeek:
		return (int(t/day) + 7 - r.weekStart) / 7
	case everyMonth:
		year, month, _ := t.utc().Date()
		return year*12 + int(month) - 1
	default:
		return t.utc().Year()
	}
}

func (r *rule) periodStart(period int) wallTime {
	switch r.frequency {
	case everyDay:
		return wallTime(period) * day
	case everyWeek:
		return wallTime(period*7-7+r.weekStart) * day
	case everyMonth:
		return dateOf(period/12, time.Month(period%12+1), 1)
	default:
		return dateOf(period, time.January, 1)
	}
}

// appendDays appends the days of a period that the rule picks.
func (r *rule) appendDays(days []wallTime, period int) []wallTime {
	for date, end := r.periodStart(period), r.periodStart(period+1); date < end; {
		year, month, dayOfMonth := date.utc().Date()
		nextMonth := dateOf(year, month+1, 1)
		if !r.months.allows(int(month), 12) {
			date = nextMonth
			continue
		}
		monthLength := dayOfMonth - 1 + int((nextMonth-date)/day)
		for ; date < min(end, nextMonth); date, dayOfMonth = date+day, dayOfMonth+1 {
			if r.monthDays.allows(dayOfMonth, monthLength) && r.allowsWeekday(date, dayOfMonth, monthLength) && r.allowsInYear(date) {
				days = append(days, date)
			}
		}
	}
	return days
}

func (r *rule) allowsWeekday(date wallTime, n, count int) bool {
	weekday := date.weekday()
	if len(r.weekdays) == 0 || r.weekdays[nthWeekday{0, weekday}] {
		return true
	}
	if r.frequency == everyYear && len(r.months) == 0 {
		n, count = dayOfYear(date)
	}
	return r.weekdays[nthWeekday{(n-1)/7 + 1, weekday}] || r.weekdays[nthWeekday{-((count-n)/7 + 1), weekday}]
}

func (r *rule) allowsInYear(date wallTime) bool {
	if len(r.yearDays) > 0 && !r.yearDays.allows(dayOfYear(date)) {
		return false
	}
	if len(r.weeks) == 0 {
		return true
	}
	// A week belongs to the year of its fourth day.
	n, count := dayOfYear(date + wallTime(3-(date.weekday()+7-r.weekStart)%7)*day)
	week := (n-1)/7 + 1
	return r.weeks.allows(week, week+(count-n)/7)
}

// dayOfYear returns which day of its year a date is, and how many that year has.
func dayOfYear(date wallTime) (n, count int) {
	t := date.utc()
	return t.YearDay(), time.Date(t.Year(), time.December, 31, 0, 0, 0, 0, time.UTC).YearDay()
}
