package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Status is how far a record of history has come.
type Status string

// The statuses.
const (
	Queued      Status = "queued"
	Running     Status = "running"
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
	Interrupted Status = "interrupted"
	Missed      Status = "missed"
	Skipped     Status = "skipped"
)

// Final reports whether the status is an outcome.
func (s Status) Final() bool { return s != Queued && s != Running }

// Run is one record of history: a run, a request that waits to run, or
// consecutive times that did not run for one reason. Times are UTC, in whole
// milliseconds, and zero where they do not apply.
type Run struct {
	ID        event.RunID
	Job       string
	Trigger   string
	TriggerID TriggerID // Zero for a request.
	// ScheduledAt and LastAt are the first and last of the Count times covered.
	ScheduledAt, LastAt time.Time
	Count               int64
	// DueAt is when a queued request may start.
	DueAt time.Time
	// Inputs are a request's payload.
	Inputs map[string]string
	// FinishedAt is set on every final record: for times that did not run, it
	// is when the last of them was given up.
	StartedAt, FinishedAt time.Time
	Status                Status
	Reason                event.Reason
	Error                 string
	Attempt               int
	Node                  string
}

// Output is what is kept of a run's output, in a form that stores do not read.
type Output struct {
	Run  event.RunID
	Data []byte
}

// JobState is what is remembered of a job, apart from its triggers and history.
// Stores keep it, Position and Ledger as JSON, so their tags are a stored format.
type JobState struct {
	Key     string `json:"key"`
	Digest  uint64 `json:"digest,string"`
	Failing bool   `json:"failing,omitempty"`
	// RemovedAt is set while the job is out of the config.
	RemovedAt time.Time `json:"removed_at,omitzero"`
}

// Session tells one start of an engine from another. It is random, and not zero.
type Session uint64

// Ledger is the scheduler's own state, written with every commit.
type Ledger struct {
	// Commit counts commits, so that a doubtful one can be looked for.
	Commit      int64       `json:"commit"`
	LastRun     event.RunID `json:"last_run,string"`
	LastTrigger TriggerID   `json:"last_trigger"`
	// Session is the engine that made the commit.
	Session Session `json:"session,string"`
	// Clock is the latest time seen, which a clock set back does not lower.
	Clock time.Time `json:"clock,omitzero"`
	// Trusted is the time that history ages by. It follows the clock, but not
	// across a jump; Doubted is how long engines have run since one.
	Trusted time.Time     `json:"trusted,omitzero"`
	Doubted time.Duration `json:"doubted,omitempty"`
}

// Snapshot is all that the core needs to carry on. It is zero for a new store.
type Snapshot struct {
	Ledger    Ledger
	Jobs      []JobState // By key.
	Positions []Position // By id.
	Running   []Run      // By id.
}

// Changes is one transaction. A store applies the fields in this order, and
// each list in its own. It must not keep the lists: the core reuses them.
type Changes struct {
	Ledger Ledger
	// Jobs, Positions, Runs and Outputs are each inserted, or replaced whole.
	Jobs      []JobState
	Positions []Position
	Runs      []Run
	// Outputs of runs that the store does not have are dropped.
	Outputs []Output
	// Withdrawn records are deleted, if they are still there.
	Withdrawn []event.RunID
	// ForgottenJobs lose their state; their history is left to pruning.
	ForgottenJobs      []string
	ForgottenPositions []TriggerID
}
