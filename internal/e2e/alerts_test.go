//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

// awaitAlert returns the first event that passes the test, of those that a listener has appended to the file "alerts".
func (s *testDir) awaitAlert(what string, test func(client.Event) bool) (found client.Event) {
	s.t.Helper()
	s.until("the listener gets "+what, func() bool {
		content, _ := os.ReadFile(s.path("alerts")) // The file does not exist before the first alert.
		for line := range strings.Lines(string(content)) {
			found = client.Event{}
			if json.Unmarshal([]byte(line), &found) == nil && test(found) {
				return true
			}
		}
		return false
	})
	return found
}

func TestAnUndeliveredAlertSurvivesARestartWithItsDetails(t *testing.T) {
	t.Parallel()
	const jobs = `jobs:
  - {name: bill, inputs: [customer], command: 'echo "password $TOKEN"; exit 3', env: {TOKEN: "${env:ALERT_TOKEN}"}}
listeners:
`
	dir := newTestDir(t, jobs+`  - {name: page, command: exit 7, retry: 1, match: {job: bill}, events: [job.failing]}`)
	dir.env = append(dir.env, "ALERT_TOKEN=hunter2-secret")
	e := dir.start()
	e.output("trigger", "bill", "--input", "customer=hunter2-secret and co", "--key", "order-7")
	e.await(event{Event: "run.failed", Job: "page"})
	e.stop()

	e = e.start()
	e.expectPrints("status", "1 alert not delivered", "job.failing bill", "exit status 7")
	e.edit(jobs + `  - {name: page, command: 'printf "%s\n" "$SIDEREAL_EVENT" >> alerts'}`)
	got := e.awaitAlert("job.failing", func(a client.Event) bool { return a.Event == "job.failing" })
	if got.Output != "password ***" || got.Inputs["customer"] != "*** and co" || got.Key != "order-7" || got.AlertKey != "job:bill" {
		t.Errorf("the alert is %+v", got)
	}
	e.until("no alert is undelivered", func() bool {
		status, err := e.client().Status(t.Context())
		return err == nil && status.Counts.Undelivered == 0
	})
	e.stop()
}

func TestAnAlertHasTheDetailsOfARunOnAFollower(t *testing.T) {
	t.Parallel()
	const jobs = clusterHead + defaultStore + `thread_pools: {default: {size: 1}}
jobs:
  - name: bill
    overlap: allow
    env: {NODE: "${run:node}"}
    command: 'if [ "$NODE" = a ]; then sleep 600; fi; echo connecting; echo no such database; exit 3'
listeners: [{name: page, remind_every: 300ms, command: 'printf "%s\n" "$SIDEREAL_EVENT" >> ../alerts'}]
`
	f := newTestCluster(t)
	a := f.add("a", jobs, f.db, "--node", "a")
	a.await(event{Event: "scheduler.leading"})
	b := f.add("b", jobs, f.db, "--node", "b")
	b.awaitNodeCounts(2, 0)
	// A run on the leader keeps its only slot, so at least one run goes to the follower.
	a.runCLI("trigger", "bill")
	a.runCLI("trigger", "bill")
	for _, reminder := range []bool{false, true} {
		got := f.awaitAlert("job.failing", func(a client.Event) bool { return a.Event == "job.failing" && a.Reminder == reminder })
		if got.Node != "b" || got.Run == "" || got.ScheduledAt.IsZero() || !strings.HasPrefix(got.Error, "exit status 3") ||
			got.Output != "connecting\nno such database" {
			t.Errorf("the alert is %+v", got)
		}
	}

	f.write(b.file(), jobs+"mistake: 1\n")
	f.awaitAlert("a reminder of config.rejected", func(a client.Event) bool { return a.Event == "config.rejected" && a.Reminder && a.Node == "b" })
	b.stop()
	a.stop()
}
