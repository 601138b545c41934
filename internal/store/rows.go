package store

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Rows reads partitions and added triggers, of which one job can have millions. The cost of each method follows the
// size of its result. Names are ordered by their bytes.
//
// A partition is a [model.JobRecord] whose key is a [model.PartitionKey] with a name. An added trigger is a
// [model.Position] that has Added, and its name is Position.Name. Within a commit, two added triggers of a job may
// briefly have the same name. Wake times are compared in whole milliseconds.
type Rows interface {
	// Triggers returns the added triggers with those names that exist, in any order.
	Triggers(ctx context.Context, names ...model.TriggerName) ([]model.Position, error)
	// Partitions returns the partitions with those keys that exist, in any order. It omits the inputs of their
	// records as a [RecordList] does.
	Partitions(ctx context.Context, keys ...string) ([]model.StoredPartition, error)

	// DueTriggers returns paged triggers. DuePartitions returns the cursors of paged partitions.
	DueTriggers(ctx context.Context, filter DueFilter) ([]model.Position, error)
	DuePartitions(ctx context.Context, filter DueFilter) ([]model.WakeCursor, error)

	// ListTriggers returns added triggers, paged or not, ordered by job and then by name.
	ListTriggers(ctx context.Context, filter TriggerFilter) ([]model.Position, error)
	// ListPartitions returns the records of a job's partitions, paged or not, ordered by name.
	ListPartitions(ctx context.Context, filter PartitionFilter) ([]model.JobRecord, error)
}

// DueFilter selects up to Limit of a job's paged rows that have a WakeAt, in the order of [model.WakeCursor].
// The result starts after the cursor After. It ends with the first row whose WakeAt is later than Until, so that
// the caller learns when to ask again.
type DueFilter struct {
	Job   string
	After model.WakeCursor
	Until time.Time
	Limit int
}

// TriggerFilter selects up to Limit added triggers. A field with the zero value matches all of them.
type TriggerFilter struct {
	Job string
	// Prefix selects names, and Partition selects by Position.Partition. Both require Job.
	Prefix, Partition string
	After             model.TriggerName
	Limit             int
}

// AfterName returns After as a name within Job, which must be set. It returns false if After is in a later job.
func (f TriggerFilter) AfterName() (name string, hasMore bool) {
	if f.After.Job == f.Job {
		return f.After.Name, true
	}
	return "", f.After.Job < f.Job
}

// PartitionFilter selects up to Limit partitions of a job, whose names have the Prefix and are greater than After.
// A Limit of 0 selects all of them.
type PartitionFilter struct {
	Job           string
	Prefix, After string
	// Unhealthy selects only those for which [model.JobRecord.Unhealthy] is true.
	Unhealthy bool
	Limit     int
}

// IsPartition reports whether a key is that of a named partition, as opposed to a job.
func IsPartition(key string) bool {
	_, name := model.SplitPartitionKey(key)
	return name != ""
}
