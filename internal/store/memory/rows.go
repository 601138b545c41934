package memory

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/btree"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// rowKey is the key of an added trigger or a partition in an index. Each index leaves the fields that it does not
// order by at zero.
type rowKey struct {
	// at is a time that is ordered before the job, and wakeAt is one that is ordered within it.
	at        int64
	job       string
	partition string
	wakeAt    int64
	name      string
	id        model.TriggerID
}

type rowIndex = btree.BTreeG[rowKey]

func newRowIndex() *rowIndex {
	return btree.NewG(btreeDegree, func(a, b rowKey) bool {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.job, b.job), cmp.Compare(a.partition, b.partition),
			cmp.Compare(a.wakeAt, b.wakeAt), cmp.Compare(a.name, b.name), cmp.Compare(a.id, b.id)) < 0
	})
}

// rowIndexes index the added triggers and the partitions.
type rowIndexes struct {
	triggersByName, triggersByPartition, triggersByWakeTime     *rowIndex
	partitionsByName, partitionsByWakeTime, unhealthyPartitions *rowIndex
}

func newRowIndexes() rowIndexes {
	return rowIndexes{newRowIndex(), newRowIndex(), newRowIndex(), newRowIndex(), newRowIndex(), newRowIndex()}
}

// indexUpdate is the method of rowIndex that inserts a key, or the method that deletes one.
type indexUpdate func(*rowIndex, rowKey) (rowKey, bool)

func (x *rowIndexes) updateTrigger(update indexUpdate, p *model.Position) {
	if p.Added == nil {
		return
	}
	update(x.triggersByName, rowKey{job: p.Job, name: p.Name, id: p.ID})
	if p.Partition != "" {
		update(x.triggersByPartition, rowKey{job: p.Job, partition: p.Partition, name: p.Name, id: p.ID})
	}
	if p.Paging != nil && !p.Paging.WakeAt.IsZero() {
		update(x.triggersByWakeTime, rowKey{job: p.Job, wakeAt: p.Paging.WakeAt.UnixMilli(), name: p.Name, id: p.ID})
	}
}

func (x *rowIndexes) updatePartition(update indexUpdate, record *model.JobRecord) {
	job, name := model.SplitPartitionKey(record.Key)
	if name == "" {
		return
	}
	update(x.partitionsByName, rowKey{job: job, name: name})
	if record.Unhealthy() {
		update(x.unhealthyPartitions, rowKey{job: job, name: name})
	}
	if record.Paging != nil && !record.Paging.WakeAt.IsZero() {
		update(x.partitionsByWakeTime, rowKey{job: job, wakeAt: record.Paging.WakeAt.UnixMilli(), name: name})
	}
}

func (s *Store) putPosition(position model.Position) {
	stored := s.positions[position.ID]
	if stored == nil {
		stored = new(model.Position)
		s.positions[position.ID] = stored
	}
	s.rows.updateTrigger((*rowIndex).Delete, stored)
	*stored = position
	s.rows.updateTrigger((*rowIndex).ReplaceOrInsert, stored)
}

func (s *Store) deletePosition(id model.TriggerID) {
	if old, found := s.positions[id]; found {
		s.rows.updateTrigger((*rowIndex).Delete, old)
		delete(s.positions, id)
	}
}

func (s *Store) putJobRecord(record model.JobRecord) {
	stored := s.jobs[record.Key]
	if stored == nil {
		stored = new(model.JobRecord)
		s.jobs[record.Key] = stored
	}
	s.rows.updatePartition((*rowIndex).Delete, stored)
	*stored = record
	s.rows.updatePartition((*rowIndex).ReplaceOrInsert, stored)
}

func (s *Store) deleteJobRecord(key string) {
	if old, found := s.jobs[key]; found {
		s.rows.updatePartition((*rowIndex).Delete, old)
		delete(s.jobs, key)
	}
}

// Triggers returns the added triggers with those names that exist.
func (s *Store) Triggers(ctx context.Context, names ...model.TriggerName) ([]model.Position, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var positions []model.Position
	for _, name := range names {
		first := rowKey{job: name.Job, name: name.Name}
		end := rowKey{job: name.Job, name: name.Name, id: math.MaxInt64}
		s.rows.triggersByName.AscendRange(first, end, func(key rowKey) bool {
			positions = append(positions, s.positions[key.id].Clone())
			return true
		})
	}
	return positions, ctx.Err()
}

// Partitions returns the partitions with those keys that exist.
func (s *Store) Partitions(ctx context.Context, keys ...string) ([]model.StoredPartition, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var partitions []model.StoredPartition
	var budget store.InputBudget
	for _, key := range keys {
		record, found := s.jobs[key]
		if !found || !store.IsPartition(key) {
			continue
		}
		partition := model.StoredPartition{Record: *record, State: bytes.Clone(s.userStates[key])}
		retries := s.records.retries[key]
		for _, id := range slices.Sorted(maps.Keys(retries)) {
			partition.Retries = append(partition.Retries, budget.Fit(retries[id].run))
		}
		for _, run := range s.records.queuedAfter(key, model.QueueCursor{}, model.QueuedWithPartition) {
			partition.Queued = append(partition.Queued, budget.Fit(run))
		}
		partitions = append(partitions, partition)
	}
	return partitions, ctx.Err()
}

// DueTriggers returns paged triggers in the order of their wake times.
func (s *Store) DueTriggers(ctx context.Context, filter store.DueFilter) ([]model.Position, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.positionsOf(dueKeys(s.rows.triggersByWakeTime, filter)), ctx.Err()
}

// DuePartitions returns the cursors of paged partitions in the order of their wake times.
func (s *Store) DuePartitions(ctx context.Context, filter store.DueFilter) ([]model.WakeCursor, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var cursors []model.WakeCursor
	for _, key := range dueKeys(s.rows.partitionsByWakeTime, filter) {
		cursors = append(cursors, model.WakeCursor{At: time.UnixMilli(key.wakeAt).UTC(), Name: key.name})
	}
	return cursors, ctx.Err()
}

func dueKeys(index *rowIndex, filter store.DueFilter) []rowKey {
	var keys []rowKey
	after := rowKey{job: filter.Job, wakeAt: filter.After.At.UnixMilli(), name: filter.After.Name, id: math.MaxInt64}
	index.AscendGreaterOrEqual(after, func(key rowKey) bool {
		if key.job != filter.Job || len(keys) >= filter.Limit {
			return false
		}
		keys = append(keys, key)
		return key.wakeAt <= filter.Until.UnixMilli()
	})
	return keys
}

func (s *Store) positionsOf(keys []rowKey) []model.Position {
	var positions []model.Position
	for _, key := range keys {
		positions = append(positions, s.positions[key.id].Clone())
	}
	return positions
}

// ListTriggers returns added triggers, ordered by job and then by name.
func (s *Store) ListTriggers(ctx context.Context, filter store.TriggerFilter) ([]model.Position, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	index := s.rows.triggersByName
	if filter.Partition != "" {
		index = s.rows.triggersByPartition
	}
	first := rowKey{job: filter.After.Job, name: filter.After.Name, id: math.MaxInt64}
	if filter.Job != "" {
		after, hasMore := filter.AfterName()
		if !hasMore {
			return nil, ctx.Err()
		}
		first = firstKey(filter.Job, filter.Prefix, after)
		first.partition = filter.Partition
	}
	keys := listKeys(index, first, filter.Limit, func(key rowKey) bool {
		return filter.Job == "" || key.job == filter.Job && key.partition == filter.Partition && strings.HasPrefix(key.name, filter.Prefix)
	})
	return s.positionsOf(keys), ctx.Err()
}

// ListPartitions returns the records of a job's partitions, ordered by name.
func (s *Store) ListPartitions(ctx context.Context, filter store.PartitionFilter) ([]model.JobRecord, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	index := s.rows.partitionsByName
	if filter.Unhealthy {
		index = s.rows.unhealthyPartitions
	}
	keys := listKeys(index, firstKey(filter.Job, filter.Prefix, filter.After), filter.Limit, func(key rowKey) bool {
		return key.job == filter.Job && strings.HasPrefix(key.name, filter.Prefix)
	})
	var records []model.JobRecord
	for _, key := range keys {
		records = append(records, *s.jobs[model.PartitionKey(key.job, key.name)])
	}
	return records, ctx.Err()
}

// firstKey returns the lower bound of the job's names that have the prefix and are greater than after.
func firstKey(job, prefix, after string) rowKey {
	if prefix > after {
		return rowKey{job: job, name: prefix}
	}
	return rowKey{job: job, name: after, id: math.MaxInt64}
}

// listKeys returns up to limit keys from first on, or all of them if limit is 0. It stops at the first key that is
// not in range.
func listKeys(index *rowIndex, first rowKey, limit int, inRange func(rowKey) bool) []rowKey {
	var keys []rowKey
	index.AscendGreaterOrEqual(first, func(key rowKey) bool {
		if !inRange(key) {
			return false
		}
		keys = append(keys, key)
		return len(keys) != limit
	})
	return keys
}
