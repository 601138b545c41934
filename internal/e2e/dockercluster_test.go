//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/dockertest"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// containerCluster is a cluster in which each node and the database has its own container.
type containerCluster struct {
	*faultCluster
	image, network, database string
	containers               map[*node]string
}

// testDockerCluster injects faults into three nodes and their database, and then compares the history with the witness log.
func testDockerCluster(t *testing.T, sidereal, postgres string) {
	c := newContainerCluster(t, sidereal, postgres)
	for _, name := range []string{"a", "b", "c"} {
		n := &node{name: name}
		c.nodes = append(c.nodes, n)
		c.createNode(n)
	}
	c.awaitEveryNode()
	for _, f := range []fault{
		// The first two faults wait for the long job's next run. They come first, so that no other fault has ended its run.
		{"docker network disconnect of a node, until it counts as dead", func() { c.connect(c.isolateLongRunNode(c.disconnect)) }},
		{"docker pause of a node, until it counts as dead", c.pauseLongRunNode},
		{"docker kill of the leader", func() { c.killNode(c.leader()) }},
		{"docker pause of the leader, past its lease", c.pauseLeader},
		{"docker network disconnect of the leader, past its lease", c.disconnectLeader},
		{"docker kill of the database", c.killDatabase},
		{"a rolling replacement with a changed config", c.replaceNodes},
	} {
		began := time.Now()
		t.Log(f.name)
		f.inject()
		c.awaitEveryNode()
		t.Logf("the longest pause in starts was %v", longestPause(c.readWitnessLog(), began).Round(time.Millisecond))
	}
	c.openGate("gate")
	c.awaitDistinct("no job is stuck", c.jobs, func(said witnessEntry) string { return said.Job })
	c.awaitEarlierRuns()
	for _, n := range c.nodes {
		n.stopContainer(c.containers[n])
	}
	c.db.Address = dockertest.Docker(t, "port", c.database, "5432")
	t.Logf("scheduled times, by outcome: %v", c.verifyHistories())
}

func newContainerCluster(t *testing.T, sidereal, postgres string) *containerCluster {
	f := &testCluster{testDir: newContainerDir(t), db: pgtest.Database{Address: "db", Name: "jobs", User: "jobs", Password: "test-password"}}
	f.openWitnessLog()
	witness := filepath.Join(t.TempDir(), "witness")
	mustRun(t, releaseGo("build", "-ldflags=-s -w", "-o", witness, "./internal/e2e/testdata/witness"))
	f.install("witness", witness)
	c := &containerCluster{
		faultCluster: &faultCluster{testCluster: f, jobs: 2 * len(jobKinds())},
		image:        sidereal,
		network:      dockertest.Network(t),
		containers:   map[*node]string{},
	}
	c.database = dockertest.Start(t, "--network", c.network, "--network-alias=db", "--publish=127.0.0.1::5432",
		"--env=POSTGRES_USER="+f.db.User, "--env=POSTGRES_PASSWORD="+f.db.Password, postgres)
	return c
}

// createNode starts a node in a new container. It runs as the test's user, so that both can use the test folder.
func (c *containerCluster) createNode(n *node) {
	c.write(n.file(), c.config())
	c.containers[n] = dockertest.Create(c.t, "--network", c.network, "--user", fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()),
		"--dns=127.0.0.1", // While the database is down, its name must not be looked up outside the test's network.
		"--no-healthcheck", "--volume", c.dir+":/test", "--env=STORE_URL="+c.db.URL(),
		c.image, "run", "-f", "/test/"+n.file(), "--state-dir", "/test/"+n.name+"/.sidereal")
	c.startNode(n)
}

func (c *containerCluster) startNode(n *node) {
	*n = node{name: n.name, engine: c.startContainer(c.containers[n])}
}

func (c *containerCluster) killNode(n *node) {
	n.killContainer(c.containers[n])
	c.startNode(n)
}

func (c *containerCluster) killDatabase() {
	dockertest.Docker(c.t, "kill", c.database)
	dockertest.Docker(c.t, "wait", c.database)
	dockertest.Docker(c.t, "start", c.database)
}

func (c *containerCluster) replaceNodes() {
	c.edition++
	for _, n := range c.nodes {
		n.stopContainer(c.containers[n])
		dockertest.Remove(c.t, c.containers[n])
		must(c.t, os.RemoveAll(c.path(n.name))) // A new container has a new state folder.
		c.createNode(n)
	}
	c.awaitWitness("the new config is active", func(said witnessEntry) bool { return said.Edition == c.edition })
}

func (c *containerCluster) disconnect(n *node) {
	dockertest.Docker(c.t, "network", "disconnect", c.network, c.containers[n])
}

func (c *containerCluster) connect(n *node) {
	dockertest.Docker(c.t, "network", "connect", c.network, c.containers[n])
}

func (c *containerCluster) disconnectLeader() {
	n := c.leader()
	c.disconnect(n)
	c.until("another node leads", func() bool { return c.leader() != n })
	c.connect(n)
}

func (c *containerCluster) pauseLeader() {
	n := c.leader()
	pausedAt := c.pause(n)
	c.until("another node leads", func() bool { return c.leader() != n })
	c.unpause(n, pausedAt)
}

func (c *containerCluster) pauseLongRunNode() {
	var pausedAt time.Time
	n := c.isolateLongRunNode(func(n *node) { pausedAt = c.pause(n) })
	c.unpause(n, pausedAt)
}

// pause freezes a node's container, and returns a time just before it was frozen.
func (c *containerCluster) pause(n *node) time.Time {
	before := time.Now()
	dockertest.Docker(c.t, "pause", c.containers[n])
	return before
}

// unpause resumes a node's container, and waits until it runs jobs again.
//
// A paused container cannot end its runs, so their locks are still held when the node counts as dead. The manual
// describes this exception under "Frozen processes". unpause removes those overlaps, and no others, from the witness log.
func (c *containerCluster) unpause(n *node, pausedAt time.Time) {
	// A node cancels its runs when two thirds of node_timeout have passed. So if it still had runs, at least a third remained.
	const earliestTimeout = 5 * time.Second / 3
	isFrozen := map[string]bool{}
	for _, said := range c.readWitnessLog() {
		if said.Node == n.name {
			isFrozen[lockOf(said.Job)] = said.Step == "begin" || said.Time.After(pausedAt)
		}
	}
	dockertest.Docker(c.t, "unpause", c.containers[n])
	c.awaitEveryNode()
	c.witnessLog = slices.DeleteFunc(c.witnessLog, func(said witnessEntry) bool {
		return said.Step == "overlap" && isFrozen[lockOf(said.Job)] && said.Time.After(pausedAt.Add(earliestTimeout))
	})
}

// lockOf returns the name of the lock that a witness job holds while it runs.
func lockOf(job string) string {
	if kindOf(job).name == "locked" {
		return "shared"
	}
	return job
}
