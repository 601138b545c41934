//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

// Each node has one slot, and each run waits until the job's other run has started. So both nodes run both jobs.
func TestResultsInACluster(t *testing.T) {
	t.Parallel()
	const jobs = clusterHead + defaultStore + `thread_pools: {one: {size: 1}, two: {size: 1}}
jobs:
  - name: extract
    inputs: [id]
    overlap: allow
    pool: one
    command: |
      touch "../extract-$SIDEREAL_INPUT_ID"
      until [ -f ../extract-1 ] && [ -f ../extract-2 ]; do sleep 0.01; done
      echo "file=$SIDEREAL_INPUT_ID" >> "$SIDEREAL_RESULT_FILE"
  - name: load
    after: extract
    overlap: allow
    pool: two
    env: {FILE: "${after:extract.file}"}
    command: |
      echo loaded >> "../load-$FILE"
      until [ -f ../load-1 ] && [ -f ../load-2 ]; do sleep 0.01; done
      echo skip=true >> "$SIDEREAL_RESULT_FILE"
`
	f := newTestCluster(t)
	f.add("a", jobs, f.db, "--node", "a")
	f.add("b", jobs, f.db, "--node", "b")
	follower := f.follower()
	for _, id := range []string{"1", "2"} {
		follower.runCLI("trigger", "extract", "--input", "id="+id)
	}
	var loads []client.Run
	f.until("both runs of load are skipped", func() bool {
		page, err := follower.api().Runs(t.Context(), client.RunsQuery{Job: "load", Status: client.Skipped})
		loads = page.Runs
		return err == nil && len(loads) == 2
	})
	if loads[0].Node == loads[1].Node {
		t.Errorf("both ran on %s", loads[0].Node)
	}
	run, err := follower.api().Run(t.Context(), loads[0].Run)
	must(t, err)
	follower.runCLI("rerun", run.Run, "--again", "--wait")
	if loaded := readFile(t, f.path("load-"+run.ParentResults[0].Results["file"])); strings.Count(loaded, "loaded") != 2 {
		t.Errorf("the run and its rerun wrote %q", loaded)
	}
}
