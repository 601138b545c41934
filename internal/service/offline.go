package service

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Offline answers questions about jobs from a store, when no scheduler answers.
// Its methods behave like the same methods of client.Client.
type Offline struct {
	service *Service
	// Zone is the scheduler's time zone.
	Zone *time.Location
}

// NewOffline loads the stored state. It changes nothing in the store.
func NewOffline(ctx context.Context, stored store.Reader, cfg *config.Config, now time.Time) (*Offline, error) {
	scheduler, err := engine.LoadHalted(ctx, stored, cfg, now)
	if err != nil {
		return nil, err
	}
	options := Options{Scheduler: scheduler, Store: stored, Config: func() *config.Config { return cfg }}
	return &Offline{New(options), cfg.Scheduler.Timezone}, nil
}

// Job returns one job.
func (o *Offline) Job(ctx context.Context, job string) (client.JobDetail, error) {
	return o.service.Job(ctx, client.PartitionQuery{Job: job})
}

// Partitions returns a page of a job's partitions.
func (o *Offline) Partitions(ctx context.Context, q client.PartitionsQuery) (client.PartitionPage, error) {
	return o.service.Partitions(ctx, q)
}

// Triggers returns a page of triggers. The query must have a Limit.
func (o *Offline) Triggers(ctx context.Context, q client.TriggersQuery) (client.TriggerPage, error) {
	return o.service.Triggers(ctx, q)
}

// Why explains what happened at a scheduled time, or what a job is waiting for.
func (o *Offline) Why(ctx context.Context, q client.WhyQuery) (client.Why, error) {
	sources := o.service.whySources()
	sources.Down = true
	return o.service.explain(ctx, sources, q)
}
