package postgres

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// at returns the database as reached through a list of addresses.
func at(db pgtest.Database, addresses ...string) pgtest.Database {
	db.Address = strings.Join(addresses, ",")
	return db
}

// openAfter checks that Open waits for the given reason, and succeeds after fix has been called.
func openAfter(t *testing.T, db pgtest.Database, reason string, fix func()) *leader {
	t.Helper()
	options := longTimeouts(db, "a")
	fixed := false
	options.OnWait = func(err error) {
		if fixed {
			return
		}
		if !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), "\n") {
			t.Errorf("it waited for %q, want one line with %q", err, reason)
		}
		fix()
		fixed = true
	}
	l := lead(t, options)
	if !fixed {
		t.Fatal("it did not wait")
	}
	return l
}

func awaitReplicated(t *testing.T, standby pgtest.Database, runs int) {
	t.Helper()
	eventually(t, "the standby has every record", func() bool { return scanInt(t, standby, `SELECT count(*) FROM sidereal.runs`) == runs })
}

func TestWaitsForAStandbyToBePromoted(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	db := primary.NewDatabase(t)
	must(t, lead(t, longTimeouts(db, "a")).add(t.Context(), 3, 0))
	standby := primary.Standby(t)
	replica := at(db, standby.Address())
	primary.Stop()

	h, err := OpenHistory(t.Context(), longTimeouts(replica, "a"))
	must(t, err)
	expectCount(t, h, 3)
	must(t, h.Close())
	if _, _, err := Migrate(t.Context(), longTimeouts(replica, "a")); !errors.Is(err, errNotWritable) {
		t.Errorf("Migrate returned %v", err)
	}

	l := openAfter(t, replica, "it is a standby", func() { standby.Promote(t) })
	must(t, l.add(t.Context(), 1, 0))
	expectCount(t, l, 4)
}

func TestFindsThePrimaryAfterAFailover(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	db := primary.NewDatabase(t)
	mustOpen(t, longTimeouts(db, "a"))
	standby := primary.Standby(t)
	proxy := pgtest.NewProxy(t, db)

	// One node lists the standby first, and sees the primary close its connections.
	first := lead(t, longTimeouts(at(db, standby.Address(), primary.Address()), "first"))
	must(t, first.add(t.Context(), 1, 0))
	// The other lists the primary first, and sees it stop responding.
	options := longTimeouts(at(db, proxy.Database.Address, standby.Address()), "second")
	options.URL += "?connect_timeout=1"
	second := lead(t, options)
	must(t, second.add(t.Context(), 1, 0))
	awaitReplicated(t, at(db, standby.Address()), 2)

	second.timeout = time.Second // The first host uses up all of a call's time.
	proxy.Pass(0, 0)
	primary.Stop()
	eventually(t, "it found only a standby", func() bool { return errors.Is(first.add(t.Context(), 0, 0), errNotWritable) })
	standby.Promote(t)
	for _, l := range []*leader{first, second} {
		eventually(t, "it commits to the new primary", func() bool { return l.add(t.Context(), 0, 0) == nil })
	}
	if n := scanInt(t, at(db, standby.Address()), `SELECT count(*) FROM sidereal.runs`); n != 2 {
		t.Errorf("the new primary has %d records, want 2", n)
	}
}

func TestHosts(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for name, test := range map[string]func(*testing.T, *pgtest.Server, pgtest.Database){
		"an unresponsive first host is skipped": testUnresponsiveHost,
		"a read-only database is waited for":    testReadOnly,
		"a wrong password is not waited for":    testWrongPasswordWithHosts,
	} {
		t.Run(name, func(t *testing.T) { test(t, server, server.NewDatabase(t)) })
	}
}

func testUnresponsiveHost(t *testing.T, _ *pgtest.Server, db pgtest.Database) {
	proxy := pgtest.NewProxy(t, db)
	proxy.Pass(0, 0)
	options := longTimeouts(at(db, proxy.Database.Address, db.Address), "a")
	options.Timeout = time.Second
	// Migrate does not retry, so each call must get past the first host by itself.
	eventually(t, "it migrates", func() bool {
		_, _, err := Migrate(t.Context(), options)
		return err == nil
	})

	pool := mustOpen(t, options).pool.Config()
	config := pool.ConnConfig
	must(t, pool.BeforeConnect(t.Context(), config))
	if got, want := describeHosts(&config.Config), db.Address+","+proxy.Database.Address; got != want {
		t.Errorf("the next connection tries %s, want %s", got, want)
	}
}

func testReadOnly(t *testing.T, server *pgtest.Server, db pgtest.Database) {
	setReadOnly := func(value string) {
		server.Superuser("postgres").Exec(t, `ALTER SYSTEM SET default_transaction_read_only = `+value)
		server.Superuser("postgres").Exec(t, `SELECT pg_reload_conf()`)
	}
	server.Superuser("postgres").Exec(t, `ALTER DATABASE `+db.Name+` SET default_transaction_read_only = on`)
	l := openAfter(t, db, "default_transaction_read_only is on", func() {
		server.Superuser("postgres").Exec(t, `ALTER DATABASE `+db.Name+` RESET default_transaction_read_only`)
	})
	must(t, l.add(t.Context(), 1, 0))

	setReadOnly("on")
	eventually(t, "it looks for another primary", func() bool { return errors.Is(l.add(t.Context(), 0, 0), errNotWritable) })
	setReadOnly("off")
	eventually(t, "it commits again", func() bool { return l.add(t.Context(), 0, 0) == nil })
}

func testWrongPasswordWithHosts(t *testing.T, _ *pgtest.Server, db pgtest.Database) {
	down := pgtest.NewProxy(t, pgtest.Database{})
	db.Password = "wrong"
	_ = refused(t, longTimeouts(at(db, down.Database.Address, db.Address), "a"), "check the user, password and database")
}
