//go:build linux

package e2e

import (
	"bufio"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

const (
	clusterHead = "scheduler: {name: fleet, shutdown_timeout: 1s, misfire_threshold: 5s}\nplugins: {dir: ../plugins}\nhistory: {max_runs: 100000}\n"
	// Store settings: the default timeouts, and short timeouts that fit many faults into a test.
	defaultStore      = `store: {type: postgres, url: "${env:STORE_URL}"}` + "\n"
	shortTimeoutStore = `store: {type: postgres, url: "${env:STORE_URL}", leader_lease: 2s, node_timeout: 5s}` + "\n"
)

// testCluster is a test cluster: a PostgreSQL database, and a test folder with a subfolder for each node.
type testCluster struct {
	*testDir
	server *pgtest.Server
	db     pgtest.Database
	nodes  []*node
	// primary forwards db's address to server. It is nil unless the database can fail over.
	primary *pgtest.Proxy
	// lostRuns has the ids of runs whose records may be missing or outdated, because a failover lost commits and their node died.
	lostRuns map[string]bool

	// witnessLog has the entries that reader has read so far from the witness plugin's log.
	witnessLog  []witnessEntry
	reader      *bufio.Reader
	partialLine []byte
}

// node is a cluster node: its folder, and the last engine that was started there.
type node struct {
	*engine
	name string
	// flags are given to each engine that is started.
	flags []string
	proxy *pgtest.Proxy
	// becameLeaderAt is when the node last became the leader, according to the events before index next.
	becameLeaderAt time.Time
	next           int
}

// newTestCluster returns a cluster with no nodes. Commands that the test runs connect to the database without a proxy.
func newTestCluster(t testing.TB) *testCluster {
	t.Helper()
	server := pgtest.Start(t)
	f := &testCluster{testDir: newTestDir(t, ""), server: server, db: server.NewDatabase(t)}
	f.env = []string{"STORE_URL=" + f.db.URL()}
	f.install("witness", built("witness"))
	f.openWitnessLog()
	return f
}

func (f *testCluster) openWitnessLog() {
	file, err := os.Create(f.path("testimony"))
	must(f.t, err)
	f.t.Cleanup(func() { file.Close() })
	f.reader = bufio.NewReader(file)
}

// add starts a node, which connects to db through its own proxy.
func (f *testCluster) add(name, jobs string, db pgtest.Database, args ...string) *node {
	f.t.Helper()
	n := f.prepare(name, jobs, db)
	f.startNode(n, args...)
	return n
}

func (f *testCluster) prepare(name, jobs string, db pgtest.Database) *node {
	f.t.Helper()
	n := &node{name: name, proxy: pgtest.NewProxy(f.t, db)}
	f.nodes = append(f.nodes, n)
	f.write(n.file(), jobs)
	return n
}

func (n *node) file() string { return n.name + "/jobs.yaml" }

// startNode starts a node's engine, and waits until it has joined.
func (f *testCluster) startNode(n *node, args ...string) {
	f.t.Helper()
	f.launchNode(n, args...)
	n.await(event{Event: "scheduler.started"})
}

func (f *testCluster) launchNode(n *node, args ...string) {
	f.t.Helper()
	cmd := f.command(built("sidereal"), slices.Concat([]string{"run", "-f", n.file()}, n.flags, args)...)
	cmd.Env = append(cmd.Env, "STORE_URL="+n.proxy.Database.URL())
	n.engine, n.becameLeaderAt, n.next = f.spawn(cmd).readLog(), time.Time{}, 0
}

// api returns a client of the node's API.
func (n *node) api() *client.Client { return client.Local(n.path(n.name + "/.sidereal")) }

// runCLI runs a sidereal command on the node, and returns its output.
func (n *node) runCLI(args ...string) string {
	n.t.Helper()
	return n.output(append(args, "-f", n.file())...)
}

// leader returns the node that most recently became the leader.
func (f *testCluster) leader() (leader *node) {
	f.t.Helper()
	f.until("a node leads", func() bool {
		for _, n := range f.nodes {
			for more := true; more; {
				var e event
				e, more = n.takeEvent(event{Event: "scheduler.leading"}, &n.next)
				if more {
					n.becameLeaderAt = e.Time
				}
			}
			if !n.becameLeaderAt.IsZero() && (leader == nil || n.becameLeaderAt.After(leader.becameLeaderAt)) {
				leader = n
			}
		}
		return leader != nil
	})
	return leader
}

// follower returns a random node other than the leader.
func (f *testCluster) follower() *node {
	f.t.Helper()
	leader := slices.Index(f.nodes, f.leader())
	return f.nodes[(leader+1+rand.N(len(f.nodes)-1))%len(f.nodes)]
}

// witnessEntry is a line of the log in which the witness plugin records the beginning and end of each run.
type witnessEntry struct {
	Step, Job, Run, Node string
	// Version is the input with that name.
	Partition, Version  string
	At, Time            time.Time
	Attempt, N, Edition int
	Recovering          bool
}

// readWitnessLog returns all entries that the witness plugin has written so far, on any node.
func (f *testCluster) readWitnessLog() []witnessEntry {
	f.t.Helper()
	for {
		line, err := f.reader.ReadBytes('\n')
		f.partialLine = append(f.partialLine, line...)
		if err != nil {
			return f.witnessLog
		}
		var said witnessEntry
		must(f.t, json.Unmarshal(f.partialLine, &said))
		f.witnessLog, f.partialLine = append(f.witnessLog, said), nil
	}
}

// awaitWitness waits for a new entry of the witness plugin for which test returns true, and returns that entry.
func (f *testCluster) awaitWitness(what string, test func(witnessEntry) bool) (found witnessEntry) {
	f.t.Helper()
	next := len(f.readWitnessLog())
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		for heard := f.readWitnessLog(); next < len(heard); next++ {
			if test(heard[next]) {
				return heard[next]
			}
		}
	}
	f.t.Fatalf("gave up waiting until %s; the nodes' last scheduler events:\n%s", what, f.diagnostics())
	return found
}

// awaitDistinct waits until the name function has returned count distinct, non-empty values.
// It considers only the entries of runs that are scheduled after the call.
func (f *testCluster) awaitDistinct(what string, count int, name func(witnessEntry) string) {
	f.t.Helper()
	now, seen := time.Now(), map[string]bool{}
	f.awaitWitness(what, func(said witnessEntry) bool {
		if said.At.After(now) && name(said) != "" {
			seen[name(said)] = true
		}
		return len(seen) == count
	})
}

func (f *testCluster) awaitEveryNode() {
	f.t.Helper()
	f.awaitDistinct("every node runs jobs", len(f.nodes), func(said witnessEntry) string { return said.Node })
}

// awaitEarlierRuns waits until no run for a past scheduled time is recorded as running.
// If its node dies, a run with overlap: allow stays recorded as running until the node
// times out. Later runs start meanwhile, so waiting for them is not enough.
func (f *testCluster) awaitEarlierRuns() {
	f.t.Helper()
	query := client.RunsQuery{Status: client.Running, Until: time.Now()}
	client := f.nodes[0].api()
	f.until("the earlier runs have ended", func() bool {
		page, err := client.Runs(f.t.Context(), query)
		return err == nil && len(page.Runs) == 0
	})
}

// diagnostics returns each node's last eight scheduler events and its standard error.
func (f *testCluster) diagnostics() string {
	var text strings.Builder
	for _, n := range f.nodes {
		var own []string
		for _, e := range n.all(event{}) {
			if strings.HasPrefix(e.Event, "scheduler.") {
				own = append(own, n.name+" "+e.String()+"\n")
			}
		}
		text.WriteString(strings.Join(own[max(0, len(own)-8):], "") + n.stderr())
	}
	return text.String()
}

func (f *testCluster) stopAll() {
	f.t.Helper()
	for _, n := range f.nodes {
		n.stop()
	}
}
