package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// The errors for a store that cannot be marked as restored.
var (
	ErrNodesAlive = errors.New("a node is running on it; stop every node, restore the backup again if a node has run on it, and then mark it")
	ErrNeverRun   = errors.New("no scheduler of that name has run on it; restore the backup first, and check scheduler.name and store.url")
)

const (
	sessionPollInterval = 100 * time.Millisecond
	// heartbeats is an expression whose value changes whenever a node joins, leaves or sends a heartbeat.
	heartbeats = `(SELECT coalesce(string_agg(session || ':' || seen, ',' ORDER BY session), '') FROM sidereal.sessions WHERE scheduler = $1)`
)

// MarkRestored sets [model.Ledger.Restored], and removes the sessions, the lease and the messages that the
// backup held. It keeps the inbox, which holds results and requests.
//
// A recent backup holds sessions that have not expired. MarkRestored then calls onWait, and waits for them
// to expire. It fails with [ErrNodesAlive] if a heartbeat arrives.
func (s *Store) MarkRestored(ctx context.Context, onWait func(time.Duration)) error {
	if s.created {
		return s.wrapError(ErrNeverRun)
	}
	sessions, err := s.awaitSessionExpiry(ctx, onWait)
	if err != nil {
		return err
	}
	var stored string
	var copying bool
	t := s.begin(beginRead)
	t.scopedQuery(`SELECT ledger, copying FROM sidereal.schedulers WHERE scheduler = $1`).into(&stored, &copying)
	if err := t.commit(ctx); err != nil {
		return err
	}
	if copying {
		return s.wrapError(ErrCopying)
	}
	var ledger model.Ledger
	if err := json.Unmarshal([]byte(stored), &ledger); err != nil {
		return s.wrapError(err)
	}
	ledger.Restored = true
	marked, err := json.Marshal(&ledger)
	if err != nil {
		return s.wrapError(err)
	}

	var done bool
	t = s.begin(beginWrite)
	t.scopedQuery(`WITH marked AS (
			UPDATE sidereal.schedulers SET ledger = $2, epoch = epoch + 1, leader = NULL, leased_to = NULL
			WHERE scheduler = $1 AND ledger = $3 AND `+heartbeats+` = $4 RETURNING scheduler
		), old_sessions AS (
			DELETE FROM sidereal.sessions WHERE scheduler IN (SELECT scheduler FROM marked)
		), old_messages AS (
			DELETE FROM sidereal.messages WHERE scheduler IN (SELECT scheduler FROM marked)
		) SELECT EXISTS (SELECT FROM marked)`, string(marked), stored, sessions).into(&done)
	if err := t.commit(ctx); err != nil {
		return err
	}
	if !done {
		return s.wrapError(ErrNodesAlive)
	}
	return nil
}

// awaitSessionExpiry returns the value of heartbeats, once every session has expired without a heartbeat.
func (s *Store) awaitSessionExpiry(ctx context.Context, onWait func(time.Duration)) (string, error) {
	first, remaining, err := s.readSessions(ctx)
	if err != nil {
		return "", err
	}
	if remaining > 0 {
		onWait(remaining)
	}
	for deadline := time.Now().Add(remaining); time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(sessionPollInterval):
		}
		current, _, err := s.readSessions(ctx)
		if err != nil {
			return "", err
		}
		if current != first {
			return "", s.wrapError(ErrNodesAlive)
		}
	}
	return first, nil
}

// readSessions returns the value of heartbeats, and the time until the last session expires.
// That is never more than a session's timeout, even if this server's clock is behind the backup's.
func (s *Store) readSessions(ctx context.Context) (sessions string, remaining time.Duration, err error) {
	var microseconds int64
	t := s.begin(beginRead)
	t.scopedQuery(`SELECT `+heartbeats+`, coalesce(max(expires - greatest(seen, sidereal.clock())), 0) FROM sidereal.sessions WHERE scheduler = $1`).
		into(&sessions, &microseconds)
	err = t.commit(ctx)
	return sessions, time.Duration(microseconds) * time.Microsecond, err
}
