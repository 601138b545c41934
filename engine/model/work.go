package model

import (
	"encoding/json"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// MaxRequestedAttempts limits the attempts of a job that has no retry key, and asks for retries itself.
const MaxRequestedAttempts = 10

// Ticket identifies one assignment of a run to a node. The Result carries it back unchanged, so that a late or
// repeated result is not mistaken for that of a newer assignment.
type Ticket struct {
	Run        event.RunID
	Assignment int
	// Epoch identifies the leader that made the assignment. If its commit was lost, the next leader may use the same
	// Assignment number.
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
	Added   *config.JobSpec
	Trigger string
	// Data is the job's data merged with TriggerData, which is the trigger's own.
	Data, TriggerData      *data.Value
	ScheduledAt, StartedAt time.Time
	// PreviousAt and NextAt are the trigger's scheduled times before and after this one, or zero.
	PreviousAt, NextAt time.Time
	// LastSuccessAt is the scheduled time of the job's latest success, or zero. For a trigger with its own data, it is
	// that trigger's latest success.
	LastSuccessAt time.Time
	// OthersFailing means that the job stays failing even if this run succeeds, because of another trigger.
	OthersFailing bool `json:",omitempty"`
	Attempt       int
	// LastAttempt means that the job's retry key allows no further attempt.
	LastAttempt bool
	Recovering  bool
	Backfill    bool
	Inputs      map[string]string
	// Event is the event that a listener is run for, and File is the file that a watch found.
	Event *event.Event
	File  Path
	// VetoedStamp is set if File has been vetoed before. If the file no longer has
	// that stamp, the run must end as Skipped and Permanent.
	VetoedStamp *string `json:",omitempty"`
	// State is the job's JSON object, or nil for an empty one.
	State json.RawMessage `json:",omitempty"`
	// If Vetoes is set, the node runs these listeners in turn, and does not run the job.
	Vetoes []*config.Job
	// Node and Session say where the attempt runs.
	Node    string
	Session Session
	// Leased means that the node must end the attempt before the leader could declare the node dead.
	Leased bool
}

// Result is how a Start ended.
type Result struct {
	Ticket
	// Status is Succeeded, Failed, Cancelled or Interrupted. It is Queued if the node never started the attempt. For a
	// Start with Vetoes, it is Succeeded if no listener objected. If one did, it is Skipped, and Error names the
	// listener.
	Status     Status
	Reason     event.Reason
	Error      string
	FinishedAt time.Time
	// ClaimedAt is when an offered run started. The leader learns of that only later.
	ClaimedAt time.Time `json:",omitzero"`
	// Output is nil if the run printed nothing.
	Output []byte

	// OfferExpired means that the status is Queued because the store saw no claim of the offer in time.
	OfferExpired bool `json:"-"`

	// Permanent means that a failure should not be retried. RetryAfter asks for a retry after that delay.
	Permanent  bool
	RetryAfter time.Duration
	// State is set if the run changed the job's state. State and Commands are committed only with a success.
	State    json.RawMessage `json:",omitempty"`
	Commands []Command
}

// Cancel tells a node to cancel a run. Its result is then Cancelled, with that reason.
type Cancel struct {
	Run     event.RunID
	Session Session
	Reason  event.Reason
}
