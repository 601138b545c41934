package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

const selectJoins = `SELECT document FROM sidereal.joins WHERE scheduler = $1 `

func writeJoinKey(a *columnArrays, key *model.JoinKey) { a.Text(key.Series).Int(key.At.UnixMilli()) }

func (t *transaction) applyJoins(changes *model.Changes) {
	type key struct {
		series string
		at     int64
	}
	addBulk(t, lastPerKey(changes.Joins, func(row *model.JoinRow) key { return key{row.Series, row.At.UnixMilli()} }),
		`INSERT INTO sidereal.joins SELECT $1, * FROM unnest($2::text[], $3::bigint[], $4::bigint[], $5::text[])
		ON CONFLICT (scheduler, series, at) DO UPDATE SET wake_at = excluded.wake_at, document = excluded.document`,
		func(a *columnArrays, row *model.JoinRow) {
			writeJoinKey(a, &row.JoinKey)
			a.Int(row.WakeAt.UnixMilli()).JSON(row)
		})
	// The subquery looks up each key in the primary index, whatever the statistics say.
	addBulk(t, changes.ForgottenJoins, `DELETE FROM sidereal.joins WHERE ctid = ANY (ARRAY(
		SELECT (SELECT ctid FROM sidereal.joins WHERE scheduler = $1 AND series = k.series AND at = k.at)
		FROM unnest($2::text[], $3::bigint[]) k (series, at)))`, writeJoinKey)
}

// DueJoins returns the first rows by their WakeAt.
func (s *Store) DueJoins(ctx context.Context, until time.Time, limit int) (rows []model.JoinRow, err error) {
	const order = ` ORDER BY wake_at, series, at LIMIT $3`
	t := s.begin(beginRead)
	collect(t.scopedQuery(selectJoins+`AND wake_at <= $2`+order, until.UnixMilli(), limit), &rows, runsql.ReadDocument[model.JoinRow])
	collect(t.scopedQuery(selectJoins+`AND wake_at > $2`+order, until.UnixMilli(), 1), &rows, runsql.ReadDocument[model.JoinRow])
	err = t.commit(ctx)
	return rows[:min(len(rows), limit)], err
}

// NearestJoins returns the rows on both sides of each key.
func (h *History) NearestJoins(ctx context.Context, keys ...model.JoinKey) (rows []model.JoinRow, err error) {
	const query = `SELECT document FROM unnest($2::text[], $3::bigint[]) k (series, at), LATERAL (
		(` + selectJoins + `AND series = k.series AND at <= k.at ORDER BY at DESC LIMIT 1) UNION ALL
		(` + selectJoins + `AND series = k.series AND at > k.at ORDER BY at LIMIT 1)) nearest`
	for chunk := range slices.Chunk(keys, keysPerRead) {
		t := h.begin(beginRead)
		collect(t.scopedQuery(query, columnsOf(chunk, writeJoinKey)...), &rows, runsql.ReadDocument[model.JoinRow])
		if err := t.commit(ctx); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// ListJoins returns a page of rows in the order of their keys.
func (s *Store) ListJoins(ctx context.Context, after model.JoinKey, limit int) ([]model.JoinRow, error) {
	const query = selectJoins + `AND (series, at) > ($2, $3) ORDER BY series, at LIMIT $4`
	return readAll(ctx, s.History, runsql.ReadDocument[model.JoinRow], query, encodeText(after.Series), after.At.UnixMilli(), limit)
}
