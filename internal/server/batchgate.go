package server

import (
	"context"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/service"
)

const (
	// minLargeBatch is the number of items from which a batch of triggers passes through the batchGate.
	minLargeBatch = 1000
	// freeMemoryDelay is how long after the last large batch its memory is returned to the operating system.
	freeMemoryDelay = time.Second

	// A large batch is tens of MiB of live data. With the default, the heap would grow by as much again.
	batchGCPercent   = 25
	defaultGCPercent = 100
)

// batchGate applies large batches of triggers one at a time. Otherwise several would share one commit, which would
// multiply both the memory that they need and the delay of all runs. Runs also catch up while the next batch is compiled.
type batchGate struct {
	// lock holds a token while a large batch is applied. It protects freeMemory.
	lock       chan struct{}
	freeMemory *time.Timer
}

func newBatchGate() *batchGate { return &batchGate{lock: make(chan struct{}, 1)} }

// enter waits until a batch with that many items may be applied. The caller must call leave afterwards.
func (g *batchGate) enter(ctx context.Context, items int) (leave func(), _ error) {
	if items < minLargeBatch {
		return func() {}, nil
	}
	select {
	case g.lock <- struct{}{}:
	case <-ctx.Done():
		return nil, service.Errorf(http.StatusServiceUnavailable, "the request ended while it waited for other batches; nothing was changed")
	}
	if g.freeMemory != nil {
		g.freeMemory.Stop()
	}
	setGCPercent(batchGCPercent)
	return func() {
		setGCPercent(defaultGCPercent)
		// An idle engine would otherwise keep the memory for minutes.
		g.freeMemory = time.AfterFunc(freeMemoryDelay, debug.FreeOSMemory)
		<-g.lock
	}, nil
}

// setGCPercent does nothing if the user has chosen a value.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
