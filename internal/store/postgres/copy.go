package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// The errors for a store that holds an unfinished copy, or that cannot be the target of a copy.
var (
	ErrCopying  = errors.New("a copy to it has not finished; run `sidereal store copy` again")
	ErrNotEmpty = errors.New("it is not empty; copy to a scheduler.name that has never run there")
)

// Origin identifies the source of a copy, and its epoch at the time.
type Origin struct {
	Source string
	Epoch  store.Epoch
}

// Copy is a copy in progress. No engine can run on its target until [Store.FinishCopy].
type Copy struct {
	store *Store
	epoch store.Epoch
}

// BeginCopy starts a copy into the store. The store must be empty, or hold an unfinished copy of the same
// source, which is discarded. Otherwise the error is [ErrNotEmpty].
func (s *Store) BeginCopy(ctx context.Context, origin Origin) (*Copy, error) {
	c := &Copy{store: s}
	t := s.begin(beginWrite)
	t.scopedQuery(`UPDATE sidereal.schedulers SET epoch = epoch + 1, copying = true, copy_source = $2, copy_epoch = $3
		WHERE scheduler = $1 AND CASE WHEN copying THEN copy_source = $2 AND copy_epoch < $3 ELSE ledger IS NULL END
		RETURNING epoch`, origin.Source, int64(origin.Epoch)).into((*int64)(&c.epoch))
	if err := t.commit(ctx); err != nil {
		return nil, err
	}
	if c.epoch == 0 {
		return nil, s.wrapError(ErrNotEmpty)
	}
	tables := []string{"jobs", "positions", "job_data", "partitions", "partition_data", "files", "keys", "outputs", "runs", "pruned", "joins", "audit"}
	for _, table := range tables {
		for deleted := int64(1); deleted > 0; {
			t := s.beginFenced(c.epoch, &model.Ledger{})
			t.scopedQuery(`DELETE FROM sidereal.`+table+` WHERE ctid = ANY (ARRAY(SELECT ctid FROM sidereal.`+table+
				` WHERE scheduler = $1 LIMIT $2))`, prunePage).countInto(&deleted)
			if err := t.commit(ctx); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// Put is like Commit, but takes the keys as an argument instead of from the records. The jobs of the
// pruned spans must already be in the copy.
func (c *Copy) Put(ctx context.Context, changes *model.Changes, keys []runsql.Key, pruned []pruning.Span) error {
	t := c.store.beginFenced(c.epoch, &changes.Ledger)
	t.apply(changes, keys)
	t.putSpans(pruned)
	return t.commit(ctx)
}

// FinishCopy lets engines run on the store. It reports false, and changes nothing, if the store was not
// copied from origin. It is idempotent.
func (s *Store) FinishCopy(ctx context.Context, origin Origin) (bool, error) {
	var found int64
	t := s.begin(beginWrite)
	t.scopedQuery(`UPDATE sidereal.schedulers SET copying = false WHERE scheduler = $1 AND copy_source = $2 AND copy_epoch = $3`,
		origin.Source, int64(origin.Epoch)).countInto(&found)
	err := t.commit(ctx)
	return found > 0, err
}

// Outputs returns a page of outputs in the order of their runs, starting after the given run.
func (s *Store) Outputs(ctx context.Context, after event.RunID, limit int) ([]model.Output, error) {
	var outputs []model.Output
	t := s.begin(beginRead)
	query := t.scopedQuery(`SELECT run, data FROM sidereal.outputs WHERE scheduler = $1 AND run > $2 ORDER BY run LIMIT $3`, int64(after), limit)
	query.forEachRow(func(rows pgx.Rows) error {
		var output model.Output
		err := rows.Scan((*int64)(&output.Run), &output.Data)
		outputs = append(outputs, output)
		return err
	})
	err := s.read(ctx, t)
	return outputs, err
}

// Keys returns a page of all jobs' keys, starting after the given one.
func (s *Store) Keys(ctx context.Context, after runsql.Key, limit int) ([]runsql.Key, error) {
	const query = `SELECT job, key, run, finished_at FROM sidereal.keys
		WHERE scheduler = $1 AND (job, key) > ($2, $3) ORDER BY job, key LIMIT $4`
	return readAll(ctx, s.History, runsql.ReadKey, query, encodeText(after.Job), encodeText(after.Key), limit)
}

// JobsWithFiles returns the jobs whose watch has seen any file.
func (s *Store) JobsWithFiles(ctx context.Context) ([]string, error) {
	return readAll(ctx, s.History, runsql.ReadText, `SELECT DISTINCT job FROM sidereal.files WHERE scheduler = $1`)
}

// Positions returns a page of all positions in the order of their ids, starting after the given one.
func (s *Store) Positions(ctx context.Context, after model.TriggerID, limit int) ([]model.Position, error) {
	const query = `SELECT document FROM sidereal.positions WHERE scheduler = $1 AND id > $2 ORDER BY id LIMIT $3`
	return readAll(ctx, s.History, runsql.ReadDocument[model.Position], query, int64(after), limit)
}

// PartitionRecords returns a page of the records of all named partitions, starting after the given key.
func (s *Store) PartitionRecords(ctx context.Context, after string, limit int) ([]model.JobRecord, error) {
	const query = `SELECT document FROM sidereal.partitions WHERE scheduler = $1 AND (job, name) > ($2, $3) ORDER BY job, name LIMIT $4`
	job, name := splitKey(after)
	return readAll(ctx, s.History, runsql.ReadDocument[model.JobRecord], query, job, name, limit)
}

// PartitionStates returns a page of the states of all named partitions, starting after the given key.
func (s *Store) PartitionStates(ctx context.Context, after string, limit int) ([]model.UserState, error) {
	const query = `SELECT job, name, document FROM sidereal.partition_data
		WHERE scheduler = $1 AND (job, name) > ($2, $3) ORDER BY job, name LIMIT $4`
	job, name := splitKey(after)
	return readAll(ctx, s.History, runsql.ReadPartitionState, query, job, name, limit)
}
