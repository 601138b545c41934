package engine

import (
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func TestAShutdownWaitsForAnAlertWhoseRecordWasLost(t *testing.T) {
	e := New(Options{})
	l := e.newLoop(nil)
	l.now = e.Runtime.Now()
	l.shutdown.deadline = l.now
	(&delivery{engine: e, listener: config.NewJob("page")}).record()

	e.inputs.take(nil, 1).requests[0].Fail()
	l.trackOutage(t.Context(), nil)
	again := e.inputs.take(nil, 1).requests
	if len(again) != 1 || again[0].Commands[0].Verb != model.DoRecordAlert || !l.shutdownWaitsForAlerts() {
		t.Fatalf("%d commands were queued again, and the shutdown waits: %t", len(again), l.shutdownWaitsForAlerts())
	}

	again[0].Replies <- []model.Reply{{}}
	l.trackOutage(t.Context(), nil)
	if len(e.inputs.take(nil, 1).requests) > 0 || l.shutdownWaitsForAlerts() {
		t.Error("the command is still pending after its reply")
	}
}
