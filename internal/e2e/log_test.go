//go:build linux

package e2e

import "testing"

const floodJob = "  - {name: flood, plugin: probe, at: startup, data: {do: flood}}\n"

// startWithUnreadLog starts an engine whose log is not read. It checks that jobs still run
// after a job has printed more than any buffer holds.
func startWithUnreadLog(t *testing.T, meanwhile func(*engine)) *engine {
	t.Helper()
	s := newTestDir(t, ticking+floodJob)
	e := s.spawn(s.command(built("sidereal"), "run"))
	meanwhile(e)
	s.awaitEntry("flood", "end", 1)
	s.awaitEntry("tick", "end", len(s.journalEntries("tick", "end"))+3)
	return e
}

func TestDroppedLogLinesAreReported(t *testing.T) {
	t.Parallel()
	e := startWithUnreadLog(t, func(*engine) {}).readLog()
	if got := e.await(event{Event: "scheduler.error", Error: "dropped"}); got.Count == 0 {
		t.Errorf("no count in %v", got)
	}
	e.awaitNewRuns("tick")
	e.stop()
	e.checkIntervalHistory("tick", tick)
}

func TestUnreadLogDoesNotBlockRuns(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*engine){
		"stalled": func(*engine) {},
		"closed":  func(e *engine) { e.stdout.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := startWithUnreadLog(t, lose)
			e.stop()
			e.expectOutcome("flood", "succeeded")
			e.checkIntervalHistory("tick", tick)
		})
	}
}
