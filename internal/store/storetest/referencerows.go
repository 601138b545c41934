package storetest

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func nameOf(p model.Position) model.TriggerName { return model.TriggerName{Job: p.Job, Name: p.Name} }

func compareNames(a, b model.TriggerName) int {
	return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Name, b.Name))
}

// limited returns the first limit items, or all of them if limit is 0.
func limited[T any](list []T, limit int) []T { return list[:min(cmp.Or(limit, len(list)), len(list))] }

func (m *reference) Triggers(_ context.Context, names ...model.TriggerName) ([]model.Position, error) {
	return filtered(m.positions, func(p model.Position) bool { return p.Added != nil && slices.Contains(names, nameOf(p)) }), nil
}

func (m *reference) Partitions(ctx context.Context, keys ...string) (partitions []model.StoredPartition, _ error) {
	for _, record := range filtered(m.jobs, func(r model.JobRecord) bool { return store.IsPartition(r.Key) && slices.Contains(keys, r.Key) }) {
		queued, err := m.Queued(ctx, record.Key, model.QueueCursor{}, model.QueuedWithPartition)
		if err != nil {
			return nil, err
		}
		retries := m.where(func(r model.Run) bool { return r.Status == model.Retrying && r.PartitionKey() == record.Key })
		partitions = append(partitions, model.StoredPartition{Record: record, State: m.userStates[record.Key].JSON, Retries: retries, Queued: queued})
	}
	return partitions, nil
}

// due applies a filter to the rows of its job. cursorOf returns a cursor without a time for a row that never wakes.
func due[T any](rows []T, filter store.DueFilter, cursorOf func(T) model.WakeCursor) []T {
	rows = slices.DeleteFunc(rows, func(row T) bool { return cursorOf(row).At.IsZero() || cursorOf(row).Compare(filter.After) <= 0 })
	slices.SortFunc(rows, func(a, b T) int { return cursorOf(a).Compare(cursorOf(b)) })
	if later := slices.IndexFunc(rows, func(row T) bool { return cursorOf(row).At.After(filter.Until) }); later >= 0 {
		rows = rows[:later+1]
	}
	return rows[:min(len(rows), filter.Limit)]
}

func (m *reference) DueTriggers(_ context.Context, filter store.DueFilter) ([]model.Position, error) {
	paged := filtered(m.positions, func(p model.Position) bool { return p.Job == filter.Job && p.Paging != nil })
	return due(paged, filter, func(p model.Position) model.WakeCursor { return model.WakeCursor{At: p.Paging.WakeAt, Name: p.Name} }), nil
}

func (m *reference) DuePartitions(_ context.Context, filter store.DueFilter) ([]model.WakeCursor, error) {
	var cursors []model.WakeCursor
	for key, record := range m.jobs {
		if job, name := model.SplitPartitionKey(key); job == filter.Job && record.Paging != nil {
			cursors = append(cursors, model.WakeCursor{At: record.Paging.WakeAt, Name: name})
		}
	}
	return due(cursors, filter, func(cursor model.WakeCursor) model.WakeCursor { return cursor }), nil
}

func (m *reference) ListTriggers(_ context.Context, f store.TriggerFilter) ([]model.Position, error) {
	positions := filtered(m.positions, func(p model.Position) bool {
		return p.Added != nil && (f.Job == "" || p.Job == f.Job) && strings.HasPrefix(p.Name, f.Prefix) &&
			(f.Partition == "" || p.Partition == f.Partition) && compareNames(nameOf(p), f.After) > 0
	})
	slices.SortFunc(positions, func(a, b model.Position) int { return compareNames(nameOf(a), nameOf(b)) })
	return limited(positions, f.Limit), nil
}

func (m *reference) ListPartitions(_ context.Context, f store.PartitionFilter) ([]model.JobRecord, error) {
	return limited(filtered(m.jobs, func(record model.JobRecord) bool {
		job, name := model.SplitPartitionKey(record.Key)
		return job == f.Job && name > f.After && strings.HasPrefix(name, f.Prefix) && (!f.Unhealthy || record.Unhealthy())
	}), f.Limit), nil
}
