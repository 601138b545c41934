package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// isAdded is the condition of the index triggers_by_name. Only the queries that should use that index have it.
const isAdded = `name <> ''`

// Triggers returns the added triggers with those names that exist, in one round trip.
func (h *History) Triggers(ctx context.Context, names ...model.TriggerName) ([]model.Position, error) {
	const query = `SELECT document FROM unnest($2::text[], $3::text[]) k (job, name), LATERAL (
		SELECT document FROM sidereal.positions WHERE scheduler = $1 AND job = k.job AND name = k.name AND ` + isAdded + ` OFFSET 0) p`
	if len(names) == 0 {
		return nil, ctx.Err()
	}
	var positions []model.Position
	columns := columnsOf(names, func(a *columnArrays, name *model.TriggerName) { a.Text(name.Job).Text(name.Name) })
	t := h.begin(beginRead)
	collect(t.scopedQuery(query, columns...), &positions, runsql.ReadDocument[model.Position])
	err := t.commit(ctx)
	return positions, err
}

// These subqueries read the parts of the partition whose job and name are in the row named k.
const (
	partitionRecord  = `(SELECT document FROM sidereal.partitions WHERE scheduler = $1 AND job = k.job AND name = k.name OFFSET 0)`
	partitionState   = `(SELECT document FROM sidereal.partition_data WHERE scheduler = $1 AND job = k.job AND name = k.name OFFSET 0)`
	partitionRetries = `(` + selectRuns + `status = 'retrying' AND partition_name = k.name AND job = k.job ORDER BY 1 * id OFFSET 0)`
)

// Partitions returns the partitions with those keys that exist, in one round trip.
func (h *History) Partitions(ctx context.Context, keys ...string) ([]model.StoredPartition, error) {
	const (
		fromKeys = ` FROM unnest($2::text[], $3::text[]) k (job, name), LATERAL `
		records  = `SELECT document, ` + partitionState + fromKeys + partitionRecord + ` p`
		runs     = `SELECT r.*` + fromKeys + `(` + partitionRetries + ` UNION ALL (` +
			selectRuns + `stage = 0 AND job = k.job AND partition_name = k.name ORDER BY due_at, id LIMIT $4)) r WHERE k.name <> ''`
	)
	if len(keys) == 0 {
		return nil, ctx.Err()
	}
	columns := columnsOf(slices.Compact(slices.Sorted(slices.Values(keys))), writePartitionKey)
	found := partitionList{indexOf: make(map[string]int, len(keys))}
	t := h.begin(beginRead)
	t.scopedQuery(records, columns...).forEachRow(found.addRecord)
	t.scopedQuery(runs, append(columns, model.QueuedWithPartition)...).forEachRow(found.addRun)
	err := t.commit(ctx)
	return found.partitions, err
}

func writePartitionKey(a *columnArrays, key *string) { runsql.WritePartitionKey(a, *key) }

// partitionList collects the result of Partitions.
type partitionList struct {
	partitions []model.StoredPartition
	indexOf    map[string]int
	budget     store.InputBudget
}

func (l *partitionList) addRecord(rows pgx.Rows) error {
	row := resultRow(rows.RawValues())
	record, err := runsql.ReadDocument[model.JobRecord](row)
	partition := model.StoredPartition{Record: record}
	if !row.IsNull(1) {
		partition.State = []byte(row.Text(1))
	}
	l.indexOf[record.Key] = len(l.partitions)
	l.partitions = append(l.partitions, partition)
	return err
}

func (l *partitionList) addRun(rows pgx.Rows) error {
	run, err := runsql.ReadRun(resultRow(rows.RawValues()))
	i, hasRecord := l.indexOf[run.PartitionKey()]
	if err != nil || !hasRecord {
		return err
	}
	partition := &l.partitions[i]
	if run.Status == model.Retrying {
		partition.Retries = append(partition.Retries, l.budget.Fit(run))
	} else {
		partition.Queued = append(partition.Queued, l.budget.Fit(run))
	}
	return nil
}

// DueTriggers returns paged triggers in the order of their wake times.
func (h *History) DueTriggers(ctx context.Context, filter store.DueFilter) ([]model.Position, error) {
	return readDue(ctx, h, `SELECT document FROM sidereal.positions`, filter, runsql.ReadDocument[model.Position])
}

// DuePartitions returns the cursors of paged partitions in the order of their wake times.
func (h *History) DuePartitions(ctx context.Context, filter store.DueFilter) ([]model.WakeCursor, error) {
	return readDue(ctx, h, `SELECT wake_at, name FROM sidereal.partitions`, filter, runsql.ReadWakeCursor)
}

// readDue reads the rows up to filter.Until, and then the first later row.
func readDue[T any](ctx context.Context, h *History, selectFrom string, filter store.DueFilter, read func(runsql.Row) (T, error)) ([]T, error) {
	const (
		ofJob       = ` WHERE scheduler = $1 AND job = $2 AND wake_at IS NOT NULL AND `
		afterCursor = `(wake_at, name) > ($3, $4)`
		order       = ` ORDER BY wake_at, name LIMIT `
	)
	job := encodeText(filter.Job)
	at := filter.After.At.UnixMilli()
	name := encodeText(filter.After.Name)
	until := filter.Until.UnixMilli()
	limit := max(filter.Limit, 0)
	var rows []T
	t := h.begin(beginRead)
	if at > until {
		collect(t.scopedQuery(selectFrom+ofJob+afterCursor+order+`1`, job, at, name), &rows, read)
	} else {
		collect(t.scopedQuery(selectFrom+ofJob+afterCursor+` AND wake_at <= $5`+order+`$6`, job, at, name, until, limit), &rows, read)
		collect(t.scopedQuery(selectFrom+ofJob+`wake_at > $3`+order+`1`, job, until), &rows, read)
	}
	err := t.commit(ctx)
	return rows[:min(len(rows), limit)], err
}

// ListTriggers returns added triggers, ordered by job and then by name.
func (h *History) ListTriggers(ctx context.Context, filter store.TriggerFilter) ([]model.Position, error) {
	const (
		selectFrom = `SELECT document FROM sidereal.positions WHERE scheduler = $1 AND `
		ofAllJobs  = selectFrom + isAdded + ` AND (job, name) > ($2, $3) ORDER BY job, name LIMIT $4`
		// The subqueries hide the bounds. The planner would otherwise infer isAdded from them.
		inRange = ` AND job = $2 AND name BETWEEN (SELECT $3::text) AND (SELECT $4::text) ORDER BY name LIMIT $5`
	)
	read := runsql.ReadDocument[model.Position]
	limit := runsql.Limit(filter.Limit)
	if filter.Job == "" {
		return readAll(ctx, h, read, ofAllJobs, encodeText(filter.After.Job), encodeText(filter.After.Name), limit)
	}
	after, hasMore := filter.AfterName()
	if !hasMore {
		return nil, nil
	}
	first, last := runsql.NameRange(filter.Prefix, after)
	args := []any{encodeText(filter.Job), encodeText(first), encodeText(last), limit}
	if filter.Partition != "" {
		return readAll(ctx, h, read, selectFrom+`partition_name = $6`+inRange, append(args, encodeText(filter.Partition))...)
	}
	return readAll(ctx, h, read, selectFrom+isAdded+inRange, args...)
}

// ListPartitions returns the records of a job's partitions, ordered by name.
func (h *History) ListPartitions(ctx context.Context, filter store.PartitionFilter) ([]model.JobRecord, error) {
	inRange := `name BETWEEN $3 AND $4 ORDER BY name`
	if filter.Unhealthy {
		inRange = `unhealthy AND name || '' BETWEEN $3 AND $4 ORDER BY name || ''`
	}
	query := `SELECT document FROM sidereal.partitions WHERE scheduler = $1 AND job = $2 AND ` + inRange + ` LIMIT $5`
	first, last := runsql.NameRange(filter.Prefix, filter.After)
	return readAll(ctx, h, runsql.ReadDocument[model.JobRecord], query,
		encodeText(filter.Job), encodeText(first), encodeText(last), runsql.Limit(filter.Limit))
}

// readSnapshotPartitions adds the partitions that are not paged or that have a running record, with their state and retries.
func (t *transaction) readSnapshotPartitions(snapshot *model.Snapshot) {
	const fromKeys = ` FROM (
			(SELECT job, name FROM sidereal.partitions WHERE scheduler = $1 AND NOT paged ORDER BY job || '' OFFSET 0) UNION
			(SELECT job, partition_name FROM sidereal.runs WHERE scheduler = $1 AND status = 'running' AND partition_name <> ''
				ORDER BY 0 + id OFFSET 0)
		) k, LATERAL `
	collect(t.scopedQuery(`SELECT document`+fromKeys+partitionRecord+` p`), &snapshot.Jobs, runsql.ReadDocument[model.JobRecord])
	collect(t.scopedQuery(`SELECT job, name, document`+fromKeys+partitionState+` s`), &snapshot.UserStates, runsql.ReadPartitionState)
	collect(t.scopedQuery(`SELECT r.*`+fromKeys+partitionRetries+` r`), &snapshot.Running, runsql.ReadUnfinishedRun)
}

// deletePartitionRows deletes the rows of the partitions from a table whose primary key is their job and name.
func (t *transaction) deletePartitionRows(table string, keys []string) {
	// The subquery looks up each key in the primary index, whatever the statistics say.
	addBulk(t, keys, `DELETE FROM sidereal.`+table+` WHERE ctid = ANY (ARRAY(
		SELECT (SELECT ctid FROM sidereal.`+table+` WHERE scheduler = $1 AND job = k.job AND name = k.name)
		FROM unnest($2::text[], $3::text[]) k (job, name)))`, writePartitionKey)
}
