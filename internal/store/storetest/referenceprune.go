package storetest

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

func (m *reference) Prune(_ context.Context, keep store.Retention) error {
	maps.DeleteFunc(m.keys, func(_ [2]string, r model.Run) bool { return r.Status.Final() && r.FinishedAt.Before(keep.Before) })
	m.pruneByAge(keep)
	if keep.MaxRuns > 0 {
		m.pruneByCount(keep.MaxRuns)
	}
	if keep.MaxSize > 0 {
		m.pruneBySize(keep.MaxSize)
	}
	return nil
}

func (m *reference) Pruned(_ context.Context, job string) (store.Pruned, error) {
	return m.pruned[job], nil
}

// finalBy groups the final records by key. Each group is ordered by end time and then id.
func (m *reference) finalBy(key func(*model.Run) string) map[string][]model.Run {
	final := m.where(func(r model.Run) bool { return r.Status.Final() })
	slices.SortStableFunc(final, func(a, b model.Run) int { return a.FinishedAt.Compare(b.FinishedAt) })
	groups := map[string][]model.Run{}
	for _, r := range final {
		groups[key(&r)] = append(groups[key(&r)], r)
	}
	return groups
}

func (m *reference) pruneByAge(keep store.Retention) {
	for key, records := range m.finalBy((*model.Run).PartitionKey) {
		_, hasJobRecord := m.jobs[key]
		for i, r := range records {
			if r.FinishedAt.Before(keep.Before) && (!hasJobRecord || len(records)-i > keep.Newest) {
				m.pruneRecord(r)
			}
		}
	}
}

func (m *reference) pruneByCount(maxRuns int) {
	for _, records := range m.finalBy((*model.Run).PartitionKey) {
		var successes, failures []model.Run
		for _, r := range records {
			if r.CountsAsSuccess() {
				successes = append(successes, r)
			} else {
				failures = append(failures, r)
			}
		}
		for len(failures) > maxRuns {
			m.pruneRecord(failures[0])
			failures = failures[1:]
		}
		for len(successes)+len(failures) > maxRuns && len(successes) > (maxRuns+1)/2 {
			m.pruneRecord(successes[0])
			successes = successes[1:]
		}
	}
}

// bytesOf returns the size of the record or of its output, whichever is of that kind, or else 0.
func (m *reference) bytesOf(r model.Run, kind pruning.Kind) int64 {
	recordKind := pruning.KindOf(&r)
	switch kind {
	case recordKind:
		return pruning.RecordBytes(&r)
	case recordKind.Output():
		return pruning.OutputBytes(m.outputs[r.ID])
	}
	return 0
}

func (m *reference) pruneBySize(maxSize int64) {
	for _, kind := range []pruning.Kind{pruning.SuccessOutput, pruning.FailureOutput, pruning.Success, pruning.Failure} {
		for m.isTooLarge(kind, maxSize) {
			oldest := m.nextBySize(kind)
			if kind.IsOutput() {
				delete(m.outputs, oldest.ID)
			} else {
				m.pruneRecord(oldest)
			}
		}
	}
}

func (m *reference) isTooLarge(kind pruning.Kind, maxSize int64) bool {
	var total, ofKind int64
	for _, r := range m.runs {
		if r.Status.Final() {
			total += pruning.RecordBytes(&r) + pruning.OutputBytes(m.outputs[r.ID])
			ofKind += m.bytesOf(r, kind)
		}
	}
	return total > maxSize && (kind == pruning.Failure || ofKind > maxSize/20)
}

// nextBySize returns the record that loses its item of that kind next.
func (m *reference) nextBySize(kind pruning.Kind) model.Run {
	oldest, _ := m.oldestOfLargest(m.finalBy(func(r *model.Run) string { return pruning.JobHistory(r.Job, r.Partition) }), kind)
	if oldest.Partition == "" {
		return oldest
	}
	partitions := m.finalBy((*model.Run).PartitionKey)
	maps.DeleteFunc(partitions, func(_ string, records []model.Run) bool {
		return records[0].Job != oldest.Job || records[0].Partition == ""
	})
	if ofPartition, bytes := m.oldestOfLargest(partitions, kind); bytes >= pruning.LargePartition {
		return ofPartition
	}
	return oldest
}

// oldestOfLargest finds the group with the most bytes of a kind. It returns the group's oldest record with an item of
// that kind, and the group's bytes.
func (m *reference) oldestOfLargest(groups map[string][]model.Run, kind pruning.Kind) (oldest model.Run, largest int64) {
	for _, records := range sortedValues(groups) {
		var bytes int64
		for _, r := range records {
			bytes += m.bytesOf(r, kind)
		}
		if bytes > largest {
			largest = bytes
			oldest = records[slices.IndexFunc(records, func(r model.Run) bool { return m.bytesOf(r, kind) > 0 })]
		}
	}
	return oldest, largest
}

func (m *reference) pruneRecord(r model.Run) {
	m.remove(r.ID)
	pruned := store.Pruned{Any: store.TimeRange{First: earlier(r.ScheduledAt, r.FinishedAt), Last: earlier(r.LastAt, r.FinishedAt)}}
	times := store.TimeRange{First: r.ScheduledAt, Last: r.LastAt}
	switch {
	case !r.CountsAsSuccess():
	case r.Detail != nil && (r.Detail.Backfill || r.Detail.Rerun != nil):
		pruned.Backfilled = times
	case r.TriggerID != 0:
		pruned.Succeeded = times
	}
	for _, key := range []string{r.Job, r.PartitionKey()} {
		if _, hasJobRecord := m.jobs[key]; hasJobRecord {
			m.addPruned(key, pruned)
		}
	}
}

func (m *reference) addPruned(job string, more store.Pruned) {
	old := m.pruned[job]
	m.pruned[job] = store.Pruned{
		Any: union(old.Any, more.Any), Succeeded: union(old.Succeeded, more.Succeeded), Backfilled: union(old.Backfilled, more.Backfilled),
	}
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func union(a, b store.TimeRange) store.TimeRange {
	switch {
	case a.Last.IsZero():
		return b
	case b.Last.IsZero():
		return a
	}
	return store.TimeRange{First: earlier(a.First, b.First), Last: slices.MaxFunc([]time.Time{a.Last, b.Last}, time.Time.Compare)}
}
