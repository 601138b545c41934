package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/importer/quartzdb"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// quartzTables is a database with the rows that Quartz 2.3.2 stored. See testdata/quartzdb/README.md.
type quartzTables struct {
	owner pgtest.Database
	// opts connects as a role that can only read.
	opts QuartzDBOptions
	// predictions has a line of times.tsv for each trigger.
	predictions []string
}

func readQuartzData(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/quartzdb/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestQuartzDB(t *testing.T) {
	server := pgtest.Start(t)
	owner := server.NewDatabase(t)
	reader := server.NewRole(t, owner)
	owner.Exec(t, "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO "+reader.User+"; ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO "+reader.User)
	owner.Exec(t, readQuartzData(t, "tables.sql")+readQuartzData(t, "rows.sql"))
	lines := strings.Split(strings.TrimSuffix(readQuartzData(t, "times.tsv"), "\n"), "\n")
	now, err := strconv.ParseInt(lines[0], 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	q := &quartzTables{owner: owner, predictions: lines[1:], opts: QuartzDBOptions{
		Source: quartzdb.Source{URL: reader.URL(), Prefix: quartzdb.DefaultPrefix, Scheduler: "shop"},
		Now:    time.UnixMilli(now), Local: time.UTC, JVMZone: "America/New_York",
	}}
	t.Run("output", q.testOutput)
	t.Run("times in the file", q.testFileTimes)
	t.Run("times in batches", q.testBatchTimes)
	t.Run("unusual rows", q.testUnusualRows)
	t.Run("choosing tables", q.testChoosingTables)
}

// importTables returns the output and the warnings of the mode "file", "no-triggers" or "json".
func importTables(t *testing.T, opts QuartzDBOptions, mode string) (out []byte, warnings string, err error) {
	opts.Warn = func(text string) { warnings += text + "\n" }
	if mode == "json" {
		var bodies bytes.Buffer
		err = QuartzDBBatches(t.Context(), opts, &bodies)
		return bodies.Bytes(), warnings, err
	}
	out, err = QuartzDBFile(t.Context(), opts, mode == "file")
	return out, warnings, err
}

func mustImportTables(t *testing.T, opts QuartzDBOptions, mode string) (out []byte, warnings string) {
	t.Helper()
	out, warnings, err := importTables(t, opts, mode)
	if err != nil {
		t.Fatalf("%v\n%s", err, warnings)
	}
	return out, warnings
}

func (q *quartzTables) testOutput(t *testing.T) {
	var archive txtar.Archive
	for _, scheduler := range []string{"shop", "legacy"} {
		for _, mode := range []string{"file", "no-triggers", "json"} {
			opts := q.opts
			opts.Scheduler = scheduler
			out, warnings := mustImportTables(t, opts, mode)
			out = bytes.ReplaceAll(out, []byte(`{"job":`), []byte("\n"+`{"job":`)) // One trigger on each line.
			archive.Files = append(archive.Files, txtar.File{Name: scheduler + " " + mode, Data: out},
				txtar.File{Name: scheduler + " " + mode + " warnings", Data: []byte(warnings)})
		}
	}
	got := txtar.Format(&archive)
	if *update {
		if err := os.WriteFile("testdata/quartzdb/expected.txtar", got, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if string(got) != readQuartzData(t, "expected.txtar") {
		t.Errorf("the output differs from expected.txtar:\n%s", got)
	}
}

func (q *quartzTables) config(t *testing.T, mode string) *config.Config {
	t.Helper()
	yaml, _ := mustImportTables(t, q.opts, mode)
	cfg, err := config.Parse(&config.Source{Files: []config.File{{Name: "jobs.yaml", Content: yaml}}, ReadAt: q.opts.Now})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// importedTrigger is a trigger as a scheduler has compiled it.
type importedTrigger struct {
	*config.Trigger
	paused bool
}

func (q *quartzTables) testFileTimes(t *testing.T) {
	imported := map[string]importedTrigger{}
	for _, job := range q.config(t, "file").Jobs {
		for _, trigger := range job.Triggers {
			imported[job.Key+":"+trigger.Name] = importedTrigger{trigger, job.Paused}
		}
	}
	// These are paused, while other triggers of their jobs are not.
	q.compareWithQuartz(t, imported, "by-name", "by-group", "blocked-and-paused")
}

func (q *quartzTables) testBatchTimes(t *testing.T) {
	cfg := q.config(t, "no-triggers")
	bodies, _ := mustImportTables(t, q.opts, "json")
	var body struct {
		Put []struct {
			Job string
			config.TriggerSpec
		}
	}
	if err := json.Unmarshal(bodies, &body); err != nil {
		t.Fatal(err)
	}
	imported := map[string]importedTrigger{}
	for _, item := range body.Put {
		job := cfg.Jobs[slices.IndexFunc(cfg.Jobs, func(j *config.Job) bool { return j.Key == item.Job })]
		trigger, err := cfg.CompileTrigger(job, &item.TriggerSpec)
		if err != nil {
			t.Fatalf("%s: %v", item.Name, err)
		}
		imported[item.Job+":"+item.Name] = importedTrigger{trigger, item.Paused}
	}
	// An added one-off trigger keeps its past time, and the scheduler runs it as a late time.
	const late = "overdue:once-late"
	if at, _ := imported[late].Schedule.Bind(q.opts.Now).Next(time.UnixMilli(0)); q.opts.Now.Sub(at).Round(time.Minute) != 150*time.Minute {
		t.Errorf("%s is scheduled for %v", late, at)
	}
	delete(imported, late)
	q.compareWithQuartz(t, imported, "once-late")
}

// compareWithQuartz requires each trigger to have the pause and the next times that Quartz gave for it. The
// triggers named in absent must not be imported.
func (q *quartzTables) compareWithQuartz(t *testing.T, imported map[string]importedTrigger, absent ...string) {
	t.Helper()
	absent = append(absent, "custom", "in GMT+01 23")
	converted := func(key string) string {
		group, name, _ := strings.Cut(key, ".")
		group, name, _ = convertKey(quartzdb.Key{Group: group, Name: name})
		return joinKey(group, name)
	}
	for _, line := range q.predictions {
		fields := strings.Split(line, "\t")
		key := converted(fields[0]) + ":" + converted(fields[1])
		state, want := fields[2], strings.Fields(fields[3])
		_, name, _ := strings.Cut(fields[1], ".")
		trigger, found := imported[key]
		if wanted := len(want) > 0 && !slices.Contains(absent, name); found != wanted {
			t.Errorf("%s: imported is %v, want %v", key, found, wanted)
		}
		if !found {
			continue
		}
		if trigger.paused != (state == "PAUSED" || state == "ERROR") {
			t.Errorf("%s: paused is %v, but Quartz's state is %s", key, trigger.paused, state)
		}
		// Starting before the import would reveal any time that Quartz has already fired.
		after := time.UnixMilli(0)
		if name == "next-time" {
			after = q.opts.Now // Its misfire policy skips the late times.
		}
		var got []string
		times := trigger.Schedule.Bind(q.opts.Now)
		for at, ok := times.Next(after); ok && len(got) < 12; at, ok = times.Next(at) {
			got = append(got, strconv.FormatInt(at.UnixMilli(), 10))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has the times\n%v\nbut Quartz has\n%v", key, got, want)
		}
	}
}

// testUnusualRows changes a copy of one stored trigger, in a scheduler of its own.
func (q *quartzTables) testUnusualRows(t *testing.T) {
	opts := q.opts
	opts.Scheduler = "copy"
	conn := q.owner.Connect(t)
	for _, c := range []struct{ trigger, change, want string }{
		{"minutes", "qrtz_triggers SET next_fire_time = next_fire_time - 1000", "not one of this trigger's regular times"},
		{"minutes", "qrtz_simprop_triggers SET int_prop_1 = 0", "its interval of 0"},
		{"weeks", "qrtz_triggers SET next_fire_time = next_fire_time - 1000", "T10:00:00-0"},
		{"office", "qrtz_triggers SET next_fire_time = next_fire_time + 3600000", "check --jvm-timezone"},
		{"office", "qrtz_simprop_triggers SET str_prop_2 = '8'", `its weekdays "8"`},
		{"forever", "qrtz_simple_triggers SET repeat_interval = 0", "its interval of 0 ms"},
		{"forever", "qrtz_triggers SET misfire_instr = 9", "9 is not a misfire instruction"},
		{"forever", "qrtz_triggers SET trigger_name = repeat('é', 200)", "longer than 255 bytes"},
		{"forever", `qrtz_triggers SET job_data = 'a=\\u0000'`, "contains a NUL byte"},
		{"forever", `qrtz_triggers SET job_data = E'a.b=1\nA_B=2\n3=x'`, `"inputs":{"A_B":"2","_3":"x","a_b_2":"1"}`},
		{"once", "qrtz_triggers SET next_fire_time = 1000", "older than the default history.keep"},
		{"once", "qrtz_triggers SET start_time = 639000000000000000", "Quartz.NET"},
		{"everyone", "qrtz_cron_triggers SET cron_expression = 'soon'", "is not a Quartz expression"},
	} {
		var script strings.Builder
		for _, table := range []string{"job_details", "triggers", "cron_triggers", "simple_triggers", "simprop_triggers"} {
			filter := fmt.Sprintf("trigger_name = '%s'", c.trigger)
			if table == "job_details" {
				filter = "true"
			}
			fmt.Fprintf(&script, `DELETE FROM qrtz_%[1]s WHERE sched_name = 'copy';
				INSERT INTO qrtz_%[1]s SELECT (jsonb_populate_record(r, '{"sched_name": "copy"}')).* FROM qrtz_%[1]s r WHERE sched_name = 'shop' AND %[2]s;`, table, filter)
		}
		if _, err := conn.Exec(t.Context(), script.String()+"UPDATE "+c.change+" WHERE sched_name = 'copy'"); err != nil {
			t.Fatal(err)
		}
		out, warnings, err := importTables(t, opts, "json")
		if got := fmt.Sprintln(string(out), warnings, err); !strings.Contains(got, c.want) {
			t.Errorf("%s gave %s, want %s", c.change, got, c.want)
		}
	}
}

func (q *quartzTables) testChoosingTables(t *testing.T) {
	for _, schema := range []string{"app", `"Odd ""one"""`} {
		tables := strings.ReplaceAll(readQuartzData(t, "tables.sql"), "qrtz_", schema+".sched_")
		q.owner.Exec(t, fmt.Sprintf(`CREATE SCHEMA %[1]s; %[2]s
			INSERT INTO %[1]s.sched_job_details VALUES ('only', 'DEFAULT', 'in %[1]s', NULL, 'C', false, false, false, NULL)`, schema, tables))
	}
	for _, c := range []struct{ prefix, schema, scheduler, want string }{
		{"SCHED_", "app", "", "name: in app"},
		{"APP.SCHED_", "", "", "name: in app"},
		{"sched_", `Odd "one"`, "only", `name: in "Odd`},
		{"sched_", "", "", `several schemas have Quartz tables; give --schema "public" --table-prefix "qrtz_", or`},
		{"app.sched_", "public", "", "give only one schema"},
		{"x_", "", "", `there is no table "x_cron_triggers"`},
		{"QRTZ_", "", "", `several schedulers; give --scheduler-name with one of [`},
		{"QRTZ_", "", "' OR true --", "has no jobs"},
	} {
		opts := q.opts
		opts.Source = quartzdb.Source{URL: "jdbc:" + opts.URL, Prefix: c.prefix, Schema: c.schema, Scheduler: c.scheduler}
		out, _, err := importTables(t, opts, "file")
		if got := fmt.Sprintln(string(out), err); !strings.Contains(got, c.want) {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func TestBatchesStayWithinTheLimits(t *testing.T) {
	for _, c := range []struct {
		size, count int
		want        []int
	}{
		{3, 0, nil},
		{3, 20_001, []int{10_000, 10_000, 1}},
		{1 << 20, 17, []int{15, 2}},
	} {
		var out bytes.Buffer
		w := &batchWriter{out: &out}
		for range c.count {
			if err := w.add([]byte(strconv.Quote(strings.Repeat("x", c.size-2)))); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.flush(); err != nil {
			t.Fatal(err)
		}
		var got []int
		for line := range bytes.Lines(out.Bytes()) {
			var body struct{ Put []json.RawMessage }
			if err := json.Unmarshal(line, &body); err != nil || len(line) > 16<<20 {
				t.Fatalf("a body of %d bytes: %v", len(line), err)
			}
			got = append(got, len(body.Put))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%d items of %d bytes gave batches of %v, want %v", c.count, c.size, got, c.want)
		}
	}
}
