package memory

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

// Prune deletes the records, output and keys that are past the retention limits.
func (s *Store) Prune(ctx context.Context, keep store.Retention) error {
	const keysPerLock = 500
	for more := true; more; {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.mu.Lock()
		for i := 0; more && i < keysPerLock; i++ {
			more = s.keys.expireOne(keep.Before)
		}
		s.mu.Unlock()
	}
	return s.pruner.Prune(ctx, pruningStore{s}, keep, nil)
}

// Pruned returns the scheduled times of the job's records that Prune has deleted.
func (s *Store) Pruned(ctx context.Context, job string) (store.Pruned, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return pruning.PrunedOf(s.pruned[job]), ctx.Err()
}

// addPruned extends the job's span of the same kind to cover span.
func (s *Store) addPruned(job string, span pruning.Span) {
	spans := s.pruned[job]
	if i := slices.IndexFunc(spans, func(old pruning.Span) bool { return old.Kind == span.Kind }); i >= 0 {
		spans[i] = spans[i].Union(span)
		return
	}
	span.Job = job
	s.pruned[job] = append(spans, span)
}

// pruningStore implements [pruning.Store].
type pruningStore struct{ *Store }

func (s pruningStore) Changed(ctx context.Context) (jobs []string, all bool, err error) {
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.records.changed {
		jobs = append(jobs, h.key)
		h.changed = false
		if h.empty() {
			delete(s.records.histories, h.key)
		}
	}
	s.records.changed = nil
	return jobs, false, nil
}

func (s pruningStore) Usage(ctx context.Context, jobs []string) ([]pruning.Usage, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	usages := make([]pruning.Usage, len(jobs))
	for i, job := range jobs {
		if h := s.records.histories[job]; h != nil {
			usages[i] = s.usageOf(h)
		}
	}
	return usages, ctx.Err()
}

func (s *Store) usageOf(h *history) pruning.Usage {
	usage := pruning.Usage{OldestEnd: math.MaxInt64}
	_, usage.HasJobRecord = s.jobs[h.key]
	for kind := range pruning.Kinds {
		usage.Tallies[kind] = h.tally(kind)
		if oldest, found := h.byEnd[kind].Min(); found {
			usage.OldestEnd = min(usage.OldestEnd, oldest.at)
		}
	}
	return usage
}

func (s pruningStore) Oldest(ctx context.Context, requests []pruning.Request) ([][]pruning.Item, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	lists := make([][]pruning.Item, len(requests))
	for i, request := range requests {
		h := cmp.Or(s.records.histories[request.History], s.records.partitions[request.History])
		if h == nil {
			continue
		}
		h.byEnd[request.Kind].AscendLessThan(entry{at: request.Before, id: math.MinInt64}, func(e entry) bool {
			lists[i] = append(lists[i], e.record.item(request.Kind))
			return int64(len(lists[i])) < request.Limit
		})
	}
	return lists, ctx.Err()
}

func (r *record) item(kind pruning.Kind) pruning.Item {
	run := &r.run
	item := pruning.Item{Job: run.Job, Partition: run.Partition, Kind: kind, Run: run.ID, FinishedAt: run.FinishedAt.UnixMilli()}
	if kind.IsOutput() {
		item.Bytes = pruning.OutputBytes(r.output)
		return item
	}
	item.Bytes = r.size
	item.OutputBytes = pruning.OutputBytes(r.output)
	item.ScheduledAt = run.ScheduledAt.UnixMilli()
	item.LastAt = run.LastAt.UnixMilli()
	item.Scheduled = run.TriggerID != 0
	item.Backfill = run.Detail != nil && (run.Detail.Backfill || run.Detail.Rerun != nil)
	return item
}

func (s pruningStore) Delete(ctx context.Context, items []pruning.Item) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, span := range pruning.Spans(items) {
		if _, hasJobRecord := s.jobs[span.Job]; hasJobRecord {
			s.addPruned(span.Job, span)
		}
	}
	for _, item := range items {
		r := s.records.get(item.Run)
		switch {
		case r == nil || !r.run.Status.Final() || r.run.Job != item.Job || r.run.FinishedAt.UnixMilli() != item.FinishedAt:
			// A commit has changed the record since it was listed.
		case item.Kind.IsOutput():
			s.records.setOutput(r, nil)
		default:
			s.records.remove(r)
		}
	}
	return nil
}
