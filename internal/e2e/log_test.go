//go:build linux

package e2e

import "testing"

const floodJob = "  - {name: flood, plugin: probe, at: startup, data: {do: flood}}\n"

// startUnheard starts an engine whose log is not read. It checks that jobs still run
// after a job has printed more than any buffer holds.
func startUnheard(t *testing.T, meanwhile func(*engine)) *engine {
	t.Helper()
	s := newSite(t, ticking+floodJob)
	e := s.spawn(s.command(built("sidereal"), "run"))
	meanwhile(e)
	s.awaitNoted("flood", "end", 1)
	s.awaitNoted("tick", "end", len(s.noted("tick", "end"))+3)
	return e
}

func TestStalledReaderIsToldWhatItMissed(t *testing.T) {
	t.Parallel()
	e := startUnheard(t, func(*engine) {}).listen()
	if got := e.await(event{Event: "scheduler.error", Error: "dropped"}); got.Count == 0 {
		t.Errorf("no count in %v", got)
	}
	e.carriesOn("tick")
	e.stop()
	e.auditEvery("tick", tick)
}

func TestLostReaderHoldsNothingUp(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*engine){
		"stalled": func(*engine) {},
		"closed":  func(e *engine) { e.stdout.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := startUnheard(t, lose)
			e.stop()
			e.endedAs("flood", "succeeded")
			e.auditEvery("tick", tick)
		})
	}
}
