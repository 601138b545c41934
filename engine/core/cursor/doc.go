// Package cursor tracks one trigger's position on its schedule.
//
// A position divides the schedule in two. Every scheduled time up to
// Position.After is accounted for: it ran, or it is recorded as missed or skipped.
// The later times are owed, and Position.Next is the first of them. A time is due
// once the clock has reached it, plus its jitter.
//
// A Cursor moves forward in two ways. [Cursor.MarkStarted] moves past a time that
// runs. [Cursor.Skip] and the misfire rules move past times that do not run. Consecutive
// times that do not run for the same reason share one history record, called a
// gap. They are counted without iterating over them, so a year of downtime takes
// no more work than a minute of downtime.
//
// A Cursor moves backward only when the clock is set back by more than
// [ClockJump]. Gaps that then lie in the future are withdrawn, and their times are
// owed again. Ranges in which the trigger really ran are closed, so that no time
// runs twice.
//
// A Cursor knows nothing of jobs, pools or other triggers. It reads the clock and
// the settings from an [Env], and reports every change to a [Recorder]. Package
// core decides when to call it.
package cursor
