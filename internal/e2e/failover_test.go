//go:build linux

package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

const (
	// failoverJobs is the number of jobs, which gives two of each kind.
	failoverJobs = 16
	// failoverStore is for the tests that wait for node_timeout. Its lease is long enough
	// that the leader does not change on a busy machine.
	failoverStore = `store: {type: postgres, url: "${env:STORE_URL}", leader_lease: 6s, node_timeout: 9s}` + "\n"
)

func lostCommitsError() event {
	return event{Event: "scheduler.error", Summary: "has lost its last commits"}
}

func restoreError() event {
	return event{Event: "scheduler.error", Summary: "restored to an earlier state"}
}

// newFailoverCluster returns a cluster whose database keeps its address when a replica takes over.
func newFailoverCluster(t testing.TB) *testCluster {
	t.Helper()
	f := newTestCluster(t)
	f.primary = pgtest.NewProxy(t, f.db)
	f.db = f.primary.Database
	f.env = []string{"STORE_URL=" + f.db.URL()}
	f.lostRuns = map[string]bool{}
	return f
}

// replica is a standby that no longer receives commits.
type replica struct {
	*pgtest.Server
	// createdAt is taken before the base backup, so the replica has the result of every run that had ended by then.
	createdAt time.Time
}

// laggingReplica returns a standby that has the commits so far, and gets no more.
func (f *testCluster) laggingReplica() replica {
	f.t.Helper()
	r := replica{createdAt: time.Now()}
	r.Server = f.server.Standby(f.t)
	r.AwaitReplication(f.t, f.server)
	r.StopReplication(f.t)
	return r
}

// failOver stops the primary, and promotes the replica in its place.
func (f *testCluster) failOver(r replica) {
	f.t.Helper()
	f.server.Stop()
	f.primary.Redirect(r.Server)
	r.Promote(f.t)
	f.server = r.Server
}

// killWithPrimary kills the nodes and stops the primary. It adds the nodes' recent runs to lostRuns,
// because the replica does not have them.
func (f *testCluster) killWithPrimary(r replica, nodes ...*node) {
	f.t.Helper()
	for _, n := range nodes {
		n.signal(syscall.SIGKILL)
	}
	f.server.Stop()
	for _, n := range nodes {
		n.awaitExit(-1)
		f.addLostRuns(r, n)
	}
}

// addLostRuns adds to lostRuns the runs that n executed after the replica was created. The node must have exited.
func (f *testCluster) addLostRuns(r replica, n *node) {
	f.t.Helper()
	f.until("the node's plugins have exited", func() bool {
		// A plugin runs from its copy in the node's state folder.
		return !slices.ContainsFunc(f.processes(), func(p process) bool {
			return strings.HasPrefix(p.link("exe"), f.path(n.name)+"/")
		})
	})
	for _, said := range f.readWitnessLog() {
		if said.Node == n.name && said.Time.After(r.createdAt) {
			f.lostRuns[said.Run] = true
		}
	}
}

// startAndLoseCommits starts a cluster, and returns a replica that lacks runs of every job and of every node.
// The replica has the long runs as running, though they have ended.
func startAndLoseCommits(t *testing.T, store string, names ...string) (*testCluster, replica) {
	t.Helper()
	f := newFailoverCluster(t)
	for _, name := range names {
		f.add(name, clusterHead+store+witnessJobs(failoverJobs, 0), f.db)
	}
	f.awaitEveryNode()
	r := f.laggingReplica()
	f.openGate("gate")
	f.awaitEveryJob()
	f.awaitEveryNode()
	return f, r
}

// awaitEveryJob waits until each job has finished a run that is scheduled after the call.
func (f *testCluster) awaitEveryJob() {
	f.t.Helper()
	f.awaitDistinct("every job finishes a run", failoverJobs, func(said witnessEntry) string {
		if said.Step != "end" {
			return ""
		}
		return said.Job
	})
}

// checkRecovery waits until every job runs again, stops the nodes and checks the history.
// It returns how many scheduled times had each outcome.
func (f *testCluster) checkRecovery() map[string]int64 {
	f.t.Helper()
	f.awaitEveryJob()
	f.awaitEarlierRuns()
	f.stopAll()
	// The history check below lets any run of a job with recover begin again. These tests are
	// stricter: a run that has finished must not begin again.
	finished := map[string]bool{}
	for _, said := range f.readWitnessLog() {
		if said.Step == "begin" && finished[said.Run] {
			f.t.Errorf("a finished run began again: %+v", said)
		}
		if said.Step == "end" {
			finished[said.Run] = true
		}
	}
	outcomes := f.verifyHistories()
	f.t.Logf("scheduled times, by outcome: %v", outcomes)
	return outcomes
}

func TestFailoverWithSurvivingLeader(t *testing.T) {
	t.Parallel()
	f, r := startAndLoseCommits(t, defaultStore, "a", "b")
	leader := f.leader()
	f.write(f.follower().file(), clusterHead+defaultStore+witnessJobs(failoverJobs, 1))
	f.awaitWitness("the new config is active", func(said witnessEntry) bool { return said.Edition == 1 })
	leader.runCLI("pause", "plain-0")
	f.failOver(r)

	leader.await(lostCommitsError())
	leader.await(event{Event: "scheduler.warning", Summary: "lost commits again"})
	f.awaitEveryNode()
	// The new config and the pause were in the lost commits.
	now := time.Now()
	next := f.awaitWitness("a run begins", func(said witnessEntry) bool { return said.At.After(now) })
	equal(t, "the config's version", next.Edition, 1)
	job, err := leader.api().Job(t.Context(), "plain-0")
	must(t, err)
	equal(t, "the job is paused", job.Paused, true)
	leader.runCLI("resume", "plain-0")

	equal(t, "times skipped as restored", f.checkRecovery()["skipped restored"], 0)
}

func TestFailoverWithDeadLeader(t *testing.T) {
	t.Parallel()
	f, r := startAndLoseCommits(t, failoverStore, "a", "b")
	leader := f.leader()
	f.killWithPrimary(r, leader)
	f.nodes = slices.DeleteFunc(f.nodes, func(n *node) bool { return n == leader })
	f.failOver(r)

	follower := f.nodes[0]
	follower.await(lostCommitsError())
	follower.await(restoreError())
	// The history check requires each run of the follower to have a record with the same run id.
	if f.checkRecovery()["skipped restored"] == 0 {
		t.Error("none of the times that the dead leader ran is recorded as restored")
	}
}

func TestRestartAfterShortFailover(t *testing.T) {
	t.Parallel()
	f, r := startAndLoseCommits(t, defaultStore, "a")
	n := f.nodes[0]
	// The replica is promoted first, so the node is without a database only until it reconnects.
	r.Promote(t)
	f.primary.Redirect(r.Server)
	f.server.Stop()
	n.await(lostCommitsError())
	n.stop()

	f.startNode(n)
	equal(t, "times skipped as restored", f.checkRecovery()["skipped restored"], 0)
}

func TestFailoverWithNoSurvivingNode(t *testing.T) {
	t.Parallel()
	f, r := startAndLoseCommits(t, failoverStore, "a", "b")
	f.killWithPrimary(r, f.nodes...)
	f.failOver(r)
	for _, n := range f.nodes {
		f.startNode(n)
	}

	f.leader().await(restoreError())
	if f.checkRecovery()["skipped restored"] == 0 {
		t.Error("none of the times that ran in the lost commits is recorded as restored")
	}
}
