package sqlite

import (
	"context"
	"errors"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// ErrRetired refuses to run on a store that has been copied elsewhere.
var ErrRetired = errors.New("it is retired")

// Standing is which store this is, and whether it may run.
type Standing struct {
	// Identity is random. A backup has the same.
	Identity string
	Epoch    store.Epoch
	// MovedTo is where a retired store went. Its Epoch no longer changes.
	MovedTo string
}

// Err returns [ErrRetired], with where the store went, or nil.
func (s Standing) Err() error {
	if s.MovedTo == "" {
		return nil
	}
	return fmt.Errorf("%w, as it was copied to %s; set store.type and store.url to run there", ErrRetired, s.MovedTo)
}

func (c *conn) standing() (s Standing) {
	for row := range c.query(`SELECT identity, epoch, moved_to FROM ledger`).rows() {
		s = Standing{Identity: row.ColumnText(0), Epoch: store.Epoch(row.ColumnInt64(1)), MovedTo: row.ColumnText(2)}
	}
	return s
}

// OpenSource opens a store that is to be copied. Unlike [Open] it takes a
// retired one, and fails with [ErrNoStore] rather than create one.
func OpenSource(ctx context.Context, path string) (*Store, error) {
	if _, err := existingVersion(ctx, path, migrations); err != nil {
		return nil, explain(path, err)
	}
	s, err := open(ctx, path, migrations)
	return s, explain(path, err)
}

// Standing returns the store's standing.
func (s *Store) Standing(ctx context.Context) (standing Standing, err error) {
	err = s.transact(ctx, reading, func(w *writer) { standing = w.standing() })
	return standing, err
}

// Retire stops the store from ever being led or committed to again. It fails
// with [engine.ErrFenced] unless the epoch is the newest. History stays readable.
func (s *Store) Retire(ctx context.Context, epoch store.Epoch, movedTo string) error {
	return s.writeIfLeader(ctx, func(w *writer) bool {
		return w.query(`UPDATE ledger SET moved_to = ? WHERE epoch = ? AND moved_to IS NULL`).Text(movedTo).Int(int64(epoch)).exec()
	})
}

// Outputs returns up to limit outputs of the runs after an id, in order.
func (s *Store) Outputs(ctx context.Context, after event.RunID, limit int) ([]model.Output, error) {
	var outputs []model.Output
	err := s.read(ctx, func(c *conn) {
		for row := range c.query(`SELECT run, data FROM outputs WHERE run > ? ORDER BY run LIMIT ?`).Int(int64(after)).Int(int64(limit)).rows() {
			outputs = append(outputs, model.Output{Run: event.RunID(row.ColumnInt64(0)), Data: row.ColumnBlob(1, nil)})
		}
	})
	return outputs, err
}

// Keys returns up to limit keys that come after one.
func (s *Store) Keys(ctx context.Context, after runsql.Key, limit int) ([]runsql.Key, error) {
	const query = `SELECT job, key, run, finished_at FROM keys WHERE (job, key) > (?, ?) ORDER BY job, key LIMIT ?`
	var keys []runsql.Key
	err := s.read(ctx, func(c *conn) {
		keys = scanAll(c.query(query).Text(after.Job).Text(after.Key).Int(int64(limit)), runsql.ReadKey)
	})
	return keys, err
}

// Watchers returns the jobs that have seen files.
func (s *Store) Watchers(ctx context.Context) ([]string, error) {
	var jobs []string
	err := s.read(ctx, func(c *conn) {
		jobs = scanAll(c.query(`SELECT DISTINCT job FROM files`), runsql.ReadText)
	})
	return jobs, err
}
