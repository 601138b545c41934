package model

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// QueueCursor is a place in a job's queue of requests. The zero Cursor is before them all.
type QueueCursor struct {
	DueAt time.Time
	Run   event.RunID
}

func (c QueueCursor) Compare(other QueueCursor) int {
	return cmp.Or(c.DueAt.Compare(other.DueAt), cmp.Compare(c.Run, other.Run))
}

// JobRecord is what is remembered of a job, apart from its triggers and history.
// Stores keep it, Position and Ledger as JSON, so their tags are a stored format.
// What its slices and pointers hold never changes.
type JobRecord struct {
	Key    string `json:"key"`
	Digest uint64 `json:"digest,string"`
	// Added is its definition, if that was given at run time, and Retired says that it was removed so.
	Added   *config.JobSpec `json:"added,omitempty"`
	Deleted bool            `json:"retired,omitempty"`
	// InputNames names its inputs, and Listens says that it is a listener. They let a
	// store check what an application asks for.
	InputNames []string `json:"accepts,omitempty"`
	IsListener bool     `json:"listens,omitempty"`
	// OnlyWatches says that every run of it needs a file.
	OnlyWatches bool `json:"only_watches,omitempty"`
	// NeedsTrigger lists the triggers of which a request must name one, if it must.
	NeedsTrigger []string `json:"needs_trigger,omitempty"`
	// RemovedAt is set while the job is out of the config.
	RemovedAt time.Time `json:"removed_at,omitzero"`
	// RenamedTo is set if Key is a former key of that job. Moving then says that
	// the store still has requests, history or seen files under Key.
	RenamedTo string `json:"renamed_to,omitempty"`
	Moving    bool   `json:"moving,omitempty"`
	// ForgottenUntil is the latest time of the finished added triggers that have been forgotten.
	ForgottenUntil time.Time `json:"forgotten_until,omitzero"`

	// Paused says that it is paused, by the config or by hand. PausedByHand and
	// PausedTriggers, which are labels, outlast reloads.
	Paused         bool     `json:"paused,omitempty"`
	PausedByHand   bool     `json:"paused_by_hand,omitempty"`
	PausedTriggers []string `json:"paused_triggers,omitempty"`

	// Last is its latest run to end. LastSuccess is the scheduled time of its latest success.
	Last        Outcome   `json:"last,omitzero"`
	LastSuccess time.Time `json:"last_success,omitzero"`
	// SucceededAt is when that ended, and ExpectedSince when success was first expected.
	SucceededAt   time.Time `json:"succeeded_at,omitzero"`
	ExpectedSince time.Time `json:"expected_since,omitzero"`
	Failing       bool      `json:"failing,omitempty"`
	Overdue       bool      `json:"overdue,omitempty"`
	// TriggerHealth is set if any trigger has its own data. The job is then failing or
	// overdue while any of these is.
	TriggerHealth []TriggerHealth `json:"trigger_health,omitempty"`

	// Queued counts its queued requests.
	Queued int64 `json:"queued,omitempty"`
	// Dropped is the record of the events that a listener is losing to its backlog.
	Dropped Gap `json:"dropped,omitzero"`
	// StateVersion counts the changes to its JobData.
	StateVersion int64 `json:"data_version,omitempty"`
	// LastBackfill is the Command.Backfill of the latest backfill that was queued.
	LastBackfill string `json:"last_backfill,omitempty"`
}

// Outcome is how a run ended.
type Outcome struct {
	Run    event.RunID `json:"run,string"`
	Status Status      `json:"status"`
	At     time.Time   `json:"at"`
}

// UserState is the state that a job's runs keep for each other: a JSON object.
type UserState struct {
	Job  string
	JSON json.RawMessage
}

// SeenFile is the version of a file that a job's watch has dealt with.
type SeenFile struct {
	Job  string
	Path Path
	// Stamp is empty if the file has gone.
	Stamp string
	// PresentSince is when the file last changed, if it was already there when its
	// watch began. It is not stored.
	PresentSince time.Time `json:",omitzero"`
}

// RequestKey is a caller's key for one request of a job.
type RequestKey struct {
	Job, Key string
	Run      event.RunID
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
	Standby bool    `json:"standby,omitempty"`
	// LatestTime is the latest time seen, which a clock set back does not lower.
	LatestTime time.Time `json:"clock,omitzero"`
	// TrustedTime is the time that history ages by. It follows the clock, but not
	// across a jump; Doubted is how long engines have run since one.
	TrustedTime    time.Time     `json:"trusted,omitzero"`
	SinceClockJump time.Duration `json:"doubted,omitempty"`
	// Withdrawal is set while the records that a clock's jump left in the future are being withdrawn.
	Withdrawal Withdrawal `json:"withdrawal,omitzero"`

	// Restored marks a store that was put back to an earlier state. The next engine
	// skips what has fallen due, and then clears it.
	Restored bool `json:"restored,omitempty"`
	// RestoredAt is when the last restore began, and RestoredRun the last id that was given before it ended.
	RestoredAt  time.Time   `json:"restored_at,omitzero"`
	RestoredRun event.RunID `json:"restored_run,omitempty,string"`
	// Server is that of the Identity that made the commit.
	Server string `json:"server,omitempty"`
}

// Snapshot is all that the core needs to carry on. It is zero for a new store.
type Snapshot struct {
	Ledger     Ledger
	Jobs       []JobRecord // By key.
	UserStates []UserState // By job.
	Positions  []Position  // By id.
	// Running are the records that are running or retrying, by id.
	Running []Run
}

// Changes is one transaction. A store applies the fields in this order, and
// each list in its own. It must not keep the lists: the core reuses them.
type Changes struct {
	Ledger Ledger
	// These are each inserted, or replaced whole.
	Jobs      []JobRecord
	Positions []Position
	Runs      []Run
	// UserStates with no JSON, and Files with no Stamp, are deleted.
	UserStates []UserState
	Files      []SeenFile
	// Outputs of runs that the store does not have are dropped.
	Outputs []Output
	// FreedKeys are deleted, each only if it still belongs to its run.
	FreedKeys []RequestKey
	// Withdrawn records are deleted, if they are still there.
	Withdrawn []event.RunID
	// ForgottenJobs lose their state, data and files; their history is left to pruning.
	ForgottenJobs      []string
	ForgottenPositions []TriggerID
}

func (c *Changes) Empty() bool {
	return len(c.Jobs)+len(c.Positions)+len(c.Runs)+len(c.UserStates)+len(c.Files)+len(c.Outputs)+len(c.FreedKeys)+
		len(c.ForgottenJobs)+len(c.ForgottenPositions) == 0
}

// TriggerHealth is the health of one trigger that has its own data. The entry
// with an empty Trigger covers all the job's other runs.
type TriggerHealth struct {
	Trigger string `json:"trigger,omitempty"`
	// DataDigest finds the trigger again after an edit has changed its label.
	DataDigest uint64 `json:"data_digest,omitempty,string"`
	// Since is when the entry was made. RemovedAt is set while its trigger is out of the config.
	Since     time.Time `json:"since,omitzero"`
	RemovedAt time.Time `json:"removed_at,omitzero"`

	// Last is its latest run that ended and was not cancelled.
	Last        Outcome   `json:"last,omitzero"`
	LastSuccess time.Time `json:"last_success,omitzero"`
	SucceededAt time.Time `json:"succeeded_at,omitzero"`
	// Deadline is when it becomes overdue, or zero for never.
	Deadline time.Time `json:"deadline,omitzero"`
	Failing  bool      `json:"failing,omitempty"`
	Overdue  bool      `json:"overdue,omitempty"`
}

// IsFailing reports whether the entry makes its job failing.
func (h TriggerHealth) IsFailing() bool { return h.Failing && h.RemovedAt.IsZero() }

// IsOverdue reports whether the entry makes its job overdue.
func (h TriggerHealth) IsOverdue() bool { return h.Overdue && h.RemovedAt.IsZero() }

// Unhealthy reports whether the entry makes its job failing or overdue.
func (h TriggerHealth) Unhealthy() bool { return h.IsFailing() || h.IsOverdue() }

// Withdrawal is the progress of that search. It is in the Ledger, so a restart continues it.
type Withdrawal struct {
	// After is the time that the clock came back to.
	After time.Time `json:"after"`
	// LastRun is the last id that had been given by then.
	LastRun event.RunID `json:"last_run,string"`
	// The next page has the newest records with this Status and an id below Before.
	Status Status      `json:"status"`
	Before event.RunID `json:"before,string"`
}
