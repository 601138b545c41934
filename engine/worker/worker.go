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

var (
	errShutdown = errors.New("the engine shut down")
	errTimeout  = errors.New("timed out")
)

// Options are a Worker's parts. All are needed.
type Options struct {
	Plugins *host.Host
	Secrets *secret.Keeper
	// Events gets run.output alone, already masked, on the goroutine of the run
	// that printed it. So it may wait, which slows that run and no other.
	Events event.Sink
}

// Worker is an engine.Runner.
type Worker struct {
	opts      Options
	ctx       context.Context
	interrupt context.CancelCauseFunc
	setting   atomic.Pointer[setting]
	schemas   schemaCache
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
	w := &Worker{opts: opts}
	w.ctx, w.interrupt = context.WithCancelCause(context.Background())
	return w
}

// SetConfig must come before any run of that config. It reads its secrets.
func (w *Worker) SetConfig(c *config.Config) {
	w.opts.Secrets.Learn(c.Dir, c.Secrets)
	w.setting.Store(&setting{dir: c.Dir, pluginDir: c.PluginDir})
}

// Start begins a run on a goroutine of its own.
func (w *Worker) Start(start core.Start, to engine.Reporter) {
	r := &run{Start: start, worker: w, setting: w.setting.Load(), to: to}
	go func() { to.Done(r.do()) }()
}

// Interrupt cancels the runs in progress, and any that start later.
func (w *Worker) Interrupt() { w.interrupt(errShutdown) }

// run is one attempt, from its start to its result.
type run struct {
	core.Start
	worker  *Worker
	setting *setting
	to      engine.Reporter
	// recorder is nil until the run prints.
	recorder *recorder
}

func (r *run) do() core.Result {
	ctx := r.worker.ctx
	if r.Job.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.Job.Timeout, errTimeout)
		defer cancel()
	}
	err := r.call(ctx)
	result := r.judge(err, context.Cause(ctx))
	result.Run, result.FinishedAt = r.Run, time.Now().UTC().Truncate(time.Millisecond)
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
	case cancelled != nil:
		return core.Result{Status: core.Interrupted, Reason: event.ReasonShutdown, Error: cancelled.Error()}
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
