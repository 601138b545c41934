package app

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// minLargeConfig is the number of jobs from which applying a config leaves more than a few MiB of garbage.
	minLargeConfig = 1000
	// freeMemoryDelay is how long after the last reload its memory is freed. Freeing occupies one CPU for a while, so it
	// should not compete with a series of reloads.
	freeMemoryDelay = 3 * time.Second
)

// freeMemoryAfterLoads calls freeMemory after the start, and after each series of reloads of a large config, until ctx
// ends.
func (a *app) freeMemoryAfterLoads(ctx context.Context) {
	a.freeMemory(ctx)
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.reloads.finished:
			if a.hasLargeConfig() {
				due = time.After(freeMemoryDelay)
			}
		case <-due:
			a.freeMemory(ctx)
		}
	}
}

func (a *app) hasLargeConfig() bool { return len(a.activeConfig().Jobs) >= minLargeConfig }

// freeMemory returns to the operating system the memory that was needed to start or to load the config. An idle engine
// would otherwise keep that memory for minutes.
func (a *app) freeMemory(ctx context.Context) {
	if a.hasLargeConfig() {
		// Wait for two iterations of the engine's loop. The first applies the config. The second releases
		// the list of changes that the first produced.
		for range 2 {
			if _, err := a.engine.Do(ctx); err != nil {
				return
			}
		}
		// A sync.Pool drops its buffers only at the second collection. One of them can be as large as the config.
		runtime.GC()
	}
	debug.FreeOSMemory()
}
