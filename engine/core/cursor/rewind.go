package cursor

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// ClockJump is the smallest change of the clock that is treated as a fault.
// If the clock is set back by less, schedules wait for it to catch up.
const ClockJump = 24 * time.Hour

// Rewind moves a position that lies in the future back to now, after the clock has jumped back.
//
// A gap is a history record of missed or skipped times. Rewind removes the future times from the gaps
// in Position.Gaps, so that those times are scheduled again. It adds the other times between now and
// the old position to Position.Closed, so that they do not run twice.
//
// Older gaps are only in the store. The caller must pass them to WithdrawRecord.
func (c *Cursor) Rewind() {
	now := c.env.Now
	withdrawn := c.withdrawFutureGaps()
	// A partition that this step has added is not ahead itself, but may have the schedule of one that is.
	inheritedAhead := c.Extra().Inherited != nil && c.Extra().Restart.Start.After(now)
	wasAhead := c.After.After(now) || inheritedAhead
	if c.Spec.FromFinish() {
		c.rewindFromFinish(withdrawn)
	} else if wasAhead {
		c.moveBackToNow(withdrawn)
	}
	if wasAhead {
		c.EndWait()
		c.nextIsBeforeStart = false
		if c.Previous.After(now) {
			c.Previous = time.Time{}
		}
	}
	c.LastRun = Earlier(c.LastRun, now)
	if c.inherited().Through.After(now) {
		c.editInherited().Through = now
	}
	if c.Extra().RemovedAt.After(now) {
		c.EditExtra().RemovedAt = now
		c.EditExtra().GraceEndsAt = Earlier(c.Extra().GraceEndsAt, now)
	}
	c.recorder.SavePosition()
}

// WithdrawRecord removes times from a missed or skipped record, so that they are scheduled again.
// It removes the times that are later than both the position and rewoundTo, which is the time
// that the clock jumped back to. It reports whether it removed any.
func (c *Cursor) WithdrawRecord(record *model.Run, rewoundTo time.Time) bool {
	if c.Spec.Startup() {
		return false
	}
	if c.Spec.Relative() && c.LoadedAt.After(rewoundTo) {
		c.begin(c.env.Now) // The whole schedule was in the future.
	}
	passed := Later(rewoundTo, c.After)
	if !record.LastAt.After(passed) {
		return false
	}
	gap := model.Gap{
		Run: record.ID, First: record.ScheduledAt, Last: record.LastAt, Count: record.Count,
		Status: record.Status, Reason: record.Reason, Message: record.Error,
	}
	c.truncateGap(&gap, passed)
	c.EditExtra().Closed = withoutRange(c.Extra().Closed, Later(record.ScheduledAt, passed.Add(time.Millisecond)), record.LastAt)
	c.findNext()
	c.recorder.SavePosition()
	return true
}

// WithdrawInherited is like WithdrawRecord, for a record of the trigger that this one has taken over from. It does not
// change the record, which several cursors share.
func (c *Cursor) WithdrawInherited(record *model.Run, rewoundTo time.Time) {
	first := Later(record.ScheduledAt, Later(rewoundTo, c.After).Add(time.Millisecond))
	if first.After(record.LastAt) {
		return
	}
	inherited := c.editInherited()
	// Reopen only inherited times. The rest of Position.Closed has times that this cursor ran itself.
	for _, ran := range inherited.Runs {
		from := Later(first, model.FromMillis(ran.First))
		through := Earlier(record.LastAt, model.FromMillis(ran.Last))
		if !from.After(through) {
			c.EditExtra().Closed = withoutRange(c.Extra().Closed, from, through)
		}
	}
	inherited.Runs = withoutRange(inherited.Runs, first, record.LastAt)
	c.findNext()
	c.recorder.SavePosition()
}

// TimesOfRange returns the schedule of a record of missed or skipped times that begins at first.
func (c *Cursor) TimesOfRange(first time.Time) *schedule.Schedule {
	times := c.Spec.Bind(c.LoadedAt)
	if c.Spec.Elapsed() > 0 {
		return times.Restart(first, -1) // The interval may have been restarted since.
	}
	return times
}

// RanBeforeRewind reports whether the given scheduled time already ran before the clock jumped back.
func (c *Cursor) RanBeforeRewind(at time.Time) bool {
	if _, closed := findStride(c.Extra().Closed, at); !closed {
		return false
	}
	if !c.Extra().Restart.Start.IsZero() || c.Spec.Relative() && c.Spec.Times() > 0 {
		return true // The trigger's scheduled times may have been different before the jump, so assume that this time ran.
	}
	next, _ := c.AllTimes().Next(JustBefore(at)) // c.times may lack the times before the position.
	return next.Equal(at)
}

// withdrawFutureGaps removes the future times from Position.Gaps, and returns the number of times removed.
// It adds the future ranges before, between and after those gaps, up to the position, to Position.Closed.
func (c *Cursor) withdrawFutureGaps() (withdrawn int64) {
	if c.Spec.Startup() {
		return 0
	}
	now := c.env.Now
	from := Later(now, JustBefore(c.LoadedAt))
	from = Later(from, c.inherited().Through)
	kept := c.Gaps()[:0]
	for _, gap := range c.Gaps() {
		if gap.Until.After(now) {
			c.markPassed(from, gap.From)
			from = Later(from, gap.Until)
			withdrawn += gap.Count
			c.truncateGap(&gap, now)
			withdrawn -= gap.Count
			if gap.Count == 0 {
				continue
			}
		}
		kept = append(kept, gap)
	}
	c.SetGaps(kept)
	c.markPassed(from, c.After)
	for _, ran := range c.inherited().Runs {
		c.markPassed(Later(now, model.FromMillis(ran.First-1)), model.FromMillis(ran.Last))
	}
	return withdrawn
}

// truncateGap removes a gap's scheduled times that are later than the given time. If no times remain, it deletes the
// gap's record.
func (c *Cursor) truncateGap(gap *model.Gap, through time.Time) {
	if gap.First.After(through) {
		gap.Count = 0
		c.recorder.Withdraw(gap.Run)
		return
	}
	afterFirst, last := c.TimesOfRange(gap.First).Span(gap.First, Earlier(gap.Last, through))
	gap.Count = 1 + afterFirst
	gap.Last = Later(last, gap.First)
	gap.Until = gap.Last
	c.recorder.WriteGap(gap)
}

// markPassed adds the interval (after, through] to Position.Closed, so that its scheduled times do not run again.
// WithdrawRecord may later remove parts of the interval from Position.Closed.
func (c *Cursor) markPassed(after, through time.Time) {
	if c.Spec.FromFinish() {
		return // Its times depend on its runs, so they do not recur. A closed range would only suspend it.
	}
	first := after.Add(time.Millisecond)
	if !first.Before(c.Extra().Restart.Start) && c.Extra().Calendar == "" {
		// The scheduled times are known here, so the range can start at the first of them.
		next, ok := c.AllTimes().Next(after)
		if !ok {
			return
		}
		first = next
	}
	if !first.After(through) {
		c.EditExtra().Closed = withRange(c.Extra().Closed, first, through)
	}
}

// moveBackToNow sets the position to the current time. If the schedule counts from a moment that is now in the future,
// moveBackToNow makes it count from the current time. Otherwise the trigger would not run until that moment. The
// withdrawn parameter is the result of withdrawFutureGaps.
func (c *Cursor) moveBackToNow(withdrawn int64) {
	now := c.env.Now
	if c.Spec.Relative() && c.LoadedAt.After(now) {
		if !c.Finished() || withdrawn > 0 {
			c.begin(now)
		}
		return
	}
	if c.Extra().Restart.Start.After(now) {
		left := c.times.Left(c.After)
		if left >= 0 && c.Def != nil && c.Def.Misfire == config.MisfireNowRemainingCount {
			left += max(withdrawn-1, 0) // The interval restart had replaced the missed times with one run.
		}
		c.EditExtra().Restart = model.IntervalRestart{Start: now.Add(c.Spec.Elapsed()), Left: left}
	}
	c.LoadedAt = Earlier(c.LoadedAt, now)
	c.seek(now)
}
