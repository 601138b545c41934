package model

import (
	"encoding/json"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// MaxRequestedAttempts is how many attempts a job with no retry key may ask for itself.
const MaxRequestedAttempts = 10

// Ticket names one handing of a run to a node. Its Result carries it back
// unchanged, so that a late or repeated one is not taken for a newer try's.
type Ticket struct {
	Run        event.RunID
	Assignment int
	// Epoch is the leader's that handed it out. The next may give out the same Try,
	// if the commit that had it did not land.
	Epoch        int64
	StateVersion int64
}

// Start is a run to begin, once the batch that holds it is committed.
type Start struct {
	Ticket
	// Job is the definition that the attempt keeps to its end.
	Job *config.Job
	// Config is the config that Job is part of. The run gets that config's plugins.
	Config *config.Config `json:"-"`
	// Added is what Job was built from, if it was added at run time.
	Added   *config.JobSpec
	Trigger string
	// Data is the merged data map, and Own the trigger's part of it.
	Data, TriggerData      *data.Value
	ScheduledAt, StartedAt time.Time
	// PreviousAt and NextAt are the trigger's times around this one, or zero.
	PreviousAt, NextAt time.Time
	// LastSuccessAt is the scheduled time of the job's latest success, or zero. For a
	// trigger with its own data it is that trigger's, and OthersFailing says that
	// the job stays failing even if this run succeeds.
	LastSuccessAt time.Time
	OthersFailing bool `json:",omitempty"`
	Attempt       int
	// LastAttempt says that the job's retry key allows no other.
	LastAttempt bool
	Recovering  bool
	Backfill    bool
	Inputs      map[string]string
	// Event is what a listener heard, and File what a watch saw.
	Event *event.Event
	File  Path
	// VetoedStamp is set if File has been vetoed before. If the file no longer has
	// that stamp, the run must end as Skipped and Permanent.
	VetoedStamp *string `json:",omitempty"`
	// State is the job's JSON object, or nil for an empty one.
	State json.RawMessage `json:",omitempty"`
	// Vetoes, if there are any, are to be asked in turn, and the job itself not run.
	Vetoes []*config.Job
	// Node and Session say where it is to run.
	Node    string
	Session Session
	// Leased says that it must end before its node can be declared dead.
	Leased bool
}

// Result is how a Start ended.
type Result struct {
	Ticket
	// Status is Succeeded, Failed, Cancelled or Interrupted. For Vetoes, it is
	// Succeeded if none objected, and Skipped, with Error naming it, if one did.
	// It is Queued if the node never took the run up.
	Status     Status
	Reason     event.Reason
	Error      string
	FinishedAt time.Time
	// ClaimedAt is when an offered run began, which the leader hears of only later.
	ClaimedAt time.Time `json:",omitzero"`
	// Output is nil if the run printed nothing.
	Output []byte

	// OfferExpired says that it is Queued because the store saw no claim of its offer.
	OfferExpired bool `json:"-"`

	// Permanent says that a failure is not worth a retry. RetryAfter asks for one.
	Permanent  bool
	RetryAfter time.Duration
	// State, if the run changed it, and Commands are committed only with a success.
	State    json.RawMessage `json:",omitempty"`
	Commands []Command
}

// Cancel tells a node to end a run, which then reports as Cancelled for that reason.
type Cancel struct {
	Run     event.RunID
	Session Session
	Reason  event.Reason
}
