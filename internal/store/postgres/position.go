package postgres

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// readPosition adds a statement that fills in every field of a position except Timeline.
func (t *transaction) readPosition(at *store.ServerPosition) {
	t.scopedQuery(`SELECT sidereal.server_id(), coalesce(ledger, '{}') FROM sidereal.schedulers WHERE scheduler = $1`).forEachRow(func(rows pgx.Rows) error {
		var document string
		var ledger model.Ledger
		if err := rows.Scan(&at.Server, &document); err != nil {
			return err
		}
		err := json.Unmarshal([]byte(document), &ledger)
		at.Commit = store.CommitID{Number: ledger.Commit, Session: ledger.Session}
		at.CommitServer = ledger.Server
		return err
	})
}

// addTimeline fills in Timeline, which it caches for each server. Some hosted servers do not report it,
// and then it stays empty.
func (s *Store) addTimeline(ctx context.Context, at *store.ServerPosition) error {
	if known := s.timeline.Load(); known != nil && known.Server == at.Server {
		at.Timeline = known.Timeline
		return nil
	}
	t := s.begin(beginRead)
	t.scopedQuery(`SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8) FROM sidereal.schedulers WHERE scheduler = $1`).into(&at.Timeline)
	if err := t.commit(ctx); err != nil && !isUnsupported(err) {
		return err
	}
	s.timeline.Store(new(*at))
	return nil
}

// isUnsupported reports whether an error is for a missing feature, function, privilege or setting.
func isUnsupported(err error) bool {
	code := sqlState(err)
	return strings.HasPrefix(code, "0A") || strings.HasPrefix(code, "42") || code == "55000"
}

// fenceDecision is like fence. If the decision names a server, it also fails unless the decision follows the store's latest
// commit. If the decision is a replay, it deletes the inbox entries that were consumed the first time.
func (t *transaction) fenceDecision(epoch store.Epoch, ledger string, d *store.Decision) {
	if d.Server == "" {
		t.fence(epoch, ledger)
		return
	}
	t.scopedQuery(`SELECT sidereal.fence_after($1, $2, $3, $4, $5)`, int64(epoch), ledger, d.Server, d.Previous)
	addBulk(t, d.Replayed, `DELETE FROM sidereal.inbox USING unnest($2::bigint[], $3::text[]) consumed (entry, digest)
		WHERE scheduler = $1 AND id = entry AND sha256(convert_to(body, 'UTF8')) = decode(digest, 'base64')`,
		func(a *columnArrays, id *store.InboxEntryID) { a.Int(id.ID).Bytes(id.Digest[:]) })
}
