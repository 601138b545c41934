package cursor

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxGaps limits the length of Position.Gaps, because the position is written again for every run. A gap is one
// history record for a range of missed or skipped times.
const maxGaps = 5

// Skip records the scheduled times from Next to the given time, inclusive, as skipped.
func (c *Cursor) Skip(through time.Time, reason event.Reason) {
	c.recordNotRun(through, model.Skipped, reason)
}

// MissDowntime records the scheduled times from Next to the given time, inclusive, as missed because the scheduler was
// down. It records only times from before the engine started.
func (c *Cursor) MissDowntime(through time.Time) {
	if c.nextIsBeforeStart {
		c.recordNotRun(Earlier(through, JustBefore(c.env.StartedAt)), model.Missed, event.ReasonDown)
	}
}

// WaitMessage returns extra detail for a wait reason, or "" if there is none.
func (c *Cursor) WaitMessage(reason event.Reason) string {
	if reason == c.WaitReason() && reason != "" {
		return c.delays.waitDetail
	}
	return ""
}

// NoteVeto turns the record of a vetoed run into a gap. If the previous scheduled time was vetoed with the same
// message, NoteVeto extends the existing gap instead, and deletes the run's record. It returns the id of the record
// that now covers the run's scheduled time.
func (c *Cursor) NoteVeto(run *model.Run, previous time.Time) event.RunID {
	at := run.ScheduledAt
	if !c.After.Equal(at) {
		return run.ID
	}
	c.recorder.SavePosition()
	gap := c.lastGap()
	sameVeto := gap != nil && gap.Reason == event.ReasonVetoed && gap.Message == run.Error
	if sameVeto && gap.Last.Equal(previous) && (c.Spec.FromFinish() || c.isFirstAfter(gap.Last, at)) {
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

// miss records the scheduled times from Next to the given time, inclusive, as missed. Each record says why its times
// were late.
func (c *Cursor) miss(through time.Time) {
	c.MissDowntime(through)
	c.recordNotRun(through, model.Missed, cmp.Or(c.WaitReason(), event.ReasonLate))
}

// recordNotRun records the scheduled times from Next to the given time, inclusive, with the given status and reason.
// While a restore is in progress, times from before the restore are instead skipped with the reason "restored".
func (c *Cursor) recordNotRun(through time.Time, status model.Status, reason event.Reason) {
	if c.env.Ledger.Restored {
		c.SkipRestored(through)
	}
	c.recordGaps(through, status, reason)
}

// recordGaps records the scheduled times from Next to the given time, inclusive, as one gap. It writes several gaps if
// ranges in Position.Closed lie between those times.
func (c *Cursor) recordGaps(through time.Time, status model.Status, reason event.Reason) {
	for !c.Finished() && !c.Next.After(through) {
		first := c.Next
		count, last := c.times.Span(JustBefore(first), endBeforeNextStride(c.Extra().Closed, first, through))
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

// gapForNext returns the gap in which to record Next. It reuses the latest gap if Next directly follows that gap and
// has the same status and reason. Otherwise it adds a new gap.
func (c *Cursor) gapForNext(status model.Status, reason event.Reason) *model.Gap {
	from := c.After
	latest := c.lastGap()
	switch {
	case !c.isFirstAfter(c.After, c.Next):
		from = JustBefore(c.Next) // A closed range lies in between.
	case latest != nil && latest.Status == status && latest.Reason == reason && c.nextFollows(latest):
		return latest
	}
	return c.addGap(model.Gap{Run: c.env.NewRunID(), From: from, First: c.Next, Status: status, Reason: reason})
}

// nextFollows reports whether Next is the first scheduled time after the gap. Position.After cannot show that,
// because movePastExcluded may have moved it over a closed range.
func (c *Cursor) nextFollows(gap *model.Gap) bool {
	liesBetween := func(s model.Stride) bool { return s.Last > gap.Last.UnixMilli() && s.First < c.Next.UnixMilli() }
	return gap.Last.Equal(c.Previous) && !slices.ContainsFunc(c.Extra().Closed, liesBetween)
}

// addGap appends to Position.Gaps. If the list is full, it first drops the gap that a clock jump is least likely to
// have caused. The list keeps the likelier gaps so that Rewind can undo them when the clock is corrected.
func (c *Cursor) addGap(gap model.Gap) *model.Gap {
	for len(c.Gaps()) >= maxGaps {
		least := slices.MinFunc(c.Gaps(), func(a, b model.Gap) int { return cmp.Compare(c.jumpScore(a), c.jumpScore(b)) })
		c.SetGaps(slices.DeleteFunc(c.Gaps(), func(g model.Gap) bool { return g.Run == least.Run }))
	}
	c.SetGaps(append(c.Gaps(), gap))
	return c.lastGap()
}

// jumpScore estimates how likely it is that a forward jump of the clock caused the gap. Long, recent gaps score
// highest.
func (c *Cursor) jumpScore(gap model.Gap) float64 {
	length := gap.Until.Sub(gap.From)
	age := c.env.Now.Sub(gap.Until).Abs()
	return length.Seconds() / (age + ClockJump).Seconds()
}

func (c *Cursor) lastGap() *model.Gap {
	if len(c.Gaps()) == 0 {
		return nil
	}
	return &c.Gaps()[len(c.Gaps())-1]
}

// isFirstAfter reports whether its second argument is the first scheduled time after its first argument. It does not
// consult Position.Closed.
func (c *Cursor) isFirstAfter(after, at time.Time) bool {
	next, _ := c.times.Next(after)
	return next.Equal(at)
}
