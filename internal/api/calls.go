package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/sidereal-scheduler/sidereal/config"
)

// ErrCutShort is returned by Follow when the scheduler stops before the run ends.
var ErrCutShort = errors.New("the scheduler stopped before the run ended")

// Status returns the scheduler at a glance.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, request{route: GetStatus})
}

// Jobs returns a page of jobs.
func (c *Client) Jobs(ctx context.Context, q JobsQuery) (JobPage, error) {
	return call[JobPage](ctx, c, request{route: GetJobs, query: q})
}

// Job returns one job.
func (c *Client) Job(ctx context.Context, job string) (JobDetail, error) {
	return call[JobDetail](ctx, c, request{route: GetJob, query: JobQuery{job}})
}

// State returns a job's state.
func (c *Client) State(ctx context.Context, job string) (State, error) {
	return call[State](ctx, c, request{route: GetState, query: JobQuery{job}})
}

// Triggers returns the triggers of a page of jobs.
func (c *Client) Triggers(ctx context.Context, q JobsQuery) (TriggerPage, error) {
	return call[TriggerPage](ctx, c, request{route: GetTriggers, query: q})
}

// Timeline returns the records and coming times of a page of jobs.
func (c *Client) Timeline(ctx context.Context, q TimelineQuery) (Timeline, error) {
	return call[Timeline](ctx, c, request{route: GetTimeline, query: q})
}

// Why says what became of a time, or what a job waits for.
func (c *Client) Why(ctx context.Context, q WhyQuery) (Why, error) {
	return call[Why](ctx, c, request{route: GetWhy, query: q})
}

// Runs returns a page of history.
func (c *Client) Runs(ctx context.Context, q RunsQuery) (RunPage, error) {
	return call[RunPage](ctx, c, request{route: GetRuns, query: q})
}

// Run returns one record.
func (c *Client) Run(ctx context.Context, run string) (Run, error) {
	return call[Run](ctx, c, request{route: GetRun, run: run})
}

// Output returns what a run has printed, from 0 or from an earlier reply's Next.
func (c *Client) Output(ctx context.Context, run string, from int64) (Output, error) {
	return call[Output](ctx, c, request{route: GetOutput, run: run, query: OutputQuery{from}})
}

// Progress says how far a backfill has come.
func (c *Client) Progress(ctx context.Context, q ProgressQuery) (Progress, error) {
	return call[Progress](ctx, c, request{route: GetBackfill, query: q})
}

// Calendars lists the calendars.
func (c *Client) Calendars(ctx context.Context) (Calendars, error) {
	return call[Calendars](ctx, c, request{route: GetCalendars})
}

// Pools lists the thread pools.
func (c *Client) Pools(ctx context.Context) (Pools, error) {
	return call[Pools](ctx, c, request{route: GetPools})
}

// Plugins lists the plugins.
func (c *Client) Plugins(ctx context.Context) (Plugins, error) {
	return call[Plugins](ctx, c, request{route: GetPlugins})
}

// Config returns the config in force.
func (c *Client) Config(ctx context.Context) (Config, error) {
	return call[Config](ctx, c, request{route: GetConfig})
}

// Trigger asks for a run.
func (c *Client) Trigger(ctx context.Context, r TriggerRequest) (Triggered, error) {
	if err := r.checkText(); err != nil {
		return Triggered{}, err
	}
	return call[Triggered](ctx, c, request{route: PostTrigger, body: r})
}

// TriggerMany asks for many runs in one commit.
func (c *Client) TriggerMany(ctx context.Context, requests []TriggerRequest) (BatchResult, error) {
	for i := range requests {
		if err := requests[i].checkText(); err != nil {
			return BatchResult{}, err
		}
	}
	return call[BatchResult](ctx, c, request{route: PostBatch, body: Batch{requests}})
}

// Pause pauses jobs or triggers.
func (c *Client) Pause(ctx context.Context, s Selection) (Result, error) {
	return call[Result](ctx, c, request{route: PostPause, body: s})
}

// Resume resumes jobs or triggers.
func (c *Client) Resume(ctx context.Context, s Selection) (Result, error) {
	return call[Result](ctx, c, request{route: PostResume, body: s})
}

// Cancel ends runs, or withdraws requests.
func (c *Client) Cancel(ctx context.Context, r CancelRequest) (Result, error) {
	return call[Result](ctx, c, request{route: PostCancel, body: r})
}

// Backfill queues a job's past times.
func (c *Client) Backfill(ctx context.Context, r BackfillRequest) (Backfill, error) {
	return call[Backfill](ctx, c, request{route: PostBackfill, body: r})
}

// Standby enters or leaves standby.
func (c *Client) Standby(ctx context.Context, r StandbyRequest) (Result, error) {
	return call[Result](ctx, c, request{route: PostStandby, body: r})
}

// Reload reads the file again, and returns the outcome.
func (c *Client) Reload(ctx context.Context) (Reloaded, error) {
	return call[Reloaded](ctx, c, request{route: PostReload})
}

// Stop begins a shutdown.
func (c *Client) Stop(ctx context.Context, r StopRequest) (Stopped, error) {
	return call[Stopped](ctx, c, request{route: PostStop, body: r})
}

// AddJob adds a job, in place of an added one with its key.
func (c *Client) AddJob(ctx context.Context, spec config.JobSpec) (Result, error) {
	return call[Result](ctx, c, request{route: PostJobs, body: spec})
}

// RemoveJob removes a job that was added.
func (c *Client) RemoveJob(ctx context.Context, job string) (Result, error) {
	return call[Result](ctx, c, request{route: DeleteJob, query: JobQuery{job}})
}

// AddTrigger adds a trigger, in place of an added one of its name.
func (c *Client) AddTrigger(ctx context.Context, t NewTrigger) (Result, error) {
	return call[Result](ctx, c, request{route: PostTriggers, body: t})
}

// RemoveTrigger removes a trigger that was added.
func (c *Client) RemoveTrigger(ctx context.Context, job, trigger string) (Result, error) {
	return call[Result](ctx, c, request{route: DeleteTrigger, query: TriggerQuery{job, trigger}})
}

// ResetState empties a job's state.
func (c *Client) ResetState(ctx context.Context, job string) (Result, error) {
	return call[Result](ctx, c, request{route: DeleteState, query: JobQuery{job}})
}

// Follow hands use each piece of a run's output as it comes, and each change of
// its status. It returns the record once the run has ended.
func (c *Client) Follow(ctx context.Context, run string, from int64, use func(Output) error) (Run, error) {
	var last Output
	err := stream(ctx, c, request{route: FollowOutput, run: run, query: OutputQuery{from}}, func(o Output) error {
		last = o
		return use(o)
	})
	if err == nil && !last.Done {
		err = ErrCutShort
	}
	return last.Run, err
}

// Events hands use each event as it happens, until use fails or the scheduler stops.
func (c *Client) Events(ctx context.Context, q EventsQuery, use func(Event) error) error {
	return stream(ctx, c, request{route: GetEvents, query: q}, use)
}

// Healthy returns nil if the scheduler's loop is turning.
func (c *Client) Healthy(ctx context.Context) error { return c.probe(ctx, PathHealth) }

// Ready returns nil if it is also able to write its store, and is not stopping.
func (c *Client) Ready(ctx context.Context) error { return c.probe(ctx, PathReady) }

func (c *Client) probe(ctx context.Context, path string) error {
	body, err := c.send(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	return body.Close()
}
