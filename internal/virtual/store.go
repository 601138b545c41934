package virtual

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
)

// historylessStore keeps no finished records, so a long forecast needs no more memory than
// a short one. It keeps the runs in progress in a map, which is much faster than the memory store.
type historylessStore struct {
	store.Store
	running map[event.RunID]model.Run
	// stored has the records that are in the inner store.
	stored map[event.RunID]bool
}

func newHistorylessStore() *historylessStore {
	return &historylessStore{memory.New(), map[event.RunID]model.Run{}, map[event.RunID]bool{}}
}

func (s *historylessStore) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	rest := *changes
	rest.Runs = nil
	rest.Withdrawn = nil
	for i := range changes.Runs {
		record := &changes.Runs[i]
		if s.stored[record.ID] {
			delete(s.stored, record.ID)
			rest.Withdrawn = append(rest.Withdrawn, record.ID)
		}
		switch {
		// The inner store needs a partition's unfinished runs to bring the partition into memory.
		case record.Status == model.Queued, record.Partition != "" && !record.Status.Final():
			delete(s.running, record.ID)
			s.stored[record.ID] = true
			rest.Runs = append(rest.Runs, *record)
		case record.Status.Final():
			delete(s.running, record.ID)
		default:
			s.running[record.ID] = *record
		}
	}
	return s.Store.Commit(ctx, epoch, &rest)
}

func (s *historylessStore) Load(ctx context.Context) (model.Snapshot, error) {
	snapshot, err := s.Store.Load(ctx)
	snapshot.Running = slices.AppendSeq(snapshot.Running, maps.Values(s.running))
	slices.SortFunc(snapshot.Running, func(a, b model.Run) int { return cmp.Compare(a.ID, b.ID) })
	return snapshot, err
}
