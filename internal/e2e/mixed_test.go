//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

// firstRelease is the commit of the first release. Its nodes must be able to share a database with current nodes.
const firstRelease = "8e76d24"

// buildFirstRelease builds the first release from the Git history, and returns the binary's path.
func buildFirstRelease(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	archive := exec.Command("git", "archive", "-o", filepath.Join(dir, "source.tar"), firstRelease)
	archive.Dir = repository
	if out, err := archive.CombinedOutput(); err != nil {
		// .ci/run cannot fetch the Git history, so the test is skipped even with CI=true.
		// The GitHub workflow does fetch the history, so there a missing commit is a failure.
		report := t.Skipf
		if os.Getenv("GITHUB_ACTIONS") == "true" {
			report = t.Fatalf
		}
		report("the first release is built from commit %s, which this copy lacks; in a shallow clone, run git fetch --unshallow: %v: %s", firstRelease, err, out)
	}
	for _, args := range [][]string{{"tar", "-xf", "source.tar"}, {"go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", "first", "."}} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
	}
	return filepath.Join(dir, "first")
}

// addReady starts a node with the given binary, and polls its readiness as Kubernetes does.
func (f *testCluster) addReady(name, binary, jobs string) *node {
	f.t.Helper()
	n := f.prepare(name, jobs, f.db)
	n.engine = f.spawn(f.command(binary, "run", "-f", n.file(), "--node", name)).readLog()
	f.until(name+" is ready", func() bool { return client.Local(f.path(name+"/.sidereal")).Ready(f.t.Context()) == nil })
	return n
}

func TestARollingUpdateFromTheFirstRelease(t *testing.T) {
	t.Parallel()
	old := buildFirstRelease(t)
	f := newTestCluster(t)
	// Each trigger of the last job has its own health, which the first release does not support.
	jobs := "scheduler: {name: fleet, misfire_threshold: 1m}\nplugins: {dir: ../plugins}\n" + defaultStore + witnessJobs(7, 0) +
		"  - {name: parallel-regions, plugin: witness, overlap: allow, triggers: [{name: eu, every: 1s, data: {edition: 1}}, {name: us, every: 1000d, start: 2100-01-01, data: {edition: 2}}]}\n"
	oldLeader := f.addReady("old1", old, jobs)
	oldLeader.await(event{Event: "scheduler.leading"})
	oldFollower := f.addReady("old2", old, jobs)
	f.awaitEveryNode()

	first := f.addReady("new1", built("sidereal"), jobs)
	first.await(event{Event: "scheduler.warning", Summary: "takes the lead from old1"})
	ledAt := first.await(event{Event: "scheduler.leading"}).Time
	for range 3 {
		f.awaitEveryNode()
	}

	// An old node's commands and queries reach the new leader.
	apiClient := client.Local(f.path("old2/.sidereal"))
	status, err := apiClient.Status(t.Context())
	must(t, err)
	if len(status.Nodes) != 3 {
		t.Errorf("an old node's status has the nodes %+v", status.Nodes)
	}
	_, err = apiClient.Pause(t.Context(), client.Selection{Job: "plain-0"})
	must(t, err)
	first.await(event{Event: "job.paused", Job: "plain-0"})
	first.runCLI("resume", "plain-0")
	audit, err := first.api().Audit(t.Context(), client.AuditQuery{Job: "plain-0"})
	must(t, err)
	if len(audit.Entries) != 2 || audit.Entries[0].Action != "resume" || audit.Entries[1].Actor != "node of an earlier release" {
		t.Errorf("the audit log has %+v", audit.Entries)
	}

	oldLeader.stop()
	second := f.addReady("new2", built("sidereal"), jobs)
	oldFollower.stop()
	f.awaitWitness("the second new node runs a job", func(said witnessEntry) bool { return said.Node == "new2" })
	second.stop()
	first.stop()

	for _, n := range f.nodes {
		for _, e := range n.all(event{Event: "scheduler.error"}) {
			// Old nodes wait for the migration's locks, and an old leader cannot prune afterwards.
			causedByMigration := strings.Contains(e.Error, "lock timeout") || strings.Contains(e.Error, `"sidereal.tallies" does not exist`)
			if n == first || n == second || !causedByMigration {
				t.Errorf("unexpected error: %+v", e)
			}
		}
		n.never(event{Event: "run.interrupted"})
	}
	for _, said := range f.readWitnessLog() {
		if said.Job == "parallel-regions" && said.At.After(ledAt.Add(time.Second)) && said.Node[:3] == "old" {
			t.Errorf("an old node ran a job that it does not support: %+v", said)
		}
	}
	t.Log(f.verifyHistories())
}
