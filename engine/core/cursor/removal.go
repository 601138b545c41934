package cursor

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// A removed trigger keeps its position, because the file may be only half saved, or the edit may be reverted. The
// trigger has a grace period as long as the misfire threshold. If it is back in the config within that period, the
// scheduled times that passed meanwhile are treated as late. If it comes back later, they are skipped.

// Removed reports whether the trigger has been removed from the config.
func (c *Cursor) Removed() bool { return !c.Extra().RemovedAt.IsZero() }

// InGracePeriod reports whether a removed trigger is still within its grace period.
func (c *Cursor) InGracePeriod() bool { return !c.Extra().GraceEndsAt.IsZero() }

// Remove marks the trigger as removed, and starts its grace period.
func (c *Cursor) Remove() {
	c.EditExtra().RemovedAt = c.env.Now
	c.EditExtra().GraceEndsAt = c.env.Now.Add(c.env.Config.Scheduler.MisfireThreshold)
	c.recorder.SavePosition()
}

// EndGracePeriod ends a removed trigger's grace period. It records the unrecorded scheduled times from before the
// removal as skipped or missed. The exception is a one-shot trigger that was added at run time, which can still run.
func (c *Cursor) EndGracePeriod() {
	if !c.canRunAfterGracePeriod() {
		c.SkipRemovedThrough(JustBefore(c.Extra().RemovedAt))
	}
	c.EndWait()
	c.EditExtra().GraceEndsAt = time.Time{}
	c.recorder.SavePosition()
}

// RenewGracePeriod makes Reactivate treat the scheduled times after the given instant as late, even if the grace period
// has ended. The times up to that instant are then skipped.
func (c *Cursor) RenewGracePeriod(after time.Time) {
	if c.InGracePeriod() && !c.env.Now.After(c.Extra().GraceEndsAt) {
		return
	}
	c.SkipRemovedThrough(after)
	c.EditExtra().GraceEndsAt = c.env.Now
}

// SkipRemovedThrough records the scheduled times from Next to the given time, inclusive, as skipped because the trigger was
// removed. Times at which the scheduler was down are recorded as missed instead.
func (c *Cursor) SkipRemovedThrough(through time.Time) {
	c.MissDowntime(through)
	c.Skip(through, event.ReasonRemoved)
}

// Reactivate makes a removed trigger active again. Call it after Redefine. The trigger will not repeat scheduled times that the
// job ran while the trigger was removed. jobLastRun is the latest scheduled time that the job ran. The others
// parameter lists the job's triggers that ran while another of its triggers was in its grace period (see Position.Ran).
func (c *Cursor) Reactivate(jobLastRun time.Time, others []*Cursor) {
	now := c.env.Now
	switch {
	case c.canRunAfterGracePeriod():
		// If the store was restored from a backup after the removal, the trigger may already have run.
		if restoredAt := c.env.Ledger.RestoredAt; restoredAt.After(c.Extra().RemovedAt) {
			c.Skip(JustBefore(restoredAt), event.ReasonRestored)
		}
		c.SetWaitReason(event.ReasonRemoved)
		others = nil
	case !c.InGracePeriod() || now.After(c.Extra().GraceEndsAt):
		c.EndGracePeriod()
		c.Skip(Later(JustBefore(now), jobLastRun), event.ReasonRemoved)
	case c.WaitReason() == "":
		c.SetWaitReason(event.ReasonRemoved)
	}
	for _, other := range others {
		if other != c {
			c.EditExtra().RanByOthers = dropThrough(union(c.Extra().RanByOthers, other.Extra().Ran), c.After)
		}
	}
	c.EditExtra().RemovedAt = time.Time{}
	c.EditExtra().GraceEndsAt = time.Time{}
	if !c.Due() {
		c.SetWaitReason("")
	}
	c.recorder.SavePosition()
}

// NextRanWhileRemoved reports whether another trigger of the job ran the scheduled time Next while this trigger was
// removed.
func (c *Cursor) NextRanWhileRemoved() bool {
	_, found := findStride(c.Extra().RanByOthers, c.Next)
	return found
}

// canRunAfterGracePeriod reports whether the trigger's scheduled time can still run after the grace period has ended. That
// is true of a one-shot trigger that was added at run time, which is treated like a queued request.
func (c *Cursor) canRunAfterGracePeriod() bool { return c.Added() != nil && c.OneShot() }
