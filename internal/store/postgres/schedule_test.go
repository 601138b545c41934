package postgres

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

func TestScheduleWithTriggers(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for _, encoding := range []string{"UTF8", "SQL_ASCII"} {
		t.Run(encoding, func(t *testing.T) {
			name := strings.ToLower(encoding)
			server.Superuser("postgres").Exec(t, fmt.Sprintf(`CREATE DATABASE %s ENCODING '%s' TEMPLATE template0`, name, encoding))
			server.Superuser("postgres").Exec(t, `ALTER DATABASE `+name+` SET client_encoding = 'UTF8'`)
			db := server.Superuser(name)
			must(t, lead(t, longTimeouts(db, "s")).add(t.Context(), 1, 0))
			insertJobs(t, db)
			testAcceptedCalls(t, db)
			testRefusedCalls(t, db)
		})
	}
}

func insertJobs(t *testing.T, db pgtest.Database) {
	var tenants []string
	for n := range 25 {
		tenants = append(tenants, fmt.Sprintf(`"t%d"`, n+1))
	}
	conn := db.Connect(t)
	for job, document := range map[string]string{
		"plain":      `{"needs_trigger": [], "added": "\u0000 \u2028"}`,
		"team/sync":  `{"needs_trigger": ["acme", "r\u0026d", "zoë"]}`,
		"many":       `{"needs_trigger": [` + strings.Join(tenants, ",") + `]}`,
		"old":        `{"renamed_to": "team/sync", "removed_at": "2027-01-01T00:00:00Z"}`,
		"no-more":    `{"removed_at": "2027-01-01T00:00:00Z"}`,
		"null-array": `{"needs_trigger": null}`,
	} {
		_, err := conn.Exec(t.Context(), `INSERT INTO sidereal.jobs VALUES ('s', $1, $2)`, job, document)
		must(t, err)
	}
}

func testAcceptedCalls(t *testing.T, db pgtest.Database) {
	conn := db.Connect(t)
	for call, want := range map[string]string{
		`schedule('s', 'plain')`:                    "trigger|plain||",
		`schedule('s', 'null-array')`:               "trigger|null-array||",
		`schedule('s', 'team/sync:acme', key=>'k')`: "trigger|team/sync|acme|k",
		`schedule('s', 'plain:at 06:30:00')`:        "trigger|plain|at 06:30:00|",
		`unschedule('s', 'team/sync:acme', 'k')`:    "cancel|team/sync||k",
		`unschedule('s', 'team/sync', 'k')`:         "cancel|team/sync||k",
	} {
		_, err := conn.Exec(t.Context(), `SELECT sidereal.`+call)
		must(t, err)
		var body string
		must(t, conn.QueryRow(t.Context(), `DELETE FROM sidereal.inbox RETURNING body`).Scan(&body))
		var command model.Command
		must(t, json.Unmarshal([]byte(body), &command))
		got := strings.Join([]string{string(command.Verb), command.Job, command.Trigger, command.Key}, "|")
		if got != want {
			t.Errorf("%s posted %s, want %s", call, got, want)
		}
	}
}

func testRefusedCalls(t *testing.T, db pgtest.Database) {
	conn := db.Connect(t)
	for call, want := range map[string]string{
		`schedule('s', 'team/sync')`:                             "own data: acme, r&d, zoë. Give the job as JOB:TRIGGER, such as 'team/sync:acme'.",
		`schedule('s', 'many')`:                                  "t19, t20 and 5 more.",
		`schedule('s', 'team/sync:')`:                            "the trigger in 'team/sync:' is empty",
		`schedule('s', 'plain:' || repeat('x', 70000))`:          "past the limit",
		`schedule('s', 'team/sync:acme', inputs => '{"x": ""}')`: "the job 'team/sync' has no input 'x'",
		`schedule('s', 'old')`:                                   "the job 'old' was renamed to 'team/sync'",
		`schedule('s', 'old:acme')`:                              "the job 'old' was renamed to 'team/sync'",
		`unschedule('s', 'old', 'k')`:                            "the job 'old' was renamed to 'team/sync'",
		`schedule('s', 'no-more:acme')`:                          "the job 'no-more' has been removed",
		`schedule('s', 'unknown:acme')`:                          "no job named 'unknown'",
		`schedule('s', NULL)`:                                    "no job named NULL",
	} {
		_, err := conn.Exec(t.Context(), `SELECT sidereal.`+call)
		pgErr, refused := errors.AsType[*pgconn.PgError](err)
		if !refused {
			t.Errorf("%s returned %v, want %q", call, err, want)
			continue
		}
		if got := pgErr.Message + ". " + pgErr.Hint; !strings.Contains(got, want) {
			t.Errorf("%s returned %q, want %q", call, got, want)
		}
	}
}
