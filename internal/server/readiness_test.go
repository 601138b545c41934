package server

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
)

func TestProbesNameTheCause(t *testing.T) {
	now := time.Now()
	for name, test := range map[string]struct {
		pulse                engine.Health
		health, ready, query string
	}{
		"working":       {pulse: engine.Health{At: now}},
		"stuck":         {engine.Health{At: now.Add(-time.Hour)}, "no step", "no step", "no step"},
		"store down":    {pulse: engine.Health{At: now, Err: errors.New("/secret")}, ready: "cannot be written"},
		"no leader":     {pulse: engine.Health{At: now, Readiness: engine.Readiness{Blocked: "no leader", Leaderless: true}}, ready: "no leader", query: "no leader"},
		"all blocked":   {pulse: engine.Health{At: now, Readiness: engine.Readiness{Blocked: "no plugin"}}, ready: "no plugin"},
		"some blocked":  {pulse: engine.Health{At: now, Readiness: engine.Readiness{Blocked: "no plugin", OthersRun: true}}},
		"pruning fails": {pulse: engine.Health{At: now, Readiness: engine.Readiness{PruneError: "/secret"}}, ready: "cannot be pruned"},
	} {
		check := func(probe, got, want string) {
			if (got == "") != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "/secret") {
				t.Errorf("%s: %s says %q, want %q", name, probe, got, want)
			}
		}
		check("/healthz", unhealthy(&test.pulse), test.health)
		check("/readyz", unready(&test.pulse), test.ready)
		check("status", unanswerable(&test.pulse), test.query)
	}
}
