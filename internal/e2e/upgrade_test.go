//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

const (
	oldProbe = "probe-version-1"
	newProbe = "probe-version-2"
)

// upgrade replaces a program with a probe whose data key "say" is renamed to "msg".
func (s *testDir) upgrade(file string) {
	s.t.Helper()
	renamer := strings.NewReplacer(`json:"say"`, `json:"msg"`, oldProbe, newProbe)
	s.writeWithMode(file, strings.NewReader(renamer.Replace(readFile(s.t, built("probe")))), 0o755)
}

// oldJobs returns a config with a frequent job for each plugin, named after the plugin.
// newJobs returns the same config with data for the upgraded probe.
func oldJobs(plugins ...string) string { return busyJobs("say: "+oldProbe, plugins) }
func newJobs(plugins ...string) string { return busyJobs("msg: "+newProbe, plugins) }

func busyJobs(data string, plugins []string) string {
	jobs := "jobs:\n"
	for _, plugin := range plugins {
		jobs += fmt.Sprintf("  - {name: %[1]s, plugin: %[1]s, every: 50ms, data: {%s}}\n", plugin, data)
	}
	return jobs
}

func (s *testDir) awaitVersion(job, version string) {
	s.t.Helper()
	s.until(job+" runs on "+version, func() bool {
		ended := s.journalEntries(job, "end")
		return len(ended) > 0 && ended[len(ended)-1].Version == version
	})
}

// wantMatchingData checks that each run got the data that was written for its plugin's version.
func (s *testDir) wantMatchingData() {
	s.t.Helper()
	for _, run := range s.journal() {
		if run.Say != run.Version {
			s.t.Fatalf("%s ran on %s with the data %q", run.Job, run.Version, run.Say)
		}
	}
}

func (s *testDir) rejectedPlugins() []client.RejectedPlugin {
	s.t.Helper()
	var status client.Status
	must(s.t, json.Unmarshal([]byte(s.output("status", "--json")), &status))
	return status.Config.RejectedPlugins
}

// expectReloadFails runs a reload that must exit with 1, and print each of the texts.
func (s *testDir) expectReloadFails(texts ...string) {
	s.t.Helper()
	cmd := s.command(built("sidereal"), "reload")
	out, _ := cmd.CombinedOutput() // The exit status is checked below.
	for _, text := range texts {
		if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), text) {
			s.t.Fatalf("reload ended with %v, want status 1 and %q:\n%s", cmd.ProcessState, text, out)
		}
	}
}

func TestPluginsAndConfigUpgradeInAnyOrder(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"probe other config", "config probe other", "probe config other"} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			const slow = "  - {name: slow, plugin: probe, at: now, data: {gate: go, say: " + oldProbe + "}}\n"
			s := newTestDir(t, oldJobs("probe", "other")+slow)
			s.install("other", built("probe"))
			e := s.start()
			s.awaitEntry("slow", "begin", 1)
			steps := strings.Fields(order)
			for i, step := range steps {
				rejection := event{Event: "plugin.rejected", Plugin: step, Error: `"say"`}
				if step == "config" {
					s.write("jobs.yaml", newJobs("probe", "other"))
					rejection = rejected(`"msg"`)
				} else {
					s.upgrade("plugins/sidereal-plugin-" + step)
				}
				if i < len(steps)-1 {
					e.await(rejection)
					e.awaitNewRuns("probe")
				}
			}
			s.awaitVersion("probe", newProbe)
			s.awaitVersion("other", newProbe)
			s.openGate("go")
			e.await(succeeded("slow"))
			if status := s.output("status"); strings.Contains(status, "rejected") {
				t.Errorf("status still shows a rejection:\n%s", status)
			}
			e.stop()
			e.never(event{Event: "run.failed"})
			s.wantMatchingData()
		})
	}
}

func TestReloadConfirmsAnUpgrade(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, oldJobs("probe"))
	e := s.start()
	s.upgrade("plugins/sidereal-plugin-probe")
	s.expectReloadFails("jobs.yaml is active", "rejected 1 plugin", `jobs.yaml:2:`, `"say"`)
	if got := s.rejectedPlugins(); len(got) != 1 || got[0].Name != "probe" || !got[0].OlderActive {
		t.Errorf("the rejected plugins are %+v", got)
	}
	status := s.output("status")
	for _, want := range []string{"needs attention: 1 plugin rejected", "its old version is still in use", "active config: jobs.yaml:2:"} {
		if !strings.Contains(status, want) {
			t.Errorf("status lacks %q:\n%s", want, status)
		}
	}

	// An edit that is valid for the old plugin version is applied, although the new version was rejected.
	s.write("jobs.yaml", oldJobs("probe")+"  - {name: extra, command: 'true'}\n")
	e.await(event{Event: "job.added", Job: "extra"})

	s.install("probe", built("probe"))
	s.output("reload")

	s.upgrade("plugins/sidereal-plugin-probe")
	s.write("jobs.yaml", newJobs("probe"))
	s.output("reload")
	s.output("trigger", "probe", "--wait")
	s.awaitVersion("probe", newProbe)
	e.stop()
	e.never(event{Event: "run.failed"})
	s.wantMatchingData()
}

func TestUpgradeIsCheckedAgainstAddedJobs(t *testing.T) {
	t.Parallel()
	const head = "api: {plugins: [probe]}\n"
	s := newTestDir(t, head+oldJobs("probe"))
	e := s.start()
	_, err := s.client().AddJob(t.Context(), addedJob(t, `{"name": "tenant", "plugin": "probe", "data": {"say": "`+oldProbe+`"}}`))
	must(t, err)

	s.write("jobs.yaml", "defaults: {data: {colour: red}}\n"+head+"jobs: []\n")
	s.expectReloadFails("jobs.yaml is rejected", "the data of tenant, which was added at run time", `"colour"`)

	s.upgrade("plugins/sidereal-plugin-probe")
	s.write("jobs.yaml", head+"jobs: []\n")
	s.expectReloadFails("rejected 1 plugin", "the data of tenant")

	s.write("jobs.yaml", head+newJobs("probe"))
	s.expectReloadFails("jobs.yaml is rejected", "the data of tenant")
	s.output("trigger", "tenant", "--wait")

	_, err = s.client().RemoveJob(t.Context(), "tenant")
	must(t, err)
	s.output("reload")
	s.awaitVersion("probe", newProbe)
	e.stop()
	e.never(event{Event: "run.failed"})
	s.wantMatchingData()
}

func TestUpgradeIsCheckedAgainstAddedTriggers(t *testing.T) {
	t.Parallel()
	const jobs = "jobs: [{name: report, plugin: probe, inputs: [action], data: {do: '${input:action}', say: '${run:job}'}}]\n"
	s := newTestDir(t, jobs)
	e := s.start()
	var trigger client.NewTrigger
	must(t, json.Unmarshal([]byte(`{"job": "report", "name": "yearly", "cron": "0 0 1 1 *", "inputs": {"action": "tally"}}`), &trigger))
	_, err := s.client().AddTrigger(t.Context(), trigger)
	must(t, err)

	withoutTally := strings.ReplaceAll(readFile(t, built("probe")), "enum=tally", "enum=total")
	s.writeWithMode("plugins/sidereal-plugin-probe", strings.NewReader(withoutTally), 0o755)
	s.expectReloadFails("rejected 1 plugin", "the data of report:yearly")
	_, err = s.client().RemoveTrigger(t.Context(), "report", "yearly")
	must(t, err)
	s.output("reload")
	e.stop()
}

func TestReloadRestartsScriptPlugins(t *testing.T) {
	t.Parallel()
	const (
		module = "plugins/module"
		slow   = "  - {name: slow, plugin: script, at: now, data: {gate: go, say: " + oldProbe + "}}\n"
	)
	s := newTestDir(t, oldJobs("script", "probe")+slow)
	s.writeWithMode(module, strings.NewReader(readFile(t, built("probe"))), 0o755)
	s.writeWithMode("plugins/sidereal-plugin-script", strings.NewReader("#!/bin/sh\nexec \"$SIDEREAL_PLUGIN_DIR/module\"\n"), 0o755)
	e := s.start()
	first := s.awaitEntry("slow", "begin", 1)
	pidOf := func(job string) int {
		e.awaitNewRuns(job)
		runs := s.journalEntries(job, "end")
		return runs[len(runs)-1].PID
	}
	binary := pidOf("probe")

	e.signal(syscall.SIGHUP)
	e.await(loaded())
	second := pidOf("script")
	if second == first.PID || pidOf("probe") != binary {
		t.Error("SIGHUP must restart the script, and not the binary")
	}

	s.writeWithMode(module, strings.NewReader("#!/bin/sh\necho SyntaxError >&2; exit 1\n"), 0o755)
	s.expectReloadFails("rejected 1 plugin", "SyntaxError")
	e.await(event{Event: "plugin.rejected", Plugin: "script", Error: "SyntaxError"})
	if pidOf("script") != second {
		t.Error("a script that does not start has replaced the running one")
	}

	s.upgrade(module)
	s.write("jobs.yaml", newJobs("script"))
	s.output("reload")
	s.awaitVersion("script", newProbe)
	s.openGate("go")
	if last := s.awaitEntry("slow", "end", 1); last.PID != first.PID {
		t.Errorf("a run began as %+v and ended as %+v", first, last)
	}
	s.awaitGone(first.PID)
	e.never(event{Event: "run.failed"})

	// After a crash, the new process runs the module that is on disk, even without a reload.
	s.writeWithMode(module, strings.NewReader(readFile(t, built("probe"))), 0o755)
	must(t, syscall.Kill(pidOf("script"), syscall.SIGKILL))
	e.await(event{Event: "run.failed", Job: "script", Error: `jobs.yaml:2:`})
	e.stop()
	s.wantMatchingData()
}

func TestClusterUpgradesPluginAndConfigInAnyOrder(t *testing.T) {
	t.Parallel()
	const head = "scheduler: {name: fleet, shutdown_timeout: 1s}\n" + defaultStore
	// One node has the plugin before the revision arrives, and one gets it afterwards.
	f := newTestCluster(t)
	for _, name := range []string{"editor", "early", "late"} {
		f.writeWithMode(name+"/plugins/sidereal-plugin-probe", strings.NewReader(readFile(t, built("probe"))), 0o755)
	}
	late := f.add("late", head+oldJobs("probe"), f.db)
	editor := f.add("editor", head+oldJobs("probe"), f.db)
	early := f.add("early", head+oldJobs("probe"), f.db)
	f.awaitVersion("probe", oldProbe)

	f.upgrade("early/plugins/sidereal-plugin-probe")
	early.await(event{Event: "plugin.rejected", Plugin: "probe"})
	f.write(editor.file(), head+newJobs("probe"))
	editor.await(rejected(`"msg"`))
	f.upgrade("editor/plugins/sidereal-plugin-probe")
	late.await(rejected(`"msg"`))
	f.awaitVersion("probe", newProbe)

	f.upgrade("late/plugins/sidereal-plugin-probe")
	f.until("every node takes runs", func() bool {
		var status client.Status
		out, err := f.command(built("sidereal"), "status", "--json", "-f", late.file()).Output()
		return err == nil && json.Unmarshal(out, &status) == nil && status.Nodes[0].Ready && status.Nodes[1].Ready && status.Nodes[2].Ready
	})
	// The node that was upgraded last is left to run the job alone.
	for _, n := range []*node{editor, early, late} {
		if status := n.runCLI("status"); strings.Contains(status, "rejected") {
			t.Errorf("%s still shows a rejection:\n%s", n.name, status)
		}
		if n == late {
			n.awaitNewRuns("probe")
		}
		n.stop()
		n.never(event{Event: "run.failed"})
	}
	f.wantMatchingData()
}
