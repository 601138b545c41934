package model

import (
	"cmp"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// A job can have millions of partitions and added triggers, so most of them are paged: they are in memory only while
// they have something to do. A stored partition or added trigger is called a row.

// Paging is set on a JobRecord or Position that is paged. Never modify it in place.
type Paging struct {
	// WakeAt is when the row must be in memory again, or zero for never.
	WakeAt time.Time `json:"wake_at,omitzero"`
	// Corrections are those of the Ledger when the row was saved.
	Corrections Corrections `json:"corrections,omitzero"`
}

// Corrections counts the events after which every row has to be corrected. A paged row is corrected when it is next read.
type Corrections struct {
	// Restores counts restores of the store, and Rewinds counts backward jumps of the clock.
	Restores int `json:"restores,omitempty"`
	Rewinds  int `json:"rewinds,omitempty"`
}

// InSnapshot reports whether a Snapshot includes the position. A paged trigger is included while it waits for a run.
func (p *Position) InSnapshot() bool { return p.Paging == nil || p.AwaitedRun != 0 }

// Orphaned reports whether the trigger was added at run time, has times left, and cannot run with the active config.
func (p *Position) Orphaned() bool {
	return p.Added != nil && !p.RemovedAt.IsZero() && (!p.Next.IsZero() || p.AwaitedRun != 0)
}

// WakeCursor is a place in a job's paged triggers or partitions, which are ordered by WakeAt and then by name.
// The zero value is before the first row.
type WakeCursor struct {
	At   time.Time
	Name string
}

// Compare orders cursors as the rows are ordered.
func (c WakeCursor) Compare(other WakeCursor) int {
	return cmp.Or(c.At.Compare(other.At), strings.Compare(c.Name, other.Name))
}

// WakeCursor returns the trigger's place among its job's paged triggers. Its time is zero if the trigger has no WakeAt.
func (p *Position) WakeCursor() WakeCursor {
	if p.Paging == nil {
		return WakeCursor{Name: p.Name}
	}
	return WakeCursor{At: p.Paging.WakeAt, Name: p.Name}
}

// TriggerName identifies a trigger that was added at run time.
type TriggerName struct{ Job, Name string }

// TriggerTotals are sums over a job's paged triggers.
type TriggerTotals struct {
	Stored int64 `json:"stored,omitempty"`
	// Each trigger that has times left is in exactly one of these counts.
	Scheduled int64 `json:"scheduled,omitempty"`
	Paused    int64 `json:"paused,omitempty"`
	Orphaned  int64 `json:"orphaned,omitempty"`
}

// Add adds the other totals if sign is 1, and subtracts them if it is -1.
func (t *TriggerTotals) Add(other TriggerTotals, sign int64) {
	t.Stored += sign * other.Stored
	t.Scheduled += sign * other.Scheduled
	t.Paused += sign * other.Paused
	t.Orphaned += sign * other.Orphaned
}

// JobRows is what a job's record stores about its partitions and added triggers. Never modify it in place.
type JobRows struct {
	Partitions PartitionTotals `json:"partitions,omitzero"`
	Triggers   TriggerTotals   `json:"triggers,omitzero"`

	// Last is the latest outcome of any partition, and LastFailure is the latest that left its partition failing.
	Last        PartitionOutcome `json:"last,omitzero"`
	LastFailure PartitionOutcome `json:"last_failure,omitzero"`
	// LastSuccess and SucceededAt are the latest among the partitions.
	LastSuccess time.Time `json:"last_success,omitzero"`
	SucceededAt time.Time `json:"succeeded_at,omitzero"`
	// Alerts has an item for each kind of event that a partition has caused. Never modify the list in place.
	Alerts []PartitionAlert `json:"alerts,omitempty"`

	// The next fields describe changes to the job that a paged trigger catches up with when it is next read.

	// ResumedAt is when the job's last pause ended.
	ResumedAt time.Time `json:"resumed_at,omitzero"`
	// ReturnedAt is when the job last came back after it had been removed for longer than the misfire threshold.
	ReturnedAt time.Time `json:"returned_at,omitzero"`
	// DeletedThrough deletes the paged triggers up to that id.
	DeletedThrough TriggerID `json:"deleted_through,omitempty"`
	// OrphansDeletedAt deletes the paged triggers that were orphaned before then. It is also set with DeletedThrough.
	OrphansDeletedAt time.Time `json:"orphans_deleted_at,omitzero"`

	// OrphanCause is the latest reason for which a paged trigger was orphaned.
	OrphanCause string `json:"orphan_cause,omitempty"`

	// Digest is a hash of the settings that the rows depend on. When it changes, a Scan begins.
	Digest uint64  `json:"digest,omitempty,string"`
	Scan   RowScan `json:"scan,omitzero"`

	// Requeued are the runs of added triggers that a node did not start, and that are queued requests again.
	// Never modify the list in place.
	Requeued []RequeuedRun `json:"requeued,omitempty"`
}

// RowKind is a kind of row.
type RowKind string

// The kinds of row.
const (
	TriggerRows   RowKind = "triggers"
	PartitionRows RowKind = "partitions"
)

// RowScan is the progress of a visit to all of a job's rows: first its triggers, and then its partitions.
// It is zero if there is no scan.
type RowScan struct {
	Kind RowKind `json:"kind"`
	// After is the name of the last row that was visited.
	After string `json:"after,omitempty"`
}

// RequeuedRun is an item of JobRows.Requeued. Removed means that its trigger has been removed, so it must not start.
type RequeuedRun struct {
	Run     event.RunID `json:"run,string"`
	Trigger string      `json:"trigger"`
	Removed bool        `json:"removed,omitempty"`
}
