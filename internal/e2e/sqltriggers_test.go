//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestTriggersInATransaction(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	jobs := clusterHead + defaultStore + `calendars: {a: {dates: [2001-01-01]}, b: {dates: [2001-01-02]}}
jobs:
  - {name: mail, plugin: probe, inputs: {to: {type: string}, copies: {type: integer, minimum: 1}}, partition_by: to, data: {say: "${input:to}"}}
`
	f.add("a", jobs, f.db).await(loaded())
	f.add("b", jobs, f.db).await(loaded())
	leader := f.leader()

	// This batch passes from the follower to the leader. It also makes all later triggers paged.
	var batch client.TriggerBatch
	for i := range 120 {
		spec := client.TriggerSpec{Name: fmt.Sprint("bulk/", i), Cron: "0 3 1 1 *", Inputs: client.Inputs{"to": fmt.Sprint(i)}, Paused: i%2 == 0}
		batch.Put = append(batch.Put, client.NewTrigger{Job: "mail", TriggerSpec: spec})
	}
	if result, err := f.follower().api().EditTriggers(t.Context(), batch); err != nil || result.Put != 120 {
		t.Fatalf("the batch gives %+v, %v", result, err)
	}

	role := f.server.NewRole(t, f.db)
	app := role.Connect(t)
	exec := func(sql string) {
		t.Helper()
		_, err := app.Exec(t.Context(), sql)
		must(t, err)
	}
	refused := func(sql, why string) {
		t.Helper()
		if _, err := app.Exec(t.Context(), sql); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: got %v, want %q", sql, err, why)
		}
	}
	read := func(sql string) (text string) {
		t.Helper()
		must(t, app.QueryRow(t.Context(), `SELECT coalesce(string_agg(r::text, ' ' ORDER BY r::text), '') FROM (`+sql+`) r`).Scan(&text))
		return text
	}
	await := func(sql, want string) {
		t.Helper()
		f.until(sql+" gives "+want, func() bool { return read(sql) == want })
	}
	put := func(name, spec string) string {
		return fmt.Sprintf(`SELECT sidereal.put_trigger('fleet', 'mail', '%s', '%s');`, name, spec)
	}
	drop := func(name string) string { return `SELECT sidereal.drop_trigger('fleet', 'mail', '` + name + `');` }
	const yearly = `{"cron": "0 3 1 1 *"}`

	f.db.Exec(t, `GRANT USAGE ON SCHEMA sidereal TO `+role.User)
	for _, sql := range []string{put("t", yearly), drop("t"), `TABLE sidereal.triggers`, `TABLE sidereal.timers`} {
		refused(sql, "permission denied")
	}
	f.db.Exec(t, `GRANT EXECUTE ON FUNCTION sidereal.put_trigger, sidereal.drop_trigger, sidereal.schedule TO `+role.User)
	f.db.Exec(t, `GRANT ALL ON sidereal.triggers, sidereal.timers TO `+role.User)
	for sql, why := range map[string]string{
		put("", yearly):                         "name is empty",
		put("t", `[]`):                          "JSON object",
		put("t", `{"data": {}}`):                "no key 'data'",
		put("t", `{"times": 1.5}`):              "'times' must be a whole number",
		put("t", `{"days": [1]}`):               "'days' must be a list",
		put("t", `{"name": "other"}`):           "another job or trigger",
		put("t", `{"inputs": {"cc": "x"}}`):     "no input 'cc'",
		put("t", `{"inputs": {"copies": "x"}}`): "cannot be a JSON string",
		`DELETE FROM sidereal.triggers`:         "cannot delete from view",
		`DELETE FROM sidereal.timers`:           "cannot delete from view",
	} {
		refused(sql, why)
	}
	if got := read(`SELECT status, count(*) FROM sidereal.triggers GROUP BY 1`); got != "(paused,60) (scheduled,60)" {
		t.Errorf("the batch is shown as %s", got)
	}

	const others = `SELECT name, status FROM sidereal.triggers WHERE scheduler = 'fleet' AND name NOT LIKE 'bulk/%'`
	exec(`BEGIN;` + put("rolled-back", yearly) + `ROLLBACK`)
	exec(`BEGIN;` + put("dropped", yearly) + drop("dropped") + drop("kept") + put("kept", yearly) + `COMMIT`)
	exec(put("dropped-later", yearly))
	exec(drop("dropped-later"))
	exec(put("kept", `{"cron": "61 * * * *"}`))
	exec(put("now", `{"at": "now", "exclude": ["b", "a"], "end": null, "inputs": {"to": "ada", "copies": 2}}`))
	await(others, "(kept,refused) (kept,scheduled) (now,finished)")
	leader.await(event{Event: "scheduler.warning", Error: "61"})
	if warnings := leader.all(event{Event: "scheduler.warning"}); len(warnings) != 1 {
		t.Errorf("the warnings are %v", warnings)
	}
	if got := read(`SELECT spec ->> 'cron', error LIKE '%61%' FROM sidereal.triggers WHERE name = 'kept'`); got != `("0 3 1 1 *",) ("61 * * * *",t)` {
		t.Errorf("the refused spec is shown as %s", got)
	}
	if got := read(`SELECT partition, spec #> '{inputs,copies}', spec ->> 'exclude' FROM sidereal.triggers WHERE name = 'now'`); got != `(ada,2,"a, b")` {
		t.Errorf("the spec is shown as %s", got)
	}

	// A spec from the view can be put again, which also clears the refusal.
	exec(`SELECT sidereal.put_trigger(scheduler, job, name, spec) FROM sidereal.triggers WHERE name = 'kept' AND error IS NULL`)
	exec(drop("now"))
	await(others, "(kept,scheduled)")

	exec(`SELECT sidereal.schedule('fleet', 'mail', '2099-01-01 00:00:00.123Z', '{"to": "bob", "copies": 3}', 'k')`)
	exec(`SELECT sidereal.schedule('fleet', 'mail', '2099-01-01 00:00:00Z')`)
	await(`SELECT key, partition, to_char(at AT TIME ZONE 'UTC', 'YYYY SS.MS'), inputs -> 'copies' FROM sidereal.timers`, `(,,"2099 00.000",) (k,bob,"2099 00.123",3)`)
}
