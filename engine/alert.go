package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// An alert tells the listeners that the store is down. The listener runs for an alert are the only runs
// that start without a commit. Once the store works again, a command records each of these runs.
// If the listener did not succeed, that command queues a new run instead.

// delivery sends one alert to one listener.
type delivery struct {
	engine   *Engine
	runner   Runner
	cfg      *config.Config
	listener *config.Job
	alert    model.Alert
	// run is the run id that the listener sees. The history record gets a new id, and uses run as its request key.
	run event.RunID
	// result is the last attempt's result. Read it only after done has been signalled.
	result model.Result
	done   signal
}

// sendAlert starts a delivery to each listener of the event. Cancelling the retries context
// prevents further attempts. Cancelling ctx also cancels the attempt in progress.
func (e *Engine) sendAlert(ctx, retries context.Context, runner Runner, cfg *config.Config, alert *event.Event, pausedByHand []string) {
	for _, job := range cfg.Jobs {
		if job.Listener == nil || !slices.Contains(job.Listener.Events, string(alert.Kind)) {
			continue
		}
		d := &delivery{
			engine: e, runner: runner, cfg: cfg, listener: job, alert: model.Alert{Event: *alert},
			run: event.FirstRunID + event.RunID(e.Runtime.Uint64()%uint64(event.FirstRunID)), done: newSignal(),
		}
		if job.Paused || slices.Contains(pausedByHand, job.Key) {
			d.record()
			continue
		}
		e.outage.undelivered.Add(1)
		e.deliveries.start(func() {
			d.deliver(ctx, retries)
			d.record()
			e.outage.undelivered.Add(-1)
			e.inputs.arrived.send() // A shutdown may be waiting.
		})
	}
}

// deliver runs the listener, and retries as its retry policy allows.
func (d *delivery) deliver(ctx, retries context.Context) {
	e := d.engine
	retry := d.listener.Retry
	startedAt := e.wallTime(e.Runtime.Now())
	for attempt := 1; ; attempt++ {
		result := d.attempt(ctx, attempt)
		if result.Status == model.Succeeded {
			d.alert = model.Alert{Event: d.alert.Event, Attempt: attempt, StartedAt: startedAt, FinishedAt: result.FinishedAt, Output: result.Output}
			return
		}
		warning := e.newEvent(event.SchedulerWarning, fmt.Sprintf("attempt %d to tell the listener %s that the store is down failed", attempt, d.listener.Key))
		warning.Error = result.Error
		e.Events.Publish(warning)
		if result.Status != model.Failed || result.Permanent || attempt >= retry.Attempts {
			return
		}
		delay := cmp.Or(result.RetryAfter, retry.DelayAfter(attempt))
		waitUntil(retries, e.Runtime, e.Runtime.Now().Add(delay), nil)
		if retries.Err() != nil {
			return
		}
	}
}

func (d *delivery) attempt(ctx context.Context, attempt int) model.Result {
	e := d.engine
	alert := new(d.alert.Event)
	d.runner.Start(model.Start{
		Ticket: model.Ticket{Run: d.run, Assignment: attempt - 1}, Job: d.listener, Config: d.cfg, Data: d.listener.Data,
		Trigger: string(alert.Kind), Event: alert, ScheduledAt: alert.Time, StartedAt: e.wallTime(e.Runtime.Now()),
		Attempt: attempt, LastAttempt: attempt >= d.listener.Retry.Attempts, Node: alert.Node,
	}, d)
	for !e.Runtime.Wait(ctx, forever, d.done) {
		if ctx.Err() != nil {
			d.runner.Cancel(d.run, event.ReasonShutdown)
			ctx = context.WithoutCancel(ctx)
		}
	}
	return d.result
}

// record queues a command that saves the delivery in history. The command stays queued until the store is available.
func (d *delivery) record() {
	command := model.Command{Verb: model.DoRecordAlert, Job: d.listener.Key, Key: d.run.String(), Alert: &d.alert}
	records := &d.engine.outage.records
	records.mu.Lock()
	defer records.mu.Unlock()
	records.pending = append(records.pending, pendingRecord{command, d.engine.Post(command)})
}

// alertRecords are the commands from delivery.record that have no reply yet.
type alertRecords struct {
	mu      sync.Mutex
	pending []pendingRecord
}

type pendingRecord struct {
	command model.Command
	replies <-chan []model.Reply
}

// checkAlertRecords drops the commands that have a reply, and queues a command again if its reply was lost. It reports
// whether any command is still pending. The loop calls it, so that a shutdown cannot end between the loss of a reply
// and the next try.
func (e *Engine) checkAlertRecords() (pending bool) {
	records := &e.outage.records
	records.mu.Lock()
	defer records.mu.Unlock()
	var remaining []pendingRecord
	for _, record := range records.pending {
		select {
		case _, replied := <-record.replies:
			if replied {
				continue
			}
			record.replies = e.Post(record.command)
		default:
		}
		remaining = append(remaining, record)
	}
	records.pending = remaining
	return len(remaining) > 0
}

// Progress implements Reporter. It drops the output, because there is no store to save it in.
func (d *delivery) Progress(model.Output) {}

// Done implements Reporter.
func (d *delivery) Done(result model.Result) {
	d.result = result
	d.done.send()
}
