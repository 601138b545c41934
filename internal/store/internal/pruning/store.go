// Package pruning decides what to delete from history under a [store.Retention], so that all stores prune
// alike. Each store implements [Store] to count, list and delete its items.
//
// An item is a final record or its output. Times in this package are Unix milliseconds.
//
// A history is a set of items, and its key has one of three forms. A job's key stands for the job's items that have no
// partition. A [model.PartitionKey] stands for those of one named partition. [AllPartitions] stands for those of all a
// job's named partitions.
package pruning

import (
	"context"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/document"
)

// Kind classifies items. The values are stored.
type Kind int

// A failure is any final record that does not count as a success.
const (
	Success Kind = iota
	Failure
	SuccessOutput
	FailureOutput

	// Kinds is the number of kinds.
	Kinds
)

// KindOf returns the kind of a final record.
func KindOf(r *model.Run) Kind {
	if r.CountsAsSuccess() {
		return Success
	}
	return Failure
}

// IsOutput reports whether k is a kind of output, as opposed to a kind of record.
func (k Kind) IsOutput() bool { return k >= SuccessOutput }

// Output returns the kind of the output of a record of kind k.
func (k Kind) Output() Kind { return k + SuccessOutput }

// The overheads estimate the fixed columns and the index entries. The SQL schemas repeat these formulas.
const (
	recordOverhead = 300
	outputOverhead = 100
)

// RecordBytes returns what a final record counts towards Retention.MaxSize.
func RecordBytes(r *model.Run) int64 {
	size := recordOverhead + len(r.Job) + len(r.Partition) + len(r.Trigger) + len(r.Key) + len(r.Error)
	if r.Detail != nil {
		detail, _ := document.AppendDetail(make([]byte, 0, 128), r.Detail) // After an error, the text is incomplete, and the size is an estimate.
		size += len(detail)
	}
	return int64(size)
}

// OutputBytes returns what a final record's output counts towards Retention.MaxSize.
func OutputBytes(output []byte) int64 {
	if len(output) == 0 {
		return 0
	}
	return int64(outputOverhead + len(output))
}

// allPartitionsSuffix makes a key that no job and no partition has. The SQL schemas repeat it.
const allPartitionsSuffix = "::"

// AllPartitions returns the key of the history of all a job's named partitions.
func AllPartitions(job string) string { return job + allPartitionsSuffix }

// IsAllPartitions reports whether a history's key is a result of [AllPartitions].
func IsAllPartitions(history string) bool {
	_, name := model.SplitPartitionKey(history)
	return name == "" && strings.HasSuffix(history, allPartitionsSuffix)
}

// JobHistory returns the key of the history that counts a partition's items for its job. That is the job's own key
// for the unnamed partition.
func JobHistory(job, partition string) string {
	if partition == "" {
		return job
	}
	return AllPartitions(job)
}

// Tally is the number and total size of a history's items of one kind.
type Tally struct{ Count, Bytes int64 }

// Usage is the size of one history.
type Usage struct {
	Tallies [Kinds]Tally
	// HasJobRecord is false once the job record has been deleted. It and OldestEnd have no meaning for AllPartitions.
	HasJobRecord bool
	// OldestEnd is when its oldest record ended. It has no meaning if there is no record.
	OldestEnd int64
}

// Request asks for up to Limit of a history's items of one kind that ended before Before.
type Request struct {
	History string
	Kind    Kind
	Before  int64
	Limit   int64
}

// Item is a final record, or the output of one.
type Item struct {
	Job        string
	Partition  string
	Kind       Kind
	Run        event.RunID
	FinishedAt int64
	Bytes      int64

	// The remaining fields are set only for a record.
	OutputBytes         int64
	ScheduledAt, LastAt int64
	// Scheduled is true if a trigger's schedule started the run.
	Scheduled, Backfill bool
}

// Store is what a [Pruner] needs from a store. No method may block commits for long.
type Store interface {
	AuditLog
	Partitions
	// Changed returns the results of [JobHistory] whose tallies have changed, or whose job record has been deleted,
	// since the last call. If the store cannot tell, as on the first call, it returns all that have items,
	// and all is true.
	Changed(ctx context.Context) (histories []string, all bool, err error)
	// Usage returns the usage of each of those histories, in the same order.
	Usage(ctx context.Context, histories []string) ([]Usage, error)
	// Oldest returns the items for each request, by end time and then id.
	Oldest(ctx context.Context, requests []Request) ([][]Item, error)
	// Delete deletes the items, except those whose job or end time has changed. Before or as it deletes a
	// record, it saves those of its [Spans] whose key has a job record.
	Delete(ctx context.Context, items []Item) error
}
