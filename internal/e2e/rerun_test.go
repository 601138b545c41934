//go:build linux

package e2e

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestRerunInACluster(t *testing.T) {
	t.Parallel()
	const jobs = clusterHead + defaultStore + `jobs:
  - {name: send, inputs: [text], command: 'test -f ../fixed && echo "$SIDEREAL_INPUT_TEXT" >> ../sent'}
  - {name: report, after: send, command: "true"}
`
	f := newTestCluster(t)
	f.add("a", jobs, f.db, "--node", "a")
	f.add("b", jobs, f.db, "--node", "b")
	follower := f.follower()
	fail := func(text string) client.Run {
		queued, err := follower.api().Trigger(t.Context(), client.TriggerRequest{Job: "send", Inputs: map[string]string{"text": text}})
		must(t, err)
		run, err := follower.api().Follow(t.Context(), queued.Run, 0, func(client.Output) error { return nil })
		must(t, err)
		return run
	}
	first := fail("one\ntwo")
	fail("three")
	if why := follower.runCLI("why", "report"); !strings.Contains(why, "because it runs after send") {
		t.Errorf("why prints:\n%s", why)
	}
	f.openGate("fixed")
	follower.runCLI("rerun", first.Run, "--wait")

	// Requests to both nodes at once repeat the remaining failure once.
	var requests sync.WaitGroup
	for i := range 6 {
		requests.Go(func() {
			request := client.RerunRequest{Job: "send", Failed: true, Since: time.Now().Add(-time.Hour)}
			if _, err := f.nodes[i%2].api().Rerun(t.Context(), request); err != nil {
				t.Error(err)
			}
		})
	}
	requests.Wait()
	f.until("send is healthy and idle", func() bool {
		job, err := follower.api().Job(t.Context(), "send")
		return err == nil && !job.Failing && job.Running == 0 && job.Queued == 0
	})
	if sent := readFile(t, f.path("sent")); sent != "one\ntwo\nthree\n" {
		t.Errorf("the reruns wrote %q", sent)
	}
	if runs := follower.runCLI("runs", "send"); !strings.Contains(runs, " NODE ") || !strings.Contains(runs, "rerun of "+first.Run) {
		t.Errorf("runs prints:\n%s", runs)
	}

	f.stopAll()
	if why := follower.runCLI("why", "send"); !strings.Contains(why, "and succeeded") {
		t.Errorf("with no node running, why prints:\n%s", why)
	}
}
