// Package worker does the runs of one node: it resolves their data, hands them
// to their plugins, times them out, and takes in what they print.
package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/secret"
	"github.com/sidereal-scheduler/sidereal/plugins/host"
)

// maxError bounds a run's error, in bytes.
const maxError = 4 << 10

var errTimeout = errors.New("timed out")

// cancellation is why the engine ended a run.
type cancellation event.Reason

func (c cancellation) Error() string { return "cancelled: " + string(c) }

// Outputs reads a run's kept output, which is nil if it has none.
type Outputs interface {
	Output(ctx context.Context, run event.RunID) ([]byte, error)
}

// Options are a Worker's parts. All but Trace are needed.
type Options struct {
	Plugins *host.Host
	Secrets *secret.Keeper
	// Events gets run.output alone, already masked, on the goroutine of the run
	// that printed it. So it may wait, which slows that run and no other.
	Events event.Sink
	// Warn gets what goes wrong beside a run, already masked.
	Warn      func(event.Event)
	Scheduler engine.Scheduler
	Outputs   Outputs
	// Trace is told of each attempt, and gives its W3C traceparent.
	Trace func(*core.Start) (traceParent string, end func(*core.Result))
}

// Worker is an engine.Runner.
type Worker struct {
	opts    Options
	setting atomic.Pointer[setting]
	schemas schemaCache

	mu   sync.Mutex
	runs map[event.RunID]*run
}

var _ engine.Runner = (*Worker)(nil)

// setting is what the worker has of one config. A reload replaces it, and so
// lets go of what was rendered.
type setting struct {
	dir, pluginDir string
	rendered       sync.Map // *data.Value to rendering.
}

// New returns a Worker that is ready once it has had SetConfig.
func New(opts Options) *Worker {
	return &Worker{opts: opts, runs: map[event.RunID]*run{}}
}

// SetConfig must come before any run of that config. It reads its secrets.
func (w *Worker) SetConfig(c *config.Config) {
	w.opts.Secrets.Learn(c.Dir, c.Secrets)
	w.setting.Store(&setting{dir: c.Dir, pluginDir: c.PluginDir})
}

// Start begins a run on a goroutine of its own.
func (w *Worker) Start(start core.Start, to engine.Reporter) {
	r := &run{Start: start, worker: w, setting: w.setting.Load(), to: to}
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

// Live returns the kept output so far of a run that is in progress here.
func (w *Worker) Live(id event.RunID) ([]byte, bool) {
	return nil, w.find(id) != nil
}

// Close gives the last pings a moment to go. Call it once every run has ended.
func (w *Worker) Close() {}

// run is one attempt, from its start to its result.
type run struct {
	core.Start
	worker  *Worker
	setting *setting
	to      engine.Reporter
	cancel  context.CancelCauseFunc
	// recorder is nil until the run prints.
	recorder *recorder
}

func (r *run) do(ctx context.Context) core.Result {
	if r.Job.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.Job.Timeout, errTimeout)
		defer cancel()
	}
	err := r.call(ctx)
	result := r.judge(err, context.Cause(ctx))
	result.Ticket, result.FinishedAt = r.Ticket, time.Now().UTC().Truncate(time.Millisecond)
	if r.recorder != nil {
		result.Output = r.recorder.finish()
	}
	if result.Error != "" {
		r.worker.opts.Secrets.Refresh()
		result.Error = storable(r.worker.opts.Secrets.Mask(result.Error))
	}
	return result
}

func (r *run) call(ctx context.Context) error {
	plugin, err := r.worker.opts.Plugins.Describe(ctx, r.setting.pluginDir, r.Job.Plugin)
	if err != nil {
		return err
	}
	rendered, err := r.render(plugin)
	if err != nil {
		return err
	}
	return plugin.Run(ctx, host.Request{
		Run: r.Run.String(), Job: r.Job.Key, Trigger: r.Trigger, Dir: r.setting.dir,
		ScheduledAt: r.ScheduledAt, PreviousAt: r.PreviousAt, NextAt: r.NextAt,
		Attempt: r.Attempt, Data: rendered,
	}, r.print)
}

func (r *run) print(stream host.Stream, chunk []byte) {
	if r.recorder == nil {
		r.recorder = newRecorder(r.worker.opts.Secrets, r.worker.opts.Events, r.to, event.Event{
			Job: r.Job.Key, Trigger: r.Trigger, Run: r.Run, ScheduledAt: r.ScheduledAt, Attempt: r.Attempt, Node: r.Node,
		})
	}
	r.recorder.write(stream, chunk)
}

// judge gives the outcome of a run that returned err. cancelled is why its
// context had ended by then, if it had.
func (r *run) judge(err, cancelled error) core.Result {
	switch {
	case errors.Is(cancelled, errTimeout):
		return core.Result{Status: core.Failed, Reason: event.ReasonTimeout, Error: "timed out after " + compact(r.Job.Timeout)}
	case err == nil:
		return core.Result{Status: core.Succeeded}
	case errors.Is(cancelled, cancellation(event.ReasonShutdown)):
		return core.Result{Status: core.Interrupted, Reason: event.ReasonShutdown, Error: "the engine shut down"}
	case cancelled != nil:
		reason, _ := errors.AsType[cancellation](cancelled)
		return core.Result{Status: core.Cancelled, Reason: event.Reason(reason)}
	case errors.Is(err, host.ErrCrashed):
		return core.Result{Status: core.Failed, Reason: event.ReasonCrash, Error: err.Error()}
	}
	return core.Result{Status: core.Failed, Reason: event.ReasonError, Error: err.Error()}
}

// compact writes a duration as people type it: 1h, not 1h0m0s.
func compact(d time.Duration) string {
	text := strings.Replace(d.String(), "m0s", "m", 1)
	return strings.Replace(text, "h0m", "h", 1)
}

// storable makes an error short, and text that any database takes. Mask it
// first: what a cut leaves of a secret would not be found.
func storable(text string) string {
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	if len(text) <= maxError {
		return text
	}
	start := strings.ToValidUTF8(text[:maxError], "")
	return fmt.Sprintf("%s [... %d bytes left out]", start, len(text)-len(start))
}
