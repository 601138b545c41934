package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/migration"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// Store implements [store.Store].
type Store struct {
	*History
	created bool

	// writerLock holds a token while writer is in use. Unlike a mutex, a channel serves its waiters in
	// order, so pruning cannot starve a commit.
	writerLock chan struct{}
	writer     *writer // It is nil after a failure, until the next transaction.
	files      *pinnedFiles
	closed     bool

	pruner pruning.Pruner
}

var _ store.Store = (*Store)(nil)

// Open opens the store in a file, and creates or migrates it if necessary. The folder must exist. Open
// does not write to a file that it rejects with [migration.ErrNewer], [ErrForeign] or [ErrCorrupt]. A
// store that has been copied to PostgreSQL is rejected with [ErrRetired].
func Open(ctx context.Context, path string) (*Store, error) {
	s, err := open(ctx, path, migrations)
	if err != nil {
		return nil, wrapError(path, err)
	}
	info, err := s.Info(ctx)
	err = cmp.Or(err, wrapError(path, info.Err()))
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func open(ctx context.Context, path string, schema migration.Schema) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createFile(path); err != nil {
		return nil, err
	}
	version, err := inspect(ctx, path, schema, checkIntegrity)
	if err != nil {
		return nil, err
	}
	releaseSpace(path)
	s := &Store{History: newHistory(path), created: version == 0, writerLock: make(chan struct{}, 1)}
	s.writer, err = newWriter(ctx, path)
	if err != nil {
		return nil, err
	}
	s.files, err = pinFiles(path)
	if err != nil {
		return nil, errors.Join(err, s.writer.close())
	}
	if version < schema.Latest() {
		if _, err := schema.Upgrade(ctx, migrator{path, schema}); err != nil {
			return nil, errors.Join(err, s.Close())
		}
		// After this, the log holds only pages that the writer has cached. Recover relies on that.
		s.writer.checkpoint()
	}
	return s, nil
}

// Created reports whether Open created the store.
func (s *Store) Created() bool { return s.created }

// Close waits for the calls in progress. Later calls fail.
func (s *Store) Close() error {
	err := s.History.Close() // The writer must close last, so that it copies the log into the database.
	s.writerLock <- struct{}{}
	defer func() { <-s.writerLock }()
	if s.writer != nil {
		s.writer.keepSideFiles(false)
		err = errors.Join(err, wrapError(s.path, s.writer.close()))
		reserveSpace(s.path)
	}
	s.files.close()
	s.writer = nil
	s.closed = true
	return err
}

// transact calls work in a transaction on the writer. Once the transaction has begun, ctx does not cancel
// it. On a full disk, work may be called twice.
func (s *Store) transact(ctx context.Context, begin string, work func(*writer)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.writerLock <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	err := s.transactLocked(ctx, begin, work)
	if errors.Is(err, sqlite3.FULL) {
		// Nothing was committed. The new writer has reset the log, so there may be room now.
		err = s.transactLocked(ctx, begin, work)
	}
	w := s.writer
	if w != nil && err == nil && w.needsCheckpoint() {
		go func() { // The commit is already durable, so the caller need not wait.
			w.checkpoint()
			<-s.writerLock
		}()
	} else {
		<-s.writerLock
	}
	return wrapError(s.path, err)
}

func (s *Store) transactLocked(ctx context.Context, begin string, work func(*writer)) (err error) {
	if s.closed {
		return fs.ErrClosed
	}
	if changes := s.fileChanges(); len(changes) > 0 {
		return fmt.Errorf("%w: %s", ErrFilesChanged, strings.Join(changes, ", "))
	}
	if s.writer == nil {
		s.writer, err = newWriter(ctx, s.path)
		if err != nil {
			return err
		}
	}
	w := s.writer
	w.query(begin).exec()
	if begin == beginWrite {
		w.preallocateFor(work)
	} else {
		work(w)
	}
	err = w.log.bufferDuring(func() error {
		w.query(`COMMIT`).exec()
		return w.err
	})
	w.setErr(err)
	if w.err != nil {
		s.replaceWriter(ctx)
	}
	return w.err
}

const (
	beginRead  = `BEGIN`
	beginWrite = `BEGIN IMMEDIATE`
)

// Lead starts a new epoch.
func (s *Store) Lead(ctx context.Context) (store.Epoch, error) {
	var epoch store.Epoch
	err := s.transact(ctx, beginWrite, func(w *writer) {
		w.setErr(w.readInfo().Err())
		epoch = store.Epoch(w.query(`UPDATE ledger SET epoch = epoch + 1 RETURNING epoch`).scanInt())
	})
	return epoch, err
}

// Load returns the committed state.
func (s *Store) Load(ctx context.Context) (snapshot model.Snapshot, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) { snapshot = w.readSnapshot() })
	return snapshot, err
}

// readSnapshot must be called in a transaction.
func (c *conn) readSnapshot() (snapshot model.Snapshot) {
	snapshot.Ledger = c.readLedger()
	snapshot.Jobs = scanAll(c.query(`SELECT document FROM jobs`), runsql.ReadDocument[model.JobRecord])
	snapshot.UserStates = scanAll(c.query(`SELECT job, document FROM job_data`), runsql.ReadUserState)
	snapshot.Positions = scanAll(c.query(`SELECT document FROM positions INDEXED BY positions_in_snapshot WHERE in_snapshot ORDER BY id`),
		runsql.ReadDocument[model.Position])
	snapshot.Running = scanAll(c.query(selectRuns+`INDEXED BY by_status WHERE status <> 'succeeded' AND status = 'running' UNION ALL `+
		selectRuns+`INDEXED BY retrying_by_partition WHERE status = 'retrying' AND partition_name = ''`), runsql.ReadUnfinishedRun)
	c.addPartitions(&snapshot)
	// With ORDER BY, SQLite would hold the whole rows in memory, inputs included.
	runsql.SortSnapshot(&snapshot)
	return snapshot
}

func (c *conn) readLedger() model.Ledger {
	for ledger := range scan(c.query(`SELECT document FROM ledger`), runsql.ReadDocument[model.Ledger]) {
		return ledger
	}
	c.setErr(corruptError("it has no ledger"))
	return model.Ledger{}
}

// Queued returns up to limit of a partition's queued requests that come after the cursor.
func (s *Store) Queued(ctx context.Context, key string, after model.QueueCursor, limit int) (runs []model.Run, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) { runs = w.readQueued(key, after, limit) })
	return runs, err
}

func (c *conn) readQueued(key string, after model.QueueCursor, limit int) []model.Run {
	const selectQueue = selectRuns + `INDEXED BY queued_by_time WHERE stage = 0 AND job = ?1 AND partition_name = ?2 AND `
	// For (due_at, id) > (?, ?), SQLite would seek by the time alone, and then scan all the requests with that time.
	const query = selectQueue + `due_at = ?3 AND id > ?4 UNION ALL ` + selectQueue + `due_at > ?3 ORDER BY due_at, id LIMIT ?5`
	page := c.queryPartition(query, key).Int(after.DueAt.UnixMilli()).Int(int64(after.Run)).Int(int64(max(limit, 0)))
	return store.CollectPage(scan(page, runsql.ReadRun))
}

// Keyed returns the request of each key that is in use.
func (s *Store) Keyed(ctx context.Context, keys ...store.JobKey) (runs []model.Run, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) { runs = w.readKeyed(keys) })
	return runs, err
}

func (c *conn) readKeyed(keys []store.JobKey) []model.Run {
	var found store.RecordList
	for _, k := range keys {
		for row := range c.query(`SELECT run FROM keys WHERE job = ? AND key = ?`).Text(k.Job).Text(k.Key).rows() {
			id := row.ColumnInt64(0)
			record := model.Run{ID: event.RunID(id), Job: k.Job, Key: k.Key}
			for stored := range scan(c.query(selectRuns+`WHERE id = ?`).Int(id), runsql.ReadRun) {
				record = stored
			}
			found.Add(record)
		}
	}
	return found.Records
}

// Files returns the files that the job's watch has seen, ordered by path.
func (s *Store) Files(ctx context.Context, job string) ([]model.SeenFile, error) {
	var files []model.SeenFile
	err := s.read(ctx, func(c *conn) {
		for row := range c.query(`SELECT path, stamp FROM files WHERE job = ? ORDER BY path`).Text(job).rows() {
			files = append(files, model.SeenFile{Job: job, Path: row.ColumnBlob(0, nil), Stamp: row.ColumnText(1)})
		}
	})
	return files, err
}
