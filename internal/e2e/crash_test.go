//go:build linux

package e2e

import (
	"math/rand/v2"
	"testing"
	"time"
)

// lingerJob is a job whose command never ends, and has a child in the background.
const lingerJob = `
  - name: linger
    at: startup
    command: sleep 3600 & echo lingering; sleep 3600
`

func TestFiftyKills(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking+lingerJob+`
  - {name: once, plugin: probe, at: +2s}
  - {name: counted, plugin: probe, every: 150ms, times: 30}
  - name: shell
    every: 30ms
    command: |
      `+journalScript)
	random := rand.New(rand.NewPCG(1, 2))
	var startup time.Duration
	var cleared timings
	for i := range 50 {
		// The sleeps choose a random moment for the kill, and the test must pass for any moment.
		// One kill in five happens during startup.
		var e *engine
		if i%5 == 4 {
			e = s.launch()
			time.Sleep(time.Duration(random.Int64N(int64(startup))))
		} else {
			e = s.start()
			startup = time.Since(e.began)
			time.Sleep(time.Duration(random.Int64N(int64(300 * time.Millisecond))))
		}
		cleared = append(cleared, e.kill())
	}
	t.Logf("from kill -9 until no process is left: %v", cleared)

	e := s.start()
	e.awaitNewRuns("tick")
	e.awaitNewRuns("shell")
	s.until("the finite jobs are done", func() bool { return len(s.history("counted")) >= 30 && len(s.history("once")) > 0 })
	e.cancelAll()

	s.checkIntervalHistory("tick", tick)
	shell := s.checkIntervalHistory("shell", 30*time.Millisecond)
	t.Logf("shell: %d succeeded, %d interrupted, %d missed while down",
		count(shell, "succeeded"), count(shell, "interrupted crash"), count(shell, "missed down"))
	for job, want := range map[string]int{"once": 1, "counted": 30} {
		if records := s.checkHistory(job); len(records) != want {
			t.Errorf("%s has %d records, want %d: %+v", job, len(records), want, records)
		}
	}
	if cut := count(s.history("linger"), "interrupted crash"); cut < 40 {
		t.Errorf("%d runs of linger are interrupted, want one for each of at least 40 starts", cut)
	}
}

func TestRestartAfterKill(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking+lingerJob+`
  - {name: once, plugin: probe, at: now}
  - {name: cut-off, plugin: probe, at: now, data: {gate: never}}
  - {name: counted, plugin: probe, every: 100ms, times: 4, data: {gate: restarted}}
`)
	e := s.start()
	e.await(succeeded("once"))
	e.await(event{Job: "linger", Line: "lingering"})
	s.awaitEntry("cut-off", "begin", 1)
	s.awaitEntry("counted", "begin", 1)
	if found := s.processes(); len(found) < 5 {
		t.Errorf("want the engine, two plugins and two commands, found %v", found)
	}
	t.Logf("from kill -9 until no process is left: %v", e.kill())
	time.Sleep(3 * tick) // This is the minimum length of the outage.

	s.openGate("restarted")
	e = s.start()
	e.await(event{Event: "run.interrupted", Job: "cut-off"})
	e.await(event{Event: "trigger.finished", Job: "counted"})
	s.awaitEntry("counted", "end", 3)
	e.awaitNewRuns("tick")
	e.cancelAll()

	s.expectOutcome("once", "succeeded")
	s.expectOutcome("cut-off", "interrupted crash")
	if records := s.checkHistory("counted"); len(records) != 4 || count(records, "interrupted crash") != 1 {
		t.Errorf("want the interrupted run and three more, got %+v", records)
	}
	if records := s.checkIntervalHistory("tick", tick); count(records, "missed down") < 2 {
		t.Errorf("the outage is not recorded: %+v", records)
	}
}
