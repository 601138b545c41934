//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestPluginOverwrittenUnderLoad(t *testing.T) {
	t.Parallel()
	jobs := ticking + "  - {name: slow, plugin: probe, at: now, data: {gate: go}}\n"
	for i := range 4 {
		jobs += fmt.Sprintf("  - {name: busy-%d, plugin: probe, every: 20ms}\n", i)
	}
	s := newTestDir(t, jobs)
	e := s.start()
	first := s.awaitEntry("slow", "begin", 1)
	for _, version := range []string{"probe-version-2", "probe-version-3"} {
		s.overwrite("plugins/sidereal-plugin-probe", strings.ReplaceAll(readFile(t, built("probe")), first.Version, version))
		s.until(version+" runs", func() bool {
			e.awaitNewRuns("tick")
			ended := s.journalEntries("tick", "end")
			return ended[len(ended)-1].Version == version
		})
	}
	s.openGate("go")
	if last := s.awaitEntry("slow", "end", 1); last.PID != first.PID {
		t.Errorf("a run began as %+v and ended as %+v", first, last)
	}
	s.awaitGone(first.PID)
	e.stop()

	e.never(event{Event: "run.failed"})
	e.never(event{Event: "plugin.crashed"})
	s.expectOutcome("slow", "succeeded")
	for i := range 4 {
		s.checkIntervalHistory(fmt.Sprint("busy-", i), tick/5)
	}
}

func TestBadReplacementKeepsTheOldPlugin(t *testing.T) {
	t.Parallel()
	const file = "plugins/sidereal-plugin-probe"
	for cause, replace := range map[string]func(*testDir){
		"world-writable": func(s *testDir) { s.writeWithMode(file, strings.NewReader("#!/bin/sh\n"), 0o777) },
		"built-in":       func(s *testDir) { s.install("exec", built("probe")) },
		"exit status 3":  func(s *testDir) { s.writeWithMode(file, strings.NewReader("#!/bin/sh\nexit 3\n"), 0o755) },
		"jobs.yaml:6:":   func(s *testDir) { s.install("probe", built("remind")) }, // Its schema has no "say".
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			s := newTestDir(t, ticking+"    data: {say: hello}\n")
			e := s.start()
			replace(s)
			e.await(event{Event: "plugin.rejected", Error: cause})
			e.awaitNewRuns("tick")
			e.stop()
			e.never(event{Event: "run.failed"})
			s.checkIntervalHistory("tick", tick)
		})
	}
}

// startWithBadPlugin installs program as a second plugin, "bad", and starts an engine with jobs and
// the job "tick". When the test ends, it checks that "tick" was not affected.
func startWithBadPlugin(t *testing.T, program, jobs string) *engine {
	t.Helper()
	s := newTestDir(t, ticking+jobs)
	s.install("bad", program)
	e := s.start()
	t.Cleanup(func() {
		if !t.Failed() {
			e.awaitNewRuns("tick")
			e.cancelAll()
			e.never(event{Event: "run.failed", Job: "tick"})
			e.never(event{Event: "plugin.crashed", Plugin: "probe"})
			s.checkIntervalHistory("tick", tick)
		}
	})
	return e
}

func TestPluginThatCrashes(t *testing.T) {
	t.Parallel()
	e := startWithBadPlugin(t, built("probe"), "  - {name: victim, plugin: bad, at: now, data: {do: crash, say: farewell}}\n")
	if got := e.await(event{Event: "run.failed", Job: "victim", Reason: "crash", Error: "exit status 7"}); !strings.Contains(got.Error, "farewell") {
		t.Errorf("the plugin's last output is not in %v", got)
	}
	e.await(event{Event: "plugin.crashed", Plugin: "bad"})
	e.edit(ticking + "  - {name: next, plugin: bad, at: now}\n")
	e.await(succeeded("next"))
	e.expectOutcome("victim", "failed crash")
}

func TestPluginThatHangs(t *testing.T) {
	t.Parallel()
	e := startWithBadPlugin(t, built("probe"), "  - {name: victim, plugin: bad, every: 100ms, timeout: 2s, data: {do: hang}}\n")
	hung := e.awaitEntry("victim", "begin", 1)
	e.await(event{Event: "run.failed", Job: "victim", Reason: "timeout"})
	e.edit(ticking + "  - {name: next, plugin: bad, at: now}\n")
	e.awaitGone(hung.PID)
	e.await(succeeded("next"))
}

func TestPluginThatIsStopped(t *testing.T) {
	t.Parallel()
	e := startWithBadPlugin(t, built("probe"), "  - {name: victim, plugin: bad, at: now, data: {gate: never}}\n")
	pid := e.awaitEntry("victim", "begin", 1).PID
	must(t, syscall.Kill(pid, syscall.SIGSTOP))
	e.awaitNewRuns("tick")
	e.await(event{Event: "run.failed", Job: "victim", Reason: "crash", Error: "health check"})
	e.awaitGone(pid)
	e.edit(ticking + "  - {name: next, plugin: bad, at: now}\n")
	e.await(succeeded("next"))
}

func TestStoppedPluginEndsWithTheEngine(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	e := s.start()
	must(t, syscall.Kill(s.awaitEntry("tick", "begin", 1).PID, syscall.SIGSTOP))
	t.Logf("from kill -9 until a stopped plugin is gone: %v", e.kill())
}

func TestPluginThatFloods(t *testing.T) {
	t.Parallel()
	e := startWithBadPlugin(t, built("probe"), "  - {name: flood, plugin: bad, at: now, data: {do: flood}}\n")
	e.await(succeeded("flood"))
	e.await(event{Event: "run.output", Job: "flood"})
	for _, got := range e.all(event{Event: "run.output"}) {
		if len(got.Line) > 64<<10 {
			t.Fatalf("a line of %d bytes is in the log", len(got.Line))
		}
	}
	if kept := len(e.output("logs", "flood")); kept < 500<<10 || kept > 520<<10 {
		t.Errorf("history keeps %d bytes, want the first and last 256 KiB", kept)
	}
}

func TestFileThatIsNotAPlugin(t *testing.T) {
	t.Parallel()
	for name, content := range map[string]string{
		"text":             "Dear scheduler,\n",
		"a chatty program": "#!/bin/sh\necho hello\n",
		"a silent program": "#!/bin/sh\nexec sleep 3600\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := t.TempDir() + "/program"
			must(t, os.WriteFile(program, []byte(content), 0o600))
			e := startWithBadPlugin(t, program, "  - {name: victim, plugin: bad, every: 200ms}\n")
			t.Log(e.await(event{Event: "run.failed", Job: "victim", Error: "sidereal-plugin-bad"}).Error)
			e.await(event{Event: "plugin.rejected", Plugin: "bad"})
			e.install("bad", built("probe"))
			e.await(succeeded("victim"))
		})
	}
}
