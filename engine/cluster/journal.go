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
	maxJournalBytes = 16 << 20
	// maxKeptOutput limits the output that is kept with one commit or result, to leave more space for records.
	maxKeptOutput = 16 << 10
	// recordOverhead is the approximate memory size of a journal entry, a reported run or a result, without its texts.
	recordOverhead = 400
)

// journal holds a leader's latest consecutive commits, oldest first.
// The node replays these commits if the store loses them.
type journal struct {
	entries []journalEntry
	bytes   int
}

type journalEntry struct {
	id, previous store.CommitID
	// changes are kept in encoded form, which is smaller and gives the garbage collector little to scan.
	changes  store.EncodedChanges
	outputs  []model.Output
	consumed []store.InboxEntryID
	// confirmed is false while the outcome of the commit is unknown. Only the last entry can be unconfirmed.
	confirmed bool
	madeAt    time.Duration
	bytes     int
}

func commitOf(ledger *model.Ledger) store.CommitID {
	return store.CommitID{Number: ledger.Commit, Session: ledger.Session}
}

// add appends a commit that is about to be sent. If the last entry is unconfirmed, the new commit replaces it.
func (j *journal) add(e journalEntry) {
	j.dropUnconfirmed()
	if last := j.last(); last != nil && last.id != e.previous {
		*j = journal{}
	}
	e.outputs = outputsToKeep(e.outputs)
	e.bytes = recordOverhead + e.changes.Size() + totalSize(e.outputs, outputSize) + len(e.consumed)*sha256.Size
	j.entries = append(j.entries, e)
	j.bytes += e.bytes
	j.trim(e.madeAt)
}

// outputsToKeep returns the outputs that together fit in maxKeptOutput.
func outputsToKeep(outputs []model.Output) (kept []model.Output) {
	room := maxKeptOutput
	for _, output := range outputs {
		if len(output.Data) <= room {
			room -= len(output.Data)
			kept = append(kept, output)
		}
	}
	return kept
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
	return confirmed[0].previous.Number + 1, confirmed[len(confirmed)-1].id.Number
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
