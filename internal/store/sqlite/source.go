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

// ErrRetired is returned for a store that has been copied to PostgreSQL.
var ErrRetired = errors.New("it is retired")

// Info identifies a store, and says whether it is retired.
type Info struct {
	// Identity is chosen at random when the store is created. A backup keeps it.
	Identity string
	Epoch    store.Epoch
	// MovedTo names the store that a retired one was copied to. A retired store's Epoch no longer changes.
	MovedTo string
}

// Err returns [ErrRetired] if the store is retired.
func (i Info) Err() error {
	if i.MovedTo == "" {
		return nil
	}
	return fmt.Errorf("%w because it was copied to %s; set store.type and store.url to run there", ErrRetired, i.MovedTo)
}

func (c *conn) readInfo() (info Info) {
	for row := range c.query(`SELECT identity, epoch, moved_to FROM ledger`).rows() {
		info = Info{Identity: row.ColumnText(0), Epoch: store.Epoch(row.ColumnInt64(1)), MovedTo: row.ColumnText(2)}
	}
	return info
}

// OpenExisting is like [Open], but accepts a retired store, and fails with [ErrNoStore] instead of creating one.
func OpenExisting(ctx context.Context, path string) (*Store, error) {
	if _, err := existingVersion(ctx, path, migrations); err != nil {
		return nil, wrapError(path, err)
	}
	s, err := open(ctx, path, migrations)
	return s, wrapError(path, err)
}

// Info returns the store's identity and epoch.
func (s *Store) Info(ctx context.Context) (info Info, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) { info = w.readInfo() })
	return info, err
}

// Retire makes all later calls of Lead and Commit fail. It returns [store.ErrFenced] unless the epoch is
// the newest. History stays readable.
func (s *Store) Retire(ctx context.Context, epoch store.Epoch, movedTo string) error {
	return s.writeIfLeader(ctx, func(w *writer) bool {
		return w.query(`UPDATE ledger SET moved_to = ? WHERE epoch = ? AND moved_to IS NULL`).Text(movedTo).Int(int64(epoch)).exec()
	})
}

// Outputs returns a page of outputs in the order of their runs, starting after the given run.
func (s *Store) Outputs(ctx context.Context, after event.RunID, limit int) ([]model.Output, error) {
	var outputs []model.Output
	err := s.read(ctx, func(c *conn) {
		for row := range c.query(`SELECT run, data FROM outputs WHERE run > ? ORDER BY run LIMIT ?`).Int(int64(after)).Int(int64(limit)).rows() {
			outputs = append(outputs, model.Output{Run: event.RunID(row.ColumnInt64(0)), Data: row.ColumnBlob(1, nil)})
		}
	})
	return outputs, err
}

// Keys returns a page of all jobs' keys, starting after the given one.
func (s *Store) Keys(ctx context.Context, after runsql.Key, limit int) ([]runsql.Key, error) {
	const query = `SELECT job, key, run, finished_at FROM keys WHERE (job, key) > (?, ?) ORDER BY job, key LIMIT ?`
	return readAll(ctx, s.History, runsql.ReadKey, query, after.Job, after.Key, int64(limit))
}

// JobsWithFiles returns the jobs whose watch has seen any file.
func (s *Store) JobsWithFiles(ctx context.Context) ([]string, error) {
	return readAll(ctx, s.History, runsql.ReadText, `SELECT DISTINCT job FROM files`)
}

// Positions returns a page of all positions in the order of their ids, starting after the given one.
func (s *Store) Positions(ctx context.Context, after model.TriggerID, limit int) ([]model.Position, error) {
	const query = `SELECT document FROM positions WHERE id > ? ORDER BY id LIMIT ?`
	return readAll(ctx, s.History, runsql.ReadDocument[model.Position], query, int64(after), int64(limit))
}

// PartitionRecords returns a page of the records of all named partitions, starting after the given key.
func (s *Store) PartitionRecords(ctx context.Context, after string, limit int) ([]model.JobRecord, error) {
	const query = `SELECT document FROM partitions WHERE (job, name) > (?, ?) ORDER BY job, name LIMIT ?`
	job, name := model.SplitPartitionKey(after)
	return readAll(ctx, s.History, runsql.ReadDocument[model.JobRecord], query, job, name, int64(limit))
}

// PartitionStates returns a page of the states of all named partitions, starting after the given key.
func (s *Store) PartitionStates(ctx context.Context, after string, limit int) ([]model.UserState, error) {
	const query = `SELECT job, name, document FROM partition_data WHERE (job, name) > (?, ?) ORDER BY job, name LIMIT ?`
	job, name := model.SplitPartitionKey(after)
	return readAll(ctx, s.History, runsql.ReadPartitionState, query, job, name, int64(limit))
}
