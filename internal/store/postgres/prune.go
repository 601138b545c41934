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
	prunePage = 1000
	mergePage = 200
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

// hasJobRecord is true if the job in the row named j has a job record.
const hasJobRecord = `EXISTS (SELECT FROM sidereal.jobs WHERE scheduler = $1 AND job = j.job OFFSET 0)`

func (t *transaction) putSpans(spans []pruning.Span) {
	addBulk(t, spans, `INSERT INTO sidereal.pruned SELECT $1, *
		FROM unnest($2::text[], $3::integer[], $4::bigint[], $5::bigint[]) j (job) WHERE `+hasJobRecord+widenSpan,
		func(a *columnArrays, span *pruning.Span) {
			a.Text(span.Job).Int(int64(span.Kind)).Int(span.First).Int(span.Last)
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

// mergeChanges moves a page of tally_changes into usage. Each row of its result has an affected job and
// the length of the page.
const mergeChanges = `WITH changes AS (
		DELETE FROM sidereal.tally_changes WHERE ctid = ANY (ARRAY(SELECT ctid FROM sidereal.tally_changes WHERE scheduler = $1 LIMIT $2))
		RETURNING jobs, kinds, sizes, change
	), sums AS (
		SELECT job, kind, sum(change) AS items, sum(change * size) AS bytes
		FROM changes, unnest(jobs, kinds, sizes) c (job, kind, size) GROUP BY job, kind
	), merged AS (
		INSERT INTO sidereal.usage AS u SELECT $1, * FROM sums WHERE kind IS NOT NULL
		ON CONFLICT (scheduler, job, kind) DO UPDATE SET items = u.items + excluded.items, bytes = u.bytes + excluded.bytes
	) SELECT job, (SELECT count(*) FROM changes) FROM sums`

// Changed returns all jobs in a new epoch, because another node may have merged changes. It also does so
// after an error, because a transaction whose reply was lost may have merged some.
func (s pruningStore) Changed(ctx context.Context) (jobs []string, all bool, err error) {
	lastEpoch := s.mergedEpoch
	s.mergedEpoch = 0
	var epoch int64
	changed := map[string]bool{}
	for merged := mergePage; merged == mergePage; {
		merged = 0
		t := s.begin(beginWrite)
		t.scopedQuery(`SELECT epoch FROM sidereal.schedulers WHERE scheduler = $1`).into(&epoch)
		t.scopedQuery(mergeChanges, mergePage).forEachRow(func(rows pgx.Rows) error {
			var job string
			err := rows.Scan(&job, &merged)
			changed[decodeText(job)] = true
			return err
		})
		if err := t.commit(ctx); err != nil {
			return nil, false, err
		}
	}
	all = lastEpoch == 0 || epoch != lastEpoch
	if all {
		t := s.begin(beginRead)
		collect(t.scopedQuery(`SELECT DISTINCT job FROM sidereal.usage WHERE scheduler = $1`), &jobs, runsql.ReadText)
		if err := t.commit(ctx); err != nil {
			return nil, false, err
		}
	} else {
		jobs = slices.Collect(maps.Keys(changed))
	}
	s.mergedEpoch = epoch
	return jobs, all, nil
}

// Usage also deletes the jobs' rows of usage that have reached zero.
func (s pruningStore) Usage(ctx context.Context, jobs []string) ([]pruning.Usage, error) {
	const (
		rowsOfJobs = ` FROM unnest($2::text[]) WITH ORDINALITY j (job, ordinal), LATERAL (
			SELECT ctid AS address, kind, items, bytes FROM sidereal.usage WHERE scheduler = $1 AND job = j.job OFFSET 0) u`
		query = `WITH emptied AS (
				DELETE FROM sidereal.usage WHERE ctid = ANY (ARRAY(SELECT address` + rowsOfJobs + ` WHERE items = 0)) AND items = 0 AND bytes = 0
			) SELECT ordinal - 1, kind, items, bytes, ` + hasJobRecord + `, (
				SELECT finished_at FROM sidereal.runs WHERE scheduler = $1 AND stage = 2 AND job = j.job AND ` + runsql.KindExpr + ` = u.kind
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
	const query = `SELECT i.*, ordinal - 1 FROM unnest($2::text[], $3::integer[], $4::bigint[], $5::bigint[])
		WITH ORDINALITY r (job, kind, before, max_items, ordinal), LATERAL (
			(SELECT id, finished_at, sidereal.record_size(job, trigger_name, key, error, detail),
				coalesce((SELECT 100 + octet_length(data) FROM sidereal.outputs WHERE scheduler = $1 AND run = id), 0), ` + pruning.RecordColumns + `
			FROM sidereal.runs WHERE scheduler = $1 AND stage = 2 AND job = r.job AND ` + runsql.KindExpr + ` = r.kind AND finished_at < r.before
			ORDER BY finished_at, id LIMIT r.max_items)
			UNION ALL
			(SELECT run, finished_at, 100 + octet_length(data), 0, 0, 0, false, false
			FROM sidereal.outputs WHERE scheduler = $1 AND job = r.job AND kind = r.kind AND finished_at < r.before
			ORDER BY finished_at, run LIMIT r.max_items)
		) i`
	args := columnsOf(requests, func(a *columnArrays, r *pruning.Request) { a.Text(r.Job).Int(int64(r.Kind)).Int(r.Before).Int(r.Limit) })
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
		WHERE final AND r.job = i.job AND r.finished_at = i.finished_at))`
	row := func(a *columnArrays, item *pruning.Item) { a.Int(int64(item.Run)).Text(item.Job).Int(item.FinishedAt) }
	outputs, records := partition(items, func(item *pruning.Item) bool { return item.Kind.IsOutput() })
	t := s.begin(beginWrite)
	addBulk(t, outputs, fmt.Sprintf(query, "outputs", "run", "true"), row)
	addBulk(t, records, fmt.Sprintf(query, "runs", "id", "stage = 2"), row)
	t.putSpans(pruning.Spans(items))
	return t.commit(ctx)
}
