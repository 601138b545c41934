package store

import (
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Epoch numbers the periods of leadership. Each new leader gets a greater one.
type Epoch int64

var (
	// ErrFenced is returned by a commit whose epoch is not the newest.
	ErrFenced = errors.New("another engine has taken over the store")
	// ErrNoRun is returned for a run that is not in history.
	ErrNoRun = errors.New("no such run")
)

// Store saves and loads an engine's state. It is safe for concurrent use, and neither reading nor pruning
// blocks a commit for long.
type Store interface {
	History
	Rows
	Joins
	// Lead starts a new epoch. Once it returns, no commit of an older epoch can succeed.
	Lead(ctx context.Context) (Epoch, error)
	// Load returns the committed state. It calls OmitInputs on each retrying record as it reads it.
	Load(ctx context.Context) (model.Snapshot, error)
	// Commit applies all of the changes durably, or none. After an error, the caller cannot know which. A
	// record that is replaced keeps its output, even if its Job changes.
	Commit(ctx context.Context, epoch Epoch, changes *model.Changes) error
	// Queued returns up to limit of a partition's queued requests that come after the cursor, ordered by due
	// time and then id. The key is a [model.PartitionKey]. It may return fewer: see [model.PageBytes].
	Queued(ctx context.Context, key string, after model.QueueCursor, limit int) ([]model.Run, error)
	// Keyed returns the request of each key that is in use, in the order of keys. It reads them in bulk,
	// and omits inputs as a [RecordList] does. A key is kept until its run is older than Retention.Before.
	// If the record has been pruned before then, the result has only ID, Job and Key.
	//
	// Writing a record assigns its key to it, unless the key belongs to a run with a greater id. That also
	// holds for a key that was freed earlier. Writing a record under another job does not free its key
	// under the previous job.
	Keyed(ctx context.Context, keys ...JobKey) ([]model.Run, error)
	// Files returns the files that the job's watch has seen, ordered by path.
	Files(ctx context.Context, job string) ([]model.SeenFile, error)
	// Prune deletes the records and output that are past the retention limits. It is called every few
	// seconds, so its cost must be proportional to what it deletes.
	Prune(ctx context.Context, keep Retention) error
	Close() error
}

// JobKey is a caller's key for a request of a job.
type JobKey struct{ Job, Key string }

// History reads records. It also works while no engine is running.
type History interface {
	// Runs returns records, newest (greatest id) first.
	Runs(ctx context.Context, filter RunFilter) ([]model.Run, error)
	// Run returns one record, or ErrNoRun.
	Run(ctx context.Context, id event.RunID) (model.Run, error)
	// Output returns a run's stored output, or nil.
	Output(ctx context.Context, id event.RunID) ([]byte, error)
	// Pruned returns the scheduled times of the records that Prune has deleted. The key is a
	// [model.PartitionKey], and a job's own key covers all its partitions.
	// Read it after the records, so that it covers any that were deleted meanwhile.
	//
	// The times are kept only while the key has a [model.JobRecord]. Committing one with RenamedTo adds
	// its times to those of that key.
	Pruned(ctx context.Context, key string) (Pruned, error)
	// NearestJoins returns two rows of each key's series, if they exist: the last one whose At is not later than the
	// key's, and the first one whose At is later. The rows are in any order, and a row may be repeated.
	NearestJoins(ctx context.Context, keys ...model.JoinKey) ([]model.JoinRow, error)
	// Audit returns entries of the audit log, newest (greatest id) first.
	Audit(ctx context.Context, filter AuditFilter) ([]model.AuditEntry, error)
}

// Reader is the part of a [Store] that can be read while no engine is running.
type Reader interface {
	History
	Rows
	Load(ctx context.Context) (model.Snapshot, error)
	Queued(ctx context.Context, key string, after model.QueueCursor, limit int) ([]model.Run, error)
	Keyed(ctx context.Context, keys ...JobKey) ([]model.Run, error)
}

// RunFilter selects records. A field with the zero value matches all records.
type RunFilter struct {
	// Job selects the records of all the job's partitions, unless Partition is set.
	Job string
	// Partition requires Job. A pointer to "" selects the records that have no partition.
	Partition *string
	// Trigger is a trigger's label. It requires Job.
	Trigger string
	// Before selects the records with a smaller id.
	Before event.RunID
	// Started leaves out the records that have no start time.
	Started bool
	Status  model.Status
	// From and Until select the records whose range of scheduled times overlaps [From, Until).
	From, Until time.Time
	// Since leaves out the records that finished before it.
	Since time.Time
	Limit int
	// Paged lets the store return fewer than Limit: see [model.PageBytes].
	Paged bool
}

// Matches reports whether the filter selects the record. It does not compare the job.
func (f *RunFilter) Matches(run *model.Run) bool {
	switch {
	case f.Before != 0 && run.ID >= f.Before,
		f.Partition != nil && run.Partition != *f.Partition,
		f.Trigger != "" && run.Trigger != f.Trigger,
		f.Status != "" && run.Status != f.Status,
		f.Started && run.StartedAt.IsZero(),
		!f.From.IsZero() && run.LastAt.Before(f.From),
		!f.Until.IsZero() && !run.ScheduledAt.Before(f.Until),
		!f.Since.IsZero() && run.FinishedAt.Before(f.Since) && run.Status.Final():
		return false
	}
	return true
}

// Retention limits the final records. Other records are never pruned. The limits apply in the order of the
// fields, and each deletes the records that ended first. A failure here is any final record that does not count as a
// success. The records of a job that have no partition count as one partition.
//
// The audit log is pruned first, oldest entries first. Routine entries from before Before are deleted. Each
// [model.AuditKind] is limited to a twentieth of MaxSize, and what remains counts towards MaxSize.
type Retention struct {
	// Records that finished before Before are deleted, except the Newest records of each partition that still
	// has a [model.JobRecord].
	Before time.Time
	Newest int
	// MaxRuns limits each partition's records, unless it is 0. Successes are deleted first, but the newest
	// MaxRuns/2 of them, rounded up, are kept. Failures are deleted only if there are more than MaxRuns.
	MaxRuns int
	// MaxSize limits the bytes of all records and their output, unless it is 0. The order of
	// deletion is: output of successes, output of failures, successes, failures. Each of the first
	// three kinds is deleted only while it takes more than a twentieth of MaxSize.
	// Each deletion is from the job that has the most bytes of that kind, where all of a job's named partitions
	// together count as a separate job. Among those partitions, it is from the one that has the most bytes
	// of that kind, if that is at least 8 KiB.
	MaxSize int64
}

// Pruned holds the ranges of scheduled times in which a job's records have been deleted.
type Pruned struct {
	// Any covers all of them.
	Any TimeRange
	// Succeeded covers the successes that a schedule started, and Backfilled those that a backfill or a rerun started.
	Succeeded, Backfilled TimeRange
}

// TimeRange includes both of its ends. The zero value is empty.
type TimeRange struct{ First, Last time.Time }

// Contains reports whether t is in the range.
func (r TimeRange) Contains(t time.Time) bool { return r.Overlaps(t, t.Add(1)) }

// Overlaps reports whether the range has a time in [from, until).
func (r TimeRange) Overlaps(from, until time.Time) bool {
	return !r.Last.IsZero() && !from.After(r.Last) && until.After(r.First)
}
