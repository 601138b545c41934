//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/plugins/python"
)

func TestExceptionsExample(t *testing.T) {
	t.Parallel()
	jobs := readFile(t, repository, "examples", "exceptions", "jobs.yaml") + "api: {plugins: [exceptions/repair]}\n"
	s := newTestDir(t, jobs)
	s.install("exceptions", built("exceptions"))
	e := s.start()
	e.await(event{Event: "run.retrying", Job: "repair", Error: "the denominator is zero"})
	e.await(succeeded("repair"))
	e.expectPrints("state repair", `"denominator"`)
	e.await(event{Event: "run.failed", Job: "give-up"})
	e.await(event{Event: "job.paused", Job: "give-up"})

	page, err := e.client().Runs(t.Context(), client.RunsQuery{Job: "give-up", Status: client.Failed, Limit: 5})
	if err != nil || len(page.Runs) != 1 || page.Runs[0].PluginVersion != "(devel)" {
		t.Errorf("the failed runs are %+v, %v", page.Runs, err)
	}
	e.expectPrints("plugin list", "exceptions/give-up", "exceptions/repair")
	for plugin, allowed := range map[string]bool{"exceptions/repair": true, "exceptions/give-up": false, "exceptions": false} {
		if _, err := e.client().AddJob(t.Context(), client.JobSpec{Name: "added", Plugin: plugin}); (err == nil) != allowed {
			t.Errorf("adding a job of %s gives %v", plugin, err)
		}
	}

	e.write("jobs.yaml", strings.Replace(jobs, "plugin: exceptions/repair", "plugin: exceptions", 1))
	e.await(rejected("needs a job type; use exceptions/give-up or exceptions/repair"))
	e.write("jobs.yaml", strings.Replace(jobs, "denominator: 0", "denominator: zero", 1))
	e.await(rejected("denominator"))
	s.install("exceptions", built("remind"))
	e.await(event{Event: "plugin.rejected", Error: `has no job type "repair"`})
	e.stop()
}

// batchPlugin is a Python plugin, without its last line. Its job type long saves a checkpoint,
// waits for a file, and crashes. The retry continues from the checkpoint.
const batchPlugin = `#!/usr/bin/python3
import os, sys
from dataclasses import dataclass
sys.path.insert(0, os.environ["SIDEREAL_PLUGIN_DIR"])
from sidereal_plugin import serve_all

@dataclass
class Long:
    def run(self, run):
        run.state["pages"] = run.state.get("pages", 0) + 1
        run.checkpoint()
        run.scheduler.enqueue("next", inputs={"attempt": str(run.attempt)})
        run.progress(1, 2, "pages")
        while not os.path.exists("gate"):
            run.sleep(0.02)
        if run.attempt == 1:
            os._exit(1)
        run.state["finished"] = True

@dataclass
class Short:
    def run(self, run):
        print("after attempt", run.inputs["attempt"])

`

func TestCheckpointsAndProgressOnAFollower(t *testing.T) {
	t.Parallel()
	if exec.Command("/usr/bin/python3", "-c", "import grpc, google.protobuf").Run() != nil {
		skipUnlessCI(t, "needs Debian's python3-grpcio and python3-protobuf")
	}
	const jobs = defaultStore + `scheduler: {name: fleet}
jobs:
  - {name: long, plugin: batch/long, retry: {attempts: 2, delay: 10ms}}
  - {name: next, plugin: batch/short, inputs: [attempt]}
`
	f := newTestCluster(t)
	add := func(name, types string) *node {
		f.writeWithMode(name+"/plugins/sidereal-plugin-batch", strings.NewReader(batchPlugin+"serve_all("+types+", version='"+name+"')\n"), 0o755)
		must(t, os.CopyFS(f.path(name+"/plugins"), python.SDK))
		return f.add(name, jobs, f.db)
	}
	// Each node has only one of the job types.
	leader := add("a", `{"short": Short}`)
	leader.await(event{Event: "scheduler.leading"})
	add("b", `{"long": Long}`)

	queued, err := leader.api().Trigger(t.Context(), client.TriggerRequest{Job: "long"})
	must(t, err)
	f.until("the leader shows the progress", func() bool {
		run, err := leader.api().Run(t.Context(), queued.Run)
		must(t, err)
		return run.Progress != nil
	})
	if status := leader.runCLI("status"); !strings.Contains(status, "1 of 2 (50%): pages") {
		t.Errorf("the status is\n%s", status)
	}
	f.openGate("gate")
	leader.await(succeeded("next"))

	run, err := leader.api().Run(t.Context(), queued.Run)
	if err != nil || run.Status != client.Succeeded || run.PluginVersion != "b" || run.Progress != nil {
		t.Errorf("the run is %+v, %v", run, err)
	}
	if state := strings.Join(strings.Fields(leader.runCLI("state", "long")), ""); state != `{"pages":2,"finished":true}` {
		t.Errorf("the state is %s", state)
	}
	// The failed attempt's request was discarded.
	page, err := leader.api().Runs(t.Context(), client.RunsQuery{Job: "next", Limit: 5})
	if err != nil || len(page.Runs) != 1 || page.Runs[0].Inputs["attempt"] != "2" || page.Runs[0].PluginVersion != "a" {
		t.Errorf("the queued runs are %+v, %v", page.Runs, err)
	}
	f.stopAll()
}
