package sqlite

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

func (s pruningStore) Rules(ctx context.Context) (rules pruning.Rules, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) {
		for row := range w.query(`SELECT max_runs, newest, applied FROM partition_rules`).rows() {
			rules = pruning.Rules{MaxRuns: row.ColumnInt64(0), Newest: row.ColumnInt64(1), Applied: row.ColumnBool(2)}
		}
	})
	return rules, err
}

func (s pruningStore) SaveRules(ctx context.Context, rules pruning.Rules) error {
	return s.transact(ctx, beginWrite, func(w *writer) {
		w.query(fmt.Sprintf(`REPLACE INTO partition_rules VALUES (1, ?, ?, %t)`, rules.Applied)).Int(rules.MaxRuns).Int(rules.Newest).exec()
	})
}

func (s pruningStore) MarkForReview(ctx context.Context, after string) (last string, err error) {
	const (
		page = `SELECT job, name FROM partition_usage WHERE (job, name) > (?, ?) ORDER BY job, name LIMIT ?`
		// The other partitions have a review time that is valid under any rules.
		mark = `UPDATE partition_usage SET review_at = 0 WHERE (job, name) > (?, ?) AND (job, name) <= (?, ?)
			AND (review_at IS NULL OR items_0 + items_1 > (SELECT max_runs FROM partition_rules WHERE max_runs > 0))`
	)
	err = s.deletePage(ctx, func(w *writer, limit int) {
		last = ""
		for row := range w.queryPartition(page, after).Int(int64(limit)).rows() {
			last = model.PartitionKey(row.ColumnText(0), row.ColumnText(1))
		}
		runsql.WritePartitionKey(w.queryPartition(mark, after), last).exec()
	})
	return last, err
}

func (s pruningStore) ToReview(ctx context.Context, after pruning.Review, before int64, limit int) ([]pruning.PartitionUsage, error) {
	const query = `SELECT ` + pruning.PartitionColumns + `, EXISTS (SELECT 1 FROM partitions p WHERE p.job = u.job AND p.name = u.name)
		FROM partition_usage u INDEXED BY partitions_to_review
		WHERE (review_at, job, name) > (?3, ?1, ?2) AND review_at < ?4 ORDER BY review_at, job, name LIMIT ?5`
	var page []pruning.PartitionUsage
	err := s.transact(ctx, beginRead, func(w *writer) {
		page = scanAll(w.queryPartition(query, after.Key).Int(after.At).Int(before).Int(int64(limit)), pruning.ReadPartitionUsage)
		for i := range page {
			page[i].OldestEnd = w.oldestEnd(page[i].Review.Key, &page[i].Usage)
		}
	})
	return page, err
}

// oldestEnd returns when the oldest record of a partition ended. The usage must have its tallies.
func (w *writer) oldestEnd(key string, usage *pruning.Usage) int64 {
	const query = `SELECT finished_at` + recordsOfPartition + ` ORDER BY finished_at LIMIT 1`
	oldest := int64(math.MaxInt64)
	for _, kind := range []pruning.Kind{pruning.Success, pruning.Failure} {
		if usage.Tallies[kind].Count > 0 {
			oldest = min(oldest, w.queryPartition(query, key).Int(int64(kind)).scanInt())
		}
	}
	return oldest
}

func (s pruningStore) SetReviews(ctx context.Context, reviews []pruning.Review) error {
	for len(reviews) > 0 {
		var done int
		err := s.deletePage(ctx, func(w *writer, limit int) { done = w.setReviews(reviews[:min(limit, len(reviews))]) })
		if err != nil {
			return err
		}
		reviews = reviews[done:]
	}
	return nil
}

// setReviews saves review times until pruneTime has passed, and returns how many it processed.
func (w *writer) setReviews(reviews []pruning.Review) (done int) {
	const update = `UPDATE partition_usage SET review_at = nullif(?3, ?4) WHERE job = ?1 AND name = ?2 AND version = ?5`
	began := time.Now()
	for _, review := range reviews {
		w.queryPartition(update, review.Key).Int(review.At).Int(pruning.ReviewNever).Int(review.Version).exec()
		done++
		if time.Since(began) >= pruneTime {
			break
		}
	}
	return done
}

func (s pruningStore) LargePartitions(ctx context.Context, job string, kind pruning.Kind, limit int64) (shares []pruning.Share, err error) {
	query := fmt.Sprintf(`SELECT job, name, items_%[1]d, bytes_%[1]d FROM partition_usage INDEXED BY large_partitions_%[1]d
		WHERE job = ? AND bytes_%[1]d >= %[2]d ORDER BY bytes_%[1]d DESC, name LIMIT ?`, kind, pruning.LargePartition)
	err = s.transact(ctx, beginRead, func(w *writer) { shares = scanAll(w.query(query).Text(job).Int(limit), pruning.ReadShare) })
	return shares, err
}
