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

// forgetful is a store with no history, so a long forecast needs no more memory
// than a short one. It keeps the runs in progress itself, which is much quicker.
type forgetful struct {
	store.Store
	running map[event.RunID]model.Run
	queued  map[event.RunID]bool
}

func newForgetful() *forgetful {
	return &forgetful{memory.New(), map[event.RunID]model.Run{}, map[event.RunID]bool{}}
}

func (s *forgetful) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	rest := *changes
	rest.Runs, rest.Withdrawn = nil, nil
	for i := range changes.Runs {
		record := &changes.Runs[i]
		if s.queued[record.ID] {
			delete(s.queued, record.ID)
			rest.Withdrawn = append(rest.Withdrawn, record.ID)
		}
		switch {
		case record.Status == model.Queued:
			delete(s.running, record.ID)
			s.queued[record.ID], rest.Runs = true, append(rest.Runs, *record)
		case record.Status.Final():
			delete(s.running, record.ID)
		default:
			s.running[record.ID] = *record
		}
	}
	return s.Store.Commit(ctx, epoch, &rest)
}

func (s *forgetful) Load(ctx context.Context) (model.Snapshot, error) {
	snapshot, err := s.Store.Load(ctx)
	for _, id := range slices.Sorted(maps.Keys(s.running)) {
		snapshot.Running = append(snapshot.Running, s.running[id])
	}
	return snapshot, err
}
