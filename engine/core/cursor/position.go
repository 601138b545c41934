package cursor

import (
	"cmp"
	"reflect"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// delays holds the fields of a cursor that has had to wait, or has missed or skipped a time.
type delays struct {
	// gaps is Position.Gaps.
	gaps []model.Gap
	// waitReason is the latest reason why a due time could not start. If the time is missed, its record gets this reason.
	waitReason event.Reason
	// waitDetail adds to waitReason, for example by naming the jobs that fill the pool. It may be empty.
	waitDetail string
}

func (c *Cursor) editDelays() *delays {
	if c.delays == nil {
		c.delays = &delays{}
	}
	return c.delays
}

// Gaps returns Position.Gaps.
func (c *Cursor) Gaps() []model.Gap {
	if c.delays == nil {
		return nil
	}
	return c.delays.gaps
}

// SetGaps replaces Position.Gaps.
func (c *Cursor) SetGaps(gaps []model.Gap) {
	if c.delays != nil || gaps != nil {
		c.editDelays().gaps = gaps
	}
}

// WaitReason returns the latest reason why a due time could not start, or "".
func (c *Cursor) WaitReason() event.Reason {
	if c.delays == nil {
		return ""
	}
	return c.delays.waitReason
}

// SetWaitReason sets the reason, and keeps the detail.
func (c *Cursor) SetWaitReason(reason event.Reason) {
	if c.delays != nil || reason != "" {
		c.editDelays().waitReason = reason
	}
}

// SetWait records why a due time could not start. detail may be empty.
func (c *Cursor) SetWait(reason event.Reason, detail string) {
	delays := c.editDelays()
	delays.waitReason = reason
	delays.waitDetail = detail
}

// Added returns Position.Added.
func (c *Cursor) Added() *config.TriggerSpec { return c.Extra().Added }

// Extra holds the other fields of a cursor that are zero for most triggers. It is allocated when one of them is first set.
type Extra struct {
	// These are fields of model.Position, which describes them.
	Added                    *config.TriggerSpec
	Paging                   *model.Paging
	Calendar                 string
	Exclusion                schedule.Exclusion
	Moves                    schedule.Moves
	Restart                  model.IntervalRestart
	AwaitedRun               event.RunID
	LateSince                time.Time
	Closed, Ran, RanByOthers model.TimeSet
	Reported                 []time.Time
	RemovedAt, GraceEndsAt   time.Time
	Partition                string
	Inherited                *model.Inheritance
	Pauses                   []model.Pause
	OrphanCause              string

	// CompileError is set if the trigger was added at run time and is invalid under the active config.
	CompileError string
	// caughtUpAt is when the trigger last started a catch-up run that was past the misfire threshold, or nil.
	caughtUpAt *time.Time
}

// noExtra is never modified.
var noExtra Extra

// Extra returns the cursor's extra fields for reading.
func (c *Cursor) Extra() *Extra {
	if c.extra == nil {
		return &noExtra
	}
	return c.extra
}

// EditExtra returns the cursor's extra fields for writing.
func (c *Cursor) EditExtra() *Extra {
	if c.extra == nil {
		c.extra = &Extra{}
	}
	return c.extra
}

// Init puts the cursor at the given position. It has no definition yet.
func (c *Cursor) Init(p *model.Position, env *Env, recorder Recorder) {
	*c = Cursor{
		ID: p.ID, Job: p.Job, Schedule: p.Schedule, Stopped: p.Stopped, SpreadByName: p.SpreadByName,
		LoadedAt: p.LoadedAt, After: p.After, Next: p.Next, Previous: p.Previous, LastRun: p.LastRun,
		label: cmp.Or(p.Name, p.ScheduleText), named: p.Name != "", env: env, recorder: recorder,
	}
	c.SetGaps(p.Gaps)
	extra := Extra{
		Calendar: p.Calendar, Exclusion: p.Exclusion, Moves: p.Moves, Restart: p.Restart, AwaitedRun: p.AwaitedRun, LateSince: p.LateSince,
		Closed: p.Closed, Ran: p.Ran, RanByOthers: p.RanByOthers, Reported: p.Reported, RemovedAt: p.RemovedAt, GraceEndsAt: p.GraceEndsAt,
		Added: p.Added, Paging: p.Paging, Partition: p.Partition, Inherited: p.Inherited, Pauses: p.Pauses, OrphanCause: p.OrphanCause,
	}
	if !reflect.ValueOf(&extra).Elem().IsZero() {
		c.extra = new(extra)
	}
}

// Position returns the cursor's stored form, which shares its lists.
func (c *Cursor) Position() (p model.Position) {
	c.FillPosition(&p)
	return p
}

// FillPosition is like Position, but writes to p, which must be zero.
func (c *Cursor) FillPosition(p *model.Position) {
	p.ID = c.ID
	p.Job = c.Job
	p.Schedule = c.Schedule
	if c.named {
		p.Name = c.label
	} else {
		p.ScheduleText = c.label
	}
	p.Stopped = c.Stopped
	p.SpreadByName = c.SpreadByName
	p.LoadedAt = c.LoadedAt
	p.After = c.After
	p.Next = c.Next
	p.Previous = c.Previous
	p.LastRun = c.LastRun
	p.Gaps = c.Gaps()
	if extra := c.extra; extra != nil {
		p.Added = extra.Added
		p.Paging = extra.Paging
		p.Calendar = extra.Calendar
		p.Exclusion = extra.Exclusion
		p.Moves = extra.Moves
		p.Restart = extra.Restart
		p.AwaitedRun = extra.AwaitedRun
		p.LateSince = extra.LateSince
		p.Closed = extra.Closed
		p.Ran = extra.Ran
		p.RanByOthers = extra.RanByOthers
		p.Reported = extra.Reported
		p.RemovedAt = extra.RemovedAt
		p.GraceEndsAt = extra.GraceEndsAt
		p.Partition = extra.Partition
		p.Inherited = extra.Inherited
		p.Pauses = extra.Pauses
		p.OrphanCause = extra.OrphanCause
	}
}
