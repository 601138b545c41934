package postgres

import (
	"errors"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

func TestMarkRestored(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t).NewDatabase(t)
	for _, name := range []string{"restored", "other"} {
		s := mustOpen(t, longTimeouts(db, name))
		epoch, err := s.Lead(t.Context())
		must(t, err)
		must(t, s.Commit(t.Context(), epoch, &model.Changes{Ledger: model.Ledger{Commit: 7, Server: "kept"}}))
	}
	// The sessions come from a server whose clock was a day ahead, and last 300 ms.
	db.Exec(t, `UPDATE sidereal.schedulers SET leader = 1, leased_to = sidereal.clock() + 86400e6;
		INSERT INTO sidereal.sessions (scheduler, session, seen, expires) SELECT scheduler, 1, leased_to, leased_to + 300000 FROM sidereal.schedulers;
		INSERT INTO sidereal.messages (scheduler, session, body, expires) SELECT scheduler, 1, 'offer', 0 FROM sidereal.schedulers;
		INSERT INTO sidereal.inbox (scheduler, kind, body) VALUES ('restored', 'node', 'result'), ('restored', 'application', 'request')`)
	s := mustOpen(t, longTimeouts(db, "restored"))
	conn := db.Connect(t)
	expect := func(restored bool, want string) {
		t.Helper()
		snapshot, err := s.Load(t.Context())
		must(t, err)
		if ledger := snapshot.Ledger; ledger.Restored != restored || ledger.Commit != 7 || ledger.Server != "kept" {
			t.Errorf("the ledger is %+v", ledger)
		}
		var got string
		must(t, conn.QueryRow(t.Context(), `SELECT format('%s sessions, %s leases, %s messages, %s in the inbox',
			(SELECT count(*) FROM sidereal.sessions), (SELECT count(leader) FROM sidereal.schedulers),
			(SELECT count(*) FROM sidereal.messages), (SELECT count(*) FROM sidereal.inbox))`).Scan(&got))
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	heartbeat := func(time.Duration) { db.Exec(t, `UPDATE sidereal.sessions SET seen = seen + 1`) }
	if err := s.MarkRestored(t.Context(), heartbeat); !errors.Is(err, ErrNodesAlive) {
		t.Fatalf("with a live node: got %v, want %v", err, ErrNodesAlive)
	}
	expect(false, "2 sessions, 2 leases, 2 messages, 2 in the inbox")

	for range 2 {
		must(t, s.MarkRestored(t.Context(), func(time.Duration) {}))
		expect(true, "1 sessions, 1 leases, 1 messages, 2 in the inbox")
	}
}
