package model

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Status is how far a record of history has come.
type Status string

// The statuses.
const (
	Queued      Status = "queued"
	Running     Status = "running"
	Retrying    Status = "retrying"
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
	Interrupted Status = "interrupted"
	Missed      Status = "missed"
	Skipped     Status = "skipped"
)

// Final reports whether the status is an outcome.
func (s Status) Final() bool { return s != Queued && s != Running && s != Retrying }

// Run is one record of history: a run with all its attempts, a request that
// waits to run, or consecutive times that did not run for one reason. Times are
// UTC, in whole milliseconds, and zero where they do not apply.
type Run struct {
	ID        event.RunID
	Job       string
	Trigger   string
	TriggerID TriggerID // Zero for a request.
	// ScheduledAt and LastAt are the first and last of the Count times covered.
	ScheduledAt, LastAt time.Time
	Count               int64
	// DueAt is when a queued request, or a retry, may start.
	DueAt time.Time
	// Key is the name that a caller gave its request.
	Key string
	// StartedAt is when the first attempt began. FinishedAt is set on every final
	// record: for times that did not run, it is when the last was given up.
	StartedAt, FinishedAt time.Time
	Status                Status
	Reason                event.Reason
	// Error also names the veto, or the jobs that filled the pool.
	Error   string
	Attempt int
	// Node is where it last ran. Session is the engine that has it now, if any.
	Node    string
	Session Session
	// Detail is nil for most runs. What it points to never changes.
	Detail *Detail
}

// End gives a queued request an outcome.
func (r *Run) End(status Status, reason event.Reason, now time.Time) {
	r.Status = status
	r.Reason = reason
	r.DueAt = time.Time{}
	r.FinishedAt = now
}

// CancelledBeforeStart reports whether the request was cancelled before it started. Its key is then free.
func (r *Run) CancelledBeforeStart() bool { return r.Status == Cancelled && r.StartedAt.IsZero() }

// Detail is the rest of what a run needs, to be started by any engine. Stores keep it as JSON.
type Detail struct {
	Inputs map[string]string `json:"inputs,omitempty"`
	// Omitted is set in place of Inputs that were left in the store. It is never stored.
	Omitted *OmittedInputs `json:"-"`
	// Event is what a listener heard, and File what a watch saw.
	Event *event.Event `json:"event,omitempty"`
	File  Path         `json:"file,omitempty"`
	// Stamp is the version of File, and Vetoes counts how often it has been vetoed.
	Stamp     string `json:"stamp,omitempty"`
	VetoCount int    `json:"vetoes,omitempty"`
	// Data is the trigger's own data, unresolved, in case the trigger is gone by then.
	Data       *data.Value `json:"data,omitempty"`
	Priority   int         `json:"priority,omitempty"`
	PreviousAt time.Time   `json:"previous_at,omitzero"`
	NextAt     time.Time   `json:"next_at,omitzero"`
	// RequestedAt is when a request that is not a timer was made.
	RequestedAt time.Time `json:"asked,omitzero"`
	// Forced says that it was asked for by hand while its job was paused.
	Forced bool `json:"forced,omitempty"`
	// Backfill runs change neither the job's state nor its last success.
	Backfill bool `json:"backfill,omitempty"`

	// Assignment counts the times that it has been handed to a node, after the first.
	Assignment int `json:"try,omitempty"`
	// Epoch is its Ticket's, while it is with a node.
	Epoch int64 `json:"term,omitempty"`
	Phase Phase `json:"phase,omitempty"`
	// VetoesPassed says that no listener vetoed it.
	VetoesPassed bool `json:"cleared,omitempty"`
	// Recoveries counts how often it has been cut off, and Recovering says that this attempt was.
	Recoveries int  `json:"recoveries,omitempty"`
	Recovering bool `json:"recovering,omitempty"`
	// MaybeClaimed says that the store may have lost its node's claim, so that only the node can say that it did not run.
	MaybeClaimed bool `json:"maybe_claimed,omitempty"`
	// MaybeEnded says that the store may have lost its result, and that its node has been silent since.
	MaybeEnded bool `json:"maybe_ended,omitempty"`
	// Restored says that it was with a node when the store was restored, and that no node has said that it still is.
	Restored bool `json:"restored,omitempty"`
	// CancelReason is why it has been told to end.
	CancelReason event.Reason `json:"cancelling,omitempty"`
}

// Path is a file's name, which need not be UTF-8, so JSON carries it as bytes.
type Path []byte

// Phase is a step that comes before a run's job hears of it.
type Phase string

// The phases. A run that is cut off in one has not run.
const (
	PhaseVetoCheck Phase = "asking"  // Its veto listeners are being asked.
	PhaseOffered   Phase = "offered" // Another node has yet to claim it.
)

// Output is what is kept of a run's output, in a form that stores do not read.
type Output struct {
	Run  event.RunID
	Data []byte
}

// The labels of the runs that are asked for by hand.
const (
	LabelManual = config.ManualTrigger
	LabelTimer  = "timer"
)
