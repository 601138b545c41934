package storetest

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
)

func (m *model) Prune(_ context.Context, keep engine.Retention) error {
	maps.DeleteFunc(m.keys, func(_ [2]string, r core.Run) bool { return r.Status.Final() && r.FinishedAt.Before(keep.Before) })
	m.pruneByAge(keep)
	if keep.MaxRuns > 0 {
		m.pruneByCount(keep.MaxRuns)
	}
	if keep.MaxSize > 0 {
		m.pruneBySize(keep.MaxSize)
	}
	return nil
}

func (m *model) Pruned(_ context.Context, job string) (engine.Pruned, error) {
	return m.pruned[job], nil
}

// finalByJob returns each job's final records, by end time and then id.
func (m *model) finalByJob() map[string][]core.Run {
	final := m.where(func(r core.Run) bool { return r.Status.Final() })
	slices.SortStableFunc(final, func(a, b core.Run) int { return a.FinishedAt.Compare(b.FinishedAt) })
	jobs := map[string][]core.Run{}
	for _, r := range final {
		jobs[r.Job] = append(jobs[r.Job], r)
	}
	return jobs
}

func (m *model) pruneByAge(keep engine.Retention) {
	for job, records := range m.finalByJob() {
		_, hasState := m.jobs[job]
		for i, r := range records {
			if r.FinishedAt.Before(keep.Before) && (!hasState || len(records)-i > keep.Newest) {
				m.pruneRecord(r)
			}
		}
	}
}

func (m *model) pruneByCount(maxRuns int) {
	for _, records := range m.finalByJob() {
		var successes, failures []core.Run
		for _, r := range records {
			if r.Status == core.Succeeded {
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

// bytesOf returns how much of a kind a record has.
func (m *model) bytesOf(r core.Run, kind pruning.Kind) int64 {
	switch own := pruning.KindOf(r.Status); kind {
	case own:
		return pruning.RecordBytes(&r)
	case own.Output():
		return pruning.OutputBytes(m.outputs[r.ID])
	}
	return 0
}

func (m *model) pruneBySize(maxSize int64) {
	for _, kind := range []pruning.Kind{pruning.SuccessOutput, pruning.FailureOutput, pruning.Success, pruning.Failure} {
		for {
			var total, ofKind, most int64
			var oldest core.Run
			for _, records := range inOrder(m.finalByJob()) {
				var ofJob int64
				for _, r := range records {
					total += pruning.RecordBytes(&r) + pruning.OutputBytes(m.outputs[r.ID])
					ofJob += m.bytesOf(r, kind)
				}
				ofKind += ofJob
				if ofJob > most {
					most = ofJob
					oldest = records[slices.IndexFunc(records, func(r core.Run) bool { return m.bytesOf(r, kind) > 0 })]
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

func (m *model) pruneRecord(r core.Run) {
	m.remove(r.ID)
	if _, hasState := m.jobs[r.Job]; !hasState {
		return
	}
	pruned := engine.Pruned{Any: engine.TimeRange{First: earlier(r.ScheduledAt, r.FinishedAt), Last: earlier(r.LastAt, r.FinishedAt)}}
	switch times := (engine.TimeRange{First: r.ScheduledAt, Last: r.LastAt}); {
	case r.Status != core.Succeeded:
	case r.Detail != nil && r.Detail.Backfill:
		pruned.Backfilled = times
	case r.TriggerID != 0:
		pruned.Succeeded = times
	}
	m.addPruned(r.Job, pruned)
}

func (m *model) addPruned(job string, more engine.Pruned) {
	old := m.pruned[job]
	m.pruned[job] = engine.Pruned{
		Any: union(old.Any, more.Any), Succeeded: union(old.Succeeded, more.Succeeded), Backfilled: union(old.Backfilled, more.Backfilled),
	}
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func union(a, b engine.TimeRange) engine.TimeRange {
	switch {
	case a.Last.IsZero():
		return b
	case b.Last.IsZero():
		return a
	}
	return engine.TimeRange{First: earlier(a.First, b.First), Last: slices.MaxFunc([]time.Time{a.Last, b.Last}, time.Time.Compare)}
}
