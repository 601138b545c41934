// Package cursor tracks one trigger's position on its schedule.
//
// A position divides the schedule in two. Every scheduled time up to Position.After has a record: it ran, or it was
// missed or skipped. Later times have no record yet, and Position.Next is the first of them. In names such as
// [Cursor.SkipRemovedThrough], "owed" refers to these unrecorded times. A scheduled time is due once the clock has reached that
// time plus its jitter.
//
// A Cursor moves forward in two ways. [Cursor.MarkStarted] moves past a time that
// runs. [Cursor.Skip] and the misfire rules move past times that do not run. Consecutive
// times that do not run for the same reason share one history record, called a
// gap. They are counted without iterating over them, so a year of downtime takes
// no more work than a minute of downtime.
//
// An interval with `from: finish` has no next time while its run is unfinished. See fromfinish.go.
//
// A Cursor moves backward only when the clock is set back by more than [ClockJump]. Missed and skipped times that are
// then in the future are removed from their records ("withdrawn"), so that they are scheduled again. Ranges in which
// the trigger really ran are added to Position.Closed. Times in these "closed ranges" are not scheduled again, so no
// time runs twice.
//
// A Cursor knows nothing of jobs, pools or other triggers. It reads the clock and
// the settings from an [Env], and reports every change to a [Recorder]. Package
// core decides when to call it.
package cursor
