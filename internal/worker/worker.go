package worker

import (
	"context"
	"math"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// Outputs reads a run's record and output from the store.
type Outputs interface {
	// Output returns a run's stored output, or nil if it has none.
	Output(ctx context.Context, run event.RunID) ([]byte, error)
	Run(ctx context.Context, run event.RunID) (model.Run, error)
}

// Options configure a Worker. Only StateDir and Trace are optional.
type Options struct {
	Plugins *pluginhost.Host
	Secrets *secret.Keeper
	// Events gets only run.output events, already masked, on the goroutine of the run
	// that printed them. If it blocks, it slows only that run.
	Events event.Sink
	// Warn gets scheduler.warning events, already masked, such as that of a failed ping.
	Warn func(event.Event)
	// Scheduler answers plugins' calls, and saves their checkpoints and progress.
	Scheduler engine.Scheduler
	// Outputs is used to read the output of a run's earlier attempts, and the outcome that a ping reports.
	Outputs Outputs
	// StateDir is the path of the state folder, which this engine must have locked. It is part of
	// the id of each attempt, and plugins use it to suggest a command.
	StateDir string
	// Trace is called for each attempt, and returns its W3C traceparent.
	Trace func(*model.Start) (traceParent string, end func(*model.Result))
}

// Worker is an engine.Runner.
type Worker struct {
	opts Options
	// folderID is part of the id of each attempt.
	folderID string
	// nodeHash is the hash of the latest run's node.
	nodeHash atomic.Pointer[nodeHash]
	// stateDirBytes is Options.StateDir as a Start message has it.
	stateDirBytes []byte
	// configState belongs to the latest config.
	configState atomic.Pointer[configState]
	// superseded maps each earlier config that is still reachable, by weak pointer, to its *configState.
	superseded sync.Map
	schemas    schemaCache
	pings      *pinger
	progress   progressQueue
	goroutines goroutinePool
	finished   finishedRuns
	// outputBudget is nil if the process has no memory limit.
	outputBudget *output.Budget

	mu   sync.Mutex
	runs map[event.RunID]*run
}

var _ engine.Runner = (*Worker)(nil)

// New returns a Worker. Call SetConfig before Start.
func New(opts Options) *Worker {
	return &Worker{
		opts: opts, folderID: folderID(opts.StateDir), stateDirBytes: []byte(opts.StateDir), pings: newPinger(opts.Secrets, opts.Warn),
		outputBudget: newOutputBudget(), runs: map[event.RunID]*run{},
	}
}

// newOutputBudget limits buffered output to a sixteenth of the memory limit.
// Saving the output needs about twice that amount in addition.
func newOutputBudget() *output.Budget {
	limit := debug.SetMemoryLimit(-1)
	if limit == math.MaxInt64 {
		return nil
	}
	return output.NewBudget(limit / 16)
}

// Start begins a run on a goroutine of its own.
func (w *Worker) Start(start model.Start, reporter engine.Reporter) {
	r := &run{Start: start, worker: w, configState: w.configStateOf(start.Config), reporter: reporter}
	ctx, cancel := context.WithCancelCause(context.Background())
	r.cancel = cancel
	w.mu.Lock()
	w.runs[start.Run] = r
	w.mu.Unlock()
	w.opts.Plugins.Runnable.Add()
	w.goroutines.start(func() {
		w.opts.Plugins.Runnable.Done()
		result := r.do(ctx)
		cancel(nil)
		w.remove(r)
		w.progress.remove(r)
		w.finished.report(finishedRun{reporter, result}, &w.opts.Plugins.Runnable)
	})
}

func (w *Worker) remove(r *run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.runs[r.Run] == r {
		delete(w.runs, r.Run)
	}
}

func (w *Worker) find(id event.RunID) *run {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.runs[id]
}

// Cancel cancels a run that is in progress. If it is called twice, the first reason is recorded.
func (w *Worker) Cancel(id event.RunID, reason event.Reason) {
	if r := w.find(id); r != nil {
		r.cancel(cancellation(reason))
	}
}

// Live returns the output so far of a run that is in progress on this node. It returns false
// if the store already has all the output: between attempts, and while veto listeners run.
func (w *Worker) Live(id event.RunID) ([]byte, bool) {
	r := w.find(id)
	if r == nil || len(r.Vetoes) > 0 {
		return nil, false
	}
	if rec := r.recorder.Load(); rec != nil {
		return rec.snapshot(), true
	}
	return nil, !r.isRetry()
}

// Close waits briefly for unsent pings. Call it once every run has ended.
func (w *Worker) Close() { w.pings.close() }
