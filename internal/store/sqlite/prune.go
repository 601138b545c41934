package sqlite

import (
	"context"
	"errors"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// A pruning transaction ends after prunePage rows or after pruneTime, whichever comes first.
const (
	prunePage = 500
	pruneTime = 2 * time.Millisecond
)

// widenSpan is the conflict clause of an insert into the table pruned.
const widenSpan = ` ON CONFLICT DO UPDATE SET first_at = min(first_at, excluded.first_at), last_at = max(last_at, excluded.last_at)`

// Prune deletes the records, output and keys that are past the retention limits. If keep has a MaxSize,
// history is also limited by [Store.diskLimit].
func (s *Store) Prune(ctx context.Context, keep store.Retention) error {
	err := s.pruner.Prune(ctx, pruningStore{s}, keep, func(size int64) (int64, error) { return s.diskLimit(ctx, size) })
	if err != nil {
		return err
	}
	for more := true; more && err == nil; {
		err = s.deletePage(ctx, func(w *writer, limit int) {
			more = w.query(`DELETE FROM keys WHERE (job, key) IN (SELECT job, key FROM keys WHERE finished_at < ? LIMIT ?)`).
				Int(runsql.CeilMillis(keep.Before)).Int(int64(limit)).exec()
		})
	}
	return err
}

// deletePage commits work, which deletes up to limit rows. On a full disk the
// transaction must fit in the existing log, so it is tried again with lower limits.
func (s *Store) deletePage(ctx context.Context, work func(w *writer, limit int)) error {
	for limit := prunePage; ; limit = max(limit/8, 1) {
		err := s.transact(ctx, beginWrite, func(w *writer) { work(w, limit) })
		if limit == 1 || !errors.Is(err, sqlite3.FULL) {
			return err
		}
	}
}

// Pruned returns the scheduled times of the job's records that Prune has deleted.
func (h *History) Pruned(ctx context.Context, job string) (store.Pruned, error) {
	spans, err := readAll(ctx, h, pruning.ReadSpan, selectSpans+`WHERE job = ?`, job)
	return pruning.PrunedOf(spans), err
}

// PrunedSpans returns a page of all jobs' spans, starting after the given one.
func (h *History) PrunedSpans(ctx context.Context, after pruning.Span, limit int) ([]pruning.Span, error) {
	const query = selectSpans + `WHERE (job, kind) > (?, ?) ORDER BY job, kind LIMIT ?`
	return readAll(ctx, h, pruning.ReadSpan, query, after.Job, int64(after.Kind), int64(limit))
}

const selectSpans = `SELECT job, kind, first_at, last_at FROM pruned `

// pruningStore implements [pruning.Store].
type pruningStore struct{ *Store }

// trackChanges makes a connection list the jobs that its own writes change. The list is in memory, so it
// can be cleared even on a full disk.
const trackChanges = `
	CREATE TEMP TABLE IF NOT EXISTS changed (job TEXT PRIMARY KEY) WITHOUT ROWID;
	CREATE TEMP TRIGGER IF NOT EXISTS usage_inserted AFTER INSERT ON main.usage
		BEGIN INSERT INTO changed VALUES (new.job) ON CONFLICT DO NOTHING; END;
	CREATE TEMP TRIGGER IF NOT EXISTS usage_updated AFTER UPDATE ON main.usage
		BEGIN INSERT INTO changed VALUES (new.job) ON CONFLICT DO NOTHING; END;
	CREATE TEMP TRIGGER IF NOT EXISTS job_deleted AFTER DELETE ON main.jobs
		BEGIN INSERT INTO changed VALUES (old.key) ON CONFLICT DO NOTHING; END`

func (s pruningStore) Changed(ctx context.Context) (jobs []string, all bool, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) {
		query := `SELECT job FROM changed`
		version := w.query(`PRAGMA data_version`).scanInt()
		all = version != w.trackedVersion
		if all {
			w.execScript(trackChanges)
			w.trackedVersion = version
			query = `SELECT DISTINCT job FROM usage`
		}
		jobs = scanAll(w.query(query), runsql.ReadText)
		w.query(`DELETE FROM changed`).exec()
	})
	return jobs, all, err
}

// These select records by job, partition and kind. recordsOfAllPartitions does not use the partition.
const (
	recordsOfPartition     = ` FROM runs INDEXED BY final_by_end WHERE stage = 2 AND job = ?1 AND partition_name = ?2 AND ` + runsql.KindExpr + ` = ?3`
	recordsOfAllPartitions = ` FROM runs INDEXED BY partitioned_by_end
		WHERE stage = 2 AND job = ?1 AND ` + runsql.Partitioned + ` AND ` + runsql.KindExpr + ` = ?3`
)

func (s pruningStore) Usage(ctx context.Context, histories []string) ([]pruning.Usage, error) {
	usages := make([]pruning.Usage, len(histories))
	err := s.transact(ctx, beginRead, func(w *writer) {
		for i, history := range histories {
			usage := &usages[i]
			usage.HasJobRecord = w.query(`SELECT 1 FROM jobs WHERE key = ?`).Text(history).scanInt() == 1
			for row := range w.query(`SELECT kind, items, bytes FROM usage WHERE job = ? AND kind BETWEEN 0 AND 3`).Text(history).rows() {
				usage.Tallies[row.ColumnInt(0)] = pruning.Tally{Count: row.ColumnInt64(1), Bytes: row.ColumnInt64(2)}
			}
			usage.OldestEnd = w.oldestEnd(history, usage)
		}
	})
	return usages, err
}

func (s pruningStore) Oldest(ctx context.Context, requests []pruning.Request) ([][]pruning.Item, error) {
	lists := make([][]pruning.Item, len(requests))
	err := s.transact(ctx, beginRead, func(w *writer) {
		for i, r := range requests {
			for item := range scan(w.queryPartition(selectOldest(r), r.History).Int(int64(r.Kind)).Int(r.Before), r.ReadItem) {
				lists[i] = append(lists[i], item)
				if int64(len(lists[i])) >= r.Limit {
					break
				}
			}
		}
	})
	return lists, err
}

// selectOldest returns the query for a request. It takes the job, the partition, the kind and Before.
func selectOldest(r pruning.Request) string {
	const (
		outputs       = `SELECT run, finished_at, size, partition_name FROM final_outputs `
		oldestOutputs = ` AND kind = ?3 AND finished_at < ?4 ORDER BY finished_at, run`
		records       = `SELECT id, finished_at, size + octet_length(partition_name), partition_name,
			(SELECT 100 + length(data) FROM outputs WHERE run = id), ` + pruning.RecordColumns
		oldestRecords = ` AND finished_at < ?4 ORDER BY finished_at, id`
	)
	switch allPartitions := pruning.IsAllPartitions(r.History); {
	case !r.Kind.IsOutput() && allPartitions:
		return records + recordsOfAllPartitions + oldestRecords
	case !r.Kind.IsOutput():
		return records + recordsOfPartition + oldestRecords
	case allPartitions:
		return outputs + `WHERE job = ?1 || '::'` + oldestOutputs
	case store.IsPartition(r.History):
		return outputs + `INDEXED BY outputs_by_partition WHERE job = ?1 || '::' AND partition_name = ?2 AND partition_name <> ''` + oldestOutputs
	}
	return outputs + `WHERE job = ?1` + oldestOutputs
}

func (s pruningStore) Delete(ctx context.Context, items []pruning.Item) error {
	for len(items) > 0 {
		var done int
		err := s.deletePage(ctx, func(w *writer, limit int) { done = w.deleteItems(items[:min(limit, len(items))]) })
		if err != nil {
			return err
		}
		items = items[done:]
	}
	return nil
}

// deleteItems deletes items until pruneTime has passed, and returns how many it processed.
func (w *writer) deleteItems(items []pruning.Item) int {
	const unchanged = ` FROM runs WHERE id = ?1 AND stage = 2 AND job = ?2 AND finished_at = ?3`
	began := time.Now()
	done := 0
	for _, item := range items {
		query := `DELETE` + unchanged
		if item.Kind.IsOutput() {
			query = `DELETE FROM outputs WHERE run = (SELECT id` + unchanged + `)`
		}
		w.query(query).Int(int64(item.Run)).Text(item.Job).Int(item.FinishedAt).exec()
		done++
		if time.Since(began) >= pruneTime {
			break
		}
	}
	for _, span := range pruning.Spans(items[:done]) {
		w.putSpan(span)
	}
	return done
}

// putSpan widens a stored span, if its key has a job record.
func (w *writer) putSpan(span pruning.Span) {
	const insert = `INSERT INTO pruned SELECT ?3, ?4, ?5, ?6 FROM `
	query := insert + `jobs WHERE key = ?1` + widenSpan
	if store.IsPartition(span.Job) {
		query = insert + `partitions WHERE job = ?1 AND name = ?2` + widenSpan
	}
	w.queryPartition(query, span.Job).Text(span.Job).Int(int64(span.Kind)).Int(span.First).Int(span.Last).exec()
}
