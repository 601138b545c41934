package postgres

import (
	"context"
	"crypto/rand"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/clustertest"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// overheard is a store with another's hints, since none come back through a pooler.
type overheard struct {
	*Store
	direct *Store
}

func (s overheard) Listen(ctx context.Context, hear func(store.Hint)) { s.direct.Listen(ctx, hear) }

// subjects opens stores on db. They listen through direct, and applications connect to application.
func subjects(db, direct, application pgtest.Database) func(*testing.T) clustertest.Subject {
	return func(t *testing.T) clustertest.Subject {
		s := mustOpen(t, patient(db, rand.Text()[:8]))
		return clustertest.Subject{Store: overheard{s, mustOpen(t, patient(direct, s.scheduler))}, Submit: func(body []byte) func() {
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
