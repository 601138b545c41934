package model

import (
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// partitionSeparator cannot occur in a job's key.
const partitionSeparator = "::"

// PartitionKey returns the key of a partition's JobRecord, UserState and queue of requests. The partition with the
// empty name is the job itself.
func PartitionKey(job, partition string) string {
	if partition == "" {
		return job
	}
	return job + partitionSeparator + partition
}

// SplitPartitionKey is the inverse of PartitionKey.
func SplitPartitionKey(key string) (job, partition string) {
	job, partition, _ = strings.Cut(key, partitionSeparator)
	return job, partition
}

// PartitionKey returns the key of the partition that the record belongs to.
func (r *Run) PartitionKey() string { return PartitionKey(r.Job, r.Partition) }

// QueuedWithPartition is how many queued requests a StoredPartition has at most.
const QueuedWithPartition = 8

// StoredPartition is what the core needs to bring a paged partition into memory.
type StoredPartition struct {
	Record JobRecord
	State  []byte
	// Retries are its records with the status Retrying, by id. Queued are its first requests, in the queue's order.
	Retries, Queued []Run
}

// PartitionActivity says when a partition was last used. Never modify it in place.
type PartitionActivity struct {
	// At is when its latest run ended, or when it was created.
	At time.Time `json:"at"`
	// Trigger is the label of that run's trigger, and NextAt is that trigger's following scheduled time.
	Trigger string    `json:"trigger,omitempty"`
	NextAt  time.Time `json:"next_at,omitzero"`
	// Idle means that the partition no longer counts towards its job's health. Its next run ends that.
	Idle bool `json:"idle,omitempty"`
	// ResumedAt is when the partition's own last pause ended.
	ResumedAt time.Time `json:"resumed_at,omitzero"`
}

// PartitionTotals are sums over a job's named partitions.
type PartitionTotals struct {
	// Stored counts all their JobRecords, and Paged counts those that are paged.
	Stored int64 `json:"stored,omitempty"`
	Paged  int64 `json:"paged,omitempty"`
	// Active counts the partitions that are not removed. The next four counts are also limited to those.
	Active  int64 `json:"active,omitempty"`
	Failing int64 `json:"failing,omitempty"`
	Overdue int64 `json:"overdue,omitempty"`
	Stuck   int64 `json:"stuck,omitempty"`
	// Paused counts the partitions that a command has paused by name.
	Paused int64 `json:"paused,omitempty"`
	// Unfinished counts runs, and Queued counts requests.
	Unfinished int64 `json:"unfinished,omitempty"`
	Queued     int64 `json:"queued,omitempty"`
}

// Add adds the other totals if sign is 1, and subtracts them if it is -1.
func (t *PartitionTotals) Add(other PartitionTotals, sign int64) {
	t.Stored += sign * other.Stored
	t.Paged += sign * other.Paged
	t.Active += sign * other.Active
	t.Failing += sign * other.Failing
	t.Overdue += sign * other.Overdue
	t.Stuck += sign * other.Stuck
	t.Paused += sign * other.Paused
	t.Unfinished += sign * other.Unfinished
	t.Queued += sign * other.Queued
}

// PartitionOutcome is how a partition's run ended.
type PartitionOutcome struct {
	Outcome
	Partition string `json:"partition"`
}

// PartitionAlert collects the partitions of a job that have become failing, overdue or stuck, so that one event can
// report them together.
type PartitionAlert struct {
	// Event is the next event to raise, or nil. It describes the first of the partitions. Never modify it in place.
	Event *event.Event `json:"event,omitempty"`
	Kind  event.Kind   `json:"kind"`
	// LastAt is when a partition was last added to Event. RaisedAt is when the previous event was raised.
	LastAt   time.Time `json:"last_at,omitzero"`
	RaisedAt time.Time `json:"raised_at,omitzero"`
}
