package core

import (
	"cmp"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxMovesPerStep is the largest number of renamed jobs whose stored data one step moves.
const maxMovesPerStep = 32

// Move is one page of a renamed job's stored data, to be moved from the former key From to the current key To.
type Move struct {
	From, To string
	// QueuedOnly means that history must not be read yet. Done is then false for a job, and for a partition it means that
	// no requests remain. From and To are partition keys in that case.
	QueuedOnly bool
	// Runs holds the job's queued requests, in queue order. When no requests remain, it holds history records instead.
	Runs []model.Run
	// Done means that this is the last page. Files then lists the watched files that were seen under From and not under
	// To.
	Done  bool
	Files []model.SeenFile
}

// PendingMoves lists the renamed jobs whose stored data must still be moved. It sets From, To and QueuedOnly. The caller reads
// the other fields from the store, and passes the moves in Inputs.Moves. It may leave some for a later step.
func (s *State) PendingMoves() (moves []Move) {
	for former := range s.renamer.moving.all() {
		// A job's history is moved last, and includes that of its partitions.
		queuedOnly := former.partition != nil || former.rowsOrEmpty().anyLeft()
		if queuedOnly && former.partition == nil && former.Queued == 0 {
			continue
		}
		to := model.PartitionKey(former.root().extra().RenamedTo, former.partitionName())
		moves = append(moves, Move{From: former.Key, To: to, QueuedOnly: queuedOnly})
		if len(moves) == maxMovesPerStep {
			break
		}
	}
	return moves
}

// applyMoves saves the records and files of each move under the job's current key.
func (r *renamer) applyMoves(moves []Move, found *foundRecords) {
	for _, move := range moves {
		from, to := r.jobs.byKey[move.From], r.jobs.getOrAdd(move.To)
		slices.SortFunc(move.Runs, func(a, b model.Run) int { return cmp.Compare(a.ID, b.ID) })
		for _, record := range move.Runs {
			r.moveRecord(record, from, to, found)
		}
		parent := to.root()
		if !to.active() && to.partition != nil && to.partition.nodeLeft != nil && parent.active() && parent.def.EachNode {
			r.awaitLeftNode(to) // Its grace period may have ended before these requests arrived.
		}
		if move.Done {
			r.finishMove(from, to, move.Files)
		}
	}
}

func (r *renamer) moveRecord(record model.Run, from, to *job, found *foundRecords) {
	r.freeKey(&record)
	record.Job = to.root().Key
	if record.Status == model.Queued {
		r.requests.remove(from, &record)
		// A caller may have reused this request key under the job's new name before this request was moved. The newer
		// request then replaces this request.
		if other, used := found.withKey(record.Job, record.Key); used && other.ID > record.ID {
			record.End(model.Cancelled, event.ReasonReplaced, r.Now)
		}
	}
	if record.Status == model.Queued {
		r.requests.push(to, record)
	} else {
		r.writeRecord(&record)
	}
	if record.CancelledBeforeStart() {
		r.freeKey(&record)
	}
	found.put(record)
}

func (r *renamer) finishMove(from, to *job, files []model.SeenFile) {
	for _, file := range files {
		deleted := model.SeenFile{Job: from.Key, Path: file.Path}
		moved := model.SeenFile{Job: to.Key, Path: file.Path, Stamp: file.Stamp}
		r.batch.Changes.Files = append(r.batch.Changes.Files, deleted, moved)
	}
	from.Moving = false
	if from.partition != nil {
		from.partition.discarded = true
	}
	r.moving.remove(from)
	r.saveJob(from)
}
