package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// QueueCursor is a place in a job's queue of requests. The zero value is before the first request.
type QueueCursor struct {
	DueAt time.Time
	Run   event.RunID
}

// Compare orders cursors as the queue is ordered: by due time, then by id.
func (c QueueCursor) Compare(other QueueCursor) int {
	return cmp.Or(c.DueAt.Compare(other.DueAt), cmp.Compare(c.Run, other.Run))
}

// JobRecord is what is stored for a job, apart from its triggers, its history and its UserState. To change a slice or
// pointer field, assign a new value. Never modify the existing value in place.
type JobRecord struct {
	// Key is the job's key, or a PartitionKey.
	Key string `json:"key"`
	// Digest is a hash of the job's latest definition.
	Digest uint64 `json:"digest,string"`
	// Added is the job's definition, if it was added at run time. Deleted means that a command then removed it.
	Added   *config.JobSpec `json:"added,omitempty"`
	Deleted bool            `json:"retired,omitempty"`
	// IsListener, OnlyWatches, InputNames, InputTypes and NeedsTrigger are copied from the definition, so that a store
	// can check a request that an application makes in SQL.
	IsListener bool `json:"listens,omitempty"`
	// OnlyWatches means that every run of the job needs a watched file.
	OnlyWatches bool     `json:"only_watches,omitempty"`
	InputNames  []string `json:"accepts,omitempty"`
	// InputTypes has the JSON types that each input with a schema allows. The other inputs are text.
	InputTypes map[string][]string `json:"input_types,omitempty"`
	// NeedsTrigger is set if a request must name a trigger. It lists the labels to choose from.
	NeedsTrigger []string `json:"needs_trigger,omitempty"`
	// RemovedAt is set while the job is not in the config.
	RemovedAt time.Time `json:"removed_at,omitzero"`
	// ForgottenUntil is the latest scheduled time recorded by any added trigger that the sweeper has since deleted. A
	// trigger that is added later does not run scheduled times up to ForgottenUntil.
	ForgottenUntil time.Time `json:"forgotten_until,omitzero"`
	// RenamedTo is the job's current key, if Key is a former key. Moving means that the store still has requests,
	// history or seen files under the former key.
	RenamedTo string `json:"renamed_to,omitempty"`
	Moving    bool   `json:"moving,omitempty"`

	// Paused means that the job is paused, by the config or by a command. PausedByHand and the labels in
	// PausedTriggers are set by commands, and outlast reloads.
	Paused         bool     `json:"paused,omitempty"`
	PausedByHand   bool     `json:"paused_by_hand,omitempty"`
	PausedTriggers []string `json:"paused_triggers,omitempty"`
	// Pauses has the details of those pauses, sorted by trigger. It leaves out a job or trigger whose only pause is by
	// its exact name, with no end and no reason.
	Pauses []Pause `json:"pauses,omitempty"`

	// Last is the latest run that ended. While the job is failing, a run that neither fails nor ends the failure does
	// not replace it. LastSuccess is the scheduled time of the latest success.
	Last        Outcome   `json:"last,omitzero"`
	LastSuccess time.Time `json:"last_success,omitzero"`
	// SucceededAt is when that success ended. ExpectedSince is when expect_success_within was first set.
	SucceededAt   time.Time `json:"succeeded_at,omitzero"`
	ExpectedSince time.Time `json:"expected_since,omitzero"`
	Failing       bool      `json:"failing,omitempty"`
	Overdue       bool      `json:"overdue,omitempty"`
	// TriggerHealth is set if any trigger has its own data. The job is then failing while any entry is failing, and
	// overdue while any entry is overdue.
	TriggerHealth []TriggerHealth `json:"trigger_health,omitempty"`

	// Queued counts the job's queued requests.
	Queued int64 `json:"queued,omitempty"`
	// Dropped describes the history record that counts the events a listener is dropping because its backlog is full.
	Dropped Gap `json:"dropped,omitzero"`
	// StateVersion counts the changes to the job's UserState.
	StateVersion int64 `json:"data_version,omitempty"`
	// LastBackfill is the Command.Backfill of the latest backfill or rerun that was queued.
	LastBackfill string `json:"last_backfill,omitempty"`

	// Alerts are the alerts that may have to be sent again. FailedDeliveries is set only for a listener.
	Alerts           []OpenAlert      `json:"alerts,omitempty"`
	FailedDeliveries FailedDeliveries `json:"failed_deliveries,omitzero"`
	Blocking         BlockingRun      `json:"blocking,omitzero"`
	// LongSuccesses are the recent successes that took long enough to delay job.stuck. The first is the longest, and
	// each later one is newer and shorter.
	LongSuccesses []LongSuccess `json:"long_successes,omitempty"`

	// Joins has the job's joins, including those that were removed within history.keep.
	Joins []JoinRecord `json:"joins,omitempty"`

	// Rows is set for a job that has had partitions or paged triggers.
	Rows *JobRows `json:"rows,omitempty"`
	// ListedAt is when a partition last became one of the values or nodes of its job.
	ListedAt time.Time `json:"listed_at,omitzero"`
	// Activity and Paging are set only for a partition.
	Activity *PartitionActivity `json:"activity,omitempty"`
	Paging   *Paging            `json:"paging,omitempty"`
}

// Unhealthy reports whether the job or partition is failing, overdue or stuck, and has not been removed.
func (j *JobRecord) Unhealthy() bool {
	return j.RemovedAt.IsZero() && (j.Failing || j.Overdue || j.Blocking.Stuck)
}

// Outcome is how a run ended.
type Outcome struct {
	Run    event.RunID `json:"run,string"`
	Status Status      `json:"status"`
	At     time.Time   `json:"at"`
	// ScheduledAt and InputsDigest say which work has failed. They are not set for other outcomes.
	ScheduledAt  time.Time `json:"scheduled_at,omitzero"`
	InputsDigest string    `json:"inputs_digest,omitempty"`
}

// UserState is the JSON object that a job's runs pass on to each other.
type UserState struct {
	Job  string
	JSON json.RawMessage
}

// SeenFile is the version of a file that a job's watch has already handled.
type SeenFile struct {
	Job  string
	Path Path
	// Stamp identifies the file's version. It is empty if the file no longer exists.
	Stamp string
	// PresentSince is when the file last changed, if it was already there when its
	// watch began. It is not stored.
	PresentSince time.Time `json:",omitzero"`
}

// TriggerOutcome says whether an accepted DoAddTrigger or DoRemoveTrigger was refused. It replaces the previous outcome
// for that trigger.
type TriggerOutcome struct {
	TriggerName
	// Error is empty if the command was applied. Otherwise Spec is the command's NewTrigger.
	Error string
	Spec  *config.TriggerSpec
}

// RequestKey links a caller's idempotency key to its request.
type RequestKey struct {
	Job, Key string
	Run      event.RunID
}

// Session identifies one start of an engine. It is random, and never zero.
type Session uint64

// Ledger is the scheduler's own state, written with every commit.
type Ledger struct {
	// Commit is the sequence number of the commit. After a commit fails, the stored number shows whether the commit
	// took effect.
	Commit int64 `json:"commit"`
	// LastRun and LastTrigger are the last ids that were given out.
	LastRun     event.RunID `json:"last_run,string"`
	LastTrigger TriggerID   `json:"last_trigger"`
	// LastJoin is the last number that was given to a join or to a JoinArrival.
	LastJoin int64 `json:"last_join,omitempty"`
	// Session is the engine that made the commit.
	Session Session `json:"session,string"`
	Standby bool    `json:"standby,omitempty"`
	// TimedStandby is set during a standby that has an end. StandbyContinues means that a standby without an end was
	// requested too, so the scheduler stays on standby after that end.
	TimedStandby     StandbyPeriod `json:"timed_standby,omitzero"`
	StandbyContinues bool          `json:"standby_continues,omitempty"`
	StandbyReason    string        `json:"standby_reason,omitempty"`
	// PastStandbys are the latest timed standbys that have ended, oldest first. Never modify the list in place.
	PastStandbys []StandbyPeriod `json:"past_standbys,omitempty"`
	// LatestTime is the latest time that the clock has shown. It moves back only if the clock jumps back by more than
	// a day.
	LatestTime time.Time `json:"clock,omitzero"`
	// TrustedTime is used as the current time when history is pruned. It follows the clock, but ignores a forward
	// jump, so that a wrong clock does not delete history. SinceClockJump is how long engines have run since such a
	// jump, or 0.
	TrustedTime    time.Time     `json:"trusted,omitzero"`
	SinceClockJump time.Duration `json:"doubted,omitempty"`
	// Withdrawal is set after the clock has jumped back, while missed and skipped records with future times are being
	// deleted or shortened.
	Withdrawal Withdrawal `json:"withdrawal,omitzero"`
	// LastOutage is kept for as long as history.keep. Never modify it in place.
	LastOutage *Outage `json:"last_outage,omitempty"`
	// RecentStarts are the starts that count towards rate limits. Never modify the list in place.
	RecentStarts []LimitStarts `json:"recent_starts,omitempty"`

	// Restored marks a store that was put back to an earlier state. The next engine skips everything that is already
	// due, and then clears the mark.
	Restored bool `json:"restored,omitempty"`
	// RestoredAt is when an engine last began to handle a restored store. RestoredRun is the last run id that was
	// allocated before that handling ended.
	RestoredAt  time.Time   `json:"restored_at,omitzero"`
	RestoredRun event.RunID `json:"restored_run,omitempty,string"`
	// Corrections tells which paged rows were saved before the latest restore or jump of the clock.
	Corrections Corrections `json:"corrections,omitzero"`
	// Server identifies the database server process that accepted the commit. It changes each time that server starts.
	Server string `json:"server,omitempty"`
	// SettingsDigest is that of the active config, or 0 if an earlier release made the commit.
	SettingsDigest uint64 `json:"settings_digest,omitempty,string"`
}

// Clone returns a deep copy.
func (l Ledger) Clone() Ledger {
	l.PastStandbys = slices.Clone(l.PastStandbys)
	l.RecentStarts = slices.Clone(l.RecentStarts)
	for i := range l.RecentStarts {
		l.RecentStarts[i].Starts = slices.Clone(l.RecentStarts[i].Starts)
	}
	return l
}

// Snapshot is what the core loads from a store when it starts. It is zero for a new store.
//
// It leaves out the positions for which InSnapshot is false. It also leaves out each paged partition, with its state
// and its retries, unless the partition has a record with the status Running. A named partition that has no JobRecord
// counts as paged.
type Snapshot struct {
	Ledger     Ledger
	Jobs       []JobRecord // By key.
	UserStates []UserState // By job.
	Positions  []Position  // By id.
	// Running are the records that are running or retrying, by id.
	Running []Run
}

// Changes is one transaction. A store applies the fields in this order, and each list from first to last. It must
// not keep the lists, because the core reuses them.
type Changes struct {
	Ledger Ledger
	// Each item in these lists is inserted, or replaces the stored item.
	Jobs      []JobRecord
	Positions []Position
	Runs      []Run
	// A state with no JSON, or a file with no Stamp, is deleted.
	UserStates []UserState
	Files      []SeenFile
	// TriggerOutcomes are kept only by a store in which applications can change triggers with SQL.
	TriggerOutcomes []TriggerOutcome
	// Outputs of runs that the store does not have are dropped.
	Outputs []Output
	// FreedKeys are request keys to delete. A key is deleted only if it still belongs to the given run.
	FreedKeys []RequestKey
	// Withdrawn are the ids of history records to delete. Ids that are not in the store are ignored.
	Withdrawn []event.RunID
	// ForgottenJobs are the keys of jobs to delete, with their user state and seen files. Their history stays until it
	// is pruned. ForgottenPositions are the ids of trigger positions to delete.
	ForgottenJobs      []string
	ForgottenPositions []TriggerID
	// Joins are inserted, or replace the stored rows. Then ForgottenJoins are deleted.
	Joins          []JoinRow
	ForgottenJoins []JoinKey
	// Audit has new entries for the audit log. Their ids ascend, and are greater than those of the stored entries.
	Audit []AuditEntry
}

// Empty reports whether there is nothing to commit. It ignores Ledger.
func (c *Changes) Empty() bool {
	return len(c.Jobs)+len(c.Positions)+len(c.Runs)+len(c.Withdrawn)+len(c.UserStates)+len(c.Files)+len(c.Outputs)+len(c.FreedKeys)+
		len(c.TriggerOutcomes)+len(c.ForgottenJobs)+len(c.ForgottenPositions)+len(c.Joins)+len(c.ForgottenJoins)+len(c.Audit) == 0
}

// TriggerHealth is the health of one trigger that has its own data. The entry
// with an empty Trigger covers all the job's other runs.
type TriggerHealth struct {
	Trigger string `json:"trigger,omitempty"`
	// DataDigest is a hash of the trigger's data. It matches the entry to its trigger after an edit has changed the
	// label.
	DataDigest uint64 `json:"data_digest,omitempty,string"`
	// Since is when the entry was created. RemovedAt is set while its trigger is not in the config.
	Since     time.Time `json:"since,omitzero"`
	RemovedAt time.Time `json:"removed_at,omitzero"`

	// Last is the trigger's latest run that ended and was not cancelled.
	Last        Outcome   `json:"last,omitzero"`
	LastSuccess time.Time `json:"last_success,omitzero"`
	SucceededAt time.Time `json:"succeeded_at,omitzero"`
	// Deadline is when the trigger becomes overdue, or zero for never.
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

// Withdrawal tracks the search for missed and skipped records with future times, after the clock has jumped back.
// Those times are removed from the records, so that they are scheduled again. Withdrawal is part of the Ledger, so the
// search continues after a restart.
type Withdrawal struct {
	// After is the time that the clock jumped back to.
	After time.Time `json:"after"`
	// LastRun is the last run id that was allocated before the jump.
	LastRun event.RunID `json:"last_run,string"`
	// The next page has the newest records with this Status and an id below Before.
	Status Status      `json:"status"`
	Before event.RunID `json:"before,string"`
}
