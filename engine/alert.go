package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// The alert that says that the store is down cannot be committed first, so it is
// the one exception to "commit, then act". Each listener is run from memory. A
// command then records the run, or queues one if the listener did not succeed.

// alerts are the deliveries of one engine.
type alerts struct {
	// deliveries counts the goroutines that may still use a Runner, and running is the same count for the loop to read.
	deliveries sync.WaitGroup
	running    atomic.Int64
}

// delivery takes one alert to one listener.
type delivery struct {
	engine   *Engine
	runner   Runner
	cfg      *config.Config
	listener *config.Job
	alert    model.Alert
	// run is the id that the listener sees. The record gets an id in sequence, and has this one as its key.
	run     event.RunID
	results chan model.Result
}

// sendAlert starts a delivery to each listener of the event. The end of retries
// stops further attempts, and the end of ctx also cancels the one in progress.
func (e *Engine) sendAlert(ctx, retries context.Context, runner Runner, cfg *config.Config, alert *event.Event, pausedByHand []string) {
	for _, job := range cfg.Jobs {
		if job.Listener == nil || !slices.Contains(job.Listener.Events, string(alert.Kind)) {
			continue
		}
		d := &delivery{
			engine: e, runner: runner, cfg: cfg, listener: job, alert: model.Alert{Event: *alert},
			run: event.FirstRunID + event.RunID(rand.Int64N(int64(event.FirstRunID))), results: make(chan model.Result, 1),
		}
		if job.Paused || slices.Contains(pausedByHand, job.Key) {
			d.record()
			continue
		}
		e.alerts.running.Add(1)
		e.alerts.deliveries.Go(func() { d.deliver(ctx, retries) })
	}
}

// deliver makes the attempts that the listener's retry key allows.
func (d *delivery) deliver(ctx, retries context.Context) {
	e, retry, startedAt := d.engine, d.listener.Retry, d.engine.wall(time.Now())
	defer e.mail.ring() // A shutdown may be waiting.
	defer e.alerts.running.Add(-1)
	defer d.record()
	for attempt := 1; ; attempt++ {
		result := d.attempt(ctx, attempt)
		if result.Status == model.Succeeded {
			d.alert = model.Alert{Event: d.alert.Event, Attempt: attempt, StartedAt: startedAt, FinishedAt: result.FinishedAt, Output: result.Output}
			return
		}
		e.Events.Publish(event.Event{
			Time: e.wall(time.Now()), Kind: event.SchedulerWarning, Node: e.Node, Error: result.Error,
			Note: fmt.Sprintf("attempt %d to tell the listener %s that the store is down failed", attempt, d.listener.Key),
		})
		if result.Status != model.Failed || result.Permanent || attempt >= retry.Attempts {
			return
		}
		delay := result.RetryAfter
		if delay == 0 {
			delay = retry.DelayAfter(attempt)
		}
		select {
		case <-retries.Done():
			return
		case <-time.After(delay):
		}
	}
}

func (d *delivery) attempt(ctx context.Context, attempt int) model.Result {
	alert := new(d.alert.Event)
	d.runner.Start(model.Start{
		Ticket: model.Ticket{Run: d.run, Assignment: attempt - 1}, Job: d.listener, Config: d.cfg, Data: d.listener.Data,
		Trigger: string(alert.Kind), Event: alert, ScheduledAt: alert.Time, StartedAt: d.engine.wall(time.Now()),
		Attempt: attempt, LastAttempt: attempt >= d.listener.Retry.Attempts, Node: alert.Node,
	}, d)
	select {
	case result := <-d.results:
		return result
	case <-ctx.Done():
		d.runner.Cancel(d.run, event.ReasonShutdown)
		return <-d.results
	}
}

// record posts the command, which waits for the store. It posts it again if the reply is lost.
func (d *delivery) record() {
	e := d.engine
	command := model.Command{Verb: model.DoRecordAlert, Job: d.listener.Key, Key: d.run.String(), Alert: &d.alert}
	replies := e.Post(command)
	go func() {
		for {
			if _, err := await(context.Background(), replies, e.ended); !errors.Is(err, ErrNoLeader) {
				return
			}
			replies = e.Post(command)
		}
	}()
}

// Progress implements Reporter. There is no store to save it in.
func (d *delivery) Progress(model.Output) {}

// Done implements Reporter.
func (d *delivery) Done(result model.Result) { d.results <- result }
