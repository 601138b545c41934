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
		health             engine.Health
		live, ready, query string
	}{
		"working":       {health: engine.Health{At: now}},
		"stuck":         {engine.Health{At: now.Add(-time.Hour)}, "stuck", "stuck", "stuck"},
		"store down":    {health: engine.Health{At: now, Err: errors.New("/secret")}, ready: "cannot be written"},
		"no leader":     {health: engine.Health{At: now, Readiness: engine.Readiness{Blocked: "no leader", Leaderless: true}}, ready: "no leader", query: "no leader"},
		"all blocked":   {health: engine.Health{At: now, Readiness: engine.Readiness{Blocked: "no plugin"}}, ready: "no plugin"},
		"some blocked":  {health: engine.Health{At: now, Readiness: engine.Readiness{Blocked: "no plugin", OthersRun: true}}},
		"pruning fails": {health: engine.Health{At: now, Readiness: engine.Readiness{PruneError: "/secret"}}, ready: "cannot be pruned"},
	} {
		check := func(probe, got, want string) {
			if (got == "") != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "/secret") {
				t.Errorf("%s: %s says %q, want %q", name, probe, got, want)
			}
		}
		check("/healthz", livenessProblem(test.health), test.live)
		check("/readyz", readinessProblem(test.health), test.ready)
		check("status", queryProblem(test.health), test.query)
	}
}
