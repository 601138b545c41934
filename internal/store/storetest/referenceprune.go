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

// finalByJob returns each job's final records, by end time and then id.
func (m *reference) finalByJob() map[string][]model.Run {
	final := m.where(func(r model.Run) bool { return r.Status.Final() })
	slices.SortStableFunc(final, func(a, b model.Run) int { return a.FinishedAt.Compare(b.FinishedAt) })
	jobs := map[string][]model.Run{}
	for _, r := range final {
		jobs[r.Job] = append(jobs[r.Job], r)
	}
	return jobs
}

func (m *reference) pruneByAge(keep store.Retention) {
	for job, records := range m.finalByJob() {
		_, hasJobRecord := m.jobs[job]
		for i, r := range records {
			if r.FinishedAt.Before(keep.Before) && (!hasJobRecord || len(records)-i > keep.Newest) {
				m.pruneRecord(r)
			}
		}
	}
}

func (m *reference) pruneByCount(maxRuns int) {
	for _, records := range m.finalByJob() {
		var successes, failures []model.Run
		for _, r := range records {
			if r.Status == model.Succeeded {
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
	recordKind := pruning.KindOf(r.Status)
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
		for {
			var total, ofKind, largest int64
			var oldest model.Run
			for _, records := range sortedValues(m.finalByJob()) {
				var ofJob int64
				for _, r := range records {
					total += pruning.RecordBytes(&r) + pruning.OutputBytes(m.outputs[r.ID])
					ofJob += m.bytesOf(r, kind)
				}
				ofKind += ofJob
				if ofJob > largest {
					largest = ofJob
					oldest = records[slices.IndexFunc(records, func(r model.Run) bool { return m.bytesOf(r, kind) > 0 })]
				}
			}
			if total <= maxSize || kind != pruning.Failure && ofKind <= maxSize/20 {
				break
			}
			if kind.IsOutput() {
				delete(m.outputs, oldest.ID)
			} else {
				m.pruneRecord(oldest)
			}
		}
	}
}

func (m *reference) pruneRecord(r model.Run) {
	m.remove(r.ID)
	if _, hasJobRecord := m.jobs[r.Job]; !hasJobRecord {
		return
	}
	pruned := store.Pruned{Any: store.TimeRange{First: earlier(r.ScheduledAt, r.FinishedAt), Last: earlier(r.LastAt, r.FinishedAt)}}
	times := store.TimeRange{First: r.ScheduledAt, Last: r.LastAt}
	switch {
	case r.Status != model.Succeeded:
	case r.Detail != nil && (r.Detail.Backfill || r.Detail.Rerun != nil):
		pruned.Backfilled = times
	case r.TriggerID != 0:
		pruned.Succeeded = times
	}
	m.addPruned(r.Job, pruned)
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
