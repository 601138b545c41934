package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// movesPerStep bounds how many renamed jobs one step reads the store for.
const movesPerStep = 32

// Move is part of what the store still has under a renamed job's former key.
type Move struct {
	From, To string
	// Runs are queued requests, first due first, and then records of history.
	Runs []model.Run
	// Done says that Runs are the last. Files, the seen files that To lacks, are then given too.
	Done  bool
	Files []model.SeenFile
}

// PendingMoves lists the moves that the next step should be given, with the rest
// of their fields read after the last commit. The caller may leave some out.
func (s *State) PendingMoves() (moves []Move) {
	if len(s.moving) == 0 {
		return nil
	}
	keys := slices.Sorted(maps.Keys(s.moving))
	for _, key := range keys[:min(len(keys), movesPerStep)] {
		moves = append(moves, Move{From: key, To: s.moving[key].RenamedTo})
	}
	return moves
}

// applyMove stores what was read under the job's present key.
func (s *State) applyMove(m *Move, known *knownRequests) {
	from, to := s.jobs[m.From], s.jobs[m.To]
	slices.SortFunc(m.Runs, func(a, b model.Run) int { return cmp.Compare(a.ID, b.ID) })
	for _, record := range m.Runs {
		s.moveRecord(record, from, to, known)
	}
	if !m.Done {
		return
	}
	for _, file := range m.Files {
		s.out.Changes.Files = append(s.out.Changes.Files,
			model.SeenFile{Job: from.Key, Path: file.Path}, model.SeenFile{Job: to.Key, Path: file.Path, Stamp: file.Stamp})
	}
	from.Moving = false
	delete(s.moving, from.Key)
	s.saveJob(from)
}

func (s *State) moveRecord(record model.Run, from, to *job, known *knownRequests) {
	s.freeKey(&record)
	if record.Status == model.Queued {
		s.pull(from, &record)
	}
	record.Job = to.Key
	// The caller used the key again under the new name, before the two jobs were merged.
	if other, used := known.withKey(to.Key, record.Key); used && other.ID > record.ID && record.Status == model.Queued {
		record.End(model.Cancelled, event.ReasonReplaced, s.now)
	}
	if record.Status == model.Queued {
		s.push(to, record)
	} else {
		s.write(&record)
	}
	if record.CancelledBeforeStart() {
		s.freeKey(&record)
	}
	known.note(record)
}

// movingFrom lists the job's former keys under which the store still has some of its data.
func (s *State) movingFrom(j *job) (keys []string) {
	for _, key := range j.formerKeys {
		if s.moving[key] != nil {
			keys = append(keys, key)
		}
	}
	return keys
}
