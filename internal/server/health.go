package server

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// stuckAfter is how long the scheduling loop may take for one iteration before it counts as stuck.
const stuckAfter = 30 * time.Second

// livenessProblem returns why the liveness check fails, or "".
func livenessProblem(health engine.Health) string {
	if health.At.IsZero() || time.Since(health.At) <= stuckAfter {
		return ""
	}
	return fmt.Sprintf("the scheduling loop has been stuck for %s", time.Since(health.At).Round(time.Second))
}

// readinessProblem returns why the readiness check fails, or "". The check needs no token, so it does not reveal the store's errors.
func readinessProblem(health engine.Health) string {
	var cause string
	switch {
	case health.At.IsZero():
		cause = "the scheduler is starting"
	case health.Err != nil:
		cause = "the store cannot be written; `sidereal status` says why"
	case health.Stopping:
		cause = "the scheduler is stopping"
	case health.Blocked != "" && !health.OthersRun:
		cause = "no jobs can start: " + health.Blocked
	case health.PruneError != "":
		cause = "history cannot be pruned; `sidereal status` says why"
	}
	return cmp.Or(livenessProblem(health), cause)
}

func writeProbe(w http.ResponseWriter, problem string) {
	if problem != "" {
		WriteError(w, service.Errorf(http.StatusServiceUnavailable, "%s", problem))
		return
	}
	fmt.Fprintln(w, "ok")
}

// queryProblem returns why the scheduler cannot answer a query, or "".
func queryProblem(health engine.Health) string {
	if health.Err == nil && health.Leaderless {
		return readinessProblem(health)
	}
	return livenessProblem(health)
}
