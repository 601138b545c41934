package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/migration"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

func TestOpen(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for name, test := range map[string]func(*testing.T, *pgtest.Server, pgtest.Database){
		"nodes start together":           testStartTogether,
		"a DBA makes the schema":         testDBA,
		"a schema alone is enough":       testOwnSchema,
		"a newer schema is left alone":   testNewer,
		"an encoding is refused":         testEncoding,
		"a wrong URL is not waited for":  testWrongURL,
		"history never creates a store":  testHistory,
		"created until the first commit": testCreated,
	} {
		t.Run(name, func(t *testing.T) { test(t, server, server.NewDatabase(t)) })
	}
}

// refused checks that Open fails, without waiting, and says why.
func refused(t *testing.T, options Options, want string) error {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.OnWait = func(err error) {
		t.Errorf("waited for %v", err)
		cancel()
	}
	_, err := Open(ctx, options)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q", err, want)
	}
	return err
}

func testStartTogether(t *testing.T, _ *pgtest.Server, db pgtest.Database) {
	var nodes sync.WaitGroup
	for n := range 8 {
		nodes.Go(func() {
			options := longTimeouts(db, fmt.Sprint(n%2))
			options.OnWait = func(err error) { t.Error(err) }
			if s, err := Open(t.Context(), options); err != nil || s.Close() != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
}

func testDBA(t *testing.T, server *pgtest.Server, db pgtest.Database) {
	ours := server.NewRole(t, db)
	_ = refused(t, longTimeouts(ours, "a"), "store migrate --print")
	db.Exec(t, MigrationSQL())
	db.Exec(t, MigrationSQL())
	_ = refused(t, longTimeouts(ours, "a"), "grants")
	grant(t, db, ours, ours)
	l := lead(t, longTimeouts(ours, "a"))
	must(t, l.add(t.Context(), 5, 10))
	must(t, l.Prune(t.Context(), store.Retention{MaxRuns: 2}))
	expectCount(t, l, 2)
}

func testOwnSchema(t *testing.T, server *pgtest.Server, db pgtest.Database) {
	ours := server.NewRole(t, db)
	db.Exec(t, `CREATE SCHEMA sidereal; GRANT ALL ON SCHEMA sidereal TO `+ours.User)
	must(t, lead(t, longTimeouts(ours, "a")).add(t.Context(), 1, 0))
}

func testNewer(t *testing.T, _ *pgtest.Server, db pgtest.Database) {
	db.Exec(t, MigrationSQL()+`INSERT INTO sidereal.versions VALUES (999)`)
	_, err := OpenHistory(t.Context(), longTimeouts(db, "a"))
	for _, err := range []error{err, refused(t, longTimeouts(db, "a"), "upgrade")} {
		if !errors.Is(err, migration.ErrNewer) {
			t.Errorf("got %v, want ErrNewer", err)
		}
	}
	if n := scanInt(t, db, `SELECT count(*) FROM sidereal.schedulers`); n != 0 {
		t.Errorf("it has %d schedulers", n)
	}
}

func testEncoding(t *testing.T, server *pgtest.Server, db pgtest.Database) {
	server.Superuser("postgres").Exec(t, `CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1' OWNER `+db.User)
	db.Name = "latin"
	_ = refused(t, longTimeouts(db, "a"), "LATIN1")
}

func testWrongURL(t *testing.T, _ *pgtest.Server, db pgtest.Database) {
	check := func(t *testing.T, db pgtest.Database) {
		wrongPassword := db
		wrongName := db
		wrongPassword.Password = "hunter2 @/"
		wrongName.Name = "nowhere"
		for _, db := range []pgtest.Database{wrongPassword, wrongName} {
			err := refused(t, longTimeouts(db, "a"), "check the user, password and database")
			if strings.Contains(err.Error(), db.Password[:7]) {
				t.Errorf("the password is in %q", err)
			}
		}
	}
	check(t, db)
	t.Run("through PgBouncer", func(t *testing.T) { check(t, pgtest.Bouncer(t, db)) })
	_ = refused(t, Options{URL: db.URL() + "?sslmode=require", Scheduler: "a"}, "TLS")
}

func TestABadURLIsNotQuoted(t *testing.T) {
	for _, url := range []string{
		"", "postgres://me:hunter2%@127.0.0.1:1/db", "postgres://me:hunter2@127.0.0.1:x/db", "postgres://me:hun/ter2@127.0.0.1:1/db",
		"postgres://localhost:1/hunter2@127.0.0.1:1/db", "postgres://localhost:1/hun?ter2@127.0.0.1:1/db?a=b",
		"postgres://me:hunter2@127.0.0.1:1/db?sslmode=maybe", "host=127.0.0.1 port=1 password='hunter2", "mysql://me:hunter2@127.0.0.1:1/db",
	} {
		if err := refused(t, Options{URL: url, Scheduler: "a"}, "store.url"); strings.Contains(err.Error(), "ter2") {
			t.Errorf("the password is in %q", err)
		}
	}
}

func testHistory(t *testing.T, _ *pgtest.Server, db pgtest.Database) {
	missing := func() {
		t.Helper()
		if _, err := OpenHistory(t.Context(), longTimeouts(db, "b")); !errors.Is(err, ErrNoStore) {
			t.Errorf("got %v, want ErrNoStore", err)
		}
	}
	missing()
	if scanInt(t, db, `SELECT count(*) FROM pg_namespace WHERE nspname = 'sidereal'`) != 0 {
		t.Error("it made the schema")
	}
	must(t, lead(t, longTimeouts(db, "a")).add(t.Context(), 3, 0))
	missing()
	h, err := OpenHistory(t.Context(), longTimeouts(db, "a"))
	must(t, err)
	expectCount(t, h, 3)
	must(t, h.Close())
}

func testCreated(t *testing.T, _ *pgtest.Server, db pgtest.Database) {
	mustOpen(t, longTimeouts(db, "a"))
	l := lead(t, longTimeouts(db, "a"))
	must(t, l.add(t.Context(), 1, 0))
	if again, other := mustOpen(t, longTimeouts(db, "a")), mustOpen(t, longTimeouts(db, "b")); !l.Created() || again.Created() || !other.Created() {
		t.Errorf("Created is %t before a commit, %t after, and %t under another name", l.Created(), again.Created(), other.Created())
	}
}
