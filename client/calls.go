package client

import (
	"context"
	"net/http"
	"net/url"
)

// Status returns a summary of the scheduler.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, "/status", nil)
}

// Jobs returns a page of jobs.
func (c *Client) Jobs(ctx context.Context, q JobsQuery) (JobPage, error) {
	return call[JobPage](ctx, c, http.MethodGet, "/jobs", q)
}

// Job returns one job.
func (c *Client) Job(ctx context.Context, job string) (JobDetail, error) {
	return call[JobDetail](ctx, c, http.MethodGet, "/job", JobQuery{job})
}

// State returns a job's state.
func (c *Client) State(ctx context.Context, job string) (State, error) {
	return call[State](ctx, c, http.MethodGet, "/state", JobQuery{job})
}

// Timeline returns the records and the upcoming times of a page of jobs.
func (c *Client) Timeline(ctx context.Context, q TimelineQuery) (Timeline, error) {
	return call[Timeline](ctx, c, http.MethodGet, "/timeline", q)
}

// Why explains what happened at a scheduled time, or what a job is waiting for now.
func (c *Client) Why(ctx context.Context, q WhyQuery) (Why, error) {
	return call[Why](ctx, c, http.MethodGet, "/why", q)
}

// Runs returns a page of history.
func (c *Client) Runs(ctx context.Context, q RunsQuery) (RunPage, error) {
	return call[RunPage](ctx, c, http.MethodGet, "/runs", q)
}

// Run returns one record.
func (c *Client) Run(ctx context.Context, run string) (Run, error) {
	return call[Run](ctx, c, http.MethodGet, runPath(run), nil)
}

// Output returns a run's output. from is 0, or the Next of an earlier reply.
func (c *Client) Output(ctx context.Context, run string, from int64) (Output, error) {
	return call[Output](ctx, c, http.MethodGet, runPath(run)+"/output", OutputQuery{from})
}

// Progress counts the runs of a backfill by status.
func (c *Client) Progress(ctx context.Context, q ProgressQuery) (Progress, error) {
	return call[Progress](ctx, c, http.MethodGet, "/backfill", q)
}

// Calendars lists the calendars.
func (c *Client) Calendars(ctx context.Context) (Calendars, error) {
	return call[Calendars](ctx, c, http.MethodGet, "/calendars", nil)
}

// Pools lists the thread pools.
func (c *Client) Pools(ctx context.Context) (Pools, error) {
	return call[Pools](ctx, c, http.MethodGet, "/pools", nil)
}

// Plugins lists the plugins.
func (c *Client) Plugins(ctx context.Context) (Plugins, error) {
	return call[Plugins](ctx, c, http.MethodGet, "/plugins", nil)
}

// Config returns the active config.
func (c *Client) Config(ctx context.Context) (Config, error) {
	return call[Config](ctx, c, http.MethodGet, "/config", nil)
}

// Trigger requests a run.
func (c *Client) Trigger(ctx context.Context, r TriggerRequest) (Triggered, error) {
	if err := r.checkUTF8(); err != nil {
		return Triggered{}, err
	}
	return call[Triggered](ctx, c, http.MethodPost, "/trigger", r)
}

// TriggerMany requests many runs in one commit.
func (c *Client) TriggerMany(ctx context.Context, requests []TriggerRequest) (BatchResult, error) {
	for i := range requests {
		if err := requests[i].checkUTF8(); err != nil {
			return BatchResult{}, err
		}
	}
	return call[BatchResult](ctx, c, http.MethodPost, "/trigger/batch", Batch{requests})
}

// Pause pauses jobs or triggers.
func (c *Client) Pause(ctx context.Context, s Selection) (Result, error) {
	return call[Result](ctx, c, http.MethodPost, "/pause", s)
}

// Resume resumes jobs or triggers.
func (c *Client) Resume(ctx context.Context, s Selection) (Result, error) {
	return call[Result](ctx, c, http.MethodPost, "/resume", s)
}

// Cancel cancels runs or queued requests.
func (c *Client) Cancel(ctx context.Context, r CancelRequest) (Result, error) {
	return call[Result](ctx, c, http.MethodPost, "/cancel", r)
}

// Backfill queues runs for a job's past scheduled times.
func (c *Client) Backfill(ctx context.Context, r BackfillRequest) (Backfill, error) {
	return call[Backfill](ctx, c, http.MethodPost, "/backfill", r)
}

// Standby enters or leaves standby.
func (c *Client) Standby(ctx context.Context, r StandbyRequest) (Result, error) {
	return call[Result](ctx, c, http.MethodPost, "/standby", r)
}

// Reload makes the scheduler read its config again, and returns the result.
func (c *Client) Reload(ctx context.Context) (Reloaded, error) {
	return call[Reloaded](ctx, c, http.MethodPost, "/reload", nil)
}

// Stop begins a shutdown.
func (c *Client) Stop(ctx context.Context, r StopRequest) (Stopped, error) {
	return call[Stopped](ctx, c, http.MethodPost, "/stop", r)
}

// AddJob adds a job. It replaces an added job that has the same key. It adds or replaces the given triggers in the same
// commit, and keeps the job's other triggers.
func (c *Client) AddJob(ctx context.Context, spec JobSpec, triggers ...TriggerSpec) (Result, error) {
	body := struct {
		JobSpec
		Triggers []TriggerSpec `json:"triggers,omitempty"`
	}{spec, triggers}
	return call[Result](ctx, c, http.MethodPost, "/jobs", body)
}

// RemoveJob removes a job that was added.
func (c *Client) RemoveJob(ctx context.Context, job string) (Result, error) {
	return call[Result](ctx, c, http.MethodDelete, "/job", JobQuery{job})
}

// ResetState empties a job's state.
func (c *Client) ResetState(ctx context.Context, job string) (Result, error) {
	return call[Result](ctx, c, http.MethodDelete, "/state", JobQuery{job})
}

// Follow calls handle whenever a run writes output or changes its status. It
// returns the record when the run has ended.
func (c *Client) Follow(ctx context.Context, run string, from int64, handle func(Output) error) (Run, error) {
	var last Output
	err := stream(ctx, c, runPath(run)+"/follow", OutputQuery{from}, func(o Output) error {
		last = o
		return handle(o)
	})
	if err == nil && !last.Done {
		err = ErrSchedulerStopped
	}
	return last.Run, err
}

// Events calls handle for each new event, until handle fails or the scheduler stops.
func (c *Client) Events(ctx context.Context, q EventsQuery, handle func(Event) error) error {
	return stream(ctx, c, "/events", q, handle)
}

// Healthy returns nil if the scheduling loop is running.
func (c *Client) Healthy(ctx context.Context) error { return c.probe(ctx, "/healthz") }

// Ready returns nil if the scheduler is healthy, can write to its store, and is not stopping.
func (c *Client) Ready(ctx context.Context) error { return c.probe(ctx, "/readyz") }

func runPath(run string) string { return "/runs/" + url.PathEscape(run) }

func (c *Client) probe(ctx context.Context, path string) error {
	body, err := c.open(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	return body.Close()
}
