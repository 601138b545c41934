package wire

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Health is the part of a NodeInfo that reports faults.
type Health struct {
	// BrokenPlugins are the plugins that the node has but cannot start.
	BrokenPlugins []string `json:"broken_plugins,omitzero"`

	// Only the leader sets the fields below.

	// Blocked is the reason that due runs cannot start.
	// OthersRun is true if only some jobs are blocked, and other jobs still run.
	Blocked   string `json:"blocked,omitzero"`
	OthersRun bool   `json:"others_run,omitzero"`
	// PruneError is why pruning keeps failing.
	PruneError string `json:"prune_error,omitzero"`
	// PausedListeners are the scheduler.error listeners that were paused by a command.
	// A follower that cannot reach the store uses this list to avoid alerting those listeners.
	PausedListeners []string `json:"paused_listeners,omitzero"`
}

// Alert holds an event that reports a store outage, and the outcome of delivering that event to one listener.
type Alert struct {
	Event      Event     `json:"event"`
	Attempt    int       `json:"attempt,omitzero"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	Output     []byte    `json:"output,omitzero"`
}

// FromAlert converts from the engine's type.
func FromAlert(a model.Alert) Alert {
	return Alert{Event: FromEvent(a.Event), Attempt: a.Attempt, StartedAt: a.StartedAt, FinishedAt: a.FinishedAt, Output: a.Output}
}

// Model converts to the engine's type.
func (a Alert) Model() model.Alert {
	return model.Alert{Event: a.Event.Model(), Attempt: a.Attempt, StartedAt: a.StartedAt, FinishedAt: a.FinishedAt, Output: a.Output}
}
