//go:build linux

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// restorable is a config with a job for each way in which work can become due. While "long"
// occupies the pool's only slot, the work of the pool's other jobs stays in the store.
const restorable = `thread_pools: {narrow: {size: 1}}
` + header + `  - {name: tick, plugin: probe, every: 500ms, misfire: fire-all}
  - {name: long, plugin: probe, pool: narrow, recover: true, data: {gate: finish}}
  - {name: timer, plugin: probe, pool: narrow}
  - {name: queued, plugin: probe, pool: narrow}
  - {name: sql, plugin: probe}
  - {name: future, plugin: probe}
  - {name: files, plugin: probe, watch: "in/*.csv", settle: 100ms}
  - name: flaky
    pool: narrow
    retry: {attempts: 2, delay: 1s}
    command: |
      until [ -e fail ]; do sleep 0.02; done
      [ "$SIDEREAL_ATTEMPT" = 2 ]
      ` + journalScript + "\n"

// restoreCase is one way to back a store up and to restore it.
type restoreCase struct {
	*testDir
	// backUp is called after the engine was killed with work waiting.
	backUp func()
	// whileRunning is called while an engine runs on the original store.
	whileRunning func()
	restore      func()
	// moreJobs are the additional jobs for which backUp adds a request.
	moreJobs []string
}

func TestNothingRunsAgainFromAStoreBackup(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, restorable)
	restoreCase{
		testDir:      s,
		backUp:       func() { s.output("store", "backup", "backup.db") },
		whileRunning: func() {},
		restore:      func() { s.shell("rm -r .sidereal; mkdir .sidereal; cp backup.db .sidereal/sidereal.db") },
	}.check()
}

func TestNothingRunsAgainFromAMarkedCopyOfTheStateFolder(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, restorable)
	s.expectCommandFails("put the backup there", "store", "mark-restored")
	restoreCase{
		testDir:      s,
		backUp:       func() { s.shell("cp -a .sidereal snapshot") },
		whileRunning: func() { s.expectCommandFails("another engine", "store", "mark-restored") },
		restore: func() {
			s.shell("rm -r .sidereal; mv snapshot .sidereal")
			s.output("store", "mark-restored")
		},
	}.check()
}

func TestNothingRunsAgainFromAMarkedDump(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	f.write("jobs.yaml", "scheduler: {name: fleet}\n"+shortTimeoutStore+restorable)
	f.expectCommandFails("restore the backup first", "store", "mark-restored")
	var dump []byte
	restoreCase{
		testDir: f.testDir,
		backUp: func() {
			f.db.Exec(t, `SELECT sidereal.schedule('fleet', 'sql')`)
			dump = f.server.Dump(t, f.db)
		},
		whileRunning: func() { f.expectCommandFails("a node is running", "store", "mark-restored") },
		restore: func() {
			restored := f.server.NewDatabase(t)
			restored.Exec(t, string(dump))
			f.env = []string{"STORE_URL=" + restored.URL()}
			f.output("store", "mark-restored")
			for table, want := range map[string]int{"sessions": 0, "schedulers WHERE leader IS NOT NULL": 0, "inbox WHERE kind = 'application'": 1} {
				if got := countRows(t, restored, table); got != want {
					t.Errorf("sidereal.%s has %d rows, want %d", table, got, want)
				}
			}
		},
		moreJobs: []string{"sql"},
	}.check()
}

func TestNothingRunsAgainFromABackupThatWasCopiedToPostgreSQL(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	f.write("jobs.yaml", restorable)
	restoreCase{
		testDir:      f.testDir,
		backUp:       func() { f.output("store", "backup", "backup.db") },
		whileRunning: func() {},
		restore: func() {
			f.shell("rm -r .sidereal; mkdir .sidereal; cp backup.db .sidereal/sidereal.db")
			f.write("jobs.yaml", "scheduler: {name: fleet}\n"+shortTimeoutStore+restorable)
			f.output("store", "copy")
		},
	}.check()
}

func TestARequestThatANodeHadForwardedIsSkippedAfterARestore(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	jobs := clusterHead + `store: {type: postgres, url: "${env:STORE_URL}", leader_lease: 5s, node_timeout: 10s}
jobs: [{name: forwarded, plugin: probe}]
`
	leader := f.add("a", jobs, f.db)
	leader.await(event{Event: "scheduler.leading"})
	follower := f.add("b", jobs, f.db)
	follower.runCLI("status")
	trigger := f.command(built("sidereal"), "trigger", "forwarded", "-f", follower.file())
	var dump []byte
	leader.whileFrozen(func() {
		must(t, trigger.Start())
		f.until("the request is in the inbox", func() bool { return countRows(t, f.db, `inbox WHERE body LIKE '%forwarded%'`) > 0 })
		follower.whileFrozen(func() { dump = f.server.Dump(t, f.db) })
	})
	_ = trigger.Wait() // The reply is lost if the leader changes meanwhile.
	follower.stop()
	leader.stop()

	restored := f.server.NewDatabase(t)
	restored.Exec(t, string(dump))
	f.env = []string{"STORE_URL=" + restored.URL()}
	leader.runCLI("store", "mark-restored")
	n := f.add("c", jobs, restored)
	if got := n.await(event{Job: "forwarded"}); got.Reason != "restored" {
		t.Errorf("the request led to %v", got)
	}
	n.stop()
}

func countRows(t *testing.T, db pgtest.Database, table string) (rows int) {
	t.Helper()
	conn := db.Connect(t)
	defer conn.Close(t.Context())
	must(t, conn.QueryRow(t.Context(), `SELECT count(*) FROM sidereal.`+table).Scan(&rows))
	return rows
}

func (c restoreCase) check() {
	t := c.t
	jobs := append([]string{"long", "timer", "queued", "flaky", "files"}, c.moreJobs...)
	c.backUpWithWorkWaiting()

	// All the waiting work runs after the backup was taken.
	c.openGate("finish")
	c.write("in/old.csv", "old")
	e := c.start()
	for _, job := range jobs {
		e.await(succeeded(job))
	}
	e.awaitNewRuns("tick")
	c.whileRunning()
	e.stop()
	before := map[string]int{}
	for _, job := range jobs {
		before[job] = len(c.journalEntries(job, "begin"))
	}
	ranBefore := c.journalEntries("tick", "begin")

	c.restore()
	e = c.start()
	e.await(event{Event: "scheduler.warning", Summary: "restored to an earlier state"})
	for _, job := range append([]string{"tick"}, jobs...) {
		e.await(event{Event: "fire.skipped", Job: job, Reason: "restored"})
	}
	e.awaitNewRuns("tick")
	e.stop()
	for _, job := range jobs {
		if got := len(c.journalEntries(job, "begin")); got != before[job] {
			t.Errorf("%s ran %d more times", job, got-before[job])
		}
		if records := c.history(job); len(records) != 1 || count(records, "skipped restored") != 1 {
			t.Errorf("the history of %s is %+v, want one skipped record", job, records)
		}
	}
	for _, again := range c.journalEntries("tick", "begin")[len(ranBefore):] {
		if slices.ContainsFunc(ranBefore, func(n entry) bool { return n.At.Equal(again.At) }) {
			t.Errorf("tick ran twice for %v", again.At)
		}
	}
	if records := c.history("future"); len(records) != 1 || records[0].Status != "queued" {
		t.Errorf("the timer that is not yet due is %+v", records)
	}
	c.checkSecondStart()
}

func (c restoreCase) backUpWithWorkWaiting() {
	must(c.t, os.Mkdir(c.path("in"), 0o755))
	e := c.start()
	c.output("trigger", "flaky")
	e.await(event{Event: "run.started", Job: "flaky"})
	c.output("trigger", "long")
	c.openGate("fail")
	e.await(event{Event: "run.retrying", Job: "flaky"})
	c.awaitEntry("long", "begin", 1)
	c.output("trigger", "queued")
	c.output("trigger", "timer", "--at", "+2s")
	c.output("trigger", "future", "--at", "+24h")
	e.awaitNewRuns("tick")
	e.kill()
	c.backUp()
}

// checkSecondStart checks that new work and a backfill run, and that nothing more is skipped.
func (c restoreCase) checkSecondStart() {
	records := c.history("tick")
	skipped := records[slices.IndexFunc(records, func(r record) bool { return r.Reason == "restored" && r.Count > 1 })]
	c.write("in/new.csv", "new")
	e := c.start()
	e.await(succeeded("files"))
	if files := c.journalEntries("files", "begin"); len(files) != 2 || !strings.HasSuffix(files[1].File, "new.csv") {
		c.t.Errorf("the watch ran for %+v", files)
	}
	c.output("trigger", "queued")
	e.await(succeeded("queued"))

	const interval = 500 * time.Millisecond
	until := skipped.At.Add(time.Duration(skipped.Count) * interval)
	from := len(c.journalEntries("tick", "begin"))
	c.output("backfill", "tick", "--from", skipped.At.Format(time.RFC3339Nano), "--until", until.Format(time.RFC3339Nano))
	backfilled := slices.DeleteFunc(c.journalEntries("tick", "begin")[from:], func(n entry) bool { return !n.At.Before(until) })
	if len(backfilled) != skipped.Count {
		c.t.Errorf("the backfill ran %d times, want %d", len(backfilled), skipped.Count)
	}
	e.stop()
	e.never(event{Reason: "restored"})
	e.never(event{Summary: "restored to an earlier state"})
}
