// Package schedule works out when triggers fire: cron expressions, intervals,
// one-shots, calendars and daylight saving. It reads no clock and does no I/O.
//
// [Parse] checks a trigger's keys and gives a [Spec], which can describe and
// identify itself. [Spec.Bind] fixes the moment at which the trigger was first
// loaded and gives a [Schedule], which finds and counts times.
//
// A nominal time is one that the trigger names, before its calendar drops or
// moves it. All times are whole milliseconds, in UTC, and no later than year 9999.
//
// # Daylight saving
//
// Elapsed intervals, and crons that cover all 24 hours, follow real time. Other
// crons and calendar intervals follow the wall clock: the times in a gap become
// one time at its end, and a repeated time comes at its first occurrence only.
package schedule
