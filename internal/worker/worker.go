// Package worker does the runs of one node: it resolves their data, hands them
// to their plugins, times them out, and takes in what they print.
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

// Outputs reads what the store has of a run.
type Outputs interface {
	// Output returns its kept output, which is nil if it has none.
	Output(ctx context.Context, run event.RunID) ([]byte, error)
	Run(ctx context.Context, run event.RunID) (model.Run, error)
}

// Options are a Worker's parts. All but Trace are needed.
type Options struct {
	Plugins *pluginhost.Host
	Secrets *secret.Keeper
	// Events gets run.output alone, already masked, on the goroutine of the run
	// that printed it. So it may wait, which slows that run and no other.
	Events event.Sink
	// Warn gets the scheduler.warning of a ping that failed, already masked.
	Warn func(event.Event)
	// Scheduler answers the jobs that ask about jobs and triggers.
	Scheduler engine.Scheduler
	// Outputs has what a run's earlier attempts printed, and the outcomes that pings wait for.
	Outputs Outputs
	// Trace is told of each attempt, and gives its W3C traceparent.
	Trace func(*model.Start) (traceParent string, end func(*model.Result))
}

// Worker is an engine.Runner.
type Worker struct {
	opts    Options
	setting atomic.Pointer[setting]
	// superseded maps each earlier config that is still reachable, by weak pointer, to its *setting.
	superseded sync.Map
	schemas    schemaCache
	pings      *pinger
	// outputBudget is nil if the process has no memory limit.
	outputBudget *output.Budget

	mu   sync.Mutex
	runs map[event.RunID]*run
}

var _ engine.Runner = (*Worker)(nil)

// New returns a Worker that is ready once it has had SetConfig.
func New(opts Options) *Worker {
	return &Worker{opts: opts, pings: newPinger(opts.Secrets, opts.Warn), outputBudget: newOutputBudget(), runs: map[event.RunID]*run{}}
}

// newOutputBudget gives kept output a sixteenth of the memory limit. Saving it takes about twice as much again.
func newOutputBudget() *output.Budget {
	limit := debug.SetMemoryLimit(-1)
	if limit == math.MaxInt64 {
		return nil
	}
	return output.NewBudget(limit / 16)
}

// Start begins a run on a goroutine of its own.
func (w *Worker) Start(start model.Start, to engine.Reporter) {
	r := &run{Start: start, worker: w, setting: w.settingOf(start.Config), to: to}
	ctx, cancel := context.WithCancelCause(context.Background())
	r.cancel = cancel
	w.mu.Lock()
	w.runs[start.Run] = r
	w.mu.Unlock()
	go func() {
		result := r.do(ctx)
		cancel(nil)
		w.forget(r)
		to.Done(result)
	}()
}

func (w *Worker) forget(r *run) {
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

// Cancel ends a run, if it is still going. The first reason stands.
func (w *Worker) Cancel(id event.RunID, reason event.Reason) {
	if r := w.find(id); r != nil {
		r.cancel(cancellation(reason))
	}
}

// Live returns the kept output so far of a run that is in progress here. It is
// false while the store has all that there is: between attempts, and while
// vetoes are asked.
func (w *Worker) Live(id event.RunID) ([]byte, bool) {
	r := w.find(id)
	if r == nil || len(r.Vetoes) > 0 {
		return nil, false
	}
	if rec := r.recorder.Load(); rec != nil {
		return rec.snapshot(), true
	}
	return nil, !r.again()
}

// Close gives the last pings a moment to go. Call it once every run has ended.
func (w *Worker) Close() { w.pings.close() }
