package engine

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	pruneEvery = 2 * time.Second
	// pruneAfterOutput is how many bytes of output start pruning early, before they can fill a small disk.
	pruneAfterOutput = 1 << 20
	// newestKept records of each job outlast history.keep, so that a yearly job has a past.
	newestKept = 10
	// pruneFailuresReported is how many attempts in a row must fail before PruneError reports it.
	pruneFailuresReported = 3
)

// retain sets the limits for pruning.
func (e *Engine) retain(history config.History, horizon time.Time) {
	e.retention.Store(&store.Retention{Before: horizon, Newest: newestKept, MaxRuns: history.MaxRuns, MaxSize: int64(history.MaxSize)})
}

// noteOutput counts outputs that have been committed.
func (e *Engine) noteOutput(outputs []model.Output) {
	for _, output := range outputs {
		if e.newOutput.Add(int64(len(output.Data))) < pruneAfterOutput {
			continue
		}
		select {
		case e.pruneNow <- struct{}{}:
		default:
		}
	}
}

// PruneError returns why pruning keeps failing, or nil. It is nil on a node that does not lead.
func (e *Engine) PruneError() error {
	if err := e.pruneErr.Load(); err != nil {
		return *err
	}
	return nil
}

// prune applies the limits to history, beside the loop.
func (e *Engine) prune(ctx context.Context, store store.Store) {
	ticker := time.NewTicker(pruneEvery)
	defer ticker.Stop()
	var trouble trouble
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-e.pruneNow:
		}
		e.newOutput.Store(0)
		var err error
		if keep := e.retention.Load(); keep != nil {
			err = store.Prune(ctx, *keep)
		}
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			trouble.failures = 0
			e.pruneErr.Store(nil)
			continue
		}
		if trouble.fail() {
			e.say(event.SchedulerError, "history cannot be pruned", err)
		}
		if trouble.failures >= pruneFailuresReported {
			e.pruneErr.Store(&err)
		}
	}
}
