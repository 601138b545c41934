package model

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Status is the state of a history record.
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

// Final reports whether the status is an outcome, which does not change again.
func (s Status) Final() bool { return s != Queued && s != Running && s != Retrying }

// Run is one history record. It is a run with all its attempts, a queued request, or consecutive scheduled times
// that did not run for the same reason. Fields that do not apply are zero.
type Run struct {
	ID  event.RunID
	Job string
	// Partition is empty unless the job has partitions.
	Partition string
	Trigger   string
	TriggerID TriggerID // Zero for a request.
	// Count is the number of scheduled times that the record covers. ScheduledAt is the first, and LastAt is the last.
	ScheduledAt, LastAt time.Time
	Count               int64
	// DueAt is when a queued request, or a retry, may start.
	DueAt time.Time
	// Key is the idempotency key that a caller gave its request.
	Key string
	// StartedAt is when the first attempt started. FinishedAt is set on every final record. In a record of missed or
	// skipped times, FinishedAt is when the last scheduled time was added.
	StartedAt, FinishedAt time.Time
	Status                Status
	Reason                event.Reason
	// Error is why the run failed. For a scheduled time that did not run, it names the veto listener or the jobs that
	// filled the pool or held the limit.
	Error   string
	Attempt int
	// Node is where the run last ran. Session is the engine that the run is assigned to now, or 0.
	Node    string
	Session Session
	// Detail is nil for most runs. To change it, assign a new Detail. Never modify the existing value.
	Detail *Detail
}

// End gives the record an outcome.
func (r *Run) End(status Status, reason event.Reason, finishedAt time.Time) {
	r.Status = status
	r.Reason = reason
	r.DueAt = time.Time{}
	r.FinishedAt = finishedAt
}

// ExpectedAt returns when a queued request or a retry is expected to start. DueAt alone is not that time, because it
// can be moved into the past to put a request first in its queue.
func (r *Run) ExpectedAt() time.Time {
	if r.ScheduledAt.After(r.DueAt) {
		return r.ScheduledAt
	}
	return r.DueAt
}

// CancelledBeforeStart reports whether the request was cancelled before it started. Its Key can then be used again.
func (r *Run) CancelledBeforeStart() bool { return r.Status == Cancelled && r.StartedAt.IsZero() }

// Detail has the rest of what an engine needs to start or continue a run. Stores keep it as JSON. A field that is
// added here must also be listed in the core's hasMoreThanLimitsAndVersion.
type Detail struct {
	Inputs input.Values `json:"inputs,omitempty"`
	// ParentResults are the results of the runs that this run follows.
	ParentResults ParentResults `json:"parent_results,omitempty"`
	// Results are the run's own results. They are set only if the run counts as a success.
	Results map[string]string `json:"results,omitempty"`
	// Omitted is set when Inputs, ParentResults or Results were left in the store to save memory. Omitted itself is
	// never stored.
	Omitted *OmittedInputs `json:"-"`
	// Event is the event that a listener is run for, and File is the file that a watch found.
	Event *event.Event `json:"event,omitempty"`
	File  Path         `json:"file,omitempty"`
	// Stamp is the version of File, and VetoCount is how often a run for it has been vetoed.
	Stamp     string `json:"stamp,omitempty"`
	VetoCount int    `json:"vetoes,omitempty"`
	// Data is the trigger's own data, with references unresolved. It is used if the trigger has been removed.
	Data       *data.Value `json:"data,omitempty"`
	Priority   int         `json:"priority,omitempty"`
	PreviousAt time.Time   `json:"previous_at,omitzero"`
	NextAt     time.Time   `json:"next_at,omitzero"`
	// RequestedAt is when a request was made. It is zero for a timer, which is a request to run at a specific time.
	RequestedAt time.Time `json:"asked,omitzero"`
	// Forced marks a manual run that was requested while its job was paused.
	Forced bool `json:"forced,omitempty"`
	// Backfill marks a run for a past time. It changes neither the job's state nor its last success.
	Backfill bool `json:"backfill,omitempty"`
	// Rerun is set if the run repeats an earlier record, or follows a run that does.
	Rerun *Rerun `json:"rerun,omitempty"`

	// Usage covers the attempts that have ended. It is nil if none of them reported any.
	Usage *Usage `json:"usage,omitempty"`
	// PluginVersion is the Result.PluginVersion of the latest attempt that reached a plugin.
	PluginVersion string `json:"version,omitempty"`
	// Progress is the current attempt's latest report, or nil. Never modify it in place.
	Progress *Progress `json:"progress,omitempty"`
	// CheckpointVersion is the version of the job's state after the current attempt's latest checkpoint, or 0.
	CheckpointVersion int64 `json:"checkpoint,omitempty"`

	// Assignment counts how often the run has been given to a node, starting at 0.
	Assignment int `json:"try,omitempty"`
	// Epoch is the leader epoch in which the run was assigned, or 0 while it has no node.
	Epoch int64 `json:"term,omitempty"`
	Phase Phase `json:"phase,omitempty"`
	// Limits are the named limits that the run holds while it is assigned to a node.
	Limits []string `json:"limits,omitempty"`
	// AwaitsConfirmation means that the run counts towards a rate, and that its node has not confirmed its start yet.
	AwaitsConfirmation bool `json:"awaits_confirmation,omitempty"`
	// VetoesPassed means that the veto listeners have been asked, and that none objected.
	VetoesPassed bool `json:"cleared,omitempty"`
	// Recoveries counts the attempts that were interrupted and repeated. Recovering means that the current attempt
	// repeats an interrupted attempt.
	Recoveries int  `json:"recoveries,omitempty"`
	Recovering bool `json:"recovering,omitempty"`
	// MaybeClaimed means that the node may have claimed the run in a commit that the store lost. So the run counts as
	// not started only if the node itself reports that.
	MaybeClaimed bool `json:"maybe_claimed,omitempty"`
	// MaybeEnded means that the store may have lost the run's result, and that its node has not reported since.
	MaybeEnded bool `json:"maybe_ended,omitempty"`
	// Restored means that the run was assigned to a node at the time when the store was restored. It is cleared when a
	// node confirms that the run is still in progress.
	Restored bool `json:"restored,omitempty"`
	// CancelReason is set once the run's node has been told to cancel it.
	CancelReason event.Reason `json:"cancelling,omitempty"`
}

// Path is a file name. It need not be UTF-8, so JSON carries it as bytes.
type Path []byte

// Phase is a stage of an assigned run before its job starts.
type Phase string

// The phases. If a run is interrupted in one of these phases, its job has not started.
const (
	PhaseVetoCheck Phase = "asking"  // The veto listeners are running.
	PhaseOffered   Phase = "offered" // The run is offered to another node, which has not claimed it.
)

// Output is the kept part of a run's output. Stores do not interpret Data.
type Output struct {
	Run  event.RunID
	Data []byte
}

// The trigger labels of requests that name no trigger.
const (
	LabelManual = config.ManualTrigger
	LabelTimer  = config.TimerTrigger
)
