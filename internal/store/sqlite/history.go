package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/migration"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// maxReaders is small because each connection has its own heap.
const maxReaders = 4

// History implements [store.History] with a pool of read-only connections.
type History struct {
	path string
	// slots holds a token for each read in progress.
	slots chan struct{}

	mu     sync.Mutex
	idle   []*conn
	closed bool
	busy   sync.WaitGroup
}

var _ store.History = (*History)(nil)

// OpenHistory opens a store for reading, whether or not an engine is running on it. It never creates or
// migrates the store. The error is [ErrNoStore] if there is none.
func OpenHistory(ctx context.Context, path string) (*History, error) {
	h, err := openHistory(ctx, path, migrations)
	return h, wrapError(path, err)
}

func openHistory(ctx context.Context, path string, schema migration.Schema) (*History, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	version, err := existingVersion(ctx, path, schema)
	switch {
	case err != nil:
		return nil, err
	case version < schema.Latest():
		return nil, fmt.Errorf("%w; run this version's engine once to upgrade it", migration.ErrOlder)
	}
	return newHistory(path), nil
}

// existingVersion returns a store's schema version, or [ErrNoStore].
func existingVersion(ctx context.Context, path string, schema migration.Schema) (int, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return 0, ErrNoStore
	}
	version, err := inspect(ctx, path, schema, nil)
	if err == nil && version == 0 {
		return 0, ErrNoStore
	}
	return version, err
}

func newHistory(path string) *History {
	return &History{path: path, slots: make(chan struct{}, maxReaders)}
}

// Load returns the committed state.
func (h *History) Load(ctx context.Context) (snapshot model.Snapshot, err error) {
	err = h.readInTransaction(ctx, func(c *conn) { snapshot = c.readSnapshot() })
	return snapshot, err
}

// Queued returns up to limit of a partition's queued requests that come after the cursor.
func (h *History) Queued(ctx context.Context, key string, after model.QueueCursor, limit int) (runs []model.Run, err error) {
	err = h.read(ctx, func(c *conn) { runs = c.readQueued(key, after, limit) })
	return runs, err
}

// Keyed returns the request of each key that is in use.
func (h *History) Keyed(ctx context.Context, keys ...store.JobKey) (runs []model.Run, err error) {
	err = h.readInTransaction(ctx, func(c *conn) { runs = c.readKeyed(keys) })
	return runs, err
}

// Runs returns records, newest first.
func (h *History) Runs(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	var runs []model.Run
	err := h.read(ctx, func(c *conn) {
		// read returns any error, which is in c.err.
		runs, _ = c.findRuns(filter, c)
	})
	return runs, err
}

func (c *conn) findRuns(filter store.RunFilter, prober runsql.Prober) ([]model.Run, error) {
	return runsql.Find(filter, prober, func(search *runsql.Search) ([]model.Run, error) {
		found := scan(c.search(search), runsql.ReadRun)
		collect := slices.Collect[model.Run]
		if filter.Paged {
			collect = store.CollectPage
		}
		runs := collect(found)
		return runs, c.err
	})
}

func (c *conn) search(search *runsql.Search) statement {
	newest := fmt.Sprintf(`id < ?1 ORDER BY id DESC LIMIT ?%d`, len(search.Args)+2)
	ids := unionOfScans(search, `SELECT id FROM (SELECT id FROM runs %s AND `+newest+`)`)
	return c.query(selectRuns + `WHERE id IN (` + ids + `) AND ` + newest).searchArgs(search)
}

// Count implements [runsql.Prober].
func (c *conn) Count(search *runsql.Search) (int64, error) {
	// The unary plus keeps SQLite from searching the index by id.
	matches := unionOfScans(search, `SELECT 1 FROM runs %s AND +id < ?1`)
	query := fmt.Sprintf(`SELECT count(*) FROM (%s LIMIT ?%d)`, matches, len(search.Args)+2)
	n := c.query(query).searchArgs(search).scanInt()
	return n, c.err
}

// FirstIDs implements [runsql.Prober].
func (c *conn) FirstIDs(search *runsql.Search) ([]int64, error) {
	matches := unionOfScans(search, `SELECT id FROM runs %s AND id < ?1`)
	query := fmt.Sprintf(`%s ORDER BY %s LIMIT ?%d`, matches, search.Scans[0].OrderBy, len(search.Args)+2)
	ids := scanAll(c.query(query).searchArgs(search), runsql.ReadInt)
	return ids, c.err
}

// unionOfScans formats a query for each scan, with its index and WHERE clause in place of %s.
func unionOfScans(search *runsql.Search, format string) string {
	var queries []string
	for _, scan := range search.Scans {
		index := `NOT INDEXED`
		if scan.Index != "" {
			index = `INDEXED BY ` + scan.Index
		}
		queries = append(queries, fmt.Sprintf(format, index+` WHERE `+strings.ReplaceAll(scan.Where, "$", "?")))
	}
	return strings.Join(queries, ` UNION ALL `)
}

// searchArgs binds a search's Before, Args and Limit, in that order.
func (s statement) searchArgs(search *runsql.Search) statement {
	return s.Int(search.Before).bind(search.Args).Int(search.Limit)
}

// Run returns one record, or [store.ErrNoRun].
func (h *History) Run(ctx context.Context, id event.RunID) (model.Run, error) {
	runs, err := readAll(ctx, h, runsql.ReadRun, selectRuns+`WHERE id = ?`, int64(id))
	return runsql.FirstRun(runs, err)
}

// Output returns a run's stored output, or nil.
func (h *History) Output(ctx context.Context, id event.RunID) ([]byte, error) {
	var data []byte
	err := h.read(ctx, func(c *conn) {
		for row := range c.query(`SELECT data FROM outputs WHERE run = ?`).Int(int64(id)).rows() {
			data = row.ColumnBlob(0, nil)
		}
	})
	return data, err
}

// Close waits for the reads in progress. Later reads fail.
func (h *History) Close() error {
	h.mu.Lock()
	idle := h.idle
	h.idle = nil
	h.closed = true
	h.mu.Unlock()
	h.busy.Wait()
	var err error
	for _, c := range idle {
		err = errors.Join(err, c.close())
	}
	return wrapError(h.path, err)
}

// readInTransaction is like read, but all of work's queries see the same commit.
func (h *History) readInTransaction(ctx context.Context, work func(*conn)) error {
	return h.read(ctx, func(c *conn) {
		c.query(beginRead).exec()
		work(c)
		c.query(`COMMIT`).exec()
	})
}

// read calls work with a read-only connection. Cancelling ctx interrupts its queries.
func (h *History) read(ctx context.Context, work func(*conn)) error {
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	c, ok := h.acquire()
	if !ok {
		return wrapError(h.path, fs.ErrClosed)
	}
	defer h.busy.Done()
	if c == nil {
		var err error
		c, err = connect(ctx, h.path, "mode=ro")
		if err != nil {
			return wrapError(h.path, err)
		}
		c.protectSideFiles(h.path)
	}
	old := c.db.SetInterrupt(ctx)
	work(c)
	c.db.SetInterrupt(old)
	err := c.err
	h.release(c)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return wrapError(h.path, err)
}

// acquire registers a read, unless h is closed. The connection is nil if none is idle.
func (h *History) acquire() (c *conn, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, false
	}
	h.busy.Add(1)
	if last := len(h.idle) - 1; last >= 0 {
		c = h.idle[last]
		h.idle = h.idle[:last]
	}
	return c, true
}

func (h *History) release(c *conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed || c.err != nil {
		_ = c.close() // It is read-only, so an error loses nothing.
		return
	}
	h.idle = append(h.idle, c)
}
