//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

// leaderAndWorker starts a leader that takes no runs, and a follower that takes them all.
func (f *testCluster) leaderAndWorker(jobs string) (leader, worker *node) {
	f.t.Helper()
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	f.t.Cleanup(down.Close)
	const rest = "plugins: {dir: ../plugins}\n"
	leader = f.add("a", `scheduler: {name: fleet, wait_for: "`+down.URL+`"}`+"\n"+rest+jobs, f.db)
	leader.await(event{Event: "scheduler.leading"})
	return leader, f.add("b", "scheduler: {name: fleet}\n"+rest+jobs, f.db)
}

// awaitSuccesses waits until want runs of the job have succeeded. It fails the test if any run is interrupted.
func (n *node) awaitSuccesses(job string, want int) {
	n.t.Helper()
	n.until(fmt.Sprint(want, " runs of ", job, " succeed"), func() bool {
		n.never(event{Event: "run.interrupted"})
		return len(n.all(succeeded(job))) >= want
	})
}

// This test does not run in parallel with others. Its nodes need so much CPU time that they would miss their deadlines.
func TestLargeMessagesPassOverASlowLink(t *testing.T) {
	// Each burst of messages takes longer to transfer than the 3 s that a heartbeat may take.
	const runs, hundredMegabits = 80, 12_500_000
	f := newTestCluster(t)
	f.write("blob", strings.Repeat(strings.Repeat("x", 3999)+"\n", 130))
	leader, worker := f.leaderAndWorker(`store: {type: postgres, url: "${env:STORE_URL}", leader_lease: 6s}
thread_pools: {default: {size: 100}}
jobs:
  - {name: prints, overlap: allow, command: 'echo >> ../began; until [ -e ../gate ]; do sleep 1; done; cat ../blob'}
  - {name: reads, overlap: allow, plugin: witness, inputs: [text]}
`)
	worker.proxy.Throttle(hundredMegabits)
	apiClient := client.Local(f.path("a/.sidereal"))
	trigger := func(request client.TriggerRequest) {
		for range runs {
			_, err := apiClient.Trigger(t.Context(), request)
			must(t, err)
		}
	}

	f.write("began", "")
	trigger(client.TriggerRequest{Job: "prints"})
	f.until("all have begun", func() bool { return len(readFile(t, f.path("began"))) == runs })
	// The results pile up while the worker cannot reach the database.
	release := make(chan struct{})
	<-worker.proxy.StallAt("sidereal.report", release)
	f.openGate("gate")
	worker.await(event{Event: "scheduler.error"})
	close(release)
	leader.awaitSuccesses("prints", runs)

	leader.runCLI("pause", "reads")
	conn := f.db.Connect(t)
	_, err := conn.Exec(t.Context(), `SELECT sidereal.schedule('fleet', 'reads', now(), jsonb_build_object('text', repeat('x', 600000)))
		FROM generate_series(1, $1::int)`, runs)
	must(t, err)
	f.until("all are queued", func() bool {
		job, err := apiClient.Job(t.Context(), "reads")
		return err == nil && job.Queued == runs
	})
	leader.runCLI("resume", "reads")
	leader.awaitSuccesses("reads", runs)

	if began, heard := len(readFile(t, f.path("began"))), len(f.readWitnessLog()); began != runs || heard != 2*runs {
		t.Errorf("%d runs printed and %d read, want %d of each", began, heard/2, runs)
	}
	worker.never(event{Summary: "declared dead"})
}

func TestSlowCommitsDelayRunsOnAFollowerAndDoNotStopThem(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	leader, worker := f.leaderAndWorker(defaultStore + "jobs: [{name: say, command: [echo, hello]}]\n")
	worker.awaitJobPrints("hello")
	// A deferred trigger runs at the commit, while the rows are locked and not yet visible.
	f.db.Exec(t, `CREATE FUNCTION sidereal.delay() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(1.2); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER delay AFTER UPDATE ON sidereal.sessions INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION sidereal.delay();
		CREATE CONSTRAINT TRIGGER delay AFTER UPDATE OF ledger ON sidereal.schedulers INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION sidereal.delay()`)
	before := len(leader.all(succeeded("say")))
	leader.runCLI("trigger", "say")
	leader.awaitSuccesses("say", before+1)
	// By now the nodes have measured how slow commits are, so a follower waits long enough for the leader's reply.
	worker.runCLI("pause", "say")
	worker.never(event{Event: "scheduler.leading"})
}
