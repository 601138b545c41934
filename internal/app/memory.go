package app

import (
	"context"
	"runtime/debug"
)

// manyJobs is how many it takes for a load to leave a few MiB behind.
const manyJobs = 1000

// returnMemory gives back what the first load of many jobs has used, as an idle
// engine would keep that for minutes. After a reload that is left to the runtime:
// this holds a processor for a while, and a second reload could hold the other.
func (a *app) returnMemory(ctx context.Context, jobs int) {
	if jobs < manyJobs {
		return
	}
	// One turn has the config, and the next lets go of that one's changes.
	for range 2 {
		if _, err := a.engine.Do(ctx); err != nil {
			return
		}
	}
	debug.FreeOSMemory()
}
