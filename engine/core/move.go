package core

import (
	"cmp"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxMovesPerStep bounds how many renamed jobs one step reads the store for.
const maxMovesPerStep = 32

// Move is one page of what the store still has under a renamed job's former key.
type Move struct {
	From, To string
	// Runs are queued requests in order, or records of history once no request is left.
	Runs []model.Run
	// Done means that this is the last page. Files then has the seen files that To lacks.
	Done  bool
	Files []model.SeenFile
}

// PendingMoves lists the moves that the next step should be given. The caller
// fills in the fields other than From and To. It may leave some moves for a later step.
func (s *State) PendingMoves() (moves []Move) {
	for _, former := range s.renamer.moving.page("", maxMovesPerStep) {
		moves = append(moves, Move{From: former.Key, To: former.RenamedTo})
	}
	return moves
}

// applyMoves stores what was read under each job's current key.
func (r *renamer) applyMoves(moves []Move, found *foundRecords) {
	for _, move := range moves {
		from, to := r.jobs.byKey[move.From], r.jobs.byKey[move.To]
		slices.SortFunc(move.Runs, func(a, b model.Run) int { return cmp.Compare(a.ID, b.ID) })
		for _, record := range move.Runs {
			r.moveRecord(record, from, to, found)
		}
		if move.Done {
			r.finishMove(from, to, move.Files)
		}
	}
}

func (r *renamer) moveRecord(record model.Run, from, to *job, found *foundRecords) {
	r.freeKey(&record)
	record.Job = to.Key
	if record.Status == model.Queued {
		r.requests.remove(from, &record)
		// A caller may have used the same key under the new name, before the two jobs were merged.
		if other, used := found.withKey(to.Key, record.Key); used && other.ID > record.ID {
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
	r.moving.remove(from)
	r.saveJob(from)
}
