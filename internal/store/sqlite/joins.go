package sqlite

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

const selectJoins = `SELECT document FROM joins `

func (w *writer) applyJoins(changes *model.Changes) {
	for i := range changes.Joins {
		row := &changes.Joins[i]
		w.query(`INSERT INTO joins VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET wake_at = ?3, document = ?4`).
			Text(row.Series).Int(row.At.UnixMilli()).Int(row.WakeAt.UnixMilli()).JSON(row).exec()
	}
	for _, key := range changes.ForgottenJoins {
		w.query(`DELETE FROM joins WHERE series = ? AND at = ?`).Text(key.Series).Int(key.At.UnixMilli()).exec()
	}
}

// DueJoins returns the first rows by their WakeAt.
func (s *Store) DueJoins(ctx context.Context, until time.Time, limit int) (rows []model.JoinRow, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) {
		query := w.query(selectJoins + `ORDER BY wake_at, series, at LIMIT ?`).Int(int64(limit))
		for row := range scan(query, runsql.ReadDocument[model.JoinRow]) {
			rows = append(rows, row)
			if row.WakeAt.After(until) {
				break
			}
		}
	})
	return rows, err
}

// NearestJoins returns the rows on both sides of each key. It uses the writer's connection, so that the scheduling loop
// does not wait for a slow search of history.
func (s *Store) NearestJoins(ctx context.Context, keys ...model.JoinKey) (rows []model.JoinRow, err error) {
	err = s.transact(ctx, beginRead, func(w *writer) { rows = w.readNearestJoins(keys) })
	return rows, err
}

// NearestJoins returns the rows on both sides of each key.
func (h *History) NearestJoins(ctx context.Context, keys ...model.JoinKey) (rows []model.JoinRow, err error) {
	err = h.read(ctx, func(c *conn) { rows = c.readNearestJoins(keys) })
	return rows, err
}

func (c *conn) readNearestJoins(keys []model.JoinKey) (rows []model.JoinRow) {
	for _, key := range keys {
		for _, side := range []string{`at <= ? ORDER BY at DESC`, `at > ? ORDER BY at`} {
			query := c.query(selectJoins + `WHERE series = ? AND ` + side + ` LIMIT 1`).Text(key.Series).Int(key.At.UnixMilli())
			rows = append(rows, scanAll(query, runsql.ReadDocument[model.JoinRow])...)
		}
	}
	return rows
}

// ListJoins returns a page of rows in the order of their keys.
func (s *Store) ListJoins(ctx context.Context, after model.JoinKey, limit int) ([]model.JoinRow, error) {
	const query = selectJoins + `WHERE (series, at) > (?, ?) ORDER BY series, at LIMIT ?`
	return readAll(ctx, s.History, runsql.ReadDocument[model.JoinRow], query, after.Series, after.At.UnixMilli(), int64(limit))
}
