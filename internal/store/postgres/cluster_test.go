package postgres

import (
	"context"
	"crypto/rand"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/clustertest"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// directListener is a store that listens through a direct connection, because a pooler delivers no hints.
type directListener struct {
	*Store
	direct *Store
}

func (s directListener) Listen(ctx context.Context, notify func(store.Hint)) {
	s.direct.Listen(ctx, notify)
}

// subjects opens stores on db. They listen through direct, and applications connect to application.
func subjects(db, direct, application pgtest.Database) func(*testing.T) clustertest.Subject {
	return func(t *testing.T) clustertest.Subject {
		s := mustOpen(t, longTimeouts(db, rand.Text()[:8]))
		return clustertest.Subject{Store: directListener{s, mustOpen(t, longTimeouts(direct, s.scheduler))}, Submit: func(body []byte) func() {
			tx, err := application.Connect(t).Begin(t.Context())
			must(t, err)
			_, err = tx.Exec(t.Context(), `INSERT INTO sidereal.inbox (scheduler, kind, body) VALUES ($1, 'application', $2)`, s.scheduler, string(body))
			must(t, err)
			return func() { must(t, tx.Commit(t.Context())) }
		}}
	}
}

func TestClusterConformance(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t).NewDatabase(t)
	t.Run("direct", func(t *testing.T) { clustertest.Run(t, subjects(db, db, db)) })
	t.Run("through PgBouncer", func(t *testing.T) {
		pooled := pgtest.Bouncer(t, db)
		clustertest.Run(t, subjects(pooled, db, pooled))
	})
}
