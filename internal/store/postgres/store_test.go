package postgres

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
	"github.com/sidereal-scheduler/sidereal/internal/store/storetest"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// longTimeouts returns options whose timeouts are long enough for a loaded machine.
func longTimeouts(db pgtest.Database, scheduler string) Options {
	return Options{URL: db.URL(), Scheduler: scheduler, Timeout: time.Minute, LockTimeout: time.Minute}
}

func mustOpen(tb testing.TB, options Options) *Store {
	tb.Helper()
	s, err := Open(tb.Context(), options)
	must(tb, err)
	tb.Cleanup(func() { must(tb, s.Close()) })
	return s
}

// factory keeps all its stores in one database, so a query that does not filter by scheduler fails the suite.
func factory(db pgtest.Database) storetest.Factory {
	return storetest.Factory{
		New: func(tb testing.TB) store.Store { return mustOpen(tb, longTimeouts(db, rand.Text()[:8])) },
		Reopen: func(tb testing.TB, s store.Store) store.Store {
			must(tb, s.Close())
			return mustOpen(tb, longTimeouts(db, s.(*Store).scheduler))
		},
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	t.Run("direct", func(t *testing.T) { storetest.Run(t, factory(server.NewDatabase(t))) })
	t.Run("through PgBouncer", func(t *testing.T) { storetest.Run(t, factory(pgtest.Bouncer(t, server.NewDatabase(t)))) })
}

func BenchmarkStore(b *testing.B) { storetest.Bench(b, factory(pgtest.StartDurable(b).NewDatabase(b))) }

func BenchmarkRows(b *testing.B) {
	storetest.BenchRows(b, factory(pgtest.StartDurable(b).NewDatabase(b)))
}
