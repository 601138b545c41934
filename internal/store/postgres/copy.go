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

// Why a store cannot be led, or copied to.
var (
	ErrCopying  = errors.New("a copy to it has not finished; run `sidereal store copy` again")
	ErrNotEmpty = errors.New("it is not empty; copy to a scheduler.name that has never run there")
)

// Origin is the store that a copy comes from, as of one of its epochs.
type Origin struct {
	Source string
	Epoch  store.Epoch
}

// Copy fills a store, which no engine can lead until FinishCopy.
type Copy struct {
	store *Store
	epoch store.Epoch
}

// BeginCopy claims a store that is empty, or holds an earlier, unfinished copy
// of the same source, which it discards. Otherwise it fails with [ErrNotEmpty].
func (s *Store) BeginCopy(ctx context.Context, origin Origin) (*Copy, error) {
	c := &Copy{store: s}
	t := s.begin(writing)
	t.own(`UPDATE sidereal.schedulers SET epoch = epoch + 1, copying = true, copy_source = $2, copy_epoch = $3
		WHERE scheduler = $1 AND CASE WHEN copying THEN copy_source = $2 AND copy_epoch < $3 ELSE ledger IS NULL END
		RETURNING epoch`, origin.Source, int64(origin.Epoch)).into((*int64)(&c.epoch))
	if err := t.commit(ctx); err != nil {
		return nil, err
	}
	if c.epoch == 0 {
		return nil, s.explain(ErrNotEmpty)
	}
	for _, table := range []string{"jobs", "positions", "job_data", "files", "keys", "outputs", "runs", "pruned"} {
		for deleted := int64(1); deleted > 0; {
			t := s.fenced(c.epoch, &model.Ledger{})
			t.own(`DELETE FROM sidereal.`+table+` WHERE ctid = ANY (ARRAY(SELECT ctid FROM sidereal.`+table+
				` WHERE scheduler = $1 LIMIT $2))`, prunePage).count(&deleted)
			if err := t.commit(ctx); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// Put is Commit, but for the keys, which are given and not taken from the records.
// The jobs of the pruned spans must be in the copy already.
func (c *Copy) Put(ctx context.Context, changes *model.Changes, keys []runsql.Key, pruned []pruning.Span) error {
	t := c.store.fenced(c.epoch, &changes.Ledger)
	t.apply(changes, keys)
	t.putSpans(pruned)
	return t.commit(ctx)
}

// FinishCopy lets engines lead a store that was copied from origin, and reports
// whether this is one. Finishing twice does no harm.
func (s *Store) FinishCopy(ctx context.Context, origin Origin) (bool, error) {
	var found int64
	t := s.begin(writing)
	t.own(`UPDATE sidereal.schedulers SET copying = false WHERE scheduler = $1 AND copy_source = $2 AND copy_epoch = $3`,
		origin.Source, int64(origin.Epoch)).count(&found)
	err := t.commit(ctx)
	return found > 0, err
}

// Outputs returns up to limit outputs of the runs after an id, in order.
func (s *Store) Outputs(ctx context.Context, after event.RunID, limit int) ([]model.Output, error) {
	var outputs []model.Output
	t := s.begin(reading)
	query := t.own(`SELECT run, data FROM sidereal.outputs WHERE scheduler = $1 AND run > $2 ORDER BY run LIMIT $3`, int64(after), limit)
	query.eachRow = func(rows pgx.Rows) error {
		var output model.Output
		err := rows.Scan((*int64)(&output.Run), &output.Data)
		outputs = append(outputs, output)
		return err
	}
	err := s.read(ctx, t)
	return outputs, err
}

// Keys returns up to limit keys that come after one.
func (s *Store) Keys(ctx context.Context, after runsql.Key, limit int) ([]runsql.Key, error) {
	const query = `SELECT job, key, run, finished_at FROM sidereal.keys
		WHERE scheduler = $1 AND (job, key) > ($2, $3) ORDER BY job, key LIMIT $4`
	return readAll(ctx, s.History, runsql.ReadKey, query, encodeText(after.Job), encodeText(after.Key), limit)
}

// Watchers returns the jobs that have seen files.
func (s *Store) Watchers(ctx context.Context) ([]string, error) {
	return readAll(ctx, s.History, runsql.ReadText, `SELECT DISTINCT job FROM sidereal.files WHERE scheduler = $1`)
}
