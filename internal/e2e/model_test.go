//go:build linux

package e2e

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestNoProcessOutlivesItsAttempt(t *testing.T) {
	t.Parallel()
	need(t, "flock")
	// The lock is free only when every process of the previous attempt has exited.
	s := newTestDir(t, `jobs:
  - name: stubborn
    at: now
    retry: {attempts: 3, delay: 1ms}
    command: |
      exec 9> lock
      flock -n 9 || echo overlapped
      sh -c 'trap "" TERM; sleep 3600 & echo "$0 $!"; wait' "attempt $SIDEREAL_ATTEMPT: $PPID" &
      wait
`)
	e := s.start()
	attempt := func(n string) (plugin, grandchild int) {
		words := strings.Fields(e.await(event{Job: "stubborn", Line: "attempt " + n}).Line)
		plugin, err := strconv.Atoi(words[2])
		must(t, err)
		grandchild, err = strconv.Atoi(words[3])
		must(t, err)
		return plugin, grandchild
	}
	plugin, _ := attempt("1")
	must(t, syscall.Kill(plugin, syscall.SIGKILL))
	e.await(event{Event: "run.retrying", Reason: "crash"})
	_, grandchild := attempt("2")
	s.output("cancel", "stubborn")
	e.await(event{Event: "run.cancelled"})
	s.awaitGone(grandchild)
	e.never(event{Line: "overlapped"})
}

func TestJobThatIgnoresItsTimeoutHarmsNoOther(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, header+`
  - {name: bystander, plugin: probe, at: now, data: {gate: go}}
  - {name: deaf, plugin: probe, timeout: 2s, data: {do: hang}}
  - {name: fresh, plugin: probe, every: 100ms}
`)
	e := s.start()
	old := s.awaitEntry("bystander", "begin", 1).PID
	s.output("trigger", "deaf")
	s.output("trigger", "deaf")
	s.awaitEntry("deaf", "begin", 1)
	s.until("new runs go to a fresh process", func() bool {
		runs := s.journalEntries("fresh", "end")
		return len(runs) > 0 && runs[len(runs)-1].PID != old
	})
	equal(t, "runs of deaf while its first run is in progress", len(s.journalEntries("deaf", "begin")), 1)
	s.openGate("go")
	e.await(succeeded("bystander"))
	s.awaitEntry("deaf", "begin", 2)
	equal(t, "the executable of the old process", process(old).link("exe"), "")
}

func TestHealthChangesAreReportedOnce(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "thread_pools: {narrow: {size: 1}}\n"+header+`
  - {name: flaky, every: 20ms, command: test -e mended}
  - {name: hog, plugin: probe, pool: narrow, at: now, priority: 9, data: {gate: mended}}
  - {name: starved, plugin: probe, pool: narrow, every: 100ms, expect_success_within: 1s}
listeners:
  - {name: told, events: [job.failing, job.healthy], match: {job: flaky}, command: [echo, "${event:event}"]}
`)
	e := s.start()
	e.await(event{Event: "job.overdue", Job: "starved"})
	e.await(succeeded("told"))
	e.kill()
	e = s.start()
	for range 60 {
		e.await(event{Event: "run.failed", Job: "flaky"})
	}
	s.openGate("mended")
	e.await(event{Event: "job.healthy", Job: "starved"})
	e.await(event{Job: "told", Line: "job.healthy"})
	e.awaitNewRuns("flaky")
	e.stop()
	e.never(event{Event: "job.failing", Job: "flaky"})
	equal(t, "the listener's runs", len(s.history("told")), 2)
}

func TestVetoes(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, header+`
  - {name: deploy, plugin: probe, every: 100ms}
  - {name: guarded, plugin: probe, at: now}
listeners:
  - {name: freeze, veto: true, match: {job: deploy}, command: test -e thawed || exit 99}
  - {name: broken, veto: true, match: {job: guarded}, plugin: bad, data: {do: crash}}
`)
	s.install("bad", built("probe"))
	e := s.start()
	e.await(event{Event: "fire.skipped", Job: "deploy", Reason: "vetoed", Summary: "freeze"})
	e.await(event{Event: "job.failing", Job: "guarded", Error: "broken"})
	equal(t, "runs that began", len(s.journalEntries("deploy", "begin")), 0)
	s.openGate("thawed")
	e.await(succeeded("deploy"))
	s.output("pause", "deploy") // A run whose veto check is in progress at shutdown would stay queued.
	s.until("all runs have ended", func() bool { return s.drained("deploy") })
	e.stop()
	if first := s.checkIntervalHistory("deploy", tick)[0]; first.Status != "missed" && (first.Reason != "vetoed" || !strings.Contains(first.Error, "freeze")) {
		t.Errorf("the veto is recorded as %+v", first)
	}
	equal(t, "the guarded run", s.history("guarded")[0].Status, "failed")
}

func TestWatchIgnoresAPartlyWrittenFile(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs: [{name: intake, watch: in/*, settle: 50ms, command: 'cat "$SIDEREAL_WATCH_FILE"'}]`)
	s.write("in/.keep", "")
	file, err := os.Create(s.path("in/slow"))
	must(t, err)
	defer file.Close()
	_, err = file.WriteString("first half, ")
	must(t, err)
	e := s.start()
	s.write("in/quick", "quick")
	e.await(event{Line: "quick"})
	_, err = file.WriteString("second half")
	must(t, err)
	must(t, file.Close())
	equal(t, "what the job read", e.await(event{Line: "half"}).Line, "first half, second half")
}

func TestStandby(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `scheduler: {wait_for: "${env:APP}"}`+"\n"+ticking)
	app := s.hook("APP")
	app.down.Store(true)
	e := s.start()
	s.until("the application is polled twice", func() bool { return app.refusals.Load() >= 2 })
	e.never(event{Event: "run.started"})
	app.down.Store(false)
	e.awaitNewRuns("tick")
	e.stop()

	e = s.start("--standby")
	s.output("trigger", "tick")
	time.Sleep(3 * tick) // This is the minimum length of the standby.
	e.never(event{Event: "run.started"})
	s.output("standby", "--off")
	e.await(event{Event: "fire.missed", Job: "tick", Reason: "standby"})
	e.awaitNewRuns("tick")
}

func TestSchedulerHandle(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, header+`
  - {name: kept, plugin: probe, data: {do: plan}}
  - {name: lost, plugin: probe, at: now, data: {do: plan, gate: never}}
  - {name: follow-up, plugin: probe, inputs: [key], recover: true, data: {do: plan, gate: go}}
`)
	e := s.start()
	e.await(event{Job: "lost", Line: "job follow-up"})
	s.output("trigger", "kept", "--wait")
	e.kill()
	s.openGate("go")
	e = s.start()
	e.await(event{Event: "trigger.removed", Job: "follow-up", Trigger: "kept"})
	followUp, err := s.client().Job(t.Context(), "follow-up")
	must(t, err)
	equal(t, "triggers left", len(followUp.Triggers), 0)
	e.stop()
	ended := s.journalEntries("follow-up", "end")
	if len(ended) != 1 || ended[0].Key != "kept" {
		t.Errorf("want one run, for the trigger that a success added, got %+v", ended)
	}
}

func TestPing(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs: [{name: backup, command: test -e mended, retry: {attempts: 2, delay: 1ms}, ping: "${env:MONITOR}"}]`)
	monitor := s.hook("MONITOR")
	e := s.start()
	expect := func(paths ...string) {
		s.output("trigger", "backup")
		for _, want := range paths {
			equal(t, "ping", receive(s, monitor.calls).url.Path, want)
		}
	}
	expect("/hook/start", "/hook/start", "/hook/fail")
	s.openGate("mended")
	expect("/hook/start", "/hook")
	monitor.down.Store(true)
	s.output("trigger", "backup", "--wait")
	e.await(event{Event: "scheduler.warning", Summary: "ping"})
	e.stop()
	equal(t, "the URL is in the log", strings.Contains(e.log.String(), monitor.url), false)
}

func TestCheckValidatesBuiltInPluginData(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs:
  - {name: a, plugin: http, data: {url: "http://127.0.0.1/", body: a, json: 1}}
  - {name: b, plugin: mail, data: {server: 127.0.0.1, from: a@example.com, to: b@example.com, username: a}}
`)
	out, _ := s.command(built("sidereal"), "check").CombinedOutput()
	for _, want := range []string{"jobs.yaml:2:68: body is not allowed", "add password with it"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("check does not print %q:\n%s", want, out)
		}
	}
}
