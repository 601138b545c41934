package cursor

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// SkipRestored skips the owed times up to through that fell due before the store was restored.
// Times that a node has reported running already have records, so they are only passed.
func (c *Cursor) SkipRestored(through time.Time) {
	for len(c.Reported) > 0 && !c.Reported[0].After(through) {
		at := c.Reported[0]
		c.Reported = c.Reported[1:]
		c.recordGaps(JustBefore(at), model.Skipped, event.ReasonRestored)
		if c.Next.Equal(at) {
			c.LastRun = at
			c.advance(at, c.timeAfter(at))
		}
	}
	c.recordGaps(Earlier(through, JustBefore(c.env.Ledger.RestoredAt)), model.Skipped, event.ReasonRestored)
}

// NoteReported remembers that a node ran the scheduled time at. It reports false if the trigger does not owe that time.
func (c *Cursor) NoteReported(at time.Time) bool {
	i, known := slices.BinarySearchFunc(c.Reported, at, time.Time.Compare)
	if known || c.Finished() || at.Before(c.Next) || !c.HasTime(at) {
		return false
	}
	c.Reported = slices.Insert(c.Reported, i, at)
	c.recorder.SavePosition()
	return true
}

// SkippedByRestore reports whether an earlier restore recorded the scheduled time at as skipped.
func (c *Cursor) SkippedByRestore(at time.Time) bool {
	covers := func(gap model.Gap) bool {
		return gap.Reason == event.ReasonRestored && !at.Before(gap.First) && !at.After(gap.Last)
	}
	return slices.ContainsFunc(c.Gaps, covers) && c.HasTime(at)
}
