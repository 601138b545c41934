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

// patient returns options under which a loaded machine meets no timeout.
func patient(db pgtest.Database, scheduler string) Options {
	return Options{URL: db.URL(), Scheduler: scheduler, Timeout: time.Minute, LockTimeout: time.Minute}
}

func mustOpen(tb testing.TB, options Options) *Store {
	tb.Helper()
	s, err := Open(tb.Context(), options)
	must(tb, err)
	tb.Cleanup(func() { must(tb, s.Close()) })
	return s
}

// kind keeps all its stores in one database, so a query that forgets its scheduler fails the suite.
func kind(db pgtest.Database) storetest.Kind {
	return storetest.Kind{
		New: func(tb testing.TB) store.Store { return mustOpen(tb, patient(db, rand.Text()[:8])) },
		Reopen: func(tb testing.TB, s store.Store) store.Store {
			must(tb, s.Close())
			return mustOpen(tb, patient(db, s.(*Store).scheduler))
		},
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	t.Run("direct", func(t *testing.T) { storetest.Run(t, kind(server.NewDatabase(t))) })
	t.Run("through PgBouncer", func(t *testing.T) { storetest.Run(t, kind(pgtest.Bouncer(t, server.NewDatabase(t)))) })
}

func BenchmarkStore(b *testing.B) { storetest.Bench(b, kind(pgtest.Start(b).NewDatabase(b))) }
