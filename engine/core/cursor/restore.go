package cursor

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// SkipRestored skips the owed times up to through that fell due before the store was restored.
// Times that a node has reported running already have records, so the cursor only moves past them.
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
	if known || c.Finished() || at.Before(c.Next) || !c.timeAfter(JustBefore(at)).Equal(at) {
		return false
	}
	c.Reported = slices.Insert(c.Reported, i, at)
	c.recorder.SavePosition()
	return true
}

// RemoveFromRestoredGap takes a scheduled time out of the record that says that a restore skipped it,
// because a node has since reported running it. It returns false if no such record has that time.
func (c *Cursor) RemoveFromRestoredGap(at time.Time) bool {
	i := slices.IndexFunc(c.Gaps, func(gap model.Gap) bool {
		return gap.Reason == event.ReasonRestored && !at.Before(gap.First) && !at.After(gap.Last)
	})
	times := c.AllTimes()
	if next, _ := times.Next(JustBefore(at)); i < 0 || !next.Equal(at) {
		return false
	}
	gap := c.Gaps[i]
	before := gap
	before.Count, before.Last = times.Span(JustBefore(gap.First), JustBefore(at))
	before.Until = before.Last
	after := gap
	after.Count = gap.Count - before.Count - 1
	after.First, _ = times.Next(at)
	after.From = at

	parts := slices.DeleteFunc([]model.Gap{before, after}, func(part model.Gap) bool { return part.Count <= 0 })
	switch len(parts) {
	case 0:
		c.recorder.Withdraw(gap.Run)
	case 2:
		parts[1].Run = c.env.NewRunID()
	}
	for k := range parts {
		c.recorder.WriteGap(&parts[k])
	}
	c.Gaps = slices.Replace(c.Gaps, i, i+1, parts...)
	c.LastRun = Later(c.LastRun, at)
	c.recorder.SavePosition()
	return true
}
