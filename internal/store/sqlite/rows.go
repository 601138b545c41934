package sqlite

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// The scheduling loop reads rows at every step. So a Store reads them with the writer, whose page cache stays valid
// from one commit to the next. A History has no writer.

// Triggers returns the added triggers with those names that exist.
func (s *Store) Triggers(ctx context.Context, names ...model.TriggerName) (positions []model.Position, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) { positions = w.readTriggers(names) })
	return positions, err
}

// Triggers returns the added triggers with those names that exist.
func (h *History) Triggers(ctx context.Context, names ...model.TriggerName) (positions []model.Position, err error) {
	err = h.readInTransaction(ctx, func(c *conn) { positions = c.readTriggers(names) })
	return positions, err
}

func (c *conn) readTriggers(names []model.TriggerName) (positions []model.Position) {
	const query = `SELECT document FROM positions INDEXED BY triggers_by_name WHERE job = ? AND name = ?`
	for _, name := range names {
		for position := range scan(c.query(query).Text(name.Job).Text(name.Name), runsql.ReadDocument[model.Position]) {
			positions = append(positions, position)
		}
	}
	return positions
}

// Partitions returns the partitions with those keys that exist.
func (s *Store) Partitions(ctx context.Context, keys ...string) (partitions []model.StoredPartition, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) { partitions = w.readPartitions(keys) })
	return partitions, err
}

// Partitions returns the partitions with those keys that exist.
func (h *History) Partitions(ctx context.Context, keys ...string) (partitions []model.StoredPartition, err error) {
	err = h.readInTransaction(ctx, func(c *conn) { partitions = c.readPartitions(keys) })
	return partitions, err
}

// These queries take a job and a partition's name.
const (
	selectPartitionRecord  = `SELECT document FROM partitions INDEXED BY partitions_by_name WHERE job = ? AND name = ?`
	selectPartitionState   = `SELECT job, name, document FROM partition_data WHERE job = ? AND name = ?`
	selectPartitionRetries = selectRuns + `INDEXED BY retrying_by_partition
		WHERE status = 'retrying' AND job = ? AND partition_name = ? ORDER BY id`
	selectPartitionQueue = selectRuns + `INDEXED BY queued_by_time WHERE stage = 0 AND job = ? AND partition_name = ? ORDER BY due_at, id`
)

func (c *conn) queryPartition(sql, key string) statement {
	return runsql.WritePartitionKey(c.query(sql), key)
}

func (c *conn) readPartitions(keys []string) (partitions []model.StoredPartition) {
	var budget store.InputBudget
	for _, key := range keys {
		for record := range scan(c.queryPartition(selectPartitionRecord, key), runsql.ReadDocument[model.JobRecord]) {
			partitions = append(partitions, model.StoredPartition{Record: record})
			c.completePartition(&partitions[len(partitions)-1], &budget)
		}
	}
	return partitions
}

// completePartition reads the state, the retries and the first requests of a partition.
func (c *conn) completePartition(partition *model.StoredPartition, budget *store.InputBudget) {
	key := partition.Record.Key
	for state := range scan(c.queryPartition(selectPartitionState, key), runsql.ReadPartitionState) {
		partition.State = state.JSON
	}
	for run := range scan(c.queryPartition(selectPartitionRetries, key), runsql.ReadRun) {
		partition.Retries = append(partition.Retries, budget.Fit(run))
	}
	for run := range scan(c.queryPartition(selectPartitionQueue, key), runsql.ReadRun) {
		partition.Queued = append(partition.Queued, budget.Fit(run))
		if len(partition.Queued) == model.QueuedWithPartition {
			break
		}
	}
}

// DueTriggers returns paged triggers in the order of their wake times.
func (s *Store) DueTriggers(ctx context.Context, filter store.DueFilter) (positions []model.Position, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) { positions = w.readDueTriggers(filter) })
	return positions, err
}

// DueTriggers returns paged triggers in the order of their wake times.
func (h *History) DueTriggers(ctx context.Context, filter store.DueFilter) (positions []model.Position, err error) {
	err = h.read(ctx, func(c *conn) { positions = c.readDueTriggers(filter) })
	return positions, err
}

// DuePartitions returns the cursors of paged partitions in the order of their wake times.
func (s *Store) DuePartitions(ctx context.Context, filter store.DueFilter) (cursors []model.WakeCursor, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) { cursors = w.readDuePartitions(filter) })
	return cursors, err
}

// DuePartitions returns the cursors of paged partitions in the order of their wake times.
func (h *History) DuePartitions(ctx context.Context, filter store.DueFilter) (cursors []model.WakeCursor, err error) {
	err = h.read(ctx, func(c *conn) { cursors = c.readDuePartitions(filter) })
	return cursors, err
}

// afterWakeCursor ends a query for queryDue. It has no LIMIT, because SQLite would prepare the statement again for
// each new value.
const afterWakeCursor = ` WHERE wake_at IS NOT NULL AND job = ? AND (wake_at, name) > (?, ?) ORDER BY wake_at, name`

func (c *conn) readDueTriggers(filter store.DueFilter) []model.Position {
	const query = `SELECT document FROM positions INDEXED BY triggers_by_wake_time` + afterWakeCursor
	return queryDue(c, query, filter, runsql.ReadDocument[model.Position], func(p *model.Position) int64 { return p.Paging.WakeAt.UnixMilli() })
}

func (c *conn) readDuePartitions(filter store.DueFilter) []model.WakeCursor {
	const query = `SELECT wake_at, name FROM partitions INDEXED BY partitions_by_wake_time` + afterWakeCursor
	return queryDue(c, query, filter, runsql.ReadWakeCursor, func(cursor *model.WakeCursor) int64 { return cursor.At.UnixMilli() })
}

func queryDue[T any](c *conn, sql string, filter store.DueFilter, read func(runsql.Row) (T, error), wakeAt func(*T) int64) (rows []T) {
	if filter.Limit <= 0 {
		return nil
	}
	for row := range scan(c.query(sql).Text(filter.Job).Int(filter.After.At.UnixMilli()).Text(filter.After.Name), read) {
		rows = append(rows, row)
		if c.err != nil || len(rows) == filter.Limit || wakeAt(&rows[len(rows)-1]) > filter.Until.UnixMilli() {
			break
		}
	}
	return rows
}

// ListTriggers returns added triggers, ordered by job and then by name.
func (h *History) ListTriggers(ctx context.Context, filter store.TriggerFilter) ([]model.Position, error) {
	const (
		ofAllJobs = `SELECT document FROM positions INDEXED BY triggers_by_name
			WHERE name IS NOT NULL AND (job, name) > (?, ?) ORDER BY job, name LIMIT ?`
		ofJob = `SELECT document FROM positions INDEXED BY triggers_by_name
			WHERE name IS NOT NULL AND job = ? AND name BETWEEN ? AND ? ORDER BY name LIMIT ?`
		ofPartition = `SELECT document FROM positions INDEXED BY triggers_by_partition
			WHERE partition_name = ? AND job = ? AND name BETWEEN ? AND ? ORDER BY name LIMIT ?`
	)
	read := runsql.ReadDocument[model.Position]
	limit := runsql.Limit(filter.Limit)
	if filter.Job == "" {
		return readAll(ctx, h, read, ofAllJobs, filter.After.Job, filter.After.Name, limit)
	}
	after, hasMore := filter.AfterName()
	if !hasMore {
		return nil, nil
	}
	first, last := runsql.NameRange(filter.Prefix, after)
	if filter.Partition != "" {
		return readAll(ctx, h, read, ofPartition, filter.Partition, filter.Job, first, last, limit)
	}
	return readAll(ctx, h, read, ofJob, filter.Job, first, last, limit)
}

// ListPartitions returns the records of a job's partitions, ordered by name.
func (h *History) ListPartitions(ctx context.Context, filter store.PartitionFilter) ([]model.JobRecord, error) {
	index := `partitions_by_name WHERE`
	if filter.Unhealthy {
		index = `partitions_unhealthy WHERE unhealthy AND`
	}
	query := `SELECT document FROM partitions INDEXED BY ` + index + ` job = ? AND name BETWEEN ? AND ? ORDER BY name LIMIT ?`
	first, last := runsql.NameRange(filter.Prefix, filter.After)
	return readAll(ctx, h, runsql.ReadDocument[model.JobRecord], query, filter.Job, first, last, runsql.Limit(filter.Limit))
}

// addPartitions adds the partitions that are not paged or that have a running record, with their state and retries.
// The snapshot must already have the running records.
func (c *conn) addPartitions(snapshot *model.Snapshot) {
	keys := map[string]bool{}
	for row := range c.query(`SELECT job, name FROM partitions INDEXED BY partitions_not_paged WHERE NOT paged`).rows() {
		keys[model.PartitionKey(row.ColumnText(0), row.ColumnText(1))] = true
	}
	for i := range snapshot.Running {
		if run := &snapshot.Running[i]; run.Partition != "" {
			keys[run.PartitionKey()] = true
		}
	}
	for key := range keys {
		snapshot.Jobs = append(snapshot.Jobs, scanAll(c.queryPartition(selectPartitionRecord, key), runsql.ReadDocument[model.JobRecord])...)
		snapshot.UserStates = append(snapshot.UserStates, scanAll(c.queryPartition(selectPartitionState, key), runsql.ReadPartitionState)...)
		snapshot.Running = append(snapshot.Running, scanAll(c.queryPartition(selectPartitionRetries, key), runsql.ReadUnfinishedRun)...)
	}
}
