package cursor

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// With `from: finish`, the interval restarts after every scheduled time. If the time does not run, the interval counts
// from that time. If it runs, the cursor has no next time until the run ends, and the interval counts from then.
// Meanwhile Position.Restart holds the earliest possible next time, and the number of times left.

// Ended reports whether the trigger will never have another scheduled time. Unlike Finished, it is false while the
// trigger waits for a run to end.
func (c *Cursor) Ended() bool { return c.Finished() && c.Extra().AwaitedRun == 0 }

// Await suspends the schedule until RunEnded is called.
func (c *Cursor) Await(run event.RunID) {
	if c.Extra().Restart.Start.IsZero() {
		c.EditExtra().Restart = model.IntervalRestart{Start: c.Next, Left: c.times.Left(c.After)}
	}
	c.EditExtra().AwaitedRun = run
	c.findNext()
	c.recorder.SavePosition()
}

// RunEnded continues the schedule, one interval after the end of the awaited run.
func (c *Cursor) RunEnded(at time.Time) {
	// If the run ended before the store was restored, later scheduled times may have run in commits that were lost.
	at = Earlier(Later(at, c.env.Ledger.RestoredAt), c.env.Now)
	c.EditExtra().Restart.Start = Later(c.Extra().Restart.Start, at.Add(c.Spec.Elapsed()))
	c.EditExtra().AwaitedRun = 0
	c.findNext()
	c.EndWait()
	c.nextIsBeforeStart = c.Next.Before(c.env.StartedAt)
	c.recorder.SavePosition()
}

// restartAfter makes the interval count from a scheduled time that now has a record. It returns the following time.
func (c *Cursor) restartAfter(at time.Time) time.Time {
	c.EditExtra().Restart = model.IntervalRestart{Start: at.Add(c.Spec.Elapsed()), Left: c.times.Left(at)}
	c.times = c.AllTimes()
	return c.timeAfter(at)
}

// rewindFromFinish makes the interval count from now, after the clock has jumped back. The withdrawn parameter is the
// result of withdrawFutureGaps.
func (c *Cursor) rewindFromFinish(withdrawn int64) {
	now := c.env.Now
	c.LoadedAt = Earlier(c.LoadedAt, now)
	c.After = Earlier(c.After, now)
	if !c.Extra().Restart.Start.IsZero() {
		first, _ := c.Spec.Bind(c.LoadedAt).Next(model.FromMillis(0))
		c.EditExtra().Restart.Start = Earlier(c.Extra().Restart.Start, Later(first, now.Add(c.Spec.Elapsed())))
		if c.Extra().Restart.Left >= 0 {
			c.EditExtra().Restart.Left += withdrawn
		}
	}
	c.findNext()
}
