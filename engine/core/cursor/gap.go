package cursor

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxGaps bounds Position.Gaps, which is stored with every run.
const maxGaps = 5

// Skip records the owed times up to and including through as skipped.
func (c *Cursor) Skip(through time.Time, reason event.Reason) {
	c.recordNotRun(through, model.Skipped, reason)
}

// MissDowntime records as missed the owed times up to through that are from before the engine started.
func (c *Cursor) MissDowntime(through time.Time) {
	if c.owesDowntime {
		c.recordNotRun(Earlier(through, JustBefore(c.env.StartedAt)), model.Missed, event.ReasonDown)
	}
}

// WaitMessage returns the text that explains a reason further, if there is any.
func (c *Cursor) WaitMessage(reason event.Reason) string {
	if reason == event.ReasonPoolFull {
		return c.PoolHolders
	}
	return ""
}

// NoteVeto turns the record of a vetoed run into a gap. If the previous time was vetoed with the same
// message, it extends that gap and withdraws the run's record. It returns the record that covers the time.
func (c *Cursor) NoteVeto(run *model.Run, previous time.Time) event.RunID {
	at := run.ScheduledAt
	if !c.After.Equal(at) {
		return run.ID
	}
	c.recorder.SavePosition()
	gap := c.lastGap()
	sameVeto := gap != nil && gap.Reason == event.ReasonVetoed && gap.Message == run.Error
	if sameVeto && gap.Last.Equal(previous) && c.isFirstAfter(gap.Last, at) {
		gap.Last = at
		gap.Until = at
		gap.Count++
		c.recorder.WriteGap(gap)
		c.recorder.Withdraw(run.ID)
		return gap.Run
	}
	c.addGap(model.Gap{
		Run: run.ID, From: JustBefore(at), First: at, Last: at, Until: at, Count: 1,
		Status: model.Skipped, Reason: event.ReasonVetoed, Message: run.Error,
	})
	return run.ID
}

// miss records the owed times up to through as missed, each with the reason that it was late.
func (c *Cursor) miss(through time.Time) {
	c.MissDowntime(through)
	c.recordNotRun(through, model.Missed, cmp.Or(c.WaitReason, event.ReasonLate))
}

// recordNotRun records the owed times up to through as not run. During a restore, earlier times get the reason restored.
func (c *Cursor) recordNotRun(through time.Time, status model.Status, reason event.Reason) {
	if c.env.Ledger.Restored {
		c.SkipRestored(through)
	}
	c.recordGaps(through, status, reason)
}

// recordGaps writes one gap, or several if closed ranges divide the times.
func (c *Cursor) recordGaps(through time.Time, status model.Status, reason event.Reason) {
	for !c.Finished() && !c.Next.After(through) {
		first := c.Next
		count, last := c.times.Span(JustBefore(first), endBeforeNextStride(c.Closed, first, through))
		gap := c.gapForNext(status, reason)
		gap.Last = last
		gap.Until = last
		gap.Count += count
		gap.Message = c.WaitMessage(reason)
		c.recorder.WriteGap(gap)
		c.recorder.ReportGap(gap, first, count)
		c.advance(last, c.timeAfter(last))
	}
}

// gapForNext returns the gap that Next belongs in: the latest one if Next continues it, or else a new one.
func (c *Cursor) gapForNext(status model.Status, reason event.Reason) *model.Gap {
	from := c.After
	latest := c.lastGap()
	switch {
	case !c.isFirstAfter(c.After, c.Next):
		from = JustBefore(c.Next) // A closed range lies in between.
	case latest != nil && latest.Last.Equal(c.Previous) && latest.Status == status && latest.Reason == reason:
		return latest
	}
	return c.addGap(model.Gap{Run: c.env.NewRunID(), From: from, First: c.Next, Status: status, Reason: reason})
}

// addGap appends to Position.Gaps. To make room, it drops the gap that a clock jump is least likely to have caused.
func (c *Cursor) addGap(gap model.Gap) *model.Gap {
	for len(c.Gaps) >= maxGaps {
		least := slices.MinFunc(c.Gaps, func(a, b model.Gap) int { return cmp.Compare(c.jumpScore(a), c.jumpScore(b)) })
		c.Gaps = slices.DeleteFunc(c.Gaps, func(g model.Gap) bool { return g.Run == least.Run })
	}
	c.Gaps = append(c.Gaps, gap)
	return c.lastGap()
}

// jumpScore is high for a gap that is long and recent, like the one that a clock jump leaves.
func (c *Cursor) jumpScore(gap model.Gap) float64 {
	length := gap.Until.Sub(gap.From)
	age := c.env.Now.Sub(gap.Until).Abs()
	return length.Seconds() / (age + ClockJump).Seconds()
}

func (c *Cursor) lastGap() *model.Gap {
	if len(c.Gaps) == 0 {
		return nil
	}
	return &c.Gaps[len(c.Gaps)-1]
}

// isFirstAfter reports whether at is the schedule's first time after the given one, ignoring closed ranges.
func (c *Cursor) isFirstAfter(after, at time.Time) bool {
	next, _ := c.times.Next(after)
	return next.Equal(at)
}
