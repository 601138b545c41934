//go:build linux

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// The job "unchecked" turns off the server's check for a closed connection, which PostgreSQL 13 does not have.
const sqlJobs = `defaults: {plugin: sql, data: {url: "${env:DATABASE_URL}"}}
jobs:
  - name: insert
    inputs: [note]
    data: {sql: "INSERT INTO notes VALUES ($1), ($2), ($3)", args: ["${input:note}", 007, 1.10]}
  - {name: sleep, data: {sql: SELECT pg_sleep(3600)}}
  - {name: unchecked, data: {sql: [SET client_connection_check_interval = 0, SELECT pg_sleep(3600)]}}
`

func TestSQLJobs(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE notes (note text)")
	conn := db.Connect(t)
	query := func(sql string) (text string) {
		must(t, conn.QueryRow(t.Context(), sql).Scan(&text))
		return text
	}
	isSleeping := func() bool {
		return query("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") != "0"
	}
	s := newTestDir(t, sqlJobs)
	s.env = append(s.env, "DATABASE_URL="+db.URL())
	e := s.start()

	equal(t, "the output", s.output("trigger", "insert", "--input", "note=it's $2", "--wait"), "INSERT 0 3\n")
	equal(t, "the rows", query("SELECT string_agg(note, '|' ORDER BY note) FROM notes"), "007|1.10|it's $2")

	s.output("trigger", "sleep")
	s.until("the statement is running", isSleeping)
	s.output("cancel", "sleep")
	e.await(event{Event: "run.cancelled"})
	equal(t, "the statement outlived its cancelled run", isSleeping(), false)

	s.output("trigger", "sleep")
	s.until("the statement is running", isSleeping)
	for _, plugin := range process(e.cmd.Process.Pid).children() {
		must(t, syscall.Kill(int(plugin), syscall.SIGKILL))
	}
	e.await(event{Event: "run.failed", Reason: "crash"})
	s.until("the statement has stopped after the plugin was killed", func() bool { return !isSleeping() })

	s.output("trigger", "unchecked")
	s.until("the statement is running", isSleeping)
	e.kill()
	s.until("the statement has stopped after the engine was killed", func() bool { return !isSleeping() })
	equal(t, "the password is in the log", strings.Contains(e.log.String(), db.Password), false)
}
