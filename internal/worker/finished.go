package worker

import (
	"sync"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/multiplex"
)

// finishedRuns reports together the results that arrived together. Go runs a woken goroutine before
// the others that are ready. So if each run woke the engine by itself, each result would get its own commit.
type finishedRuns struct {
	mu         sync.Mutex
	unreported []finishedRun
}

type finishedRun struct {
	reporter engine.Reporter
	result   model.Result
}

// report queues a result. The caller that finds the queue empty waits for the runnable goroutines, and then
// reports all queued results.
func (f *finishedRuns) report(run finishedRun, runnable *multiplex.RunnableGoroutines) {
	f.mu.Lock()
	f.unreported = append(f.unreported, run)
	isFirst := len(f.unreported) == 1
	f.mu.Unlock()
	if !isFirst {
		return
	}
	runnable.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range f.unreported {
		f.unreported[i].reporter.Done(f.unreported[i].result)
	}
	clear(f.unreported)
	f.unreported = f.unreported[:0]
}
