package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// JoinID identifies a join. It stays the same when the job, its parents or the trigger are renamed.
type JoinID int64

// JoinRecord is what a JobRecord stores about one of the job's joins.
type JoinRecord struct {
	ID    JoinID `json:"id"`
	Label string `json:"label"`
	// Parents are the keys of the jobs that the join names, or has named. Rows refer to a parent by its index, so
	// items are never removed.
	Parents []string `json:"parents"`
	// RemovedAt is set while the job does not have the trigger.
	RemovedAt time.Time `json:"removed_at,omitzero"`
}

// Key returns the key of the row for one parent, one partition of the follower, and one scheduled time.
func (j *JoinRecord) Key(parent int, partition string, at time.Time) JoinKey {
	return JoinKey{Series: fmt.Sprintf("%d/%d/%s", j.ID, parent, partition), At: at}
}

// JoinKey identifies a JoinRow. The rows of a series differ only in their scheduled time.
type JoinKey struct {
	Series string    `json:"series"`
	At     time.Time `json:"at"`
}

// Compare orders keys by the bytes of Series, and then by At.
func (k JoinKey) Compare(other JoinKey) int {
	return cmp.Or(strings.Compare(k.Series, other.Series), k.At.Compare(other.At))
}

// JoinRow is a stored row of a join. Exactly one of Arrival and Parent is set. Never modify them in place.
type JoinRow struct {
	JoinKey
	// WakeAt is when the core must read the row again. It is compared with Ledger.TrustedTime.
	WakeAt  time.Time    `json:"wake_at"`
	Arrival *JoinArrival `json:"arrival,omitempty"`
	Parent  *JoinParent  `json:"parent,omitempty"`
}

// CompareJoinWakeTimes orders rows by WakeAt, and then by key.
func CompareJoinWakeTimes(a, b JoinRow) int {
	return cmp.Or(a.WakeAt.Compare(b.WakeAt), a.Compare(b.JoinKey))
}

// Size estimates the bytes of memory that the row takes.
func (r *JoinRow) Size() int {
	size := RecordOverhead
	if a := r.Arrival; a != nil {
		size += InputsSize(a.Inputs) + InputsSize(a.Results)
	}
	if p := r.Parent; p != nil {
		size += InputsSize(p.Inputs) + InputsSize(p.Results) + InputsSize(p.Failures)
		for _, name := range p.Done {
			size += entryOverhead + len(name)
		}
	}
	return size
}

// JoinArrival is an outcome that has not been applied to the joins yet. It is written in the commit that records the
// outcome, and deleted in the commit that applies it.
type JoinArrival struct {
	Job       string       `json:"job"`
	Partition string       `json:"partition,omitempty"`
	Status    Status       `json:"status"`
	Reason    event.Reason `json:"reason,omitempty"`
	// The outcome covers Count scheduled times, from the row's At to LastAt.
	LastAt time.Time `json:"last_at"`
	Count  int64     `json:"count"`
	// IsRequest means that the outcome is that of a request. Its record stays if the clock jumps back.
	IsRequest bool `json:"is_request,omitempty"`
	// JoinSuccess is set only if the run succeeded.
	JoinSuccess
	// Omitted is set if the run's inputs were left in the store to save memory. Before the commit, Inputs gets those that
	// Omitted names. Omitted itself is never stored.
	Omitted *OmittedInputs `json:"-"`
}

// JoinSuccess is what a successful run passes on to the run that follows it.
type JoinSuccess struct {
	Inputs   input.Values      `json:"inputs,omitempty"`
	Results  map[string]string `json:"results,omitempty"`
	Backfill bool              `json:"backfill,omitempty"`
	Rerun    bool              `json:"rerun,omitempty"`
	// Restores is Corrections.Restores when the run ended. It is one less if commits that the store has lost may have
	// recorded the success already.
	Restores int `json:"restores,omitempty"`
}

// JoinParent is what a join knows about one parent for one scheduled time.
type JoinParent struct {
	// Follower is the key that the join's job had when the row was created. Index is the parent's index in
	// JoinRecord.Parents. Partition is the follower's partition, or "" if the job waits as a whole.
	Follower  string `json:"follower"`
	Join      JoinID `json:"join"`
	Index     int    `json:"index"`
	Partition string `json:"partition,omitempty"`

	// Succeeded means that a run has succeeded, in any of the parent's partitions.
	Succeeded bool `json:"succeeded,omitempty"`
	JoinSuccess
	// Done are the partitions that have succeeded or had nothing to do, if the join waits for all. The list is sorted.
	Done []string `json:"done,omitempty"`
	// Failures describes each outcome that was not a success, such as "failed", by the name of the parent's partition.
	// The name is "" unless the join waits for all partitions.
	Failures map[string]string `json:"failures,omitempty"`
	// NothingToDo means that a run had nothing to do.
	NothingToDo bool `json:"nothing_to_do,omitempty"`
	// Ran means that the row has the outcome of a run or a request. Unlike a missed or skipped time, it stays if the clock jumps back.
	Ran bool `json:"ran,omitempty"`
	// Range is set if later times were missed or skipped together with this one.
	Range *JoinRange `json:"range,omitempty"`

	// Open means that the row still has to be checked, at WakeAt. Otherwise it is kept only until it expires.
	Open bool `json:"open,omitempty"`
	// Skipped means that the follower has a skipped record that covers this row. GroupedAt is that record's scheduled
	// time, if every parent had an outcome for it.
	Skipped   bool      `json:"skipped,omitempty"`
	GroupedAt time.Time `json:"grouped_at,omitzero"`
	// Used means that the success has started the follower. It cannot do so again.
	Used bool `json:"used,omitempty"`
	// UsedFor is the scheduled time of the follower's run, if that is later than the row's time.
	UsedFor time.Time `json:"used_for,omitzero"`
	// WaitingFor describes the parents that were missing at CheckedAt, for display. If Used is set, CheckedAt is when the
	// follower was started. It is a time of the wall clock.
	WaitingFor string    `json:"waiting_for,omitempty"`
	CheckedAt  time.Time `json:"checked_at,omitzero"`
	// UpdatedAt is Ledger.TrustedTime at the latest arrival. Rewinds is Corrections.Rewinds at that time.
	UpdatedAt time.Time `json:"updated_at"`
	Rewinds   int       `json:"rewinds,omitempty"`
}

// Clone returns a copy whose Done, Failures and Range can be modified.
func (p *JoinParent) Clone() JoinParent {
	clone := *p
	clone.Done = slices.Clone(p.Done)
	clone.Failures = maps.Clone(p.Failures)
	if p.Range != nil {
		clone.Range = new(*p.Range)
	}
	return clone
}

// SetFailure adds an item to Failures.
func (p *JoinParent) SetFailure(partition, outcome string) {
	if p.Failures == nil {
		p.Failures = map[string]string{}
	}
	p.Failures[partition] = outcome
}

// JoinRange is consecutive scheduled times of a parent that did not run. It begins at its row's time.
type JoinRange struct {
	LastAt time.Time `json:"last_at"`
	Count  int64     `json:"count"`
	// Outcome describes what happened to them.
	Outcome string `json:"outcome"`
	// Recorded means that the follower has a skipped record for these times.
	Recorded bool `json:"recorded,omitempty"`
	// Uncovered are the parts of the range that lie between two such records. They have none of this range's times.
	Uncovered TimeSet `json:"uncovered,omitempty"`
}
