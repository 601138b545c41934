package cursor

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// calendarGrace is how late a run may start without checking its calendar again.
const calendarGrace = time.Second

// RunsEveryTime reports whether the misfire policy runs each late time, rather than only the latest.
func (c *Cursor) RunsEveryTime() bool {
	return c.Def.Misfire == config.MisfireFireAll || c.Def.Misfire == config.MisfireNowExistingCount
}

// WaitingSince returns the timestamp by which due triggers of equal priority are ordered in a queue. A trigger that is
// catching up goes to the back of the queue after each run, so that it does not starve triggers that are on time.
func (c *Cursor) WaitingSince() time.Time {
	if c.Extra().caughtUpAt == nil {
		return c.oldestLate()
	}
	return Later(c.oldestLate(), *c.Extra().caughtUpAt)
}

// ResetLateness clears LateSince, so that lateness counts from Next.
func (c *Cursor) ResetLateness() {
	if c.extra != nil {
		c.extra.LateSince = time.Time{}
	}
}

// EndWait clears LateSince and WaitReason.
func (c *Cursor) EndWait() {
	c.ResetLateness()
	c.SetWaitReason("")
}

// SkipMisfired applies `misfire: skip`. If the trigger is past the misfire threshold, it records its late times as missed.
func (c *Cursor) SkipMisfired() {
	if c.Def.Misfire != config.MisfireSkip || !c.Due() || !c.misfired() {
		return
	}
	through := c.LatestDue()
	if !c.withJitter(through).Before(c.env.Now) {
		through = JustBefore(through) // It is due at this very instant, so it is not late.
	}
	c.miss(through)
	c.ResetLateness()
}

// DeferForCalendar postpones a late run while the calendar excludes the current time. It returns when to try again, or
// false if there is no need to wait. A run that could never start is recorded as missed.
func (c *Cursor) DeferForCalendar() (until time.Time, deferred bool) {
	now := c.env.Now
	if c.Extra().Calendar == "" || !c.Due() || c.latenessAt(now) <= calendarGrace {
		return time.Time{}, false
	}
	allowed, everAllowed := c.times.Allowed(now)
	wouldBeSkipped := c.Def.Misfire == config.MisfireSkip && c.latenessAt(allowed) > c.env.Config.Scheduler.MisfireThreshold
	switch {
	case !everAllowed || wouldBeSkipped:
		c.miss(now) // Record the miss now. Otherwise the next scheduled time's lateness would count from this time.
		c.ResetLateness()
	case allowed.After(now):
		c.MissAllButLatest()
		return allowed, true
	}
	return time.Time{}, false
}

// Select applies the misfire policy, and sets Next to the scheduled time that should run now. It returns the scheduled
// time after Next, or false if nothing should run now.
func (c *Cursor) Select() (following time.Time, ok bool) {
	restarts := c.Def.Misfire == config.MisfireNowExistingCount || c.Def.Misfire == config.MisfireNowRemainingCount
	if restarts && c.Due() && c.misfired() {
		c.restartInterval()
	}
	if !c.Due() {
		return time.Time{}, false
	}
	following = c.timeAfter(c.Next)
	if !following.IsZero() && !following.After(c.env.Now) {
		c.MissAllButLatest()
		following = c.timeAfter(c.Next)
	}
	return following, true
}

// MissAllButLatest records every due time except the latest as missed. It does nothing if the misfire policy runs every
// late time. Call it only if Due is true.
func (c *Cursor) MissAllButLatest() {
	if c.RunsEveryTime() {
		return
	}
	now := c.env.Now
	if c.nextIsBeforeStart && now.Equal(c.env.StartedAt) && c.misfired() {
		now = JustBefore(now) // A time at the instant of the engine's start is not part of the downtime.
	}
	if latest := c.latestDueAt(now); latest.After(c.Next) {
		c.EditExtra().LateSince = c.oldestLate()
		c.miss(JustBefore(latest))
	}
}

// NextDueWhileWaiting returns when another scheduled time becomes due for a trigger that is already waiting to start.
// It returns zero if the schedule has no further times.
func (c *Cursor) NextDueWhileWaiting() time.Time {
	latest := c.Next
	if c.RunsEveryTime() {
		latest = c.LatestDue()
	}
	following := c.timeAfter(latest)
	if following.IsZero() {
		return following
	}
	return c.withJitter(following)
}

// restartInterval records the late times as missed, and restarts the interval from now.
func (c *Cursor) restartInterval() {
	before := JustBefore(c.env.Now)
	left := c.times.Left(c.After)
	if c.Def.Misfire == config.MisfireNowRemainingCount && left > 0 {
		left = c.times.Left(before) + 1
	}
	c.miss(before)
	if gap := c.lastGap(); gap != nil && gap.Until.Equal(c.After) {
		gap.Until = before
	}
	c.EditExtra().Restart = model.IntervalRestart{Start: c.env.Now, Left: left}
	c.ResetLateness()
	c.seek(before)
	c.recorder.SavePosition()
}

func (c *Cursor) misfired() bool {
	return c.latenessAt(c.env.Now) > c.env.Config.Scheduler.MisfireThreshold
}

func (c *Cursor) latenessAt(at time.Time) time.Duration { return at.Sub(c.withJitter(c.oldestLate())) }

// oldestLate returns the scheduled time at which the trigger began waiting to start. That time may already be recorded
// as missed.
func (c *Cursor) oldestLate() time.Time {
	if c.Extra().LateSince.IsZero() {
		return c.Next
	}
	return c.Extra().LateSince
}
