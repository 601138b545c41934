package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// withdrawOffers marks the unclaimed offers of some sessions as expired, so that sidereal.sweep deletes them.
const withdrawOffers = `UPDATE sidereal.messages SET expires = 0 WHERE scheduler = $1 AND session = ANY ($3::bigint[]) AND id = ANY (ARRAY(
	SELECT id FROM sidereal.messages WHERE scheduler = $1 AND session = ANY ($3::bigint[]) AND receipt IS NOT NULL
		AND EXISTS (SELECT FROM sidereal.schedulers WHERE scheduler = $1 AND leader = $2)
	FOR UPDATE SKIP LOCKED))`

// selectView calls sidereal.survey, and returns NULL as the content of the messages and inbox entries
// that are past the limit of $4 bytes. The server knows a body's length without reading it.
const selectView = `SELECT part, number, kind, sender,
		CASE WHEN part NOT IN ('message', 'letter') OR $4 = 0
			OR sum(octet_length(content)) OVER (PARTITION BY part ORDER BY ordinality) - octet_length(content) < $4 THEN content END,
		since, until
	FROM sidereal.survey($1, $2, $3) WITH ORDINALITY ORDER BY part, ordinality`

// largeMessage is the size from which the server's compression of a message takes noticeable time.
const largeMessage = 64 << 10

// preferLZ4 selects faster compression for this transaction, if the server has it.
// With the default, pglz, compressing a message can take as long as sending it.
const preferLZ4 = `SELECT set_config(name, 'lz4', true) FROM pg_catalog.pg_settings
	WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)`

// Sync records a heartbeat and exchanges messages, in one round trip.
func (s *Store) Sync(ctx context.Context, h *store.Heartbeat) (*store.ClusterView, error) {
	var view store.ClusterView
	var exists bool
	session := int64(h.Session)
	t := s.begin(beginWrite)
	nodeInfo, err := json.Marshal(&h.NodeInfo)
	t.setErr(err)
	if len(h.ToLeader) > largeMessage {
		t.query(preferLZ4)
	}
	t.scopedQuery(`SELECT sidereal.report($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
		s.channel(), session, h.Join, string(nodeInfo), encodeText(h.NodeInfo.Digest), h.Timeout.Microseconds(),
		encodeText(string(h.ToLeader)), h.Serial, h.Received, h.Claim, h.Lease.Microseconds()).into(&exists)
	if h.InboxLimit > 0 {
		if len(h.WithdrawOffers) > 0 {
			t.scopedQuery(withdrawOffers, session, wire.Map(h.WithdrawOffers, func(session model.Session) int64 { return int64(session) }))
		}
		t.scopedQuery(`SELECT sidereal.sweep($1, $2, $3)`, session, h.DeleteExpired)
	}
	t.scopedQuery(selectView, session, h.InboxLimit, h.MaxBytes).forEachRow(func(rows pgx.Rows) error { return scanViewRow(rows, &view) })
	t.readPosition(&view.Position)
	err = t.commit(ctx)
	switch {
	case err != nil:
		return nil, err
	case view.Now.IsZero():
		return nil, s.wrapError(errSchedulerMissing)
	case !exists:
		return nil, store.ErrNoSession
	}
	slices.SortFunc(view.Peers, func(a, b store.Peer) int { return cmp.Compare(a.Session, b.Session) })
	if err := s.addTimeline(ctx, &view.Position); err != nil {
		return nil, err
	}
	return &view, nil
}

// scanViewRow adds a row of sidereal.survey to a view.
func scanViewRow(rows pgx.Rows, view *store.ClusterView) error {
	var part, kind string
	var stored *string
	var number, sender, since, until int64
	if err := rows.Scan(&part, &number, &kind, &sender, &stored, &since, &until); err != nil {
		return err
	}
	if stored == nil {
		view.MoreMessages = view.MoreMessages || part == "message"
		view.MoreInbox = view.MoreInbox || part == "letter"
		return nil
	}
	content := decodeText(*stored)
	switch part {
	case "peer":
		peer := store.Peer{Session: model.Session(number), Seen: time.UnixMicro(since).UTC(), Expires: time.UnixMicro(until).UTC()}
		err := json.Unmarshal([]byte(content), &peer.NodeInfo)
		view.Peers = append(view.Peers, peer)
		return err
	case "message":
		view.Messages = append(view.Messages, store.NodeMessage{ID: number, Body: []byte(content)})
	case "letter":
		view.Inbox = append(view.Inbox, store.InboxEntry{ID: number, Kind: store.InboxKind(kind), From: model.Session(sender), Body: []byte(content)})
	case "revision":
		view.Revision = number
		view.Digest = content
	case "clock":
		view.Leader = model.Session(number)
		view.Now = time.UnixMicro(since).UTC()
	}
	return nil
}

// Elect gives the session the lease, and starts a new epoch. It fails with [ErrCopying] while a copy into
// the store is unfinished.
func (s *Store) Elect(ctx context.Context, session model.Session, lease time.Duration) (store.Epoch, error) {
	return s.TakeOver(ctx, session, session, lease)
}

// TakeOver is like Elect, but also succeeds while the lease is held by from.
func (s *Store) TakeOver(ctx context.Context, session, from model.Session, lease time.Duration) (store.Epoch, error) {
	const candidate = `SELECT FROM sidereal.sessions WHERE scheduler = $1 AND session = $2`
	var epoch, exists int64
	var copying bool
	t := s.begin(beginWrite)
	t.scopedQuery(candidate+` FOR SHARE`, int64(session)).countInto(&exists)
	t.scopedQuery(`UPDATE sidereal.schedulers SET epoch = epoch + 1, leader = $2, leased_to = sidereal.clock() + $3
		WHERE scheduler = $1 AND NOT copying AND (leader IS NULL OR leader IN ($2, $4) OR leased_to <= sidereal.clock()) AND EXISTS (`+candidate+`)
		RETURNING epoch`, int64(session), lease.Microseconds(), int64(from)).into(&epoch)
	t.scopedQuery(`SELECT copying FROM sidereal.schedulers WHERE scheduler = $1`).into(&copying)
	err := t.commit(ctx)
	switch {
	case err != nil:
		return 0, err
	case exists == 0:
		return 0, store.ErrNoSession
	case copying:
		return 0, s.wrapError(ErrCopying)
	case epoch == 0:
		return 0, store.ErrFenced
	}
	return store.Epoch(epoch), nil
}

// Decide is like Commit, and also consumes and sends messages in the same transaction.
func (s *Store) Decide(ctx context.Context, epoch store.Epoch, d *store.Decision) error {
	changes := d.Changes.(*encodedChanges)
	t := s.begin(beginWrite)
	t.err = changes.err
	t.fenceDecision(epoch, changes.ledger, d)
	fenceEnd := len(t.statements)
	t.statements = append(t.statements, changes.statements...)
	t.putOutputs(d.Outputs)
	addBulk(t, d.Consumed, `SELECT sidereal.consume($1, $2)`, func(a *columnArrays, id *int64) { a.Int(*id) })
	addBulk(t, d.Messages, fmt.Sprintf(`SELECT sidereal.send($1, '%s', %d, $2, $3, $4)`, s.channel(), d.OfferFor.Microseconds()),
		func(a *columnArrays, m *store.NodeMessage) {
			a.Int(int64(m.To)).Text(string(m.Body)).Text(string(m.Receipt))
		})
	if t.size() >= messageSize {
		// The fence locks the row that holds the lease. If it came first, the lease could not be renewed
		// during the upload. At the end, it still rolls back the whole transaction.
		t.moveToEnd(fenceEnd)
	}
	return t.commit(ctx)
}

// Leave deletes the session and releases its lease.
func (s *Store) Leave(ctx context.Context, session model.Session) error {
	t := s.begin(beginWrite)
	t.scopedQuery(`DELETE FROM sidereal.sessions WHERE scheduler = $1 AND session = $2`, int64(session))
	t.scopedQuery(`UPDATE sidereal.schedulers SET leader = NULL WHERE scheduler = $1 AND leader = $2 RETURNING pg_notify($3, 'all')`,
		int64(session), s.channel())
	return t.commit(ctx)
}
