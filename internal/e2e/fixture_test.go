//go:build linux

package e2e

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
)

var newFixture = flag.String("fixture", "", "save a fixture for each kind of store in testdata/stores, under this version's `name`")

// fixtureJobs is a config that puts every kind of data in a store.
const fixtureJobs = `scheduler: {name: fleet, node: web-1, timezone: UTC}
history: {keep: 36500d}
api: {plugins: [probe]}
listeners: [{name: ear, events: [job.failing], plugin: probe, data: {say: "${event:job}"}}]
jobs:
  - {name: once, plugin: probe, at: now, data: {say: hello}}
  - {name: follows, plugin: probe, after: once}
  - {name: fails, plugin: probe, at: now, data: {do: fail}}
  - {name: retries, plugin: probe, at: now, retry: {attempts: 2, delay: 36500d}, data: {do: fail}}
  - {name: held, plugin: probe, at: now, data: {gate: never}}
  - {name: count, plugin: witness, data: {count: true}}
  - {name: timer, plugin: probe, inputs: [to], data: {say: "${input:to}"}}
  - {name: paused, plugin: probe, every: 100ms}
  - {name: files, plugin: probe, watch: jobs.yaml, settle: 10ms}
`

// storeFixture is a test folder configured for one kind of store, with functions to open, dump and restore the store.
type storeFixture struct {
	*testDir
	open    func() store.Store
	dump    func() []byte
	restore func([]byte)
}

func sqliteFixture(t *testing.T) *storeFixture {
	s := newTestDir(t, fixtureJobs)
	s.install("witness", built("witness"))
	return &storeFixture{
		testDir: s,
		open: func() store.Store {
			store, err := sqlite.Open(t.Context(), s.path(".sidereal/sidereal.db"))
			must(t, err)
			return store
		},
		dump: func() []byte {
			s.output("store", "backup", "backup.db")
			return []byte(readFile(t, s.path("backup.db")))
		},
		restore: func(content []byte) { s.write(".sidereal/sidereal.db", string(content)) },
	}
}

func postgresFixture(t *testing.T) *storeFixture {
	f := newTestCluster(t)
	f.write("jobs.yaml", shortTimeoutStore+fixtureJobs)
	return &storeFixture{
		testDir: f.testDir,
		open: func() store.Store {
			store, err := postgres.Open(t.Context(), postgres.Options{URL: f.db.URL(), Scheduler: "fleet", Timeout: waitTimeout})
			must(t, err)
			return store
		},
		dump: func() []byte {
			f.db.Exec(t, `SELECT sidereal.schedule('fleet', 'timer', '2999-01-01Z', '{"to": "the inbox"}', 'unread')`)
			f.db.Exec(t, `INSERT INTO sidereal.messages (scheduler, session, body, expires) SELECT scheduler, session, '{}', seen FROM sidereal.sessions`)
			return f.server.Dump(t, f.db)
		},
		restore: func(script []byte) { f.db.Exec(t, string(script)) },
	}
}

func TestKeptStores(t *testing.T) {
	t.Parallel()
	for kind, newStore := range map[string]func(*testing.T) *storeFixture{"sqlite": sqliteFixture, "postgres": postgresFixture} {
		if *newFixture != "" {
			newStore(t).save(filepath.Join("testdata/stores", *newFixture+"-"+kind))
		}
		listings, _ := filepath.Glob("testdata/stores/*-" + kind + ".txt") // The pattern is valid.
		if len(listings) == 0 {
			t.Errorf("there is no fixture for the %s store", kind)
		}
		for _, listing := range listings {
			name := strings.TrimSuffix(listing, ".txt")
			t.Run(filepath.Base(name), func(t *testing.T) { newStore(t).check(name) })
		}
	}
}

// save creates a fixture. It fills a store and kills the engine. It then writes a dump of the
// store to name.gz, and a listing of its values to name.txt.
func (k *storeFixture) save(name string) {
	e, apiClient := k.start(), client.Local(k.path(".sidereal"))
	k.output("trigger", "count", "--wait")
	db := k.open()
	must(k.t, errors.Join(db.Prune(k.t.Context(), store.Retention{}), db.Close())) // This deletes nothing, but counts the history.
	k.output("trigger", "timer", "--at", "2999-01-01T00:00:00Z", "--key", "pending", "--input", "to=Zoë")
	k.output("pause", "paused")
	var trigger client.NewTrigger
	must(k.t, json.Unmarshal([]byte(`{"job": "timer", "name": "yearly", "cron": "0 0 1 1 *", "inputs": {"to": "all"}}`), &trigger))
	_, err := apiClient.AddTrigger(k.t.Context(), trigger)
	must(k.t, err)
	_, err = apiClient.AddJob(k.t.Context(), addedJob(k.t, `{"name": "added", "plugin": "probe", "data": {"say": "added"}}`))
	must(k.t, err)
	for _, want := range []event{succeeded("follows"), succeeded("ear"), succeeded("files"), {Event: "run.retrying"}, {Event: "fire.skipped"}} {
		e.await(want)
	}
	e.kill()

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(k.dump())
	must(k.t, errors.Join(err, packer.Close(), os.MkdirAll(filepath.Dir(name), 0o755)))
	must(k.t, errors.Join(os.WriteFile(name+".gz", packed.Bytes(), 0o644), os.WriteFile(name+".txt", []byte(k.listing()), 0o644)))
}

// check restores a fixture, and checks that every listed value can still be read.
// It then checks that an engine can continue from the store.
func (k *storeFixture) check(name string) {
	unpacker, err := gzip.NewReader(strings.NewReader(readFile(k.t, name+".gz")))
	must(k.t, err)
	content, err := io.ReadAll(unpacker)
	must(k.t, err)
	k.restore(content)
	listing := "\n" + k.listing()
	for line := range strings.Lines(readFile(k.t, name+".txt")) {
		if !strings.Contains(listing, "\n"+line) {
			k.t.Errorf("the store no longer has %s", line)
		}
	}

	e := k.start()
	e.await(event{Event: "run.interrupted", Job: "held"})
	k.output("trigger", "count", "--wait")
	k.output("trigger", "added", "--wait")
	k.output("trigger", "timer", "--key", "pending", "--input", "to=now", "--wait")
	if state := k.output("state", "count"); !strings.Contains(state, `"N": 2`) || !strings.Contains(k.output("logs", "once"), "hello") {
		k.t.Errorf("the store has lost a run's output or the job's state; the state is %s", state)
	}
	e.stop()
	for _, unwanted := range []string{"once", "follows", "fails", "retries", "paused"} {
		e.never(event{Event: "run.started", Job: unwanted})
	}
	e.never(event{Event: "job.changed"})
	e.never(event{Event: "scheduler.error"})
}

// listing returns every value that an engine can read from the store, one per line.
func (k *storeFixture) listing() string {
	ctx, db := k.t.Context(), k.open()
	defer db.Close()
	var text strings.Builder
	add := func(name string) func(any, error) {
		return func(value any, err error) {
			must(k.t, err)
			list(&text, name, reflect.ValueOf(value))
		}
	}
	add("Load")(db.Load(ctx))
	runs, err := db.Runs(ctx, store.RunFilter{})
	add("Runs")(runs, err)
	for i := range runs {
		add(fmt.Sprintf("Runs[%d].Output", i))(db.Output(ctx, runs[i].ID))
	}
	add("Queued")(db.Queued(ctx, "timer", model.QueueCursor{}, 10))
	keyed, err := db.Keyed(ctx, store.JobKey{Job: "timer", Key: "pending"})
	must(k.t, err)
	for _, run := range keyed {
		add("Keyed")(run, nil)
	}
	add("Files")(db.Files(ctx, "files"))
	add("Audit")(db.Audit(ctx, store.AuditFilter{Limit: 100}))
	if cluster, ok := db.(store.Cluster); ok {
		revision, err := cluster.Revision(ctx)
		add("Revision")([]any{revision.Number, revision.Digest, len(revision.Source)}, err)
	}
	return text.String()
}

// listedNames maps a field's Go name to its name in the fixtures' listings, where the two differ.
var listedNames = map[string]string{
	"Detail.Assignment":      "Try",
	"Detail.CancelReason":    "Cancelling",
	"Detail.Epoch":           "Term",
	"Detail.RequestedAt":     "Asked",
	"Detail.VetoCount":       "Vetoes",
	"Detail.VetoesPassed":    "Cleared",
	"Gap.Message":            "Why",
	"JobRecord.Deleted":      "Retired",
	"JobRecord.InputNames":   "Accepts",
	"JobRecord.IsListener":   "Listens",
	"JobRecord.StateVersion": "DataVersion",
	"Ledger.LatestTime":      "Clock",
	"Ledger.SinceClockJump":  "Doubted",
	"Ledger.TrustedTime":     "Trusted",
	"Position.LoadedAt":      "Loaded",
	"Position.RanByOthers":   "Taken",
	"Position.Restart":       "Grid",
	"Position.GraceEndsAt":   "BackBy",
	"Position.ScheduleText":  "Typed",
	"Snapshot.UserStates":    "Data",
}

// list writes each non-zero value in v on its own line, after its path. The paths use
// Go field names, because the JSON names are part of the format under test.
func list(w io.Writer, path string, v reflect.Value) {
	switch {
	case !v.CanInterface() || v.IsZero():
	case v.Type() == reflect.TypeFor[time.Time]():
		fmt.Fprintln(w, path, v.Interface().(time.Time).UTC().Format(time.RFC3339Nano))
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
		list(w, path, v.Elem())
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			name := cmp.Or(listedNames[v.Type().Name()+"."+field.Name], field.Name)
			list(w, path+"."+name, value)
		}
	case v.Kind() == reflect.Map:
		for key, value := range v.Seq2() {
			list(w, fmt.Sprintf("%s[%v]", path, key), value)
		}
	case v.Kind() == reflect.String || v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		fmt.Fprintf(w, "%s %q\n", path, v.Interface())
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			list(w, fmt.Sprintf("%s[%d]", path, i), v.Index(i))
		}
	default:
		fmt.Fprintln(w, path, v.Interface())
	}
}
