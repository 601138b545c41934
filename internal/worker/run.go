package worker

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/watch"
)

// run executes one Start: an attempt of the job, or the calls of its veto listeners.
type run struct {
	model.Start
	worker      *Worker
	configState *configState
	reporter    engine.Reporter
	cancel      context.CancelCauseFunc
	// recorder has the output of the latest call. It is nil until there is output.
	recorder atomic.Pointer[recorder]
	// callID is the random part of the latest call's attemptID.
	callID atomic.Uint64
}

// isRetry reports whether the run has had an attempt before this one.
func (r *run) isRetry() bool { return r.Attempt > 1 || r.Recovering }

func (r *run) do(ctx context.Context) (result model.Result) {
	r.updateFilePath(ctx)
	if r.VetoedStamp != nil && watch.Superseded(model.SeenFile{Path: r.File, Stamp: *r.VetoedStamp}) {
		return model.Result{
			Ticket: r.Ticket, Status: model.Skipped, Permanent: true, FinishedAt: time.Now().UTC().Truncate(time.Millisecond),
			Error: "the file was changed or deleted while it was vetoed",
		}
	}
	if len(r.Vetoes) == 0 {
		result = r.attempt(ctx)
	} else {
		result = r.askVetoes(ctx)
		if result.Status != model.Failed {
			return result
		}
	}
	if r.Job.Ping != "" {
		r.pingResult(&result)
	}
	return result
}

func (r *run) pingResult(result *model.Result) {
	switch {
	case result.Status == model.Succeeded && (result.State != nil || len(result.Commands) > 0):
		// The engine fails the attempt if it cannot apply these changes, so the ping waits for the recorded outcome.
		r.worker.pings.send(ping{job: r.Job.Key, url: r.Job.Ping, dir: r.configState.dir, awaitSignal: r.recordedSignal})
	case result.Status == model.Succeeded:
		r.ping(r.successSignal())
	case r.isFinalFailure(result):
		r.ping(pingFail)
	}
}

func (r *run) attempt(ctx context.Context) (result model.Result) {
	c := call{run: r, definition: r.Job, data: r.Data, event: r.worker.listenerEvent(ctx, r.Event)}
	if trace := r.worker.opts.Trace; trace != nil {
		var end func(*model.Result)
		c.traceParent, end = trace(&r.Start)
		defer func() { end(new(result)) }()
	}
	if r.Job.Ping != "" {
		r.ping(pingStart)
	}
	return c.do(ctx)
}

// askVetoes calls the veto listeners in order, and stops at the first that vetoes or fails.
func (r *run) askVetoes(ctx context.Context) (result model.Result) {
	proposed := r.worker.listenerEvent(ctx, &event.Event{
		Time: r.StartedAt, Kind: event.RunStarted, Job: r.Job.Key, Partition: r.Partition, Trigger: r.Trigger, Run: r.Run,
		ScheduledAt: r.ScheduledAt, Attempt: r.Attempt, Node: r.Node, Inputs: r.Inputs, Key: r.Key, Note: event.Subject(r.Job.Key, r.Partition) + " is about to start",
	})
	for _, listener := range r.Vetoes {
		c := call{run: r, definition: listener, data: listener.Data, event: proposed, veto: true}
		result = c.do(ctx)
		if result.Status == model.Failed {
			result.Error = fmt.Sprintf("the veto listener %s failed: %s", listener.Key, result.Error)
			return result
		}
		// A listener's output is kept only if it explains a failure.
		result.Output = nil
		result.OutputTail = ""
		if result.Status != model.Succeeded {
			break
		}
	}
	return result
}

func (r *run) ping(signal signal) {
	r.worker.pings.send(ping{job: r.Job.Key, url: r.Job.Ping, dir: r.configState.dir, signal: signal})
}

// isFinalFailure reports whether the core will treat a result as a failure and not retry it.
func (r *run) isFinalFailure(result *model.Result) bool {
	switch {
	case result.Status == model.Interrupted:
		return !r.Job.Recover
	case result.Status != model.Failed:
		return false
	case result.RetryAfter > 0 && r.Job.Retry.Attempts == 0:
		return r.Attempt >= model.MaxRequestedAttempts
	}
	return result.Permanent || r.LastAttempt
}
