package holidays

import (
	"slices"
	"time"
)

// A rule gives the date of one holiday in each year. Dates are midnights in UTC.
type rule struct {
	// date returns the zero time for a year that does not have the holiday.
	date func(year int) time.Time
	// substitute is nil if a holiday on a weekend gives no other day off.
	substitute substitution
}

// A substitution returns the day off that a holiday gives, which is the holiday
// itself if it gives no other. holidays are the days that are already off.
type substitution func(day time.Time, holidays []time.Time) time.Time

// datesOf returns the holidays of a year and their substitute days, in no order.
// A substitute day can be in the year before.
func datesOf(rules []rule, year int) []time.Time {
	var dates []time.Time
	for _, r := range rules {
		if day := r.date(year); !day.IsZero() {
			dates = append(dates, day)
		}
	}
	for _, r := range rules {
		if day := r.date(year); !day.IsZero() && r.substitute != nil {
			dates = append(dates, r.substitute(day, dates))
		}
	}
	return dates
}

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// fixed returns a holiday on the same date in every year.
func fixed(month time.Month, day int) rule {
	return rule{date: func(year int) time.Time { return date(year, month, day) }}
}

// once returns a holiday that was declared for one year.
func once(year int, month time.Month, day int) rule {
	return fixed(month, day).since(year).through(year)
}

// onOrAfter returns a holiday on the first such weekday on or after a date.
func onOrAfter(weekday time.Weekday, month time.Month, day int) rule {
	return rule{date: func(year int) time.Time {
		from := date(year, month, day)
		return from.AddDate(0, 0, int(weekday-from.Weekday()+7)%7)
	}}
}

// nth returns a holiday on the nth such weekday of a month, counted from 1.
func nth(n int, weekday time.Weekday, month time.Month) rule {
	return onOrAfter(weekday, month, 7*n-6)
}

// lastMonday returns a holiday on the last Monday of a month.
func lastMonday(month time.Month) rule { return nth(1, time.Monday, month+1).plus(-7) }

// plus returns a rule for the given number of days after the holiday, which must occur in every year.
func (r rule) plus(days int) rule {
	return rule{date: func(year int) time.Time { return r.date(year).AddDate(0, 0, days) }}
}

// onlyIf limits the holiday to the years in which its date passes a test.
func (r rule) onlyIf(test func(day time.Time) bool) rule {
	limited := r
	limited.date = func(year int) time.Time {
		if day := r.date(year); !day.IsZero() && test(day) {
			return day
		}
		return time.Time{}
	}
	return limited
}

func (r rule) since(year int) rule {
	return r.onlyIf(func(day time.Time) bool { return day.Year() >= year })
}

func (r rule) through(year int) rule {
	return r.onlyIf(func(day time.Time) bool { return day.Year() <= year })
}

func (r rule) except(years ...int) rule {
	return r.onlyIf(func(day time.Time) bool { return !slices.Contains(years, day.Year()) })
}

// every limits the holiday to the year first and every nth year after it.
func (r rule) every(n, first int) rule {
	return r.since(first).onlyIf(func(day time.Time) bool { return (day.Year()-first)%n == 0 })
}

// onlyOn limits the holiday to the years in which it falls on one of the weekdays.
func (r rule) onlyOn(weekdays ...time.Weekday) rule {
	return r.onlyIf(func(day time.Time) bool { return slices.Contains(weekdays, day.Weekday()) })
}

// observed returns the rule with a substitute day for the holiday.
func (r rule) observed(s substitution) rule {
	r.substitute = s
	return r
}

// allObserved calls observed on each of the rules.
func allObserved(s substitution, rules ...rule) []rule {
	observed := make([]rule, len(rules))
	for i, r := range rules {
		observed[i] = r.observed(s)
	}
	return observed
}

func isWeekend(day time.Time) bool {
	return day.Weekday() == time.Saturday || day.Weekday() == time.Sunday
}

// weekendToWorkday substitutes the next working day for a Saturday or Sunday.
func weekendToWorkday(day time.Time, holidays []time.Time) time.Time {
	if !isWeekend(day) {
		return day
	}
	for isWeekend(day) || slices.ContainsFunc(holidays, day.Equal) {
		day = day.AddDate(0, 0, 1)
	}
	return day
}

// sundayToWorkday substitutes the next working day for a Sunday.
func sundayToWorkday(day time.Time, holidays []time.Time) time.Time {
	if day.Weekday() != time.Sunday {
		return day
	}
	return weekendToWorkday(day, holidays)
}

// weekendToMonday substitutes Monday for a Saturday or Sunday, even if that Monday is a holiday.
func weekendToMonday(day time.Time, _ []time.Time) time.Time { return weekendToWorkday(day, nil) }

// sundayToMonday substitutes Monday for a Sunday, even if that Monday is a holiday.
func sundayToMonday(day time.Time, _ []time.Time) time.Time { return sundayToWorkday(day, nil) }

// nearestWeekday substitutes Friday for a Saturday, and Monday for a Sunday.
func nearestWeekday(day time.Time, _ []time.Time) time.Time {
	if day.Weekday() == time.Saturday {
		return day.AddDate(0, 0, -1)
	}
	return sundayToMonday(day, nil)
}
