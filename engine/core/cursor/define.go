package cursor

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Start gives a new cursor its definition, and starts its schedule now. jobLastRun is the latest scheduled time that
// the job ran, which can be in the future if the clock was set back. A repeating schedule then starts after
// jobLastRun, so that editing a trigger does not repeat runs.
func (c *Cursor) Start(def *config.Trigger, jobLastRun time.Time) {
	c.Schedule = def.Schedule.Key()
	c.setDefinition(def)
	loadedAt := c.env.Now
	if !c.env.LostSince.IsZero() && !c.Spec.Startup() {
		// A lost commit may have added this trigger, and the trigger may have run since. Start the schedule at the
		// last surviving commit, so that the restore records those times as skipped.
		loadedAt = Earlier(loadedAt, c.env.LostSince)
	}
	if !c.OneShot() {
		loadedAt = Later(loadedAt, jobLastRun.Add(time.Millisecond))
	}
	c.begin(loadedAt)
	c.recorder.SavePosition()
}

// Finish ends a one-shot schedule without a run or a record.
func (c *Cursor) Finish() {
	if !c.Finished() {
		c.moveTo(c.Next, time.Time{})
	}
}

// SchedulePastTimes moves a trigger that was just added at run time back to its first scheduled time, if that time passed
// only recently. This can happen when the API call was slow, or when the run that added the trigger finished later.
// The scheduled time is then late, and the misfire policy decides whether it runs.
//
// Times up to coveredUntil are never scheduled. If this trigger replaces a trigger of the same name, replacedLastRun
// is the last scheduled time that the replaced trigger ran.
func (c *Cursor) SchedulePastTimes(coveredUntil, replacedLastRun time.Time) {
	first := c.firstPastTime()
	if first.IsZero() {
		return
	}
	if !c.OneShot() || first.Equal(replacedLastRun) {
		coveredUntil = Later(coveredUntil, replacedLastRun)
	}
	c.seek(Later(JustBefore(first), coveredUntil))
}

// firstPastTime returns the past time that SchedulePastTimes goes back to, or zero.
func (c *Cursor) firstPastTime() time.Time {
	if c.Spec.Startup() {
		return time.Time{}
	}
	now := c.env.Now
	times := c.Spec.Bind(now)
	first, ok := times.Next(model.FromMillis(0))
	if !ok || !first.Before(now) {
		return time.Time{}
	}
	// If the schedule has future times, go back no further than the misfire threshold. If all its times are in the
	// past, go back as far as history is kept.
	earliest := now.Add(-c.env.Config.Scheduler.MisfireThreshold)
	if _, continues := times.Next(JustBefore(now)); !continues {
		earliest = c.env.Horizon()
	}
	if first.Before(earliest) {
		return time.Time{}
	}
	return first
}

// Redefine gives the cursor a new definition, and keeps its position. The schedule key must be the same, but the name
// and calendar may differ.
func (c *Cursor) Redefine(def *config.Trigger, loaded LoadMode) {
	old := c.Position()
	c.movePastExcluded()
	c.setDefinition(def)
	c.findNext()
	c.noteLateCause(loaded)
	c.recordExcluded(&old)
	if !c.Due() {
		c.EndWait()
	}
	renamed := c.Name() != old.Name || c.label != cmp.Or(old.Name, old.ScheduleText)
	if renamed || !c.Next.Equal(old.Next) || c.Extra().Calendar != old.Calendar || c.Extra().Exclusion != old.Exclusion {
		c.recorder.SavePosition()
	}
}

// LoadSchedule parses the stored schedule of a trigger that has no definition, so that its unrecorded scheduled times
// can be computed.
func (c *Cursor) LoadSchedule(loaded LoadMode) error {
	spec, err := schedule.ParseKey(c.Schedule, c.env.Config.Calendar(c.Extra().Calendar))
	if err != nil {
		return err
	}
	spec, err = spec.Excluding(c.Extra().Exclusion)
	if err != nil {
		return err
	}
	c.movePastExcluded()
	c.Spec = spec
	c.findNext()
	c.noteLateCause(loaded)
	return nil
}

// LoadMode says why a position that was just read from the store may be behind the clock.
type LoadMode int

// The load modes.
const (
	// AlreadyLoaded means that the position was already in memory, and was not just read from the store.
	AlreadyLoaded LoadMode = iota
	// AfterDowntime means that no engine was scheduling.
	AfterDowntime
	// BlockedByRunningJob means that the job was running under the previous leader, and kept the trigger waiting.
	BlockedByRunningJob
)

func (c *Cursor) noteLateCause(loaded LoadMode) {
	switch {
	case c.Removed():
	case loaded == AfterDowntime:
		c.nextIsBeforeStart = c.Next.Before(c.env.StartedAt)
	case loaded == BlockedByRunningJob:
		c.SetWaitReason(event.ReasonOverlap)
	}
}

// FireAtStartup makes an `at: startup` trigger due now. If the run for the previous startup never began, it is
// recorded as missed.
func (c *Cursor) FireAtStartup() {
	c.recordNotRun(c.Next, model.Missed, event.ReasonDown)
	c.begin(c.env.Now)
	c.nextIsBeforeStart = false
	c.recorder.SavePosition()
}

// Stop ends the schedule because a run asked for that. Past scheduled times that have no record yet are skipped.
func (c *Cursor) Stop() {
	c.Skip(c.env.Now, event.ReasonRemoved)
	c.Stopped = true
	c.Next = time.Time{}
	c.recorder.SavePosition()
}

// Resume undoes Stop. The scheduled times that passed while the trigger was stopped are skipped.
func (c *Cursor) Resume() {
	c.Stopped = false
	c.Next = c.timeAfter(c.After)
	c.Skip(c.env.Now, event.ReasonRemoved)
	c.recorder.SavePosition()
}

func (c *Cursor) setDefinition(def *config.Trigger) {
	c.Def = def
	c.Spec = def.Schedule
	c.label = def.Label()
	c.named = def.Name != ""
	if c.extra != nil || def.Calendar != "" {
		extra := c.EditExtra()
		extra.Calendar = def.Calendar
		extra.Exclusion = def.Schedule.Exclusion()
	}
}

// movePastExcluded moves the position over the times that the calendar has dropped so far.
// Otherwise a new calendar would bring them back as late times.
func (c *Cursor) movePastExcluded() {
	if c.Extra().Calendar == "" || c.Extra().Exclusion.Move != 0 || c.Extra().AwaitedRun != 0 {
		return
	}
	until := EarliestSet(c.env.Now, c.Next)
	c.After = Later(c.After, JustBefore(until))
}

// recordExcluded records the previous Next as skipped, if it was already due and an edit of the calendar has now
// excluded it.
func (c *Cursor) recordExcluded(old *model.Position) {
	at := old.Next
	calendarDrops := c.Extra().Calendar != "" && c.Extra().Exclusion.Move == 0 && old.Exclusion.Move == 0
	wasLate := !at.IsZero() && at.Before(c.env.Now)
	stillOwed := !c.Finished() && !c.Next.After(at)
	if !calendarDrops || !wasLate || stillOwed {
		return
	}
	gap := c.addGap(model.Gap{
		Run: c.env.NewRunID(), From: c.After, First: at, Last: at, Until: at, Count: 1,
		Status: model.Skipped, Reason: event.ReasonRemoved, Message: "an edit excluded it by the calendar " + c.Extra().Calendar,
	})
	c.recorder.WriteGap(gap)
	c.recorder.ReportGap(gap, at, 1)
	c.advance(at, c.Next)
}

// AlignWith makes a new cursor count its relative times from the same moment as another cursor of the same schedule.
func (c *Cursor) AlignWith(other *Cursor) {
	if !c.Spec.Relative() {
		return
	}
	after := c.After
	c.begin(other.LoadedAt) // That can be in the future, if the clock was set back.
	c.EditExtra().Restart = other.Extra().Restart
	c.seek(Later(after, c.After))
	c.editInherited().Through = c.After
}

// ContinueFrom gives a new cursor the position of another cursor of the same schedule.
func (c *Cursor) ContinueFrom(other *Cursor) {
	c.LoadedAt = other.LoadedAt
	c.EditExtra().Restart = other.Extra().Restart
	c.addPredecessor(other)
	c.inheritRunsBetween(other, other.LoadedAt, other.LastRun)
	c.Previous = other.Previous
	c.LastRun = other.LastRun
	c.editInherited().Through = other.After
	c.seek(other.After)
	c.noteLateCause(AfterDowntime)
}

// InheritRuns keeps the cursor from repeating the times that another cursor of the same schedule has run, if the clock
// jumps back or has already done so. Two intervals that count from different moments have no times in common, so
// InheritRuns ignores the runs from such a period.
func (c *Cursor) InheritRuns(other *Cursor) {
	c.addPredecessor(other)
	own := c.AllTimes()
	// A misfire may have restarted the other cursor's interval. Only the latest restart is stored.
	restart := other.Extra().Restart.Start
	beforeRestart := c.Spec.Bind(other.LoadedAt)
	first, last := other.LoadedAt, other.LastRun
	switch {
	case areOutOfPhase(own, other.bindSpec(c.Spec)):
		if areOutOfPhase(own, beforeRestart) {
			return
		}
		last = Earlier(last, JustBefore(restart)) // The times were the same only before the restart.
	case areOutOfPhase(c.Spec.Bind(c.LoadedAt), beforeRestart):
		first = Later(first, restart) // The times were different before the restart.
	}
	c.inheritRunsBetween(other, first, last)
}

// areOutOfPhase reports whether two schedules of the same spec have different times while both are active.
func areOutOfPhase(a, b *schedule.Schedule) bool {
	firstOfA, _ := a.Next(model.FromMillis(0))
	firstOfB, _ := b.Next(model.FromMillis(0))
	after := JustBefore(Later(firstOfA, firstOfB))
	nextOfA, aContinues := a.Next(after)
	nextOfB, bContinues := b.Next(after)
	return aContinues && bContinues && !nextOfA.Equal(nextOfB)
}

// addPredecessor adds another cursor to Inheritance.From.
func (c *Cursor) addPredecessor(other *Cursor) {
	inherited := c.editInherited()
	inherited.From = append(slices.Clip(inherited.From), other.ID)
}

// inheritRunsBetween copies the ranges in which another cursor ran from first to last. It also copies all of that
// cursor's closed ranges. last is zero if that cursor never ran.
func (c *Cursor) inheritRunsBetween(other *Cursor, first, last time.Time) {
	var ran model.TimeSet
	if !last.Before(first) {
		ran = model.TimeSet{wholeRange(first, last)}
	}
	for _, gap := range other.Gaps() {
		ran = withoutRange(ran, gap.From.Add(time.Millisecond), gap.Until)
	}
	ran = union(ran, other.Extra().Closed)
	// This cursor's own runs are not inherited. WithdrawInherited would otherwise schedule their times again.
	for _, own := range c.Extra().Closed {
		ran = withoutRange(ran, model.FromMillis(own.First), model.FromMillis(own.Last))
	}
	inherited := c.editInherited()
	inherited.Runs = union(inherited.Runs, ran)
	for _, closed := range other.Extra().Closed {
		c.EditExtra().Closed = withRange(c.Extra().Closed, model.FromMillis(closed.First), model.FromMillis(closed.Last))
	}
}

// inherited returns Position.Inherited, or the zero value if that is nil.
func (c *Cursor) inherited() model.Inheritance {
	if c.Extra().Inherited == nil {
		return model.Inheritance{}
	}
	return *c.Extra().Inherited
}

// editInherited replaces Position.Inherited with a copy that the caller may modify.
func (c *Cursor) editInherited() *model.Inheritance {
	c.EditExtra().Inherited = new(c.inherited())
	c.EditExtra().Inherited.Runs = slices.Clone(c.Extra().Inherited.Runs)
	return c.Extra().Inherited
}
