package model

import (
	"encoding/json"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// MaxRequestedAttempts limits the attempts of a run that asks for retries through Result.RetryAfter, when its job has
// no `retry` setting.
const MaxRequestedAttempts = 10

// Ticket identifies one assignment of a run to a node. The Result carries it back unchanged, so that a late or
// repeated result is not mistaken for the result of a newer assignment.
type Ticket struct {
	Run        event.RunID
	Assignment int
	// Epoch identifies the leader that made the assignment. It is needed because the next leader may reuse the
	// Assignment number if the assignment's commit was lost.
	Epoch int64
	// StateVersion is the version of the job's state that the run starts from.
	StateVersion int64
}

// Start tells a node to start an attempt, once the batch that contains it is committed.
type Start struct {
	Ticket
	// Job is the definition that the attempt uses until it ends.
	Job *config.Job
	// Config is the active config. The attempt uses that config's plugins.
	Config *config.Config `json:"-"`
	// Added is the spec that Job was compiled from, if the job was added at run time.
	Added     *config.JobSpec
	Partition string
	Trigger   string
	// TriggerData is the trigger's own data. Data is the job's data merged with TriggerData.
	Data, TriggerData      *data.Value
	ScheduledAt, StartedAt time.Time
	// PreviousAt and NextAt are the trigger's scheduled times before and after this one, or zero.
	PreviousAt, NextAt time.Time
	// LastSuccessAt is the scheduled time of the job's latest success, or zero. For a trigger with its own data, it is
	// that trigger's latest success.
	LastSuccessAt time.Time
	// OthersFailing means that the job stays failing even if this run succeeds, because other work has failed.
	OthersFailing bool `json:",omitempty"`
	Attempt       int
	// LastAttempt means that the job's `retry` setting allows no further attempt.
	LastAttempt bool
	Recovering  bool
	Backfill    bool
	Rerun       *Rerun `json:",omitempty"`
	Inputs      map[string]string
	// ParentResults are the values of the run's ${after:} references.
	ParentResults ParentResults `json:",omitempty"`
	// Key is the idempotency key of the run's request, if it has one.
	Key string `json:",omitempty"`
	// Event is the event that a listener is run for, and File is the file that a watch found.
	Event *event.Event
	File  Path
	// VetoedStamp is the version of File for which an earlier run was vetoed or a rerun was requested, or nil. If the
	// file no longer has that version, the Result must have the status Skipped and Permanent set.
	VetoedStamp *string `json:",omitempty"`
	// State is the job's JSON object, or nil for an empty one.
	State json.RawMessage `json:",omitempty"`
	// If Vetoes is set, the node runs these listeners in turn, and does not run the job.
	Vetoes []*config.Job
	// Node and Session say where the attempt runs.
	Node    string
	Session Session
	// Leased means that the attempt runs under a lease. A node that cannot renew the lease must end the attempt before
	// the leader could declare the node dead.
	Leased bool
	// MustConfirm means that the node must tell the leader when it has started the attempt. See Claim.
	MustConfirm bool `json:",omitempty"`
}

// Claim tells the leader that a node has taken a run that was offered to it.
//
// The store reports a claim when it commits it. The node starts the run only when it gets the store's reply, which can
// be much later. If a rate depends on the time of the start, the node therefore reports the claim a second time.
type Claim struct {
	Ticket
	// Confirmed means that the report comes from the node itself, after it has started the run.
	Confirmed bool
}

// Result is how a Start ended.
type Result struct {
	Ticket
	// Status is Succeeded, Failed, Cancelled or Interrupted. It is Queued if the node never started the attempt.
	// An attempt that had nothing to do has the status Succeeded and the reason ReasonNothingToDo.
	//
	// For a Start with Vetoes, Status is Succeeded if no listener vetoed the run. Otherwise it is Skipped, and Error
	// names the listener.
	Status     Status
	Reason     event.Reason
	Error      string
	FinishedAt time.Time
	// ClaimedAt is when the node started an offered run. The result includes it because the leader learns of the start
	// only later.
	ClaimedAt time.Time `json:",omitzero"`
	// Output is nil if the run printed nothing.
	Output []byte
	// Usage is nil if the attempt started no command.
	Usage *Usage `json:",omitempty"`
	// PluginVersion is the version of the drop-in plugin that ran the attempt. It is empty for a built-in plugin.
	PluginVersion string `json:",omitempty"`
	// OutputTail is the end of Output as plain text, for the events about the run.
	OutputTail string `json:",omitempty"`

	// OfferExpired means that Status is Queued because no claim of the offered run reached the store before the offer
	// expired.
	OfferExpired bool `json:"-"`

	// Permanent means that a failure should not be retried. RetryAfter asks for a retry after that delay.
	Permanent  bool
	RetryAfter time.Duration
	// Unschedule is set only for a failure that is Permanent.
	Unschedule Unschedule `json:",omitempty"`
	// State is set if the run changed the job's state. State, Commands and Results are committed only with a success.
	State json.RawMessage `json:",omitempty"`
	// StateCheckpointed means that State is the same as the attempt's last checkpoint.
	StateCheckpointed bool `json:",omitempty"`
	Commands          []Command
	Results           map[string]string `json:",omitempty"`
}

// Unschedule says which triggers a failed run stops.
type Unschedule string

// The values of Unschedule. The zero value stops no trigger.
const (
	// UnscheduleTrigger stops the trigger that started the run, as a run's DoRemoveTrigger does.
	UnscheduleTrigger Unschedule = "trigger"
	// UnscheduleAll pauses the run's job, or its partition if it has one.
	UnscheduleAll Unschedule = "all"
)

// Cancel tells a node to cancel a run. The run's result then has the status Cancelled and the given Reason.
type Cancel struct {
	Run     event.RunID
	Session Session
	Reason  event.Reason
}
