package cursor

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// SkipRestored records the scheduled times from Next to the given time, inclusive, as skipped because the store was
// restored. It skips only times from before the restore. A time that a node has reported running already has a record,
// so the cursor just moves past it.
func (c *Cursor) SkipRestored(through time.Time) {
	for len(c.Extra().Reported) > 0 && !c.Extra().Reported[0].After(through) {
		at := c.Extra().Reported[0]
		c.EditExtra().Reported = c.Extra().Reported[1:]
		c.recordGaps(JustBefore(at), model.Skipped, event.ReasonRestored)
		if c.Next.Equal(at) {
			c.LastRun = at
			c.advance(at, c.timeAfter(at))
		}
	}
	c.recordGaps(Earlier(through, JustBefore(c.env.Ledger.RestoredAt)), model.Skipped, event.ReasonRestored)
}

// NoteReported adds a scheduled time that a node ran to Position.Reported. It returns false if the time is already in
// that list, or is not one of the trigger's remaining scheduled times.
func (c *Cursor) NoteReported(at time.Time) bool {
	i, known := slices.BinarySearchFunc(c.Extra().Reported, at, time.Time.Compare)
	if known || c.Finished() || at.Before(c.Next) || !c.timeAfter(JustBefore(at)).Equal(at) {
		return false
	}
	c.EditExtra().Reported = slices.Insert(c.Extra().Reported, i, at)
	c.recorder.SavePosition()
	return true
}

// RemoveFromGap removes a scheduled time from a record of missed or skipped times. Call it when a node reports that it
// did run that time. It returns false if no such record contains the time. The record's reason need not be the restore:
// a lost commit may have reactivated a trigger that the store has as removed.
func (c *Cursor) RemoveFromGap(at time.Time) bool {
	i := slices.IndexFunc(c.Gaps(), func(gap model.Gap) bool {
		return gap.Reason != event.ReasonVetoed && !at.Before(gap.First) && !at.After(gap.Last)
	})
	times := c.AllTimes()
	if next, _ := times.Next(JustBefore(at)); i < 0 || !next.Equal(at) {
		return false
	}
	gap := c.Gaps()[i]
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
	c.SetGaps(slices.Replace(c.Gaps(), i, i+1, parts...))
	c.LastRun = Later(c.LastRun, at)
	c.recorder.SavePosition()
	return true
}
