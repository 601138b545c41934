package postgres

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// Store implements [store.Cluster].
type Store struct {
	*History
	// timeline caches the Timeline of the most recent server.
	timeline atomic.Pointer[store.ServerPosition]
	created  bool
	pruner   pruning.Pruner
	// mergedEpoch is the epoch in which the pruner last saw all changes, or 0. unreported has the histories whose
	// changes have been merged since the pruner last asked. The pruner's lock guards both.
	mergedEpoch int64
	unreported  map[string]bool
}

var _ store.Cluster = (*Store)(nil)

var errSchedulerMissing = errors.New("its row in sidereal.schedulers is missing; restore the database, or restart the node to begin with an empty store")

// Open opens a scheduler's store, and creates or migrates the schema if necessary. It waits for a database
// that is down or read-only until ctx ends. It does not write to a database that it rejects with
// [migration.ErrNewer].
func Open(ctx context.Context, options Options) (*Store, error) {
	d, err := newDatabase(ctx, options, primaryOnly)
	if err != nil {
		return nil, err
	}
	s := &Store{History: newHistory(d), unreported: map[string]bool{}}
	if err := retry(ctx, options.OnWait, func() error { return s.prepare(ctx) }); err != nil {
		d.close()
		return nil, err
	}
	return s, nil
}

func (s *Store) prepare(ctx context.Context) error {
	if _, err := migrations.Upgrade(ctx, migrator{s.database}); err != nil {
		return err
	}
	t := s.begin(beginWrite)
	// Checking first avoids waiting for the leader's lock on the row.
	t.scopedQuery(`INSERT INTO sidereal.schedulers SELECT $1 WHERE NOT EXISTS (SELECT FROM sidereal.schedulers WHERE scheduler = $1)
		ON CONFLICT DO NOTHING`)
	t.scopedQuery(`SELECT ledger IS NULL FROM sidereal.schedulers WHERE scheduler = $1`).into(&s.created)
	return t.commit(ctx)
}

// Created reports whether Open found that nothing had ever been committed under the scheduler's name.
func (s *Store) Created() bool { return s.created }

// Lead starts a new epoch. It fails with [ErrCopying] while a copy into the store is unfinished.
func (s *Store) Lead(ctx context.Context) (store.Epoch, error) {
	var epoch int64
	var copying bool
	t := s.begin(beginWrite)
	t.scopedQuery(`UPDATE sidereal.schedulers SET epoch = epoch + (NOT copying)::int WHERE scheduler = $1 RETURNING epoch, copying`).
		into(&epoch, &copying)
	err := t.commit(ctx)
	switch {
	case err != nil:
		return 0, err
	case copying:
		return 0, s.wrapError(ErrCopying)
	case epoch == 0:
		return 0, s.wrapError(errSchedulerMissing)
	}
	return store.Epoch(epoch), nil
}

// Load returns the committed state.
func (h *History) Load(ctx context.Context) (model.Snapshot, error) {
	var snapshot model.Snapshot
	t := h.begin(beginRead)
	t.scopedQuery(`SELECT coalesce(ledger, '{}') FROM sidereal.schedulers WHERE scheduler = $1`).forEachRow(func(rows pgx.Rows) error {
		return resultRow(rows.RawValues()).JSON(0, &snapshot.Ledger)
	})
	collect(t.scopedQuery(`SELECT document FROM sidereal.jobs WHERE scheduler = $1`), &snapshot.Jobs, runsql.ReadDocument[model.JobRecord])
	collect(t.scopedQuery(`SELECT job, document FROM sidereal.job_data WHERE scheduler = $1`), &snapshot.UserStates, runsql.ReadUserState)
	collect(t.scopedQuery(`SELECT document FROM sidereal.positions WHERE scheduler = $1 AND in_snapshot ORDER BY id + 0`),
		&snapshot.Positions, runsql.ReadDocument[model.Position])
	collect(t.scopedQuery(selectRuns+`status = 'running' ORDER BY 0 + id`), &snapshot.Running, runsql.ReadUnfinishedRun)
	collect(t.scopedQuery(selectRuns+`status = 'retrying' AND partition_name = '' ORDER BY job, 1 * id`), &snapshot.Running, runsql.ReadUnfinishedRun)
	t.readSnapshotPartitions(&snapshot)
	if err := t.commit(ctx); err != nil {
		return model.Snapshot{}, err
	}
	runsql.SortSnapshot(&snapshot)
	return snapshot, nil
}

// Queued returns up to limit of a partition's queued requests that come after the cursor.
func (h *History) Queued(ctx context.Context, key string, after model.QueueCursor, limit int) ([]model.Run, error) {
	const page = selectRuns + `stage = 0 AND job = $2 AND partition_name = $3 AND (due_at, id) > ($4, $5) ORDER BY due_at, id LIMIT $6`
	job, name := splitKey(key)
	var runs []model.Run
	t := h.begin(beginRead)
	query := t.scopedQuery(limitPageBytes(page, `due_at, id`), job, name, after.DueAt.UnixMilli(), int64(after.Run), max(limit, 0))
	collect(query, &runs, runsql.ReadRun)
	err := t.commit(ctx)
	return runs, err
}

// keysPerRead bounds the size and the duration of one transaction of Keyed.
const keysPerRead = 1000

// selectKeyed returns the columns of selectRuns for each key that is in use. If the record
// was pruned, the row has only the id, the job and the key.
const selectKeyed = `SELECT k.run, coalesce(r.job, wanted.job), trigger_name, trigger_id,
		scheduled_at, last_at, count, due_at, coalesce(r.key, wanted.key), started_at, finished_at,
		status, reason, error, attempt, node, session, detail, stage, partition_name
	FROM unnest($2::text[], $3::text[]) WITH ORDINALITY wanted (job, key, position)
	CROSS JOIN LATERAL (SELECT run FROM sidereal.keys WHERE scheduler = $1 AND job = wanted.job AND key = wanted.key OFFSET 0) k
	LEFT JOIN LATERAL (` + selectRuns + `id = k.run OFFSET 0) r ON true
	ORDER BY wanted.position`

// Keyed returns the request of each key that is in use.
func (h *History) Keyed(ctx context.Context, keys ...store.JobKey) ([]model.Run, error) {
	var found store.RecordList
	for chunk := range slices.Chunk(keys, keysPerRead) {
		columns := columnsOf(chunk, func(a *columnArrays, k *store.JobKey) { a.Text(k.Job).Text(k.Key) })
		t := h.begin(beginRead)
		t.scopedQuery(selectKeyed, columns...).forEachRow(func(rows pgx.Rows) error {
			run, err := runsql.ReadRun(resultRow(rows.RawValues()))
			found.Add(run)
			return err
		})
		if err := t.commit(ctx); err != nil {
			return nil, err
		}
	}
	return found.Records, nil
}

// Files returns the files that the job's watch has seen, ordered by path.
func (s *Store) Files(ctx context.Context, job string) ([]model.SeenFile, error) {
	var files []model.SeenFile
	t := s.begin(beginRead)
	query := t.scopedQuery(`SELECT path, stamp FROM sidereal.files WHERE scheduler = $1 AND job = $2`, encodeText(job))
	query.forEachRow(func(rows pgx.Rows) error {
		var path []byte
		var stamp string
		err := rows.Scan(&path, &stamp)
		files = append(files, model.SeenFile{Job: job, Path: path, Stamp: decodeText(stamp)})
		return err
	})
	err := s.read(ctx, t)
	slices.SortFunc(files, func(a, b model.SeenFile) int { return bytes.Compare(a.Path, b.Path) })
	return files, err
}
