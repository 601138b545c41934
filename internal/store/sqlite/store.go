// Package sqlite is the default store: one file, whose commits survive a loss of power.
//
// One connection writes, and serves the engine's own reads. History is read on
// others, which the write-ahead log keeps out of its way.
package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/migration"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/pruning"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// Store implements [engine.Store].
type Store struct {
	*History
	created bool

	// turn holds a token while writer is in use. Unlike a mutex, it serves
	// those who wait in order, so pruning cannot starve a commit.
	turn   chan struct{}
	writer *writer // nil after a failure, until it is next needed.
	files  *pinnedFiles
	closed bool

	pruner pruning.Pruner
}

var _ store.Store = (*Store)(nil)

// Open opens the store in a file, and creates or migrates it if need be. The
// file's folder must exist. A file that it refuses, with [ErrNewer],
// [ErrForeign] or [ErrCorrupt], is not written to. One that has been copied
// elsewhere is refused with [ErrRetired].
func Open(ctx context.Context, path string) (*Store, error) {
	s, err := open(ctx, path, migrations)
	if err != nil {
		return nil, explain(path, err)
	}
	standing, err := s.Standing(ctx)
	err = cmp.Or(err, explain(path, standing.Err()))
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
	s := &Store{History: newHistory(path), created: version == 0, turn: make(chan struct{}, 1)}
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
		// From now on the log holds only pages that the writer has cached, which Recover relies on.
		s.writer.checkpoint()
	}
	return s, nil
}

// Created reports whether Open found no store, and made this one.
func (s *Store) Created() bool { return s.created }

// Close waits for the calls in progress. Later ones fail.
func (s *Store) Close() error {
	err := s.History.Close() // First: the last connection to close folds the log into the file.
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.writer != nil {
		s.writer.keepSideFiles(false)
		err = errors.Join(err, explain(s.path, s.writer.close()))
		reserveSpace(s.path)
	}
	s.files.close()
	s.writer = nil
	s.closed = true
	return err
}

// transact calls work in a transaction. Once it has begun, ctx does not end it.
// On a full disk it may call work twice.
func (s *Store) transact(ctx context.Context, begin string, work func(*writer)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	err := s.transactInTurn(ctx, begin, work)
	if errors.Is(err, sqlite3.FULL) {
		// Nothing was committed. The new writer has started the log over, which may be all that was needed.
		err = s.transactInTurn(ctx, begin, work)
	}
	if w := s.writer; w != nil && err == nil && w.logIsLong() {
		go func() { // What is committed is durable, so its caller need not wait.
			w.checkpoint()
			<-s.turn
		}()
	} else {
		<-s.turn
	}
	return explain(s.path, err)
}

func (s *Store) transactInTurn(ctx context.Context, begin string, work func(*writer)) (err error) {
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
	if begin == writing {
		w.allocating(work)
	} else {
		work(w)
	}
	w.check(w.log.gather(func() error {
		w.query(`COMMIT`).exec()
		return w.err
	}))
	if w.err != nil {
		s.replaceWriter(ctx)
	}
	return w.err
}

const (
	reading = `BEGIN`
	writing = `BEGIN IMMEDIATE`
)

// Lead starts a new epoch.
func (s *Store) Lead(ctx context.Context) (store.Epoch, error) {
	var epoch store.Epoch
	err := s.transact(ctx, writing, func(w *writer) {
		w.check(w.standing().Err())
		epoch = store.Epoch(w.query(`UPDATE ledger SET epoch = epoch + 1 RETURNING epoch`).scanInt())
	})
	return epoch, err
}

// Load returns what the commits so far have left.
func (s *Store) Load(ctx context.Context) (model.Snapshot, error) {
	var snapshot model.Snapshot
	err := s.transact(ctx, reading, func(w *writer) {
		snapshot.Ledger = w.readLedger()
		snapshot.Jobs = scanAll(w.query(`SELECT document FROM jobs ORDER BY key`), runsql.ReadDocument[model.JobRecord])
		snapshot.UserStates = scanAll(w.query(`SELECT job, document FROM job_data ORDER BY job`), runsql.ReadUserState)
		snapshot.Positions = scanAll(w.query(`SELECT document FROM positions ORDER BY id`), runsql.ReadDocument[model.Position])
		snapshot.Running = scanAll(w.query(selectRuns+`INDEXED BY by_status
			WHERE status <> 'succeeded' AND status IN ('running', 'retrying')`), runsql.ReadUnfinishedRun)
	})
	// With ORDER BY, SQLite would hold the whole rows in memory, inputs included.
	slices.SortFunc(snapshot.Running, func(a, b model.Run) int { return cmp.Compare(a.ID, b.ID) })
	return snapshot, err
}

func (c *conn) readLedger() model.Ledger {
	for ledger := range scan(c.query(`SELECT document FROM ledger`), runsql.ReadDocument[model.Ledger]) {
		return ledger
	}
	c.check(corrupt("it has no ledger"))
	return model.Ledger{}
}

// Queued returns up to limit of a job's queued requests that come after the cursor.
func (s *Store) Queued(ctx context.Context, job string, after model.QueueCursor, limit int) ([]model.Run, error) {
	// SQLite would seek (due_at, id) > (?, ?) by the time alone, and step over
	// all the requests that share it.
	const query = selectRuns + `INDEXED BY queued_by_time WHERE stage = 0 AND job = ?4 AND due_at = ?1 AND id > ?2 UNION ALL ` +
		selectRuns + `INDEXED BY queued_by_time WHERE stage = 0 AND job = ?4 AND due_at > ?1 ORDER BY due_at, id LIMIT ?3`
	var runs []model.Run
	err := s.transact(ctx, reading, func(w *writer) {
		page := w.query(query).Int(after.DueAt.UnixMilli()).Int(int64(after.Run)).Int(int64(max(limit, 0))).Text(job)
		runs = store.CollectPage(scan(page, runsql.ReadRun))
	})
	return runs, err
}

// Keyed returns the request of each key that is in use.
func (s *Store) Keyed(ctx context.Context, keys ...store.JobKey) ([]model.Run, error) {
	var found store.RecordList
	err := s.transact(ctx, reading, func(w *writer) {
		for _, k := range keys {
			for row := range w.query(`SELECT run FROM keys WHERE job = ? AND key = ?`).Text(k.Job).Text(k.Key).rows() {
				id := row.ColumnInt64(0)
				record := model.Run{ID: event.RunID(id), Job: k.Job, Key: k.Key}
				for stored := range scan(w.query(selectRuns+`WHERE id = ?`).Int(id), runsql.ReadRun) {
					record = stored
				}
				found.Add(record)
			}
		}
	})
	return found.Records, err
}

// Files returns what the job's watch has seen, by path.
func (s *Store) Files(ctx context.Context, job string) ([]model.SeenFile, error) {
	var files []model.SeenFile
	err := s.read(ctx, func(c *conn) {
		for row := range c.query(`SELECT path, stamp FROM files WHERE job = ? ORDER BY path`).Text(job).rows() {
			files = append(files, model.SeenFile{Job: job, Path: row.ColumnBlob(0, nil), Stamp: row.ColumnText(1)})
		}
	})
	return files, err
}
