package cursor

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Env is the scheduler's state that all cursors read.
type Env struct {
	// Now is the time of the current step. StartedAt is the time of the engine's first step.
	Now, StartedAt time.Time
	// Config is the active config.
	Config *config.Config
	Ledger model.Ledger
	// LostSince is the time of the last commit that survived a failover in which commits were lost. It is set only
	// while the first config after that failover is applied.
	LostSince time.Time
}

// Horizon returns the time before which history may be pruned.
func (e *Env) Horizon() time.Time { return e.Ledger.TrustedTime.Add(-e.Config.History.Keep) }

// NewRunID returns the id for a new history record.
func (e *Env) NewRunID() event.RunID {
	e.Ledger.LastRun++
	return e.Ledger.LastRun
}

// Recorder receives the changes of one cursor. They must all be committed together.
type Recorder interface {
	// SavePosition is called whenever the position has to be stored.
	SavePosition()
	// WriteGap inserts or replaces the history record of a gap, which is a range of missed or skipped times.
	WriteGap(gap *model.Gap)
	// ReportGap announces that scheduled times were added to the gap. The count parameter is the number of added
	// times, and first is the earliest of them.
	ReportGap(gap *model.Gap, first time.Time, count int64)
	// Withdraw deletes a history record.
	Withdraw(id event.RunID)
	// OldestPendingTime returns the earliest Next of the triggers that must not repeat this cursor's runs, or zero.
	OldestPendingTime() time.Time
}

// Cursor is a stored position together with the schedule that it refers to. To save memory, it holds only the common
// fields of model.Position directly. The others are in position.go.
type Cursor struct {
	// These are fields of model.Position, which describes them.
	ID                                       model.TriggerID
	Job, Schedule                            string
	LoadedAt, After, Next, Previous, LastRun time.Time
	Stopped, SpreadByName                    bool

	// nextIsBeforeStart is set while Next is earlier than the engine's start.
	nextIsBeforeStart bool
	// named is set if the trigger has a name.
	named bool
	// label is the trigger's name if named is true, and otherwise its schedule as it was written.
	label string
	// delays and extra are nil until one of their fields is set.
	delays *delays
	extra  *Extra

	// Def is the trigger's definition. It is nil while the trigger is removed.
	Def *config.Trigger
	// Spec is the trigger's schedule. It is nil until Start, Redefine or LoadSchedule is called.
	Spec *schedule.Spec

	// times is the schedule from the position onwards.
	times *schedule.Schedule

	env      *Env
	recorder Recorder
}

// Name returns the trigger's name, or "" if it has none.
func (c *Cursor) Name() string {
	if c.named {
		return c.label
	}
	return ""
}

// Label returns the trigger's name, or its schedule if it has no name.
func (c *Cursor) Label() string { return c.label }

// Finished reports whether the trigger has no next scheduled time. See also Ended.
func (c *Cursor) Finished() bool { return c.Next.IsZero() }

// OneShot reports whether the schedule has a single time.
func (c *Cursor) OneShot() bool { return c.Spec.MinGap() == 0 }

// Due reports whether the next scheduled time may start now.
func (c *Cursor) Due() bool { return !c.Finished() && !c.DueAt().After(c.env.Now) }

// DueAt returns when the next scheduled time may start.
func (c *Cursor) DueAt() time.Time { return c.withJitter(c.Next) }

// AllTimes returns the whole schedule, including the times before the position.
func (c *Cursor) AllTimes() *schedule.Schedule { return c.bindSpec(c.Spec) }

// TimesWithoutCalendar is like AllTimes, but ignores the trigger's calendar.
func (c *Cursor) TimesWithoutCalendar() (*schedule.Schedule, error) {
	spec, err := schedule.ParseKey(c.Schedule, nil)
	if err != nil {
		return nil, err
	}
	return c.bindSpec(spec), nil
}

// Excludes reports whether the trigger's calendar excludes that instant.
func (c *Cursor) Excludes(at time.Time) bool {
	allowed, _ := c.times.Allowed(at)
	return !allowed.Equal(at)
}

// TimeBefore returns the last scheduled time before the given instant, or zero if there is none within ten years.
func (c *Cursor) TimeBefore(at time.Time) time.Time {
	const furthest = 10 * 365 * 24 * time.Hour
	times := c.AllTimes()
	for back := time.Second; back < furthest; back *= 4 {
		if count, last := times.Span(at.Add(-back), JustBefore(at)); count > 0 {
			return last
		}
	}
	return time.Time{}
}

// LatestDue returns the latest scheduled time that is due and has no record yet. Call it only if Due is true.
func (c *Cursor) LatestDue() time.Time { return c.latestDueAt(c.env.Now) }

// MarkStarted moves the position past Next, whose run is starting. The following parameter is the scheduled time after
// Next, as returned by Select. If remember is true, Next is also added to Position.Ran.
func (c *Cursor) MarkStarted(following time.Time, remember bool) {
	if c.extra != nil {
		c.extra.caughtUpAt = nil
	}
	if c.RunsEveryTime() && c.misfired() {
		c.EditExtra().caughtUpAt = new(c.env.Now)
	}
	if remember {
		c.EditExtra().Ran = addTime(c.Extra().Ran, c.Next)
	} else if c.extra != nil {
		c.extra.Ran = nil
	}
	c.LastRun = c.Next
	c.EndWait()
	c.advance(c.Next, following)
}

// advance moves past a scheduled time that now has a record, and saves the position.
func (c *Cursor) advance(at, following time.Time) {
	if c.Spec.FromFinish() {
		following = c.restartAfter(at)
	}
	c.Previous = at
	c.moveTo(at, following)
	c.dropOldClosedRanges()
	c.nextIsBeforeStart = c.nextIsBeforeStart && following.Before(c.env.StartedAt)
	c.recorder.SavePosition()
}

// dropOldClosedRanges removes the ranges of Position.Closed that are no longer needed. The job's other triggers check
// these ranges to avoid repeating a run. So a range is kept until they are past it too, and for as long as history is kept.
func (c *Cursor) dropOldClosedRanges() {
	if len(c.Extra().Closed) == 0 {
		return
	}
	through := Earlier(c.After, c.env.Horizon())
	if !slices.ContainsFunc(c.extra.Closed, func(s model.Stride) bool { return s.Last <= through.UnixMilli() }) {
		return // Nothing has expired, so avoid OldestPendingTime, which visits all of the job's triggers.
	}
	if pending := c.recorder.OldestPendingTime(); !pending.IsZero() {
		through = Earlier(through, JustBefore(pending))
	}
	c.extra.Closed = dropThrough(c.extra.Closed, through)
}

func (c *Cursor) moveTo(after, next time.Time) {
	c.After = after
	c.Next = next
	c.setMoves(c.times.Moves(after))
	if c.extra != nil {
		c.extra.RanByOthers = dropThrough(c.extra.RanByOthers, after)
	}
}

func (c *Cursor) setMoves(moves schedule.Moves) {
	if c.extra != nil || !moves.IsZero() {
		c.EditExtra().Moves = moves
	}
}

// seek puts the position at an instant that need not be a scheduled time.
func (c *Cursor) seek(after time.Time) { c.seekIn(c.AllTimes(), after) }

// seekIn is like seek, for a caller that already has the result of AllTimes.
func (c *Cursor) seekIn(all *schedule.Schedule, after time.Time) {
	c.After = after
	c.setMoves(all.Moves(after))
	c.findNextIn(all)
}

// findNext computes Next from the position and the schedule.
func (c *Cursor) findNext() { c.findNextIn(c.AllTimes()) }

func (c *Cursor) findNextIn(all *schedule.Schedule) {
	c.times = all.Resume(c.After, c.Extra().Moves)
	c.Next = c.timeAfter(c.After)
}

// begin puts the position at the start of the schedule, as if the trigger were first loaded at loadedAt.
func (c *Cursor) begin(loadedAt time.Time) {
	c.LoadedAt = loadedAt
	if c.extra != nil {
		c.extra.Restart = model.IntervalRestart{}
	}
	c.ResetLateness()
	after := JustBefore(loadedAt)
	times := c.AllTimes()
	if next, _ := times.Next(after); next.Equal(loadedAt) {
		// A scheduled time at exactly loadedAt runs only if it is the schedule's very first time.
		if first, _ := times.Next(model.FromMillis(0)); first.Before(loadedAt) {
			after = loadedAt
		}
	}
	c.seekIn(times, after)
}

func (c *Cursor) bindSpec(spec *schedule.Spec) *schedule.Schedule {
	times := spec.Bind(c.LoadedAt)
	if c.Extra().Restart.Start.IsZero() {
		return times
	}
	return times.Restart(c.Extra().Restart.Start, c.Extra().Restart.Left)
}

// timeAfter returns the first scheduled time after the given instant, or zero if there is none. It ignores the times
// in Position.Closed.
func (c *Cursor) timeAfter(at time.Time) time.Time {
	for {
		next, ok := c.times.Next(at)
		if !ok || c.Stopped || c.Extra().AwaitedRun != 0 {
			return time.Time{}
		}
		closed, isClosed := findStride(c.Extra().Closed, next)
		if !isClosed {
			return next
		}
		at = model.FromMillis(closed.Last)
	}
}

func (c *Cursor) latestDueAt(now time.Time) time.Time {
	through := now
	for {
		_, last := c.times.Span(JustBefore(c.Next), through)
		closed, isClosed := findStride(c.Extra().Closed, last)
		switch {
		case isClosed:
			through = model.FromMillis(closed.First - 1)
		case last.After(c.Next) && c.withJitter(last).After(now):
			through = JustBefore(last)
		default:
			return Later(last, c.Next)
		}
	}
}

// withJitter returns when the run for a scheduled time may start. The delay is derived from the trigger and the
// scheduled time, so it is the same after a restart. The delay never extends into a period that the calendar excludes.
func (c *Cursor) withJitter(at time.Time) time.Time {
	if c.Def.Jitter == 0 {
		return at
	}
	seed := fnv.New64a()
	seed.Write([]byte(c.Job + ":" + c.Schedule))
	random := rand.NewPCG(seed.Sum64(), uint64(at.UnixMilli())).Uint64()
	allowed := c.times.AllowedFor(at, c.Def.Jitter+time.Millisecond)
	delayMillis := random % uint64(max(allowed.Milliseconds(), 1))
	return at.Add(time.Duration(delayMillis) * time.Millisecond)
}
