// Package store holds the contracts that every store implements: Store for one
// engine, and Cluster for several. The implementations are in its subfolders.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Epoch is one leader's term.
type Epoch int64

var (
	// ErrFenced is returned by a commit whose epoch is not the newest.
	ErrFenced = errors.New("another engine has taken over the store")
	// ErrNoRun is returned for an id that history does not have.
	ErrNoRun = errors.New("no such run")
)

// Store saves and loads; it holds no scheduling rule. It is safe for
// concurrent use, and neither reading nor pruning holds up a commit for long.
type Store interface {
	History
	// Lead starts a new epoch. Once it returns, no commit of an older one can land.
	Lead(ctx context.Context) (Epoch, error)
	// Load returns what the commits so far have left. It calls OmitInputs on each
	// retrying record as it reads it.
	Load(ctx context.Context) (model.Snapshot, error)
	// Commit applies all of the changes durably, or none. After an error, it
	// may have done either. A record that is replaced keeps its output, even if
	// its Job changes.
	Commit(ctx context.Context, epoch Epoch, changes *model.Changes) error
	// Queued returns up to limit of a job's queued requests that come after the
	// cursor, ordered by due time and then id. It may return fewer: see [core.PageBytes].
	Queued(ctx context.Context, job string, after model.QueueCursor, limit int) ([]model.Run, error)
	// Keyed returns the request of each key that is in use, in the order of keys. It
	// reads them in bulk, and omits inputs as a [RecordList] does. A key outlasts its
	// record until Retention.Before: then only ID, Job and Key are set.
	//
	// Writing a record gives it its key, unless the key belongs to a run with a
	// greater id. That also holds for a key that was freed earlier. Writing a
	// record under another job does not free its key under the previous job.
	Keyed(ctx context.Context, keys ...JobKey) ([]model.Run, error)
	// Files returns what the job's watch has seen.
	Files(ctx context.Context, job string) ([]model.SeenFile, error)
	// Prune deletes the records and output that keep does not cover.
	// It is called every few seconds, so its cost follows what it deletes.
	Prune(ctx context.Context, keep Retention) error
	Close() error
}

// JobKey is a caller's key for a request of a job.
type JobKey struct{ Job, Key string }

// History reads records, also while no engine runs.
type History interface {
	// Runs returns records, newest (greatest id) first.
	Runs(ctx context.Context, filter RunFilter) ([]model.Run, error)
	// Run returns one record, or ErrNoRun.
	Run(ctx context.Context, id event.RunID) (model.Run, error)
	// Output returns what is kept of a run's output, or nil.
	Output(ctx context.Context, id event.RunID) ([]byte, error)
	// Pruned returns the scheduled times of the job's records that Prune has deleted.
	// Read it after the records, so that it covers any that were deleted meanwhile.
	//
	// It is kept only while the job has a state. Committing a state with RenamedTo
	// adds the times to those of that job.
	Pruned(ctx context.Context, job string) (Pruned, error)
}

// RunFilter picks records. A zero field does not restrict them.
type RunFilter struct {
	Job string
	// Trigger is a trigger's label. It is given only with Job.
	Trigger string
	Before  event.RunID
	// Started leaves out the records that have no start time.
	Started bool
	Status  model.Status
	// From and Until pick the records whose times, from first to last, reach into [From, Until).
	From, Until time.Time
	// Since leaves out the records that finished before it.
	Since time.Time
	Limit int
	// Paged lets the store return fewer than Limit: see [core.PageBytes].
	Paged bool
}

// Retention says which final records stay. The others always do. Its limits
// apply in the order of the fields, and each deletes what ended first.
// A failure here is any final record that is not a success.
type Retention struct {
	// Records that finished before Before are deleted, except the Newest of
	// each job that still has a state.
	Before time.Time
	Newest int
	// MaxRuns limits each job's records, unless it is 0. Successes are deleted first, but
	// half of MaxRuns of them may always stay. Failures are deleted only if they alone exceed it.
	MaxRuns int
	// MaxSize limits the bytes of all records and their output, unless it is 0. What
	// is deleted first is the output of successes, then that of failures, then successes,
	// and then failures. Each of the first three may keep a twentieth of MaxSize.
	// Each deletion is from the job that has the most bytes of that kind.
	MaxSize int64
}

// Pruned bounds the scheduled times of a job's deleted records.
type Pruned struct {
	// Any covers all of them.
	Any TimeRange
	// Succeeded covers the successes that a schedule started, and Backfilled those that a backfill started.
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
