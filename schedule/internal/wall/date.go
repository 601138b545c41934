// Package wall converts between instants and wall times. A wall time is what a zone's clock shows.
//
// Both are int64 milliseconds. An instant counts from the Unix epoch. A wall time counts from
// midnight on 1970-01-01 as if every day had 24 hours, so date arithmetic on it needs no zone. By
// convention, t is an instant and w is a wall time.
//
// When clocks go forward, the skipped wall times form a gap. When they go back, some wall times are repeated.
package wall

import "time"

// Lengths, in milliseconds.
const (
	Second int64 = 1000
	Minute       = 60 * Second
	Hour         = 60 * Minute
	Day          = 24 * Hour
)

const (
	// First is the start of year 1.
	First int64 = -719162 * Day
	// End is the end of year 9999.
	End int64 = 2932897 * Day
	// Never is the result of a search that finds nothing. It is far after End, but small enough that
	// adding to it does not overflow.
	Never int64 = 1 << 60
)

// Floor rounds v down to a multiple of unit.
func Floor(v, unit int64) int64 {
	rest := v % unit
	if rest < 0 {
		rest += unit
	}
	return v - rest
}

// Midnight returns the wall time at which the day of w begins.
func Midnight(w int64) int64 { return Floor(w, Day) }

// Date returns the date of a wall time.
func Date(w int64) (year int, month time.Month, day int) {
	return time.Unix(Midnight(w)/Second, 0).UTC().Date()
}

// FromDate returns the wall time at which a date begins. It normalises as [time.Date] does.
func FromDate(year int, month time.Month, day int) int64 {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixMilli()
}

// Weekday returns the day of the week of a wall time.
func Weekday(w int64) time.Weekday {
	const epoch = int64(time.Thursday)
	return time.Weekday((Midnight(w)/Day%7 + 7 + epoch) % 7)
}

// DaysIn returns the length of a month.
func DaysIn(year int, month time.Month) int {
	switch month {
	case time.April, time.June, time.September, time.November:
		return 30
	case time.February:
		if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
			return 29
		}
		return 28
	default:
		return 31
	}
}
