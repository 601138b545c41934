package engine

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const (
	pruneEvery = 2 * time.Second
	// newestKept records of each job outlast history.keep, so that a yearly job has a past.
	newestKept = 10
)

// retain tells the janitor what history must keep.
func (e *Engine) retain(history config.History, horizon time.Time) {
	e.retention.Store(&Retention{MaxRuns: history.MaxRuns, Before: horizon, Newest: min(newestKept, history.MaxRuns)})
}

// prune is the janitor, which trims history beside the loop.
func (e *Engine) prune(ctx context.Context, store Store) {
	ticker := time.NewTicker(pruneEvery)
	defer ticker.Stop()
	var trouble trouble
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		keep := e.retention.Load()
		if keep == nil {
			continue
		}
		if err := store.Prune(ctx, *keep); err == nil {
			trouble.failures = 0
		} else if ctx.Err() == nil && trouble.fail() {
			e.say(event.SchedulerError, "history cannot be pruned", err)
		}
	}
}
