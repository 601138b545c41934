package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	pruneInterval = 2 * time.Second
	// pruneAfterOutput is the number of committed output bytes at which pruning starts early,
	// so that output cannot fill a small disk between two regular prunings.
	pruneAfterOutput = 1 << 20
	// newestKept is how many of each job's newest records are kept even if they are older
	// than history.keep, so that a yearly job has a history.
	newestKept = 10
	// pruneFailuresReported is the number of consecutive failures at which Readiness reports a pruning error.
	pruneFailuresReported = 3
)

// pruning is what the loop shares with the task that prunes history.
type pruning struct {
	// limits is nil on a node that does not lead.
	limits atomic.Pointer[store.Retention]
	// outputBytes counts the output that was committed since the last pruning.
	outputBytes atomic.Int64
	startNow    signal
	// err is set while pruning keeps failing.
	err atomic.Pointer[error]
}

func (p *pruning) setLimits(history config.History, horizon time.Time) {
	p.limits.Store(&store.Retention{Before: horizon, Newest: newestKept, MaxRuns: history.MaxRuns, MaxSize: int64(history.MaxSize)})
}

func (p *pruning) countOutput(batch *core.Batch) {
	for _, output := range batch.Changes.Outputs {
		if p.outputBytes.Add(int64(len(output.Data))) >= pruneAfterOutput {
			p.startNow.send()
		}
	}
}

// PruneError returns why pruning keeps failing, or nil. It is nil on a node that does not lead.
func (e *Engine) PruneError() error {
	if err := e.pruning.err.Load(); err != nil {
		return *err
	}
	return nil
}

// prune applies the limits to history until ctx ends.
func (e *Engine) prune(ctx context.Context, db store.Store) {
	p := &e.pruning
	var backoff backoff
	for {
		waitUntil(ctx, e.Runtime, e.Runtime.Now().Add(pruneInterval), p.startNow)
		p.outputBytes.Store(0)
		var err error
		if limits := p.limits.Load(); limits != nil && ctx.Err() == nil {
			err = db.Prune(ctx, *limits)
		}
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			backoff.failures = 0
			p.err.Store(nil)
			continue
		}
		if backoff.fail(e.Runtime.Now()) {
			e.report(event.SchedulerError, "history cannot be pruned", err)
		}
		if backoff.failures >= pruneFailuresReported {
			p.err.Store(&err)
		}
	}
}
