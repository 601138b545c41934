package cli

import (
	"context"
	"errors"
	"net/http/httptrace"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// follow prints a run's output and progress as they arrive, and returns its record when it has ended.
func (t *target) follow(ctx context.Context, id string, printText func(client.Line)) (client.Run, error) {
	var lastFailed int
	var lastProgress client.RunProgress
	return t.client.Follow(ctx, id, 0, func(more client.Output) error {
		run := &more.Run
		err := t.printLines(run, more.Lines, printText)
		if p := run.Progress; p != nil && *p != lastProgress {
			lastProgress = *p
			t.note("progress: %s", show.Progress(p.Done, p.Total, p.Message))
		}
		if run.Status == client.Retrying && run.Attempt > lastFailed {
			lastFailed = run.Attempt
			t.note("attempt %d failed (%s); the next is due %s", lastFailed, show.Brief(run.Error), show.Relative(run.RetryAt.Time, time.Now()))
		}
		return err
	})
}

// followLogs follows a run, or a job's latest run and then each later one.
func (t *target) followLogs(ctx context.Context, name string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	job, trigger, err := splitTrigger(name)
	if err != nil {
		return err
	}
	// Subscribe before looking up the latest run, so that no run is missed in between.
	starts, ended := t.subscribeToStarts(ctx, job)
	latest, err := findRun(ctx, t.client, name, t.partition)
	_, unstarted := errors.AsType[unstartedError](err)
	switch {
	case unstarted:
		t.note("waiting for %s to start", name)
	case err != nil:
		return err
	default:
		if err := t.followOne(ctx, &latest); err != nil || latest.Job != job {
			return err
		}
	}
	for e := range starts {
		if e.Event == client.EventLost {
			t.note("some runs are not shown, because they start faster than they can be printed")
		} else if e.Run != latest.Run && (trigger == "" || e.Trigger == trigger) {
			if err := t.followOne(ctx, &client.Run{Run: e.Run, Job: e.Job, Partition: e.Partition, Trigger: e.Trigger, ScheduledAt: e.ScheduledAt}); err != nil {
				return err
			}
		}
	}
	if err := <-ended; err != nil {
		return err
	}
	return errors.New("the scheduler has stopped, so there is nothing more to follow")
}

func (t *target) followOne(ctx context.Context, run *client.Run) error {
	t.note("%s", describeRun(run))
	last, err := t.follow(ctx, run.Run, t.printLine)
	if err == nil {
		t.note("run %s: %s", last.Run, describeOutcome(&last))
	}
	return err
}

// subscribeToStarts subscribes to the starts of a job's runs, and returns when the stream is open.
// After starts is closed, ended gives the stream's error.
func (t *target) subscribeToStarts(ctx context.Context, job string) (starts <-chan client.Event, ended <-chan error) {
	events := make(chan client.Event, 1000)
	result := make(chan error, 1)
	answered := make(chan struct{})
	listening := sync.OnceFunc(func() { close(answered) })
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: listening})
	go func() {
		defer listening()
		defer close(events)
		result <- t.client.Events(ctx, client.EventsQuery{Events: []string{string(event.RunStarted)}, Job: job, Partition: t.partition}, func(e client.Event) error {
			if e.Event == client.EventLost || (e.Job == job && e.Attempt <= 1) {
				select {
				case events <- e:
				case <-ctx.Done():
				}
			}
			return ctx.Err()
		})
	}()
	<-answered
	return events, result
}
