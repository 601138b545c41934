//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

// echoConfig returns a cluster config whose job "say" prints word.
func echoConfig(word string) string {
	return clusterHead + defaultStore + "jobs:\n  - {name: say, command: [echo, " + word + "]}\n"
}

// awaitJobPrints triggers the job "say" on the node until the job prints word.
func (n *node) awaitJobPrints(word string) {
	n.t.Helper()
	n.until("the job prints "+word, func() bool { return strings.Contains(n.runCLI("trigger", "say", "--wait"), word) })
}

// awaitNodeCounts waits until the node's status lists the given number of nodes and exactly one leader.
// files is the expected number of nodes whose file differs from the active config.
func (n *node) awaitNodeCounts(nodes, files int) {
	n.t.Helper()
	n.until(fmt.Sprint(files, " files differ"), func() bool {
		status, err := client.Local(n.path(n.name + "/.sidereal")).Status(n.t.Context())
		names, leaders, differing := map[string]bool{}, 0, 0
		for _, peer := range status.Nodes {
			names[peer.Name] = true
			if peer.Leader {
				leaders++
			}
			if peer.FileDiffers {
				differing++
			}
		}
		return err == nil && len(names) == nodes && leaders == 1 && differing == files
	})
}

func TestAClustersConfig(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	a := f.add("a", echoConfig("one"), f.db)
	a.await(event{Event: "store.created", Summary: "new store"})
	a.awaitJobPrints("one")
	b := f.add("b", echoConfig("one"), f.db)
	b.never(event{Summary: "new store"})
	b.awaitNodeCounts(2, 0)

	f.write(b.file(), echoConfig("two"))
	a.awaitJobPrints("two")
	a.awaitNodeCounts(2, 1)
	if status := b.runCLI("status"); !strings.Contains(status, "its file differs") || !strings.Contains(status, "leader") {
		t.Errorf("the status is:\n%s", status)
	}

	// A restart does not activate a node's outdated file, but an explicit reload does.
	a.stop()
	f.startNode(a)
	a.awaitJobPrints("two")
	a.runCLI("reload")
	b.awaitJobPrints("one")

	// A node that starts on an invalid file uses the cluster's config, even if no node's file contains that config.
	a.stop()
	b.stop()
	f.write(b.file(), "jobs: [")
	f.startNode(b)
	b.await(event{Event: "config.rejected", Summary: "cluster's config"})
	b.awaitJobPrints("one")

	c := f.add("c", echoConfig("three")+"  - {name: bad, evry: 1s}\n", f.db)
	c.await(rejected("evry"))
	b.stop()
	c.awaitJobPrints("one")
	f.write(c.file(), echoConfig("three"))
	c.awaitJobPrints("three")
	c.stop()

	if got := c.runCLI("logs", "say"); !strings.Contains(got, "three") || !strings.Contains(b.runCLI("runs"), "succeeded") {
		t.Errorf("with no engine, the last output is %q", got)
	}
}

func TestWorkGoesToTheNodesThatCanDoIt(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	application := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer application.Close()
	f := newTestCluster(t)
	jobs := `scheduler: {name: fleet, wait_for: "${env:APPLICATION:-` + application.URL + `}"}` + "\n" + defaultStore + `jobs:
  - {name: rare, plugin: probe, data: {say: hello}}
  - {name: files, watch: ../inbox/*, settle: 10ms, command: ["true"]}
`
	f.writeWithMode("b/plugins/sidereal-plugin-probe", strings.NewReader(readFile(t, built("probe"))), 0o755)
	f.write("inbox/first", "")
	a := f.add("a", jobs, f.db)
	a.await(event{Event: "scheduler.warning", Summary: "no plugin probe"})
	a.await(event{Event: "scheduler.leading"})
	f.until("the file is queued", func() bool { return strings.Contains(a.runCLI("runs", "files"), "queued") })
	a.never(event{Event: "run.started"})
	up.Store(true)
	a.await(succeeded("files"))

	b := f.add("b", jobs, f.db)
	if got := a.runCLI("trigger", "rare", "--wait"); !strings.Contains(got, "hello") {
		t.Errorf("the leader printed %q as the output of a run on another node", got)
	}
	b.await(event{Job: "rare", Line: "hello"})

	f.write("a/jobs.yaml", jobs+"  - {name: typo, plugin: prob}\n")
	a.await(rejected(`no plugin named "prob"`))

	f.write("inbox/second", "")
	a.await(succeeded("files"))
	a.stop()
	f.write("inbox/third", "")
	b.await(succeeded("files"))
	b.stop()
	if records := decodeLines[record](f.testDir, b.runCLI("runs", "files", "--json")); len(records) != 3 {
		t.Errorf("want 3 runs for 3 files, got %+v", records)
	}
}

func TestStandbyIsClusterWide(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	jobs := clusterHead + defaultStore + witnessJobs(1, 0) + "  - {name: boot, command: [\"true\"], at: startup}\n"
	a := f.add("a", jobs, f.db, "--standby")
	a.await(event{Event: "scheduler.standby"})
	b := f.add("b", jobs, f.db)
	a.never(event{Event: "run.started"})
	b.runCLI("standby", "--off")
	a.await(succeeded("boot"))

	f.add("c", jobs, f.db, "--standby")
	a.await(event{Event: "scheduler.standby"})
	a.stop()
	f.until("the next leader is on standby", func() bool {
		status, err := client.Local(f.path("b/.sidereal")).Status(t.Context())
		return err == nil && status.Standby
	})
	if records := decodeLines[record](f.testDir, b.runCLI("runs", "boot", "--json")); len(records) != 1 {
		t.Errorf("want 1 run for at: startup, got %+v", records)
	}
}

func TestWaitsForTheDatabaseAndHidesItsPassword(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	f.server.Stop()
	f.write("jobs.yaml", "scheduler: {name: fleet}\nstore: {type: postgres, url: '"+f.db.URL()+"'}\njobs: [{name: leak, command: [cat, jobs.yaml]}]\n")
	waiting := event{Event: "scheduler.warning", Summary: "waiting for the database"}
	first := f.launch()
	first.await(waiting)
	first.signal(syscall.SIGHUP)
	first.stop()

	e := f.launch()
	e.await(waiting)
	f.server.Resume(t)
	e.await(loaded())
	config, err := client.Local(f.path(".sidereal")).Config(t.Context())
	must(t, err)
	shown := []string{f.output("trigger", "leak", "--wait"), f.output("status", "--json"), fmt.Sprint(config)}
	e.stop()
	if !strings.Contains(shown[0], "postgres://") {
		t.Errorf("the job printed %q", shown[0])
	}
	for _, text := range slices.Concat(shown, []string{first.log.String(), e.log.String(), f.output("logs", "leak")}) {
		if strings.Contains(text, f.db.Password) {
			t.Errorf("the password is in %s", text)
		}
	}
}

func TestNoTriggerSticksOrFiresTwice(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	jobs := clusterHead + defaultStore + `jobs:
  - {name: now, plugin: witness, at: now}
  - {name: hangs, plugin: witness, every: 100ms, overlap: skip, timeout: 500ms, data: {lasts: 1h}}
  - {name: gated, plugin: probe, every: 100ms, overlap: wait, data: {gate: ` + f.path("gate") + `}}
`
	// The nodes start together, on a database with no schema.
	for _, name := range []string{"a", "b", "c"} {
		f.launchNode(f.prepare(name, jobs, f.db))
	}
	for _, n := range f.nodes {
		n.await(event{Event: "scheduler.started"})
	}
	leader := f.leader()
	leader.await(succeeded("now"))
	leader.await(event{Event: "run.started", Job: "gated"})
	for range 2 {
		leader.await(event{Event: "run.failed", Job: "hangs", Reason: "timeout"})
		leader.await(event{Event: "fire.skipped", Job: "hangs", Reason: "overlap"})
	}

	// The run ends while the store is down, so its result cannot be saved yet.
	f.server.Stop()
	leader.await(event{Event: "scheduler.error", Summary: "nothing starts"})
	f.openGate("gate")
	f.server.Resume(t)
	f.until("the job runs again", func() bool {
		return count(decodeLines[record](f.testDir, f.queryStore("runs", "gated", "--json")), "succeeded") > 2
	})
	f.stopAll()
	if ran := slices.DeleteFunc(f.readWitnessLog(), func(said witnessEntry) bool { return said.Job != "now" || said.Step != "begin" }); len(ran) != 1 {
		t.Errorf("want 1 run for at: now, got %+v", ran)
	}
}

// queryStore runs a command with a state folder that has no engine, so the command reads the store directly.
func (f *testCluster) queryStore(args ...string) string {
	f.t.Helper()
	return f.output(append(args, "-f", f.nodes[0].file(), "--state-dir", "none")...)
}

// BenchmarkIdleCluster measures the CPU time and database round trips of three nodes with nothing due.
func BenchmarkIdleCluster(b *testing.B) {
	f := newTestCluster(b)
	for _, name := range []string{"a", "b", "c"} {
		f.add(name, echoConfig("nothing"), f.db)
	}
	conn := f.db.Connect(b)
	used := func() (nodes, server time.Duration, trips int) {
		for _, n := range f.nodes {
			nodes, trips = nodes+process(n.cmd.Process.Pid).cpuTime(), trips+n.proxy.RoundTrips()
		}
		var backends []int
		must(b, conn.QueryRow(b.Context(), `SELECT array_agg(pid) FROM pg_stat_activity WHERE application_name = 'sidereal'`).Scan(&backends))
		for _, pid := range backends {
			server += process(pid).cpuTime()
		}
		return nodes, server, trips
	}
	nodesBefore, serverBefore, tripsBefore := used()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	nodes, server, trips := used()
	nodeSeconds := b.Elapsed().Seconds() * float64(len(f.nodes))
	b.ReportMetric(100*(nodes-nodesBefore).Seconds()/nodeSeconds, "%cpu/node")
	b.ReportMetric(100*(server-serverBefore).Seconds()/nodeSeconds, "%server-cpu/node")
	b.ReportMetric(float64(trips-tripsBefore)/nodeSeconds, "trips/s/node")
}
