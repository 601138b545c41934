package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
)

// Sync is a node's heartbeat, claim and posting, in one round trip.
func (s *Store) Sync(ctx context.Context, r *engine.Report) (*engine.View, error) {
	var view engine.View
	var there bool
	own := int64(r.Session)
	t := s.begin(writing)
	presence, err := json.Marshal(&r.Presence)
	t.fail(err)
	t.own(`SELECT sidereal.report($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
		s.channel(), own, r.Join, string(presence), encodeText(r.Presence.Digest), r.Timeout.Microseconds(),
		encodeText(string(r.Letter)), r.Serial, r.Received, r.Claim, r.Lease.Microseconds()).into(&there)
	if r.Collect > 0 {
		t.own(`SELECT sidereal.sweep($1, $2, $3)`, own, r.Reap)
	}
	// Each statement sees what was committed before it, so their order matters.
	collect(t.own(`SELECT session, presence, seen, expires FROM sidereal.sessions WHERE scheduler = $1`), &view.Peers, scanPeer)
	collect(t.own(`SELECT id, body FROM sidereal.messages WHERE scheduler = $1 AND session = $2 AND receipt IS NULL ORDER BY id`, own),
		&view.Messages, scanMessage)
	if r.Collect > 0 {
		collect(t.own(`SELECT id, kind, sender, body FROM (
				(SELECT * FROM sidereal.inbox WHERE scheduler = $1 AND kind <> 'application' ORDER BY id LIMIT $3) UNION ALL
				(SELECT * FROM sidereal.inbox WHERE scheduler = $1 AND kind = 'application' ORDER BY id LIMIT $3)
			) letters WHERE EXISTS (SELECT FROM sidereal.schedulers WHERE scheduler = $1 AND leader = $2)
			ORDER BY kind = 'application', id LIMIT $3`, own, r.Collect),
			&view.Letters, scanLetter)
	}
	var now, leader int64
	t.own(`SELECT coalesce(max(number), 0), max(digest) FROM sidereal.revisions WHERE scheduler = $1`).into(&view.Revision, text(&view.Digest))
	t.own(`SELECT sidereal.clock(), coalesce(CASE WHEN leased_to > sidereal.clock() THEN leader END, 0)
		FROM sidereal.schedulers WHERE scheduler = $1`).into(&now, &leader)
	switch err := t.commit(ctx); {
	case err != nil:
		return nil, err
	case now == 0:
		return nil, s.explain(errGone)
	case !there:
		return nil, engine.ErrNoSession
	}
	view.Now, view.Leader = time.UnixMicro(now).UTC(), core.Session(leader)
	slices.SortFunc(view.Peers, func(a, b engine.Peer) int { return cmp.Compare(a.Session, b.Session) })
	return &view, nil
}

func scanPeer(rows pgx.Rows) (p engine.Peer, err error) {
	var session, seen, expires int64
	var presence []byte
	if err := rows.Scan(&session, &presence, &seen, &expires); err != nil {
		return p, err
	}
	p.Session, p.Seen, p.Expires = core.Session(session), time.UnixMicro(seen).UTC(), time.UnixMicro(expires).UTC()
	err = json.Unmarshal(presence, &p.Presence)
	return p, err
}

func scanMessage(rows pgx.Rows) (m engine.Message, err error) {
	var body string
	err = rows.Scan(&m.ID, text(&body))
	m.Body = []byte(body)
	return m, err
}

func scanLetter(rows pgx.Rows) (l engine.Letter, err error) {
	var sender int64
	var body string
	err = rows.Scan(&l.ID, (*string)(&l.Kind), &sender, text(&body))
	l.From, l.Body = core.Session(sender), []byte(body)
	return l, err
}

// Elect gives the session the lease, and starts a new epoch. It fails with
// [ErrCopying] while the store is part of a copy.
func (s *Store) Elect(ctx context.Context, session core.Session, lease time.Duration) (engine.Epoch, error) {
	const candidate = `SELECT FROM sidereal.sessions WHERE scheduler = $1 AND session = $2`
	var epoch, there int64
	var copying bool
	t := s.begin(writing)
	t.own(candidate+` FOR SHARE`, int64(session)).count(&there)
	t.own(`UPDATE sidereal.schedulers SET epoch = epoch + 1, leader = $2, leased_to = sidereal.clock() + $3
		WHERE scheduler = $1 AND NOT copying AND (leader IS NULL OR leader = $2 OR leased_to <= sidereal.clock()) AND EXISTS (`+candidate+`)
		RETURNING epoch`, int64(session), lease.Microseconds()).into(&epoch)
	t.own(`SELECT copying FROM sidereal.schedulers WHERE scheduler = $1`).into(&copying)
	switch err := t.commit(ctx); {
	case err != nil:
		return 0, err
	case there == 0:
		return 0, engine.ErrNoSession
	case copying:
		return 0, s.explain(ErrCopying)
	case epoch == 0:
		return 0, engine.ErrFenced
	}
	s.newest.Store(nil) // Another node may have pruned.
	return engine.Epoch(epoch), nil
}

// Decide is Commit, with the rest of a leader's decision in its transaction.
func (s *Store) Decide(ctx context.Context, epoch engine.Epoch, d *engine.Decision) error {
	t := s.fenced(epoch, &d.Changes.Ledger)
	t.apply(d.Changes)
	t.putKeys(keysOf(d.Changes.Runs))
	eachOf(t, d.Consumed, `DELETE FROM sidereal.inbox WHERE scheduler = $1 AND id = ANY ($2::bigint[])`,
		func(a *arrays, id *int64) { a.int(*id) })
	eachOf(t, d.Messages, fmt.Sprintf(`WITH sent AS (
			INSERT INTO sidereal.messages (scheduler, session, body, receipt, expires)
			SELECT $1, session, body, nullif(receipt, ''), sidereal.clock() + %d
			FROM unnest($2::bigint[], $3::text[], $4::text[]) m (session, body, receipt) RETURNING session
		) SELECT pg_notify('%s', session::text) FROM sent`, d.OfferFor.Microseconds(), s.channel()),
		func(a *arrays, m *engine.Message) { a.int(int64(m.To)).text(string(m.Body)).text(string(m.Receipt)) })
	return t.commit(ctx)
}

// Leave deletes the session, and gives up its lease.
func (s *Store) Leave(ctx context.Context, session core.Session) error {
	t := s.begin(writing)
	t.own(`DELETE FROM sidereal.sessions WHERE scheduler = $1 AND session = $2`, int64(session))
	t.own(`UPDATE sidereal.schedulers SET leader = NULL WHERE scheduler = $1 AND leader = $2 RETURNING pg_notify($3, 'all')`,
		int64(session), s.channel())
	return t.commit(ctx)
}
