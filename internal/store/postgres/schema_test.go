package postgres

import (
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

func TestSchema(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for name, test := range map[string]func(*testing.T, *pgtest.Server, pgtest.Database){
		"every table can be published":     testPublication,
		"grants survive an upgrade from 2": testGrantsSurvive,
	} {
		t.Run(name, func(t *testing.T) { test(t, server, server.NewDatabase(t)) })
	}
}

func testPublication(t *testing.T, server *pgtest.Server, db pgtest.Database) {
	server.Superuser(db.Name).Exec(t, `CREATE PUBLICATION everything FOR ALL TABLES`)
	l := lead(t, longTimeouts(db, "a"))
	must(t, l.add(t.Context(), 5, 10))
	must(t, l.Prune(t.Context(), store.Retention{MaxRuns: 2}))
	expectCount(t, l, 2)
	must(t, l.Prune(t.Context(), store.Retention{Before: time.Unix(100, 0)}))
	expectCount(t, l, 0)

	// The server refuses the statement even if it matches no row.
	db.Exec(t, `DO $$ DECLARE name text; BEGIN
		FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'sidereal' LOOP
			EXECUTE format('DELETE FROM sidereal.%I', name);
		END LOOP;
	END $$`)
}

func testGrantsSurvive(t *testing.T, server *pgtest.Server, db pgtest.Database) {
	const version = 2
	db.Exec(t, strings.Join(migrationStatements(migrations[:version]), ";\n"))
	scheduler := server.NewRole(t, db)
	application := server.NewRole(t, db)
	stranger := server.NewRole(t, db)
	grant(t, db, scheduler, application)
	db.Exec(t, `GRANT USAGE ON SCHEMA sidereal TO `+stranger.User)

	_ = refused(t, longTimeouts(scheduler, "a"), "store migrate --print")
	db.Exec(t, MigrationSQL())

	l := lead(t, longTimeouts(scheduler, "a"))
	must(t, l.Commit(t.Context(), l.epoch, &model.Changes{Jobs: []model.JobRecord{{Key: "job"}}}))
	must(t, l.add(t.Context(), 5, 10))
	must(t, l.Prune(t.Context(), store.Retention{MaxRuns: 2}))
	expectCount(t, l, 2)
	for _, call := range []string{`SELECT sidereal.schedule('a', 'job:x', key => 'k')`, `SELECT sidereal.unschedule('a', 'job', 'k')`} {
		application.Exec(t, call)
		if _, err := stranger.Connect(t).Exec(t.Context(), call); sqlState(err) != codeDenied {
			t.Errorf("without a grant, %s returned %v", call, err)
		}
	}
}

// grant runs the grants that the migration script names for scheduling runs.
func grant(t *testing.T, owner, scheduler, application pgtest.Database) {
	roles := strings.NewReplacer("the_role", scheduler.User, "its_role", application.User)
	// An older schema does not have the objects for triggers.
	script, _, _ := strings.Cut(MigrationSQL(), "-- To change and read triggers")
	for line := range strings.Lines(script) {
		if statement, ok := strings.CutPrefix(line, "--   "); ok {
			owner.Exec(t, roles.Replace(statement))
		}
	}
}
