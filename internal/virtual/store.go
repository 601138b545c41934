package virtual

import (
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
	queued  map[event.RunID]bool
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
		if s.queued[record.ID] {
			delete(s.queued, record.ID)
			rest.Withdrawn = append(rest.Withdrawn, record.ID)
		}
		switch {
		case record.Status == model.Queued:
			delete(s.running, record.ID)
			s.queued[record.ID] = true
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
	for _, id := range slices.Sorted(maps.Keys(s.running)) {
		snapshot.Running = append(snapshot.Running, s.running[id])
	}
	return snapshot, err
}
