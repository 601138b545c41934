package model

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// TriggerID names a trigger for as long as its schedule is unchanged.
type TriggerID int64

// Position is a trigger's place on its schedule.
type Position struct {
	ID  TriggerID `json:"id"`
	Job string    `json:"job"`
	// Schedule is the schedule's key. With Name and Calendar, it finds the
	// trigger in a new config.
	Schedule string `json:"schedule"`
	Name     string `json:"name,omitempty"`
	Calendar string `json:"calendar,omitempty"`
	// ScheduleText is the schedule as it was written, if the trigger has no name.
	ScheduleText string `json:"typed,omitempty"`
	// Added is its definition, if that was given at run time.
	Added *config.TriggerSpec `json:"added,omitempty"`
	// Stopped says that a run has ended its schedule.
	Stopped bool `json:"stopped,omitempty"`
	// LoadedAt is what relative instants count from.
	LoadedAt time.Time `json:"loaded"`
	// Restart is set once a misfire has restarted the interval.
	Restart IntervalRestart `json:"grid,omitzero"`

	// After is the position itself: no time up to it is owed.
	After time.Time `json:"after"`
	// Next is the oldest time still owed, or zero once the schedule has ended.
	Next time.Time `json:"next,omitzero"`
	// Previous is the latest time on record, and LastRun the latest that ran.
	Previous time.Time `json:"previous,omitzero"`
	LastRun  time.Time `json:"last_run,omitzero"`
	// LateSince is the oldest time given up in the present wait. The misfire
	// threshold counts from it.
	LateSince time.Time `json:"late_since,omitzero"`

	// Exclusion is how it reads its calendar, and Moves are the times that this
	// has moved across After.
	Exclusion schedule.Exclusion `json:"exclusion,omitzero"`
	Moves     schedule.Moves     `json:"moves,omitzero"`

	// Gaps are the latest record of times that did not run, and the few others
	// that a clock coming back from a jump would most need to withdraw.
	Gaps []Gap `json:"gaps,omitempty"`
	// Closed are the stretches that it ran through before the clock came back from them.
	Closed TimeSet `json:"closed,omitempty"`

	// RemovedAt is set while the trigger is out of the config. Until BackBy it
	// may return as merely late; BackBy is cleared once that has passed.
	RemovedAt time.Time `json:"removed_at,omitzero"`
	ReturnBy  time.Time `json:"back_by,omitzero"`
	// Ran are the times it ran while another of the job's triggers could still
	// return. Taken are those that the others ran while this one was away.
	Ran         TimeSet `json:"ran,omitempty"`
	RanByOthers TimeSet `json:"taken,omitempty"`
}

// IntervalRestart is where a restarted interval begins, and how many times it has: -1 for no limit.
type IntervalRestart struct {
	Start time.Time `json:"start"`
	Left  int64     `json:"left"`
}

// Gap is one record of consecutive times that did not run.
type Gap struct {
	Run     event.RunID  `json:"run,string"`
	First   time.Time    `json:"first"`
	Last    time.Time    `json:"last"`
	Count   int64        `json:"count"`
	Status  Status       `json:"status"`
	Reason  event.Reason `json:"reason"`
	Message string       `json:"why,omitempty"`
	// From and Until are the positions before and after it: nothing ran between.
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// Clone returns a copy that shares nothing that can change: Added never does.
func (p Position) Clone() Position {
	p.Moves = schedule.Moves{Early: slices.Clone(p.Moves.Early), Owed: slices.Clone(p.Moves.Owed)}
	p.Gaps = slices.Clone(p.Gaps)
	p.Closed = slices.Clone(p.Closed)
	p.Ran = slices.Clone(p.Ran)
	p.RanByOthers = slices.Clone(p.RanByOthers)
	return p
}
