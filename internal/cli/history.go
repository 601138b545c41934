package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/app"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
)

// quickPatience is how long an engine has to answer, when the command can do without it.
const quickPatience = 2 * time.Second

// history is what an client.Client and a store can both tell. What it does not have is a 404.
type history interface {
	Runs(ctx context.Context, q client.RunsQuery) (client.RunPage, error)
	Run(ctx context.Context, run string) (client.Run, error)
	Output(ctx context.Context, run string, from int64) (client.Output, error)
}

// withHistory lends use the engine's history or, if no local engine answers, the store's.
func (t *target) withHistory(ctx context.Context, use func(history) error) error {
	if t.url != "" {
		return use(t.client)
	}
	probe, cancel := context.WithTimeout(ctx, quickPatience)
	defer cancel()
	silence := t.client.Healthy(probe)
	if silence == nil {
		return use(t.client)
	}
	store, err := app.OpenHistory(ctx, t.path, t.stateDir)
	switch {
	case err == nil:
		defer store.Close()
		return use(storedHistory{store, t.path})
	case errors.Is(silence, client.ErrUnreachable):
		return err
	}
	return use(t.client) // It is slow, but nothing else has its history.
}

// storedHistory reads a store as an engine would.
type storedHistory struct {
	store      store.History
	configPath string
}

func (h storedHistory) Runs(ctx context.Context, q client.RunsQuery) (page client.RunPage, err error) {
	filter := store.RunFilter{Job: q.Job, Trigger: q.Trigger, Status: model.Status(q.Status), Started: q.Started, Limit: q.Limit, Paged: true}
	if q.Before != "" {
		filter.Before, _ = event.ParseRunID(q.Before)
	}
	records, err := h.store.Runs(ctx, filter)
	page.Runs = convert.Runs(records)
	if model.PageIsFull(records, q.Limit) {
		page.Next = page.Runs[len(records)-1].Run
	}
	if err == nil && len(records) == 0 && q.Job != "" {
		err = h.refuseUnknown(ctx, q.Job)
	}
	if err == nil && len(records) == 0 && q.Trigger != "" {
		err = h.refuseUnknownTrigger(ctx, q.Job, q.Trigger)
	}
	return page, err
}

func (h storedHistory) Run(ctx context.Context, run string) (client.Run, error) {
	id, _ := event.ParseRunID(run)
	record, err := h.store.Run(ctx, id)
	if errors.Is(err, store.ErrNoRun) {
		err = notFound(`history has no run %s, or has pruned it; "sidereal runs" lists what it has`, run)
	}
	return convert.Run(&record), err
}

// Output gives all that is kept, at once.
func (h storedHistory) Output(ctx context.Context, run string, _ int64) (client.Output, error) {
	id, _ := event.ParseRunID(run)
	stored, err := h.store.Output(ctx, id)
	return client.Output{Lines: convert.Lines(output.Decode(stored))}, err
}

// refuseUnknown returns nil if history or the config has the job.
func (h storedHistory) refuseUnknown(ctx context.Context, key string) error {
	if records, err := h.store.Runs(ctx, store.RunFilter{Job: key, Limit: 1}); err != nil || len(records) > 0 {
		return err
	}
	cfg, _, _ := config.Load(h.configPath) // A file with mistakes still has names.
	switch {
	case cfg == nil:
		return notFound(`history has no job named %q; "sidereal runs" lists what it has`, key)
	case slices.ContainsFunc(cfg.Jobs, func(job *config.Job) bool { return job.Key == key }):
		return nil
	}
	return notFound("no job named %q, in history or in %s; %s", key, h.configPath, suggestJob(cfg, key))
}

// refuseUnknownTrigger returns nil if history has the trigger. It may be one that was added at run time, so the config cannot tell.
func (h storedHistory) refuseUnknownTrigger(ctx context.Context, job, trigger string) error {
	if records, err := h.store.Runs(ctx, store.RunFilter{Job: job, Trigger: trigger, Limit: 1}); err != nil || len(records) > 0 {
		return err
	}
	return notFound(`history has no record of a trigger %q of %s; "sidereal runs %[2]s" lists what it has`, trigger, job)
}

func notFound(format string, args ...any) error {
	return &client.Error{Status: http.StatusNotFound, Detail: fmt.Sprintf(format, args...)}
}
