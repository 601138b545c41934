package cursor

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// A removed trigger keeps its position, because the file may be only half saved, or the edit may be reverted.
// If it returns within the misfire threshold, the times in between are merely late. After that they are skipped.

// Removed reports whether the trigger has been removed from the config.
func (c *Cursor) Removed() bool { return !c.RemovedAt.IsZero() }

// MayReturn reports whether a removed trigger is still within its grace period.
func (c *Cursor) MayReturn() bool { return !c.ReturnBy.IsZero() }

// Remove marks the trigger as removed, and starts its grace period.
func (c *Cursor) Remove() {
	c.RemovedAt = c.env.Now
	c.ReturnBy = c.env.Now.Add(c.env.Config.Scheduler.MisfireThreshold)
	c.recorder.SavePosition()
}

// EndGracePeriod skips the times that the trigger owed when it was removed.
func (c *Cursor) EndGracePeriod() {
	if !c.owesUntilDeleted() {
		c.SkipOwed(JustBefore(c.RemovedAt))
	}
	c.EndWait()
	c.ReturnBy = time.Time{}
	c.recorder.SavePosition()
}

// SkipOwed records the owed times up to through, which will not run because the trigger is gone.
func (c *Cursor) SkipOwed(through time.Time) {
	c.MissDowntime(through)
	c.Skip(through, event.ReasonRemoved)
}

// Return brings a removed trigger back, after Redefine. It will not repeat the times that the job
// ran meanwhile: jobLastRun is the latest, and others are the job's triggers that have a Position.Ran.
func (c *Cursor) Return(jobLastRun time.Time, others []*Cursor) {
	now := c.env.Now
	switch {
	case c.owesUntilDeleted():
		// If the store was restored from a backup meanwhile, the time may have run already.
		if restoredAt := c.env.Ledger.RestoredAt; restoredAt.After(c.RemovedAt) {
			c.Skip(JustBefore(restoredAt), event.ReasonRestored)
		}
		c.WaitReason = event.ReasonRemoved
		others = nil
	case !c.MayReturn() || now.After(c.ReturnBy):
		c.EndGracePeriod()
		c.Skip(Later(JustBefore(now), jobLastRun), event.ReasonRemoved)
	case c.WaitReason == "":
		c.WaitReason = event.ReasonRemoved
	}
	for _, other := range others {
		if other != c {
			c.RanByOthers = dropThrough(union(c.RanByOthers, other.Ran), c.After)
		}
	}
	c.RemovedAt = time.Time{}
	c.ReturnBy = time.Time{}
	if !c.Due() {
		c.WaitReason = ""
	}
	c.recorder.SavePosition()
}

// NextRanWhileRemoved reports whether another trigger of the job ran Next while this one was removed.
func (c *Cursor) NextRanWhileRemoved() bool {
	_, found := findStride(c.RanByOthers, c.Next)
	return found
}

// owesUntilDeleted reports whether the trigger keeps its time however long it is removed.
// A one-shot that was added at run time does, like a queued request.
func (c *Cursor) owesUntilDeleted() bool { return c.Added != nil && c.OneShot() }
