package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// maxRuns is the saved limit on a partition's records, or NULL if there is none.
const maxRuns = `(SELECT max_runs FROM sidereal.partition_rules WHERE scheduler = $1 AND max_runs > 0)`

// mergePartitions is the part of mergeChanges that updates partition_usage. A change of 0 means that the partition's
// job record was deleted. Only the records that were added have a finished_at.
const mergePartitions = `partition_sums AS (
		SELECT job, name, min(CASE WHEN change = 0 THEN 0 ELSE finished_at END) AS review_at,
			sum(CASE WHEN kind = 0 THEN change ELSE 0 END) AS items_0, sum(CASE WHEN kind = 0 THEN change * size ELSE 0 END) AS bytes_0,
			sum(CASE WHEN kind = 1 THEN change ELSE 0 END) AS items_1, sum(CASE WHEN kind = 1 THEN change * size ELSE 0 END) AS bytes_1,
			sum(CASE WHEN kind = 2 THEN change ELSE 0 END) AS items_2, sum(CASE WHEN kind = 2 THEN change * size ELSE 0 END) AS bytes_2,
			sum(CASE WHEN kind = 3 THEN change ELSE 0 END) AS items_3, sum(CASE WHEN kind = 3 THEN change * size ELSE 0 END) AS bytes_3
		FROM items WHERE name <> '' GROUP BY job, name
	), merged_partitions AS (
		INSERT INTO sidereal.partition_usage AS u
		SELECT $1, job, name, items_0, bytes_0, items_1, bytes_1, items_2, bytes_2, items_3, bytes_3, 0,
			CASE WHEN items_0 + items_1 > ` + maxRuns + ` THEN 0 ELSE review_at END
		FROM partition_sums
		ON CONFLICT (scheduler, job, name) DO UPDATE SET version = u.version + 1,
			items_0 = u.items_0 + excluded.items_0, bytes_0 = u.bytes_0 + excluded.bytes_0,
			items_1 = u.items_1 + excluded.items_1, bytes_1 = u.bytes_1 + excluded.bytes_1,
			items_2 = u.items_2 + excluded.items_2, bytes_2 = u.bytes_2 + excluded.bytes_2,
			items_3 = u.items_3 + excluded.items_3, bytes_3 = u.bytes_3 + excluded.bytes_3,
			review_at = CASE
				WHEN excluded.review_at IS NULL THEN u.review_at
				WHEN u.review_at IS NULL OR u.items_0 + u.items_1 + excluded.items_0 + excluded.items_1 > ` + maxRuns + ` THEN 0
				ELSE least(u.review_at, excluded.review_at) END
	)`

// deleteEmptyUsage has the condition of the index partitions_without_history.
const deleteEmptyUsage = `DELETE FROM sidereal.partition_usage WHERE ctid = ANY (ARRAY(
	SELECT ctid FROM sidereal.partition_usage WHERE scheduler = $1
		AND items_0 = 0 AND items_1 = 0 AND items_2 = 0 AND items_3 = 0 AND bytes_0 = 0 AND bytes_1 = 0 AND bytes_2 = 0 AND bytes_3 = 0
	ORDER BY version))`

func (s pruningStore) Rules(ctx context.Context) (pruning.Rules, error) {
	var rules pruning.Rules
	t := s.begin(beginRead)
	t.scopedQuery(`SELECT max_runs, newest, applied FROM sidereal.partition_rules WHERE scheduler = $1`).
		into(&rules.MaxRuns, &rules.Newest, &rules.Applied)
	err := t.commit(ctx)
	return rules, err
}

func (s pruningStore) SaveRules(ctx context.Context, rules pruning.Rules) error {
	t := s.begin(beginWrite)
	t.scopedQuery(`INSERT INTO sidereal.partition_rules VALUES ($1, $2, $3, $4)
		ON CONFLICT (scheduler) DO UPDATE SET max_runs = excluded.max_runs, newest = excluded.newest, applied = excluded.applied`,
		rules.MaxRuns, rules.Newest, rules.Applied)
	return t.commit(ctx)
}

func (s pruningStore) MarkForReview(ctx context.Context, after string) (last string, err error) {
	// The partitions that are not marked have a review time that is valid under any rules.
	const query = `WITH page AS (
			SELECT ctid AS address, job, name, review_at IS NULL OR items_0 + items_1 > ` + maxRuns + ` AS affected
			FROM sidereal.partition_usage WHERE scheduler = $1 AND (job, name) > ($2, $3) ORDER BY job, name LIMIT $4
		), marked AS (
			UPDATE sidereal.partition_usage SET review_at = 0 WHERE ctid = ANY (ARRAY(SELECT address FROM page WHERE affected))
		) SELECT job, name FROM page`
	job, name := splitKey(after)
	t := s.begin(beginWrite)
	t.scopedQuery(query, job, name, prunePage).forEachRow(func(rows pgx.Rows) error {
		row := resultRow(rows.RawValues())
		last = model.PartitionKey(row.Text(0), row.Text(1))
		return nil
	})
	err = t.commit(ctx)
	return last, err
}

// splitKey returns the stored forms of the job and the name in a [model.PartitionKey].
func splitKey(key string) (job, name string) {
	job, name = model.SplitPartitionKey(key)
	return encodeText(job), encodeText(name)
}

func (s pruningStore) ToReview(ctx context.Context, after pruning.Review, before int64, limit int) ([]pruning.PartitionUsage, error) {
	const (
		oldestOfKind = `(SELECT finished_at FROM sidereal.runs WHERE scheduler = $1 AND stage = 2 AND job = k.job AND partition_name = k.name
			AND ` + runsql.KindExpr + ` = kind ORDER BY finished_at, id LIMIT 1)`
		query = `SELECT ` + pruning.PartitionColumns + `, EXISTS ` + partitionRecord + `,
				(SELECT coalesce(min(` + oldestOfKind + `), $7) FROM (VALUES (0), (1)) kinds (kind))
			FROM sidereal.partition_usage k WHERE scheduler = $1 AND (review_at, job, name) > ($2, $3, $4) AND review_at < $5
			ORDER BY review_at, job, name LIMIT $6`
	)
	job, name := splitKey(after.Key)
	var page []pruning.PartitionUsage
	t := s.begin(beginRead)
	collect(t.scopedQuery(query, after.At, job, name, before, limit, int64(pruning.ReviewNever)), &page,
		func(row runsql.Row) (pruning.PartitionUsage, error) {
			usage, err := pruning.ReadPartitionUsage(row)
			usage.OldestEnd = row.Int(pruning.PartitionColumnCount + 1)
			return usage, err
		})
	err := t.commit(ctx)
	return page, err
}

func (s pruningStore) SetReviews(ctx context.Context, reviews []pruning.Review) error {
	// As an upsert, it uses the primary index whatever the statistics say. If it inserts a row, the next merge deletes that.
	const query = `INSERT INTO sidereal.partition_usage
		SELECT $1, job, name, 0, 0, 0, 0, 0, 0, 0, 0, version, review_at
		FROM unnest($2::text[], $3::text[], $4::bigint[], $5::bigint[]) r (job, name, version, review_at)
		ON CONFLICT (scheduler, job, name) DO UPDATE SET review_at = excluded.review_at WHERE partition_usage.version = excluded.version`
	t := s.begin(beginWrite)
	addBulk(t, reviews, query, func(a *columnArrays, review *pruning.Review) {
		runsql.WritePartitionKey(a, review.Key).Int(review.Version)
		if review.At == pruning.ReviewNever {
			a.Null()
		} else {
			a.Int(review.At)
		}
	})
	return t.commit(ctx)
}

func (s pruningStore) LargePartitions(ctx context.Context, job string, kind pruning.Kind, limit int64) ([]pruning.Share, error) {
	if _, err := s.merge(ctx); err != nil {
		return nil, err
	}
	query := fmt.Sprintf(`SELECT job, name, items_%[1]d, bytes_%[1]d FROM sidereal.partition_usage
		WHERE scheduler = $1 AND job = $2 AND bytes_%[1]d >= %[2]d ORDER BY bytes_%[1]d DESC, name LIMIT $3`, kind, pruning.LargePartition)
	var shares []pruning.Share
	t := s.begin(beginRead)
	collect(t.scopedQuery(query, encodeText(job), limit), &shares, pruning.ReadShare)
	err := t.commit(ctx)
	return shares, err
}
