package server

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
)

// stuckAfter is how long the loop may go without turning, and be healthy.
const stuckAfter = 30 * time.Second

// unhealthy returns why the liveness check fails, or "".
func unhealthy(pulse *engine.Health) string {
	if pulse.At.IsZero() || time.Since(pulse.At) <= stuckAfter {
		return ""
	}
	return fmt.Sprintf("the scheduler has made no step for %s", time.Since(pulse.At).Round(time.Second))
}

// unready returns why the readiness check fails, or "". It needs no token, so it leaves the store's errors to the status.
func unready(pulse *engine.Health) string {
	var cause string
	switch {
	case pulse.At.IsZero():
		cause = "the scheduler is starting"
	case pulse.Err != nil:
		cause = "the store cannot be written; `sidereal status` says why"
	case pulse.Stopping:
		cause = "the scheduler is stopping"
	case pulse.Blocked != "" && !pulse.OthersRun:
		cause = "no jobs can start: " + pulse.Blocked
	case pulse.PruneError != "":
		cause = "history cannot be pruned; `sidereal status` says why"
	}
	return cmp.Or(unhealthy(pulse), cause)
}

// unanswerable returns why the scheduler cannot answer a query, or "".
func unanswerable(pulse *engine.Health) string {
	if pulse.Err == nil && pulse.Leaderless {
		return unready(pulse)
	}
	return unhealthy(pulse)
}
