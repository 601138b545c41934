// Package schedule computes when triggers fire. It handles cron expressions, intervals, single
// times, calendars and daylight saving. It never reads the clock.
//
// [Parse] validates a trigger's keys and returns a [Spec], which has a description and a stable
// key. [Spec.Bind] adds the time at which the trigger was first loaded, and returns a [Schedule],
// which finds and counts the trigger's times.
//
// A nominal time is a time that the trigger specifies, before its [Calendar] drops or moves it.
// All times are whole milliseconds, in UTC, and no later than the year 9999.
//
// # Daylight saving
//
// Intervals in hours or less, and cron expressions that cover all 24 hours, follow elapsed time.
// Other cron expressions, and intervals in days or more, follow the wall clock. For those, all the
// times that the clock skips fire once, when the gap ends. A time that the clock repeats fires
// only at its first occurrence.
//
// # Implementation
//
// A Schedule has three layers. Each can find the next item and count the items in a range, so
// counting never visits every time.
//
//  1. Points (grid.go) are the raw series within start and end. They are wall times if the
//     schedule follows the wall clock, and otherwise instants.
//  2. Nominal times (nominal.go) are the points converted to instants.
//  3. Times (schedule.go and shift.go) are the nominal times after the calendar is applied.
package schedule
