package sql

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk/sdktest"
)

func runJob(ctx context.Context, db pgtest.Database, keys string) sdktest.Result {
	return sdktest.Run(ctx, &Job{}, sdktest.Given{Data: fmt.Sprintf(`{"url": %q, %s}`, db.URL(), keys)})
}

func queryText(t *testing.T, db pgtest.Database, query string) (text string) {
	t.Helper()
	if err := db.Connect(t).QueryRow(t.Context(), query).Scan(&text); err != nil {
		t.Fatal(err)
	}
	return text
}

func TestOnPostgreSQL(t *testing.T) {
	server := pgtest.Start(t)
	t.Run("statements", func(t *testing.T) { testStatements(t, server.NewDatabase(t)) })
	t.Run("cancel", func(t *testing.T) { testCancelStopsTheStatement(t, server.NewDatabase(t)) })
	t.Run("another encoding", func(t *testing.T) {
		server.Superuser("postgres").Exec(t, `CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0`)
		result := runJob(t.Context(), server.Superuser("latin"), `"sql": "SELECT WHERE 'é' = chr(233) AND $1 = chr(252)", "args": ["ü"]`)
		if result.Err != nil || result.Stdout != "SELECT 1\n" {
			t.Errorf("the server read other characters: the output is %q, and the error is %v", result.Stdout, result.Err)
		}
	})
	t.Run("another owner", func(t *testing.T) {
		db := server.NewDatabase(t)
		db.Exec(t, `CREATE TABLE notes (note text)`)
		result := runJob(t.Context(), server.NewRole(t, db), `"sql": "VACUUM notes"`)
		if result.Err == nil || !strings.Contains(result.Err.Error(), "connect as the table's owner") {
			t.Errorf("a VACUUM that skipped its table returned %v", result.Err)
		}
	})
}

func testStatements(t *testing.T, db pgtest.Database) {
	for _, c := range []struct{ name, keys, output, err, notes string }{
		{name: "row counts", keys: `"sql": "INSERT INTO notes VALUES ('a'), ('b'); SELECT * FROM notes"`, output: "INSERT 0 2\nSELECT 2\n", notes: "a,b"},
		{name: "a notice", keys: `"sql": "DO 'BEGIN RAISE NOTICE ''hello''; END'"`, output: "NOTICE: hello\nDO\n"},
		{
			name: "args stay text", keys: `"sql": "INSERT INTO notes VALUES ($1), ($2), ($3)", "args": ["'); DROP TABLE notes; --", null, ""]`,
			output: "INSERT 0 3\n", notes: ",'); DROP TABLE notes; --,NULL",
		},
		{name: "args are converted", keys: `"sql": "INSERT INTO notes SELECT $1::int + 1", "args": ["007"]`, output: "INSERT 0 1\n", notes: "8"},
		{name: "vacuum", keys: `"sql": ["VACUUM notes", "VACUUM ANALYZE notes"]`, output: "VACUUM\nVACUUM\n"},
		{name: "vacuum of all tables", keys: `"sql": "VACUUM"`, output: "VACUUM\n"},
		{name: "vacuum in a transaction", keys: `"sql": "SELECT 1; VACUUM"`, err: "write sql as a list"},
		{name: "a text is one transaction", keys: `"sql": "INSERT INTO notes VALUES ('a');\nSELECT wrong"`, err: `"wrong" does not exist (SQLSTATE 42703) on line 2`},
		{name: "a list stops at a failure", keys: `"sql": ["INSERT INTO notes VALUES ('a')", "SELECT 1/0", "DELETE FROM notes"]`, err: "division by zero", notes: "a"},
		{name: "a failed commit", keys: `"sql": "INSERT INTO notes VALUES ('a'), ('a')"`, err: "duplicate key"},
		{name: "a failed commit with args", keys: `"sql": "INSERT INTO notes VALUES ($1), ($1)", "args": ["a"]`, err: "duplicate key"},
		{name: "no commit", keys: `"sql": "BEGIN; INSERT INTO notes VALUES ('a')"`, err: "never committed"},
		{name: "copy from stdin", keys: `"sql": "COPY notes FROM STDIN"`, err: "has no standard input"},
		{name: "stdin in a value", keys: `"sql": ["INSERT INTO notes VALUES ('from stdin')", "SELECT 1"]`, output: "SELECT 1\n", notes: "from stdin"},
		{name: "only a comment", keys: `"sql": "-- clean up DELETE FROM notes"`, err: "has no statement"},
		{name: "args with a list", keys: `"sql": ["SELECT $1", "SELECT 1"], "args": ["a"]`, err: "args needs a single statement"},
	} {
		t.Run(c.name, func(t *testing.T) {
			db.Exec(t, `DROP TABLE IF EXISTS notes; CREATE TABLE notes (note text UNIQUE DEFERRABLE INITIALLY DEFERRED)`)
			result := runJob(t.Context(), db, c.keys)
			if (result.Err == nil) != (c.err == "") || result.Err != nil && !strings.Contains(result.Err.Error(), c.err) {
				t.Errorf("the error is %v, want %q", result.Err, c.err)
			}
			if !strings.HasSuffix(result.Stdout, c.output) {
				t.Errorf("the output is %q, want it to end in %q", result.Stdout, c.output)
			}
			const query = `SELECT coalesce(string_agg(coalesce(note, 'NULL'), ',' ORDER BY note), '') FROM notes`
			if notes := queryText(t, db, query); notes != c.notes {
				t.Errorf("the table has %q, want %q", notes, c.notes)
			}
		})
	}
}

func testCancelStopsTheStatement(t *testing.T, db pgtest.Database) {
	const countSleepers = `SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'`
	conn := db.Connect(t)
	sleepers := func() (n int) {
		if err := conn.QueryRow(t.Context(), countSleepers).Scan(&n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan sdktest.Result, 1)
	go func() { done <- runJob(ctx, db, `"sql": "SELECT pg_sleep(3600)"`) }()
	for sleepers() == 0 && len(done) == 0 {
		continue
	}
	cancel()
	if result := <-done; result.Err == nil || !strings.Contains(result.Err.Error(), "SQLSTATE 57014") {
		t.Errorf("the error is %v, want the server's cancellation", result.Err)
	}
	if n := sleepers(); n > 0 {
		t.Error("the statement is still running after its run ended")
	}
}

func TestABadURLIsNotQuoted(t *testing.T) {
	result := sdktest.Run(t.Context(), &Job{URL: "postgres://app:hunter/2@127.0.0.1:1/app", SQL: Scripts{"SELECT 1"}}, sdktest.Given{})
	if result.Err == nil || strings.Contains(result.Err.Error(), "hunter") || !strings.Contains(result.Err.Error(), "percent-encoded") {
		t.Errorf("the error is %v", result.Err)
	}
}
