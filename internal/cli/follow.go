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

// follow prints a run's output as it comes, and returns its record once it has ended.
func (t *target) follow(ctx context.Context, id string, text func(client.Line)) (client.Run, error) {
	var failed int
	return t.client.Follow(ctx, id, 0, func(more client.Output) error {
		run := &more.Run
		err := t.printLines(run, more.Lines, text)
		if run.Status == client.Retrying && run.Attempt > failed {
			failed = run.Attempt
			t.note("attempt %d failed (%s); the next is due %s", failed, show.Brief(run.Error), show.Relative(run.RetryAt.Time, time.Now()))
		}
		return err
	})
}

// followLogs follows a run, or a job's latest run and then each later one.
func (t *target) followLogs(ctx context.Context, name string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Before the search for the latest, so that no run falls between the two.
	job, trigger, err := splitTrigger(name)
	if err != nil {
		return err
	}
	starts, ended := t.startsOf(ctx, job)
	latest, err := findRun(ctx, t.client, name)
	switch {
	case isUnstarted(err):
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
			t.note("some runs are left out, since they come faster than they can be printed")
		} else if e.Run != latest.Run && (trigger == "" || e.Trigger == trigger) {
			if err := t.followOne(ctx, &client.Run{Run: e.Run, Job: e.Job, Trigger: e.Trigger, ScheduledAt: e.ScheduledAt}); err != nil {
				return err
			}
		}
	}
	if err := <-ended; err != nil {
		return err
	}
	return errors.New("the scheduler has stopped, so there is no more to follow")
}

func (t *target) followOne(ctx context.Context, run *client.Run) error {
	t.note("%s", introduce(run))
	last, err := t.follow(ctx, run.Run, t.printLine)
	if err == nil {
		t.note("run %s: %s", last.Run, outcomeOf(&last))
	}
	return err
}

// startsOf returns once it is listening for the job's new runs. After the last, ended says why.
func (t *target) startsOf(ctx context.Context, job string) (starts <-chan client.Event, ended <-chan error) {
	events, result, answered := make(chan client.Event, 1000), make(chan error, 1), make(chan struct{})
	listening := sync.OnceFunc(func() { close(answered) })
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: listening})
	go func() {
		defer listening()
		defer close(events)
		result <- t.client.Events(ctx, client.EventsQuery{Events: []string{string(event.RunStarted)}, Job: job}, func(e client.Event) error {
			if e.Event == client.EventLost || e.Job == job && e.Attempt <= 1 {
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
