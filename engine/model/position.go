package model

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// TriggerID identifies a trigger for as long as its schedule is unchanged.
type TriggerID int64

// Position is a trigger's place on its schedule. Package cursor explains it, and has the rules for changing it.
type Position struct {
	ID  TriggerID `json:"id"`
	Job string    `json:"job"`
	// Schedule is the schedule's key. Schedule, Name and Calendar are used to match the position to a trigger in a new
	// config.
	Schedule string `json:"schedule"`
	Name     string `json:"name,omitempty"`
	Calendar string `json:"calendar,omitempty"`
	// ScheduleText is the schedule as it was written. It is set only if the trigger has no name.
	ScheduleText string `json:"typed,omitempty"`
	// Added is the trigger's definition, if it was added at run time.
	Added *config.TriggerSpec `json:"added,omitempty"`
	// Stopped means that a run has ended the schedule.
	Stopped bool `json:"stopped,omitempty"`
	// LoadedAt is when the trigger was first loaded. Relative times, such as +1h, count from it.
	LoadedAt time.Time `json:"loaded"`
	// Restart is set once a misfire policy or `from: finish` has restarted the interval.
	Restart IntervalRestart `json:"grid,omitzero"`
	// AwaitedRun is the unfinished run from whose end the next scheduled time will be counted. Until then, Next is zero.
	AwaitedRun event.RunID `json:"awaited_run,omitempty,string"`

	// After is the position itself. Every scheduled time up to and including After has been recorded.
	After time.Time `json:"after"`
	// Next is the first scheduled time that has not been recorded yet, or zero once the schedule has ended.
	Next time.Time `json:"next,omitzero"`
	// Previous is the latest scheduled time that has a record. LastRun is the latest scheduled time that ran.
	Previous time.Time `json:"previous,omitzero"`
	LastRun  time.Time `json:"last_run,omitzero"`
	// LateSince is the first scheduled time that was missed since the trigger began waiting to start. Lateness is
	// measured from LateSince when it is compared with the misfire threshold.
	LateSince time.Time `json:"late_since,omitzero"`

	// Exclusion is how the trigger applies its calendar. Moves holds the scheduled times that the calendar moved from
	// before the position to after it, or the reverse.
	Exclusion schedule.Exclusion `json:"exclusion,omitzero"`
	Moves     schedule.Moves     `json:"moves,omitzero"`

	// Gaps holds the latest range of missed or skipped times. It also holds the few earlier ranges that a clock jump
	// is most likely to have caused, so that they can be undone when the clock is corrected.
	Gaps []Gap `json:"gaps,omitempty"`
	// Closed holds the time ranges that the trigger had already processed before the clock jumped back. Scheduled
	// times in these ranges do not run again.
	Closed TimeSet `json:"closed,omitempty"`

	// Reported holds the scheduled times after the position that nodes have reported running after a failover, in
	// order. These times already have records. The list is stored because another leader may have to finish the
	// restore.
	Reported []time.Time `json:"reported,omitempty"`

	// RemovedAt is set while the trigger is not in the config.
	RemovedAt time.Time `json:"removed_at,omitzero"`
	// GraceEndsAt is the end of a removed trigger's grace period. If the trigger is back in the config by then, the
	// scheduled times in between are treated as late instead of skipped. GraceEndsAt is cleared when the period ends.
	GraceEndsAt time.Time `json:"back_by,omitzero"`
	// Ran are the times that this trigger ran while another of the job's triggers was in its grace period.
	Ran TimeSet `json:"ran,omitempty"`
	// RanByOthers are the times that the job's other triggers ran while this one was removed.
	RanByOthers TimeSet `json:"taken,omitempty"`

	// SpreadByName makes H in an added trigger's cron expression depend on the trigger's name too. It is false for a
	// trigger that an earlier release added, so that its times do not move.
	SpreadByName bool `json:"spread_by_name,omitempty"`
	// Partition is the partition that an added trigger's inputs name. Job is then still the job's own key. A trigger in
	// the file instead has one Position for each partition, whose Job is the PartitionKey.
	Partition string `json:"partition,omitempty"`
	// Inherited is set if a partition's trigger took its schedule from another trigger.
	Inherited *Inheritance `json:"inherited,omitempty"`
	// Paging is set if the trigger is paged. Pauses and OrphanCause are set only then. The job's record has the pauses
	// of other triggers.
	Paging      *Paging `json:"paging,omitempty"`
	Pauses      []Pause `json:"pauses,omitempty"`
	OrphanCause string  `json:"orphan_cause,omitempty"`
}

// Inheritance is what a partition's trigger must know about the time before it began, in case the clock jumps back.
// Copies of a position share it, so it is replaced instead of modified.
type Inheritance struct {
	// Through is where the trigger began. The scheduled times up to then were never its own.
	Through time.Time `json:"through,omitzero"`
	// From lists the job's own triggers that the partition has taken over from. Runs holds the time ranges in which those
	// triggers ran, without the ranges that the partition had already closed.
	From []TriggerID `json:"from,omitempty"`
	Runs TimeSet     `json:"runs,omitempty"`
}

// IntervalRestart describes an interval schedule that has been restarted. Start is its new start. Left is
// the number of runs remaining, or -1 for no limit.
type IntervalRestart struct {
	Start time.Time `json:"start"`
	Left  int64     `json:"left"`
}

// Gap describes one history record of consecutive scheduled times that did not run.
type Gap struct {
	Run     event.RunID  `json:"run,string"`
	First   time.Time    `json:"first"`
	Last    time.Time    `json:"last"`
	Count   int64        `json:"count"`
	Status  Status       `json:"status"`
	Reason  event.Reason `json:"reason"`
	Message string       `json:"why,omitempty"`
	// From and Until are the trigger's positions before and after the gap. Nothing ran between them.
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// TimeSet is a set of instants. To keep the set small, evenly spaced instants are stored as one Stride.
type TimeSet []Stride

// Stride is the instants First, First+Step and so on up to Last, in Unix milliseconds. With a Step of 1, it is a
// continuous range.
type Stride struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	Step  int64 `json:"step"`
}

// Clone returns a deep copy, except for Added and Paging, which are never modified.
func (p Position) Clone() Position {
	p.Moves = schedule.Moves{Early: slices.Clone(p.Moves.Early), Owed: slices.Clone(p.Moves.Owed)}
	p.Gaps = slices.Clone(p.Gaps)
	p.Pauses = slices.Clone(p.Pauses)
	p.Closed = slices.Clone(p.Closed)
	p.Ran = slices.Clone(p.Ran)
	p.Reported = slices.Clone(p.Reported)
	p.RanByOthers = slices.Clone(p.RanByOthers)
	return p
}
