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

// historylessStore keeps no finished records, so a long forecast needs no more memory than a short one.
type historylessStore struct {
	store.Store
	// willRestart means that an engine will restart. If not, the store also drops the rows that only Load returns.
	willRestart bool
	// running has the runs in progress. A map is much faster than the memory store.
	running map[event.RunID]model.Run
	// stored has the records that are in the inner store.
	stored map[event.RunID]bool
	// rest is the part of a commit that goes to the inner store. It is a field to save an allocation.
	rest model.Changes
}

func newHistorylessStore(willRestart bool) *historylessStore {
	return &historylessStore{Store: memory.New(), willRestart: willRestart, running: map[event.RunID]model.Run{}, stored: map[event.RunID]bool{}}
}

func (s *historylessStore) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	rest := &s.rest
	*rest = *changes
	rest.Runs = nil
	rest.Withdrawn = nil
	if !s.willRestart {
		rest.Jobs = keepOnly(changes.Jobs, func(j *model.JobRecord) bool { return isPartition(j.Key) })
		rest.Positions = keepOnly(changes.Positions, func(p *model.Position) bool { return p.Added != nil || isPartition(p.Job) })
	}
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
		case s.willRestart:
			s.running[record.ID] = *record
		}
	}
	return s.Store.Commit(ctx, epoch, rest)
}

func isPartition(key string) bool {
	_, partition := model.SplitPartitionKey(key)
	return partition != ""
}

// keepOnly returns a new list of the items for which keep is true.
func keepOnly[T any](items []T, keep func(*T) bool) (kept []T) {
	for i := range items {
		if keep(&items[i]) {
			kept = append(kept, items[i])
		}
	}
	return kept
}

func (s *historylessStore) Load(ctx context.Context) (model.Snapshot, error) {
	snapshot, err := s.Store.Load(ctx)
	snapshot.Running = slices.AppendSeq(snapshot.Running, maps.Values(s.running))
	slices.SortFunc(snapshot.Running, func(a, b model.Run) int { return cmp.Compare(a.ID, b.ID) })
	return snapshot, err
}
