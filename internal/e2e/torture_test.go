//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

var tortureFor = flag.Duration("torture", 0, "inject faults for this long into a cluster with 200 jobs; by default, inject each fault once with 18 jobs")

// jobKind describes a kind of test job: its config, and the behaviour that the history check allows for it.
type jobKind struct {
	name, keys, data          string
	recovers, retries, counts bool
	// eachNode and addedTriggers mean that triggers come and go, so a partition's scheduled times have gaps.
	eachNode, addedTriggers bool
}

// period is the time between the scheduled times of one trigger.
func (k jobKind) period() time.Duration {
	if k.addedTriggers {
		return 2 * time.Second
	}
	return time.Second
}

func jobKinds() []jobKind {
	return []jobKind{
		{name: "plain", keys: "overlap: skip", data: "alone: true"},
		{name: "parallel", keys: "overlap: allow, misfire: fire-all", data: "lasts: 1500ms"},
		{name: "recover", keys: "overlap: wait, recover: true", data: "alone: true, lasts: 300ms", recovers: true},
		{name: "retry", keys: "overlap: wait, retry: {attempts: 3, delay: 100ms}", data: "alone: true, flaky: true", retries: true},
		{name: "count", keys: "overlap: wait", data: "alone: true, count: true, lasts: 100ms", counts: true},
		{name: "recount", keys: "overlap: wait, recover: true", data: "alone: true, count: true, lasts: 300ms", recovers: true, counts: true},
		{name: "wait", keys: "overlap: wait", data: "alone: true, lasts: 600ms"},
		// Its run lasts until the faults are over, so only its lease prevents an overlap.
		{name: "long", keys: "overlap: wait", data: "alone: true, gated: true, lasts: 200ms"},
		// Only the named limit keeps these jobs apart.
		{name: "locked", keys: "overlap: allow, limits: [shared]", data: "alone: true, lock: shared, lasts: 400ms"},
	}
}

func kindOf(job string) jobKind {
	kinds := slices.Concat(jobKinds(), partitionedKinds())
	return kinds[slices.IndexFunc(kinds, func(k jobKind) bool { return strings.HasPrefix(job, k.name+"-") })]
}

// witnessJobs returns a config with the given number of witness jobs, each of which runs every second.
// edition is a version number in each job's data, so a new value changes every job.
func witnessJobs(jobs, edition int) string {
	text, kinds := "thread_pools: {default: {size: 100}}\njobs:\n", jobKinds()
	for i := range jobs {
		k := kinds[i%len(kinds)]
		text += fmt.Sprintf("  - {name: %s-%d, plugin: witness, every: 1s, %s, data: {edition: %d, %s}}\n", k.name, i, k.keys, edition, k.data)
	}
	if jobs >= len(kinds) { // The first release, which runs fewer kinds, has no limits.
		text = "limits: {shared: 1}\n" + text
	}
	return text
}

// faultCluster is a cluster into which faults are injected. Each fault repairs its damage before it returns.
type faultCluster struct {
	*testCluster
	jobs, edition int
	// partitioned adds the jobs of partitionedKinds to the config.
	partitioned bool
	// downtime has the periods in which a fault may have kept a node out of the cluster, by node.
	downtime map[string][]period
	// affected are the nodes that the current fault may keep out of the cluster.
	affected []*node
	// lostCommits are the periods whose commits a failover has lost for good.
	lostCommits []period
}

type period struct{ from, until time.Time }

func (p period) overlaps(other period) bool {
	return !p.from.After(other.until) && !other.from.After(p.until)
}

type fault struct {
	name   string
	inject func()
}

// commitSQL is SQL text that occurs in every commit of a leader.
const commitSQL = "sidereal.fence_after("

func (c *faultCluster) faults() []fault {
	return []fault{
		{"kill -9 of the leader", func() { c.crash(c.leader()) }},
		{"kill -9 of a follower", func() { c.crash(c.follower()) }},
		{"SIGSTOP of the leader, past its lease", func() { c.freeze(c.leader(), func() {}) }},
		{"SIGSTOP of a node, until it counts as dead", func() {
			c.isolateLongRunNode(func(n *node) { n.signal(syscall.SIGSTOP) }).signal(syscall.SIGCONT)
		}},
		{"SIGSTOP of the leader in mid-commit", func() {
			release := make(chan struct{})
			n := c.interceptLeaderCommit(func(p *pgtest.Proxy) <-chan struct{} { return p.StallAt(commitSQL, release) })
			c.freeze(n, func() { close(release) })
		}},
		{"a commit whose reply is lost", func() {
			c.interceptLeaderCommit(func(p *pgtest.Proxy) <-chan struct{} { return p.LoseReplyTo(commitSQL) })
		}},
		{"a follower's call whose reply is lost", func() { c.follower().proxy.LoseReplyTo("sidereal.report(") }},
		{"every connection cut", func() {
			for _, n := range c.nodes {
				n.proxy.Cut()
			}
		}},
		{"a node black-holed, until it counts as dead", func() {
			c.isolateLongRunNode(func(n *node) { n.proxy.Pass(0, 0) }).proxy.Pass(-1, -1)
		}},
		{"PostgreSQL restarted with -m immediate", func() {
			c.affected = c.nodes
			c.server.Restart(c.t)
		}},
		{"a failover that loses commits", func() {
			replica := c.laggingReplica()
			c.awaitEveryNode()
			c.affected = c.nodes
			c.failOver(replica)
		}},
		{"a failover that loses commits, with kill -9 of the leader", func() {
			replica := c.laggingReplica()
			c.awaitEveryNode()
			n := c.leader()
			c.affected = c.nodes
			c.killWithPrimary(replica, n)
			c.lostCommits = append(c.lostCommits, period{replica.createdAt, time.Now()})
			c.failOver(replica)
			c.startNode(n)
		}},
		{"a rolling restart with a changed config", c.rollingRestart},
	}
}

func (c *faultCluster) crash(n *node) {
	c.affected = []*node{n}
	n.signal(syscall.SIGKILL)
	n.awaitExit(-1)
	c.startNode(n)
}

// isolateLongRunNode calls how to make the node that runs the job "long-7" unresponsive.
// It waits until that job begins another run, and returns the unresponsive node.
func (c *faultCluster) isolateLongRunNode(how func(*node)) *node {
	latest := func() (begun witnessEntry) {
		for _, said := range slices.Backward(c.readWitnessLog()) {
			if said.Job == "long-7" && said.Step == "begin" {
				return said
			}
		}
		return begun
	}
	c.until("a long run begins", func() bool { return latest().Run != "" })
	before := latest()
	n := c.nodes[slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == before.Node })]
	c.affected = []*node{n}
	how(n)
	c.until("the long job begins another run", func() bool { return latest().Run != before.Run })
	return n
}

// freeze suspends the leader n until another node has taken over.
func (c *faultCluster) freeze(n *node, beforeThaw func()) {
	c.affected = []*node{n}
	n.signal(syscall.SIGSTOP)
	c.until("another node leads", func() bool { return c.leader() != n })
	beforeThaw()
	n.signal(syscall.SIGCONT)
}

// interceptLeaderCommit calls set to intercept a commit on the leader's proxy, and returns the node whose commit
// was intercepted. If the leader changes first, it moves the interception to the new leader.
func (c *faultCluster) interceptLeaderCommit(set func(*pgtest.Proxy) <-chan struct{}) (n *node) {
	var sprung <-chan struct{}
	c.until("the leader commits", func() bool {
		select {
		case <-sprung:
			return true
		default:
		}
		if leader := c.leader(); leader != n {
			if n != nil {
				n.proxy.Disarm()
			}
			n, sprung = leader, set(leader.proxy)
		}
		return false
	})
	return n
}

func (c *faultCluster) config() string {
	text := clusterHead + shortTimeoutStore + witnessJobs(c.jobs, c.edition)
	if c.partitioned {
		for _, k := range partitionedKinds() {
			text += fmt.Sprintf("  - {name: %s-0, plugin: witness, %s, data: {edition: %d, %s}}\n", k.name, k.keys, c.edition, k.data)
		}
	}
	return text
}

func (c *faultCluster) rollingRestart() {
	c.edition++
	c.affected = c.nodes
	for _, n := range c.nodes {
		n.stop()
		c.write(n.file(), c.config())
		c.startNode(n)
	}
	c.awaitWitness("the new config is active", func(said witnessEntry) bool { return said.Edition == c.edition })
}

// longestPause returns the longest period in which no run began, starting from the given time.
func longestPause(heard []witnessEntry, last time.Time) (longest time.Duration) {
	for _, said := range heard {
		if said.Step == "begin" && said.Time.After(last) {
			longest, last = max(longest, said.Time.Sub(last)), said.Time
		}
	}
	return longest
}

// TestTorture injects faults into a three-node cluster, and then checks the history.
// The third node connects through PgBouncer.
func TestTorture(t *testing.T) {
	t.Parallel()
	c := &faultCluster{testCluster: newFailoverCluster(t), jobs: 18, partitioned: true, downtime: map[string][]period{}}
	customers := 8
	if *tortureFor > 0 {
		c.jobs = 200
		customers = 100
	}
	for i, db := range []pgtest.Database{c.db, c.db, pgtest.Bouncer(t, c.db)} {
		n := c.prepare(string(rune('a'+i)), c.config(), db)
		n.flags = []string{"--node", n.name}
		c.startNode(n)
	}
	editor := c.startTriggerEditor(customers)
	c.awaitEveryNode()

	began, faults, pauses := time.Now(), c.faults(), map[string]timings{}
	for round := 0; round == 0 || time.Since(began) < *tortureFor; round++ {
		for _, i := range rand.Perm(len(faults)) {
			time.Sleep(rand.N(time.Second)) // Scheduled times are a second apart, so this picks any moment between two.
			from := time.Now()
			t.Logf("%4.0fs: %s", time.Since(began).Seconds(), faults[i].name)
			faults[i].inject()
			c.awaitEveryNode()
			c.noteDowntime(from)
			pauses[faults[i].name] = append(pauses[faults[i].name], longestPause(c.readWitnessLog(), from))
		}
	}
	c.openGate("gate")
	editor.stop()
	c.awaitEveryPartition(editor.activeVersions(c.lostCommits))
	c.awaitEarlierRuns()
	c.stopAll()

	outcomes := c.verifyHistories()
	c.verifyEachNode()
	editor.verify(c.readWitnessLog(), c.lostCommits)
	t.Logf("%d nodes and %d jobs for %s; the longest pause in starts at each fault:", len(c.nodes), c.jobs, time.Since(began).Round(time.Second))
	for _, f := range faults {
		t.Logf("%8d × %s: %v", len(pauses[f.name]), f.name, pauses[f.name])
	}
	t.Log("scheduled times, by outcome:")
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%8d %s", outcomes[outcome], outcome)
	}
}

// TestTakeover measures how long it takes to replace a leader, with the default lease and node timeout.
func TestTakeover(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	jobs := clusterHead + defaultStore + `jobs:
  - {name: tick, plugin: witness, every: 100ms, overlap: allow}
  - {name: held, plugin: witness, every: 1s, overlap: wait, data: {lasts: 1h}}
`
	first := f.add("a", jobs, f.db)
	first.await(event{Event: "run.started", Job: "held"})
	f.add("b", jobs, f.db)
	f.add("c", jobs, f.db)
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		f.awaitWitness("the cluster runs jobs", func(said witnessEntry) bool { return time.Since(said.At) < time.Second })
		old := f.leader()
		sent := time.Now()
		old.signal(sig)
		// Only the next leader can start a run that is scheduled after the signal.
		resumed := f.awaitWitness("runs resume", func(said witnessEntry) bool { return said.At.After(sent.Add(20 * time.Millisecond)) })
		t.Logf("runs resumed %s after the leader was %s", resumed.Time.Sub(sent).Round(time.Millisecond), sig)
		f.until("another node leads", func() bool { return f.leader() != old })
	}
	held := decodeLines[record](f.testDir, f.leader().runCLI("runs", "held", "--json", "--status", "running"))
	if time.Since(first.began) < time.Minute && (len(held) != 1 || len(slices.DeleteFunc(f.readWitnessLog(), func(s witnessEntry) bool { return s.Job != "held" })) != 1) {
		t.Errorf("the dead node's run was abandoned before its timeout: %+v", held)
	}
}
