package postgres

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

const (
	// One transaction deletes up to prunePage keys, or merges up to mergePage rows of tally_changes into usage.
	// It merges no further row once it has mergeItems items.
	prunePage  = 1000
	mergePage  = 200
	mergeItems = 5000
)

// widenSpan is the conflict clause of an insert into sidereal.pruned.
const widenSpan = ` ON CONFLICT (scheduler, job, kind) DO UPDATE
	SET first_at = least(pruned.first_at, excluded.first_at), last_at = greatest(pruned.last_at, excluded.last_at)`

// Prune deletes the records, output and keys that are past the retention limits. It skips the rows that a
// commit has locked.
func (s *Store) Prune(ctx context.Context, keep store.Retention) error {
	if err := s.pruner.Prune(ctx, pruningStore{s}, keep, nil); err != nil {
		return err
	}
	for deleted := int64(prunePage); deleted == prunePage; {
		t := s.begin(beginWrite)
		t.scopedQuery(`DELETE FROM sidereal.keys WHERE ctid = ANY (ARRAY(SELECT ctid FROM sidereal.keys
			WHERE scheduler = $1 AND finished_at < $2 ORDER BY finished_at LIMIT $3 FOR UPDATE SKIP LOCKED))`,
			runsql.CeilMillis(keep.Before), prunePage).countInto(&deleted)
		if err := t.commit(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Pruned returns the scheduled times of the job's records that Prune has deleted.
func (h *History) Pruned(ctx context.Context, job string) (store.Pruned, error) {
	spans, err := readAll(ctx, h, pruning.ReadSpan, selectSpans+`job = $2`, encodeText(job))
	return pruning.PrunedOf(spans), err
}

// PrunedSpans returns a page of all jobs' spans, starting after the given one.
func (h *History) PrunedSpans(ctx context.Context, after pruning.Span, limit int) ([]pruning.Span, error) {
	const query = selectSpans + `(job, kind) > ($2, $3) ORDER BY job, kind LIMIT $4`
	return readAll(ctx, h, pruning.ReadSpan, query, encodeText(after.Job), int(after.Kind), limit)
}

const selectSpans = `SELECT job, kind, first_at, last_at FROM sidereal.pruned WHERE scheduler = $1 AND `

// hasJobRecord is true if the job in the row named k has a job record.
const hasJobRecord = `EXISTS (SELECT FROM sidereal.jobs WHERE scheduler = $1 AND job = k.job OFFSET 0)`

func (t *transaction) putSpans(spans []pruning.Span) {
	addBulk(t, spans, `INSERT INTO sidereal.pruned SELECT $1, key, kind, first_at, last_at
		FROM unnest($2::text[], $3::text[], $4::text[], $5::integer[], $6::bigint[], $7::bigint[]) k (job, name, key, kind, first_at, last_at)
		WHERE CASE WHEN name = '' THEN `+hasJobRecord+` ELSE EXISTS `+partitionRecord+` END`+widenSpan,
		func(a *columnArrays, span *pruning.Span) {
			runsql.WritePartitionKey(a, span.Job).Text(span.Job).Int(int64(span.Kind)).Int(span.First).Int(span.Last)
		})
}

// movePruned gives renamed jobs the spans of their former keys, and deletes those of forgotten jobs.
// It comes last in a commit, as it does in pruning, so that the two take their locks in the same order.
func (t *transaction) movePruned(changes *model.Changes) {
	for i := range changes.Jobs {
		if job := &changes.Jobs[i]; job.RenamedTo != "" {
			t.scopedQuery(`INSERT INTO sidereal.pruned SELECT $1, $3, kind, first_at, last_at FROM sidereal.pruned WHERE scheduler = $1 AND job = $2`+
				widenSpan, encodeText(job.Key), encodeText(job.RenamedTo))
		}
	}
	addBulk(t, changes.ForgottenJobs, `DELETE FROM sidereal.pruned WHERE scheduler = $1 AND job = ANY ($2::text[])`, writeText)
}

// pruningStore implements [pruning.Store].
type pruningStore struct{ *Store }

// mergeChanges moves a page of tally_changes into usage and partition_usage. Each row of its result has an affected
// history, and says whether the page is full.
const mergeChanges = `WITH page AS (
		SELECT address, size, sum(size) OVER (ROWS UNBOUNDED PRECEDING) AS total
		FROM (SELECT ctid AS address, cardinality(jobs) AS size FROM sidereal.tally_changes WHERE scheduler = $1 LIMIT $2) first_rows
	), changes AS (
		DELETE FROM sidereal.tally_changes WHERE ctid = ANY (ARRAY(SELECT address FROM page WHERE total - size < $3))
		RETURNING jobs, partitions, kinds, item_sizes, ends, change
	), items AS (
		SELECT c.*, change FROM changes, unnest(jobs, partitions, kinds, item_sizes, ends) c (job, name, kind, size, finished_at)
	), sums AS (
		SELECT CASE WHEN name <> '' THEN job || '::' ELSE job END AS history, kind, sum(change) AS items, sum(change * size) AS bytes
		FROM items GROUP BY 1, 2
	), merged AS (
		INSERT INTO sidereal.usage AS u SELECT $1, * FROM sums WHERE kind IS NOT NULL
		ON CONFLICT (scheduler, job, kind) DO UPDATE SET items = u.items + excluded.items, bytes = u.bytes + excluded.bytes
	), ` + mergePartitions + ` SELECT history, (SELECT count(*) = $2 OR max(total) >= $3 FROM page) FROM sums`

// merge applies all of tally_changes, and returns the current epoch. After an error, the next call of Changed returns
// all histories, because a transaction whose reply was lost may have merged some changes.
func (s pruningStore) merge(ctx context.Context) (epoch int64, err error) {
	for full := true; full; {
		full = false
		t := s.begin(beginWrite)
		t.scopedQuery(`SELECT epoch FROM sidereal.schedulers WHERE scheduler = $1`).into(&epoch)
		t.scopedQuery(mergeChanges, mergePage, mergeItems).forEachRow(func(rows pgx.Rows) error {
			var history string
			err := rows.Scan(&history, &full)
			s.unreported[decodeText(history)] = true
			return err
		})
		t.scopedQuery(deleteEmptyUsage)
		if err := t.commit(ctx); err != nil {
			s.mergedEpoch = 0
			return 0, err
		}
	}
	return epoch, nil
}

// Changed returns all histories in a new epoch, because another node may have merged changes.
func (s pruningStore) Changed(ctx context.Context) (histories []string, all bool, err error) {
	epoch, err := s.merge(ctx)
	if err != nil {
		return nil, false, err
	}
	if len(s.unreported) > 0 { // An idle scheduler makes no dead entries.
		if err := s.markDeadIndexEntries(ctx); err != nil {
			return nil, false, err
		}
	}
	all = s.mergedEpoch == 0 || epoch != s.mergedEpoch
	if all {
		t := s.begin(beginRead)
		collect(t.scopedQuery(`SELECT DISTINCT job FROM sidereal.usage WHERE scheduler = $1`), &histories, runsql.ReadText)
		if err := t.commit(ctx); err != nil {
			return nil, false, err
		}
	} else {
		histories = slices.Collect(maps.Keys(s.unreported))
	}
	clear(s.unreported)
	s.mergedEpoch = epoch
	return histories, all, nil
}

// Usage also deletes the jobs' rows of usage that have reached zero.
func (s pruningStore) Usage(ctx context.Context, jobs []string) ([]pruning.Usage, error) {
	const (
		rowsOfJobs = ` FROM unnest($2::text[]) WITH ORDINALITY k (job, ordinal), LATERAL (
			SELECT ctid AS address, kind, items, bytes FROM sidereal.usage WHERE scheduler = $1 AND job = k.job OFFSET 0) u`
		query = `WITH emptied AS (
				DELETE FROM sidereal.usage WHERE ctid = ANY (ARRAY(SELECT address` + rowsOfJobs + ` WHERE items = 0)) AND items = 0 AND bytes = 0
			) SELECT ordinal - 1, kind, items, bytes, ` + hasJobRecord + `, (
				SELECT finished_at FROM sidereal.runs WHERE scheduler = $1 AND stage = 2 AND job = k.job AND partition_name = ''
					AND ` + runsql.KindExpr + ` = u.kind
				ORDER BY finished_at, id LIMIT 1)` + rowsOfJobs
	)
	usages := make([]pruning.Usage, len(jobs))
	for i := range usages {
		usages[i].OldestEnd = math.MaxInt64
	}
	t := s.begin(beginWrite)
	t.scopedQuery(query, columnsOf(jobs, writeText)...).forEachRow(func(rows pgx.Rows) error {
		var i, kind int
		var tally pruning.Tally
		var hasJobRecord bool
		var oldestEnd *int64
		if err := rows.Scan(&i, &kind, &tally.Count, &tally.Bytes, &hasJobRecord, &oldestEnd); err != nil {
			return err
		}
		usage := &usages[i]
		usage.Tallies[kind] = tally
		usage.HasJobRecord = hasJobRecord
		if oldestEnd != nil {
			usage.OldestEnd = min(usage.OldestEnd, *oldestEnd)
		}
		return nil
	})
	err := t.commit(ctx)
	return usages, err
}

func (s pruningStore) Oldest(ctx context.Context, requests []pruning.Request) ([][]pruning.Item, error) {
	const (
		records = `(SELECT id, finished_at, sidereal.record_size(job, trigger_name, key, error, detail) + octet_length(partition_name),
				partition_name, coalesce((SELECT 100 + octet_length(data) FROM sidereal.outputs WHERE scheduler = $1 AND run = id), 0), ` +
			pruning.RecordColumns + ` FROM sidereal.runs WHERE r.kind < 2 AND scheduler = $1 AND stage = 2 AND job = r.job AND ` +
			runsql.KindExpr + ` = r.kind AND finished_at < r.before AND `
		oldestRecords = ` ORDER BY finished_at, id LIMIT r.max_items)`
		outputs       = `(SELECT run, finished_at, 100 + octet_length(data), partition_name, 0, 0, 0, false, false
			FROM sidereal.outputs WHERE r.kind >= 2 AND scheduler = $1 AND kind = r.kind AND finished_at < r.before AND `
		oldestOutputs = ` ORDER BY finished_at, run LIMIT r.max_items)`
		// For each request, the conditions on r select one of the four subqueries.
		query = `SELECT i.*, ordinal - 1 FROM unnest($2::text[], $3::text[], $4::text[], $5::integer[], $6::bigint[], $7::bigint[])
			WITH ORDINALITY r (job, name, history, kind, before, max_items, ordinal), LATERAL (` +
			records + `r.history <> r.job || '::' AND partition_name = r.name` + oldestRecords + ` UNION ALL ` +
			records + `r.history = r.job || '::' AND ` + runsql.Partitioned + oldestRecords + ` UNION ALL ` +
			outputs + `r.name = '' AND job = r.history` + oldestOutputs + ` UNION ALL ` +
			outputs + `r.name <> '' AND rtrim(job, ':') = r.job AND partition_name = r.name` + oldestOutputs + `) i`
	)
	args := columnsOf(requests, func(a *columnArrays, r *pruning.Request) {
		runsql.WritePartitionKey(a, r.History).Text(r.History).Int(int64(r.Kind)).Int(r.Before).Int(r.Limit)
	})
	lists := make([][]pruning.Item, len(requests))
	t := s.begin(beginRead)
	t.scopedQuery(query, args...).forEachRow(func(rows pgx.Rows) error {
		row := resultRow(rows.RawValues())
		i := row.Int(len(row) - 1)
		item, err := requests[i].ReadItem(row)
		lists[i] = append(lists[i], item)
		return err
	})
	err := t.commit(ctx)
	return lists, err
}

func (s pruningStore) Delete(ctx context.Context, items []pruning.Item) error {
	// The innermost query filters only by the primary key, so the planner cannot choose another index.
	const query = `DELETE FROM sidereal.%[1]s WHERE ctid = ANY (ARRAY(
		SELECT address FROM unnest($2::bigint[], $3::text[], $4::bigint[]) i (id, job, finished_at), LATERAL (
			SELECT ctid AS address, job, finished_at, %[3]s AS final FROM sidereal.%[1]s WHERE scheduler = $1 AND %[2]s = i.id
			OFFSET 0 FOR UPDATE SKIP LOCKED) r
		WHERE final AND rtrim(r.job, ':') = i.job AND r.finished_at = i.finished_at))`
	row := func(a *columnArrays, item *pruning.Item) { a.Int(int64(item.Run)).Text(item.Job).Int(item.FinishedAt) }
	outputs, records := split(items, func(item *pruning.Item) bool { return item.Kind.IsOutput() })
	t := s.begin(beginWrite)
	addBulk(t, outputs, fmt.Sprintf(query, "outputs", "run", "true"), row)
	addBulk(t, records, fmt.Sprintf(query, "runs", "id", "stage = 2"), row)
	t.putSpans(pruning.Spans(items))
	return t.commit(ctx)
}
