package cluster

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	// maxRecoveryAge is the longest replication lag from which the nodes can recover exactly.
	maxRecoveryAge = 15 * time.Minute
	// maxJournalBytes limits the journal's size. A busy leader reaches this limit before it reaches maxRecoveryAge.
	maxJournalBytes = 24 << 20
	// maxKeptOutput limits the output that is kept with one commit or result, to leave more space for records.
	maxKeptOutput = 16 << 10
	// recordOverhead is the approximate memory size of a run's record, a trigger position or a job's record.
	recordOverhead = 400
	// rowOverhead is what a paged trigger or partition takes in addition, because the journal has its only copy.
	rowOverhead = 800
)

// journal holds a leader's latest consecutive commits, oldest first.
// The node replays these commits if the store loses them.
type journal struct {
	entries []journalEntry
	bytes   int
}

type journalEntry struct {
	previous store.CommitID
	changes  model.Changes
	consumed []store.InboxEntryID
	// confirmed is false while the outcome of the commit is unknown. Only the last entry can be unconfirmed.
	confirmed bool
	madeAt    time.Duration
	bytes     int
}

func (e *journalEntry) id() store.CommitID { return commitOf(&e.changes.Ledger) }

func commitOf(ledger *model.Ledger) store.CommitID {
	return store.CommitID{Number: ledger.Commit, Session: ledger.Session}
}

// add appends a commit that is about to be sent. If the last entry is unconfirmed, the new commit replaces it.
func (j *journal) add(previous store.CommitID, changes *model.Changes, consumed []store.InboxEntryID, now time.Duration) {
	j.dropUnconfirmed()
	if last := j.last(); last != nil && last.id() != previous {
		*j = journal{}
	}
	e := journalEntry{previous: previous, changes: *changes, consumed: consumed, madeAt: now}
	e.bytes = cloneChanges(&e.changes) + len(consumed)*sha256.Size
	j.entries = append(j.entries, e)
	j.bytes += e.bytes
	j.trim(now)
}

// cloneChanges copies the lists that the core reuses, and drops large output. It returns the approximate size of the result.
func cloneChanges(c *model.Changes) (bytes int) {
	c.Jobs = slices.Clone(c.Jobs)
	c.Runs = slices.Clone(c.Runs)
	c.Positions = slices.Clone(c.Positions)
	for i := range c.Positions {
		c.Positions[i] = c.Positions[i].Clone()
	}
	c.Outputs = slices.DeleteFunc(slices.Clone(c.Outputs), func(o model.Output) bool {
		fits := bytes+len(o.Data) <= maxKeptOutput
		if fits {
			bytes += len(o.Data)
		}
		return !fits
	})
	bytes += recordOverhead * (1 + len(c.Jobs) + len(c.Runs) + len(c.Positions) + len(c.Files) + len(c.ForgottenJoins))
	for i := range c.Runs {
		if d := c.Runs[i].Detail; d != nil {
			bytes += receivedBytes(d.Inputs, d.ParentResults) + inputBytes(d.Results)
		}
		bytes += len(c.Runs[i].Error)
	}
	for i := range c.Joins {
		bytes += c.Joins[i].Size()
	}
	for _, outcome := range c.TriggerOutcomes {
		bytes += recordOverhead + len(outcome.Error)
		if outcome.Spec != nil {
			bytes += inputBytes(outcome.Spec.Inputs)
		}
	}
	bytes += pagedBytes(c)
	for i := range c.Audit {
		bytes += int(c.Audit[i].Size())
	}
	for _, data := range c.UserStates {
		bytes += len(data.JSON)
	}
	return bytes
}

// pagedBytes returns the approximate size of what the paged rows take in addition to recordOverhead.
func pagedBytes(c *model.Changes) (bytes int) {
	for i := range c.Positions {
		if p := &c.Positions[i]; p.Paging != nil && p.Added != nil {
			bytes += rowOverhead + inputBytes(p.Added.Inputs)
		}
	}
	for i := range c.Jobs {
		if c.Jobs[i].Paging != nil {
			bytes += rowOverhead
		}
	}
	const idBytes = 8
	bytes += idBytes * len(c.ForgottenPositions)
	for _, key := range c.ForgottenJobs {
		bytes += len(key)
	}
	return bytes
}

// trim drops the oldest entries until the journal is within its limits on size and age.
func (j *journal) trim(now time.Duration) {
	for len(j.entries) > 0 && (j.bytes > maxJournalBytes || now-j.entries[0].madeAt > maxRecoveryAge) {
		j.bytes -= j.entries[0].bytes
		j.entries[0] = journalEntry{}
		j.entries = j.entries[1:]
	}
}

func (j *journal) last() *journalEntry {
	if len(j.entries) == 0 {
		return nil
	}
	return &j.entries[len(j.entries)-1]
}

// unconfirmed returns the entry whose commit has an unknown outcome, or nil.
func (j *journal) unconfirmed() *journalEntry {
	if last := j.last(); last != nil && !last.confirmed {
		return last
	}
	return nil
}

func (j *journal) dropUnconfirmed() {
	if e := j.unconfirmed(); e != nil {
		j.bytes -= e.bytes
		j.entries = slices.Delete(j.entries, len(j.entries)-1, len(j.entries))
	}
}

// span returns the numbers of the first and last confirmed commits, or zeros.
func (j *journal) span() (first, last int64) {
	confirmed := j.entries
	if j.unconfirmed() != nil {
		confirmed = confirmed[:len(confirmed)-1]
	}
	if len(confirmed) == 0 {
		return 0, 0
	}
	return confirmed[0].previous.Number + 1, confirmed[len(confirmed)-1].id().Number
}

// after returns the confirmed entry that follows a commit, or nil.
func (j *journal) after(previous store.CommitID) *journalEntry {
	i, found := slices.BinarySearchFunc(j.entries, previous.Number, func(e journalEntry, number int64) int {
		return int(e.previous.Number - number)
	})
	if !found || j.entries[i].previous != previous || !j.entries[i].confirmed {
		return nil
	}
	return &j.entries[i]
}
