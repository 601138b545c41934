package postgres

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// leader is a store with its epoch.
type leader struct {
	*Store
	epoch  store.Epoch
	ledger model.Ledger
}

func lead(tb testing.TB, options Options) *leader {
	tb.Helper()
	s := mustOpen(tb, options)
	epoch, err := s.Lead(tb.Context())
	must(tb, err)
	snapshot, err := s.Load(tb.Context())
	must(tb, err)
	return &leader{s, epoch, snapshot.Ledger}
}

// add commits n successful runs, each with outputSize bytes of output.
func (l *leader) add(ctx context.Context, n, outputSize int) error {
	var changes model.Changes
	for range n {
		l.ledger.LastRun++
		id := l.ledger.LastRun
		changes.Runs = append(changes.Runs, model.Run{ID: id, Job: "a", Status: model.Succeeded, FinishedAt: time.Unix(int64(id), 0)})
		changes.Outputs = append(changes.Outputs, model.Output{Run: id, Data: bytes.Repeat([]byte("x"), outputSize)})
	}
	changes.Ledger = l.ledger
	return l.Commit(ctx, l.epoch, &changes)
}

func expectCount(tb testing.TB, h store.History, want int) {
	tb.Helper()
	runs, err := h.Runs(tb.Context(), store.RunFilter{})
	must(tb, err)
	if len(runs) != want {
		tb.Fatalf("history has %d records, want %d", len(runs), want)
	}
}

func scanInt(tb testing.TB, db pgtest.Database, sql string) (n int) {
	tb.Helper()
	conn := db.Connect(tb)
	must(tb, conn.QueryRow(tb.Context(), sql).Scan(&n))
	must(tb, conn.Close(tb.Context()))
	return n
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("it never came true that %s", what)
		}
	}
}

func TestFaults(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for name, test := range map[string]func(*testing.T, pgtest.Database){
		"a commit is one round trip":                  testOneRoundTrip,
		"every call times out if packets are dropped": testBlackHole,
		"a commit succeeds though its reply is lost":  testLostReply,
		"a truncated commit blocks no other node":     testCutShort,
		"a crash loses no commit":                     func(t *testing.T, db pgtest.Database) { testCrash(t, server, db) },
	} {
		t.Run(name, func(t *testing.T) { test(t, server.NewDatabase(t)) })
	}
}

func testOneRoundTrip(t *testing.T, db pgtest.Database) {
	proxy := pgtest.NewProxy(t, db)
	l := lead(t, longTimeouts(proxy.Database, "a"))
	eventually(t, "a commit took one round trip", func() bool { // A connection that has been idle is pinged first.
		before := proxy.RoundTrips()
		must(t, l.add(t.Context(), 10, 100))
		return proxy.RoundTrips() == before+1
	})
}

func testBlackHole(t *testing.T, db pgtest.Database) {
	ctx := t.Context()
	proxy := pgtest.NewProxy(t, db)
	l := lead(t, longTimeouts(proxy.Database, "a"))
	l.timeout = 50 * time.Millisecond
	proxy.Pass(0, 0)
	for name, call := range map[string]func() error{
		"Commit": func() error { return l.add(ctx, 1, 0) },
		"Lead":   func() error { _, err := l.Lead(ctx); return err },
		"Load":   func() error { _, err := l.Load(ctx); return err },
		"Runs":   func() error { _, err := l.Runs(ctx, store.RunFilter{}); return err },
		"Prune":  func() error { return l.Prune(ctx, store.Retention{}) },
	} {
		if err := call(); !errors.Is(err, errNoResponse) {
			t.Errorf("%s returned %v", name, err)
		}
	}
	proxy.Pass(-1, -1)
	l.timeout = time.Minute
	must(t, l.add(ctx, 1, 0))
	expectCount(t, l, 1)
}

// startUnansweredCommit starts a commit that will get no reply.
func startUnansweredCommit(t *testing.T, l *leader, runs, outputSize int) {
	done := make(chan error, 1)
	go func() { done <- l.add(t.Context(), runs, outputSize) }()
	t.Cleanup(func() {
		if err := <-done; err == nil {
			t.Error("the commit was answered")
		}
	})
}

// leaderWithoutPings returns a leader that does not ping its connection before its next call.
func leaderWithoutPings(t *testing.T, options Options) *leader {
	l := lead(t, options)
	config := l.pool.Config()
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	must(t, err)
	l.pool.Close()
	l.pool = pool
	must(t, pool.Ping(t.Context()))
	return l
}

func testLostReply(t *testing.T, db pgtest.Database) {
	proxy := pgtest.NewProxy(t, db)
	l := leaderWithoutPings(t, longTimeouts(proxy.Database, "a"))
	proxy.Pass(-1, 0)
	startUnansweredCommit(t, l, 3, 10)
	eventually(t, "it landed", func() bool { return scanInt(t, db, `SELECT count(*) FROM sidereal.runs`) == 3 })
	if next := lead(t, longTimeouts(db, "a")); next.ledger.LastRun != 3 {
		t.Errorf("the ledger has run %d, want 3", next.ledger.LastRun)
	}
}

func testCutShort(t *testing.T, db pgtest.Database) {
	proxy := pgtest.NewProxy(t, db)
	options := longTimeouts(proxy.Database, "a")
	l := leaderWithoutPings(t, options)
	l.settings = settings(time.Minute, 500*time.Millisecond)
	proxy.Pass(4*messageSize, -1)
	before := proxy.RoundTrips()
	startUnansweredCommit(t, l, 8, messageSize/2)
	eventually(t, "a part of it was applied", func() bool { return proxy.RoundTrips() >= before+2 })
	expectCount(t, lead(t, longTimeouts(db, "a")), 0)
}

func testCrash(t *testing.T, server *pgtest.Server, db pgtest.Database) {
	db.Exec(t, `ALTER DATABASE `+db.Name+` SET synchronous_commit = off`)
	l := lead(t, longTimeouts(db, "a"))
	for range 20 {
		must(t, l.add(t.Context(), 1, 0))
	}
	server.Stop()
	if l.add(t.Context(), 1, 0) == nil {
		t.Fatal("committed to a stopped server")
	}

	options := longTimeouts(db, "a")
	resumed := false
	options.OnWait = func(error) {
		if !resumed {
			resumed = true
			server.Resume(t)
		}
	}
	expectCount(t, mustOpen(t, options), 20)
	eventually(t, "the old handle commits", func() bool { return l.add(t.Context(), 1, 0) == nil })
}
