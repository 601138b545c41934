//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/client"
)

func addedJob(t testing.TB, text string) (spec client.JobSpec) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &spec))
	return spec
}

func TestSchedulingInATransaction(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	jobs := clusterHead + defaultStore + `api: {plugins: [probe]}
listeners: [{name: ear, events: [job.failing], command: ["true"]}]
jobs:
  - {name: mail, plugin: probe, overlap: allow, inputs: [to], data: {say: "${input:to}"}}
`
	n := f.add("a", jobs+"  - {name: old, plugin: probe}\n", f.db)
	n.await(loaded())
	f.write(n.file(), jobs)
	n.await(event{Event: "job.removed"})
	added := addedJob(t, `{"name": "added", "plugin": "probe", "inputs": ["x"], "description": "\\u0000 \u2028 <"}`)
	_, err := client.Local(f.path("a/.sidereal")).AddJob(t.Context(), added)
	must(t, err)

	role := f.server.NewRole(t, f.db)
	app := role.Connect(t)
	exec := func(conn *pgx.Conn, sql string) {
		t.Helper()
		_, err := conn.Exec(t.Context(), sql)
		must(t, err)
	}
	refused := func(sql, why string) {
		t.Helper()
		if _, err := app.Exec(t.Context(), sql); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: got %v, want %q", sql, err, why)
		}
	}
	mail := func(to, at string) string {
		return fmt.Sprintf(`SELECT sidereal.schedule('fleet', 'mail', %s, '{"to": "%s"}', '%[2]s');`, at, to)
	}
	unmail := func(to string) string { return `SELECT sidereal.unschedule('fleet', 'mail', '` + to + `');` }
	mailed := func(to string) event { return n.await(event{Job: "mail", Line: to}) }

	f.db.Exec(t, `GRANT USAGE ON SCHEMA sidereal TO `+role.User)
	refused(mail("nobody", "NULL"), "permission denied for function")
	refused(unmail("nobody"), "permission denied for function")
	f.db.Exec(t, `GRANT EXECUTE ON FUNCTION sidereal.schedule, sidereal.unschedule TO `+role.User)
	for sql, why := range map[string]string{
		`* FROM sidereal.inbox`:                                                                    "permission denied",
		`sidereal.sweep('fleet', 1, true)`:                                                         "permission denied",
		`sidereal.schedule('flet', 'mail')`:                                                        "no scheduler named 'flet'",
		`sidereal.schedule('fleet', 'male')`:                                                       "no job named 'male'",
		`sidereal.schedule('fleet', NULL)`:                                                         "no job named NULL",
		`sidereal.schedule('fleet', 'old')`:                                                        "has been removed",
		`sidereal.schedule('fleet', 'ear')`:                                                        "is a listener",
		`sidereal.schedule('fleet', 'mail', 'infinity')`:                                           "year",
		`sidereal.schedule('fleet', 'mail', inputs => '[]')`:                                       "JSON object",
		`sidereal.schedule('fleet', 'mail', inputs => '{"cc": "x"}')`:                              "no input 'cc'",
		`sidereal.schedule('fleet', 'added', inputs => '{"to": "x"}')`:                             "no input 'to'",
		`sidereal.schedule('fleet', 'mail', inputs => '{"to": 1}')`:                                "not text",
		`sidereal.schedule('fleet', 'mail', key => repeat('k', 1025))`:                             "1024 bytes",
		`sidereal.unschedule('fleet', 'male', 'k')`:                                                "no job named 'male'",
		`sidereal.unschedule('fleet', 'mail', NULL)`:                                               "key is empty",
		`sidereal.schedule('fleet', 'mail', NULL, jsonb_build_object('to', repeat('x', 1 << 20)))`: "1 MiB",
	} {
		refused(`SELECT `+sql, why)
	}
	exec(app, `SET TimeZone = 'Asia/Kathmandu'; SET search_path = ''; SELECT sidereal.schedule('fleet', 'added', inputs => '{"x": "y"}')`)
	n.await(succeeded("added"))

	slow := role.Connect(t)
	exec(slow, `BEGIN;`+mail("slow", "now()"))
	exec(app, `BEGIN;`+mail("rolled-back", "now()")+`ROLLBACK`)
	exec(app, `BEGIN;`+mail("at-once", "now()")+unmail("at-once")+`COMMIT`)
	exec(app, mail("later", "now() + interval '1 hour'"))
	exec(app, unmail("later"))
	exec(app, mail("moved", "now() + interval '1 hour'"))
	exec(app, mail("moved", "now() + interval '500 ms'"))
	got := mailed("moved")
	t.Logf("a timer ran %s after its scheduled time", got.Time.Sub(got.At))
	n.never(event{Line: "slow"})
	committed := time.Now()
	exec(slow, `COMMIT`)
	t.Logf("a transaction that stayed open ran %s after its commit", mailed("slow").Time.Sub(committed).Round(time.Millisecond))

	// The leader also validates rows that are inserted directly into the inbox.
	f.db.Exec(t, `INSERT INTO sidereal.inbox (scheduler, kind, body) VALUES ('fleet', 'application', '{"verb": "trigger", "job": "mail", "inputs": {"cc": ""}}')`)
	n.await(event{Event: "scheduler.warning", Error: `no input "cc"`})

	// A request that is committed while no node is running is not lost.
	n.stop()
	exec(app, mail("kept", "NULL"))
	f.startNode(n)
	mailed("kept")
	n.stop()
	records := decodeLines[record](f.testDir, n.runCLI("runs", "mail", "--json"))
	if len(records) != 6 || count(records, "succeeded") != 3 || count(records, "cancelled operator") != 2 || count(records, "failed error") != 1 {
		t.Errorf("the history is %+v", records)
	}
}
