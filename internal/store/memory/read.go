package memory

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

// Queued returns up to limit of a partition's queued requests that come after the cursor.
func (s *Store) Queued(ctx context.Context, key string, after model.QueueCursor, limit int) ([]model.Run, error) {
	if err := ctx.Err(); err != nil || limit <= 0 {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return store.CollectPage(slices.Values(s.records.queuedAfter(key, after, limit))), nil
}

func (rs *records) queuedAfter(key string, after model.QueueCursor, limit int) []model.Run {
	queue := rs.queues[key]
	if queue == nil {
		return nil
	}
	var runs []model.Run
	from := entry{at: after.DueAt.UnixMilli(), id: after.Run}
	queue.AscendGreaterOrEqual(from, func(e entry) bool {
		if e.at != from.at || e.id != from.id {
			runs = append(runs, e.record.run)
		}
		return len(runs) < limit
	})
	return runs
}

// Files returns the files that the job's watch has seen, ordered by path.
func (s *Store) Files(ctx context.Context, job string) ([]model.SeenFile, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	var files []model.SeenFile
	for _, path := range slices.Sorted(maps.Keys(s.files[job])) {
		files = append(files, model.SeenFile{Job: job, Path: model.Path(path), Stamp: s.files[job][path]})
	}
	return files, nil
}

// Runs returns records, newest first.
func (s *Store) Runs(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	runs := s.search(filter)
	if filter.Paged {
		runs = store.CollectPage(slices.Values(runs))
	}
	return runs, nil
}

func (s *Store) search(filter store.RunFilter) []model.Run {
	if filter.Limit <= 0 {
		filter.Limit = math.MaxInt
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if filter.Job == "" {
		return newest(s.records.all, filter)
	}
	var runs []model.Run
	for _, key := range []string{filter.Job, pruning.AllPartitions(filter.Job)} {
		if h := s.records.histories[key]; h != nil {
			runs = slices.Concat(runs, newest(&h.queued, filter), newest(&h.final, filter))
		}
	}
	for _, r := range s.records.running {
		if r.run.Job == filter.Job && filter.Matches(&r.run) {
			runs = append(runs, r.run)
		}
	}
	slices.SortFunc(runs, func(a, b model.Run) int { return cmp.Compare(b.ID, a.ID) })
	return runs[:min(len(runs), filter.Limit)]
}

func newest(byID *index, filter store.RunFilter) []model.Run {
	var runs []model.Run
	last := entry{id: math.MaxInt64}
	if filter.Before != 0 {
		last.id = filter.Before - 1
	}
	byID.DescendLessOrEqual(last, func(e entry) bool {
		if filter.Matches(&e.record.run) {
			runs = append(runs, e.record.run)
		}
		return len(runs) < filter.Limit
	})
	return runs
}

// Run returns one record, or [store.ErrNoRun].
func (s *Store) Run(ctx context.Context, id event.RunID) (model.Run, error) {
	if err := ctx.Err(); err != nil {
		return model.Run{}, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if r := s.records.get(id); r != nil {
		return r.run, nil
	}
	return model.Run{}, store.ErrNoRun
}

// Output returns a run's stored output, or nil.
func (s *Store) Output(ctx context.Context, id event.RunID) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if r := s.records.get(id); r != nil {
		return cloneOutput(r.output), nil
	}
	return nil, nil
}
