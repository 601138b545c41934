package wire

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Event is an event for the listeners.
type Event struct {
	Time        time.Time     `json:"time,omitzero"`
	Kind        event.Kind    `json:"kind,omitzero"`
	Job         string        `json:"job,omitzero"`
	Trigger     string        `json:"trigger,omitzero"`
	Run         event.RunID   `json:"run,omitzero"`
	ScheduledAt time.Time     `json:"scheduled_at,omitzero"`
	Attempt     int           `json:"attempt,omitzero"`
	Node        string        `json:"node,omitzero"`
	Plugin      string        `json:"plugin,omitzero"`
	Reason      event.Reason  `json:"reason,omitzero"`
	Error       string        `json:"error,omitzero"`
	Count       int64         `json:"count,omitzero"`
	Stream      event.Stream  `json:"stream,omitzero"`
	Line        string        `json:"line,omitzero"`
	Took        time.Duration `json:"took,omitzero"`
	Late        time.Duration `json:"late,omitzero"`
	Note        string        `json:"note,omitzero"`

	Output    string       `json:"output,omitzero"`
	Inputs    input.Values `json:"inputs,omitzero"`
	Key       string       `json:"key,omitzero"`
	Jobs      []string     `json:"jobs,omitzero"`
	HealthKey string       `json:"health_key,omitzero"`
	Since     time.Time    `json:"since,omitzero"`
	Reminder  bool         `json:"reminder,omitzero"`

	Partition  string   `json:"partition,omitzero"`
	Partitions []string `json:"partitions,omitzero"`
}

// FromEvent converts from the engine's type.
func FromEvent(e event.Event) Event {
	return Event{
		Time: e.Time, Kind: e.Kind, Job: e.Job, Trigger: e.Trigger, Run: e.Run, ScheduledAt: e.ScheduledAt,
		Attempt: e.Attempt, Node: e.Node, Plugin: e.Plugin, Reason: e.Reason, Error: e.Error, Count: e.Count,
		Stream: e.Stream, Line: e.Line, Took: e.Took, Late: e.Late, Note: e.Note,
		Output: e.Output, Inputs: e.Inputs, Key: e.Key, Jobs: e.Jobs, HealthKey: e.HealthKey, Since: e.Since, Reminder: e.Reminder,
		Partition: e.Partition, Partitions: e.Partitions,
	}
}

// Model converts to the engine's type.
func (e Event) Model() event.Event {
	return event.Event{
		Time: e.Time, Kind: e.Kind, Job: e.Job, Trigger: e.Trigger, Run: e.Run, ScheduledAt: e.ScheduledAt,
		Attempt: e.Attempt, Node: e.Node, Plugin: e.Plugin, Reason: e.Reason, Error: e.Error, Count: e.Count,
		Stream: e.Stream, Line: e.Line, Took: e.Took, Late: e.Late, Note: e.Note,
		Output: e.Output, Inputs: e.Inputs, Key: e.Key, Jobs: e.Jobs, HealthKey: e.HealthKey, Since: e.Since, Reminder: e.Reminder,
		Partition: e.Partition, Partitions: e.Partitions,
	}
}
