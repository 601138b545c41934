//go:build linux

package e2e

import (
	"strings"
	"testing"
)

func TestPartitionsInACluster(t *testing.T) {
	t.Parallel()
	const jobs = clusterHead + defaultStore + `jobs:
  - name: count
    each_node: true
    command: |
      n=$(($(tr -cd 0-9 < "$SIDEREAL_STATE_FILE") + 1))
      echo "{\"n\": $n}" > "$SIDEREAL_STATE_FILE"
      echo "$(basename "$PWD") $n"
  - {name: bill, for_each: {tenant: [acme, globex, initech]}, command: 'test "$SIDEREAL_PARTITION" = acme'}
listeners:
  - name: page
    events: [job.failing]
    command: echo "$COUNT $NAMES" >> ../pages
    env: {COUNT: "${event:count}", NAMES: "${event:partitions}"}
`
	f := newTestCluster(t)
	a := f.add("a", jobs, f.db)
	a.await(event{Event: "scheduler.leading"})
	b := f.add("b", jobs, f.db)
	countOnBothNodes := func(want string) {
		t.Helper()
		f.until("both nodes are ready and have a partition", func() bool {
			job, err := a.api().Job(t.Context(), "count")
			return err == nil && job.Partitions.Count == 2 && !strings.Contains(a.runCLI("status"), "not accepting")
		})
		output := b.runCLI("trigger", "count", "--wait")
		if !strings.Contains(output, "| a "+want+"\n") || !strings.Contains(output, "| b "+want+"\n") {
			t.Errorf("got %q, want run number %s on each node", output, want)
		}
	}

	// An application runs all tenants, and the two that fail make one alert.
	f.db.Exec(t, `SELECT sidereal.schedule('fleet', 'bill')`)

	// A node that restarts keeps its partition, and so its state.
	countOnBothNodes("1")
	b.stop()
	f.startNode(b)
	countOnBothNodes("2")

	f.until("the alert is delivered", func() bool { return f.shell("cat pages 2>/dev/null || true") != "" })
	if got := f.shell("cat pages"); got != `2 ["globex","initech"]`+"\n" && got != `2 ["initech","globex"]`+"\n" {
		t.Errorf("the listener got %q", got)
	}
}
