//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// awaitReadiness waits until `health --ready` prints the text.
func (n *node) awaitReadiness(text string) {
	n.t.Helper()
	n.until(n.name+"'s readiness check prints "+text, func() bool {
		out, _ := n.command(built("sidereal"), "health", "--ready", "-f", n.file()).CombinedOutput()
		return strings.Contains(string(out), text)
	})
}

func TestABrokenPluginGetsNoRunsAndFailsReadinessIfItIsTheOnlyOne(t *testing.T) {
	t.Parallel()
	program := readFile(t, built("probe"))
	for name, content := range map[string]string{
		"a truncated file": program[:100_000],
		// This plugin loads, but cannot start again after its first crash.
		"a plugin that no longer starts": "#!/bin/sh\ntest -e \"$GATE\" && exit 1\nexec " + built("probe") + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newTestCluster(t)
			jobs := "scheduler: {name: fleet}\n" + shortTimeoutStore + "jobs: [{name: tick, plugin: probe, every: 100ms}]\n"
			f.env = append(f.env, "GATE="+f.path("gate"))
			f.writeWithMode("bad/plugins/sidereal-plugin-probe", strings.NewReader(content), 0o755)
			f.writeWithMode("good/plugins/sidereal-plugin-probe", strings.NewReader(program), 0o755)
			bad := f.add("bad", jobs, f.db, "--node", "bad")
			if strings.HasPrefix(content, "#!") {
				bad.await(succeeded("tick"))
				f.openGate("gate")
				for _, child := range process(bad.cmd.Process.Pid).children() {
					if child.link("exe") == built("probe") {
						must(t, syscall.Kill(int(child), syscall.SIGKILL))
					}
				}
			}
			bad.await(event{Event: "job.failing", Job: "tick"})
			const cause = `no node can start the plugin "probe"`
			bad.awaitReadiness("no jobs can start: " + cause)
			f.expectPrints("status -f "+bad.file(), "needs attention", cause)

			// The broken node is the leader, which is preferred when nodes are equally suitable for a run.
			good := f.add("good", jobs, f.db, "--node", "good")
			healthy := bad.await(event{Event: "job.healthy", Job: "tick"})
			good.awaitReadiness("ok\n")
			bad.awaitReadiness("ok\n")
			after := func(e event) bool { return e.Time.After(healthy.Time) }
			f.until("five more runs succeed", func() bool {
				return len(slices.DeleteFunc(bad.all(succeeded("tick")), func(e event) bool { return !after(e) })) >= 5
			})
			if slices.ContainsFunc(bad.all(event{Event: "run.failed"}), after) {
				t.Error("a run failed while a node had a working plugin")
			}
			f.stopAll()
		})
	}
}

func TestPruningThatKeepsFailingFailsReadiness(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	jobs := "scheduler: {name: fleet}\nhistory: {max_runs: 1}\n" + defaultStore + `jobs: [{name: tick, command: "true", every: 100ms}]` + "\n"
	a, b := f.add("a", jobs, f.db), f.add("b", jobs, f.db)
	f.db.Exec(t, `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE EXCEPTION ''deleting is forbidden''; END';
		CREATE TRIGGER refuse BEFORE DELETE ON sidereal.runs FOR EACH ROW EXECUTE FUNCTION refuse()`)
	for _, n := range []*node{a, b} {
		n.awaitReadiness("history cannot be pruned")
		f.expectPrints("status -f "+n.file(), "needs attention", "deleting is forbidden")
	}
	f.db.Exec(t, `DROP TRIGGER refuse ON sidereal.runs`)
	a.awaitReadiness("ok\n")
	b.awaitReadiness("ok\n")
	f.stopAll()
}

func TestTheClusterKeepsItsDefaultZoneUntilTheFileSetsOne(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	file := func(scheduler, command string) string {
		return fmt.Sprintf("scheduler: {name: fleet%s}\n%sjobs: [{name: daily, command: %q, cron: \"0 6 * * *\"}]\n", scheduler, defaultStore, command)
	}
	f.env = append(f.env, "TZ=UTC")
	a := f.add("a", file("", "true"), f.db)
	f.env = append(f.env, "TZ=Asia/Tokyo")
	b := f.add("b", file("", "true"), f.db)
	b.await(event{Event: "scheduler.warning", Summary: "the cluster keeps its default zone, UTC"})
	expectHour := func(step string, want int) {
		t.Helper()
		jobs := decodeLines[struct {
			NextAt time.Time `json:"next_at"`
		}](f.testDir, b.runCLI("jobs", "--json"))
		if got := jobs[0].NextAt.UTC().Hour(); got != want {
			t.Errorf("after %s, the job is due at %d:00 UTC, want %d:00", step, got, want)
		}
	}

	b.runCLI("reload")
	expectHour("a reload", 6)
	f.write(b.file(), file("", "true edited"))
	b.runCLI("reload")
	expectHour("an edit", 6)
	a.stop()
	b.stop()
	f.write(b.file(), file("", "true again"))
	f.startNode(b)
	expectHour("a restart with another file", 6)
	f.write(b.file(), file(", timezone: Asia/Tokyo", "true"))
	b.runCLI("reload")
	expectHour("setting the zone", 21)
	b.stop()
}
