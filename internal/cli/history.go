package cli

import (
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/app"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store/backend"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
)

// probeTimeout is how long to wait for a scheduler when the command can do without it.
const probeTimeout = 2 * time.Second

// history is implemented by client.Client and by service.History.
type history interface {
	Runs(ctx context.Context, q client.RunsQuery) (client.RunPage, error)
	Run(ctx context.Context, run string) (client.Run, error)
	Output(ctx context.Context, run string, from int64) (client.Output, error)
	Audit(ctx context.Context, q client.AuditQuery) (client.AuditPage, error)
}

// jobSource is implemented by client.Client and by service.Offline.
type jobSource interface {
	Job(ctx context.Context, job string) (client.JobDetail, error)
	Partitions(ctx context.Context, q client.PartitionsQuery) (client.PartitionPage, error)
	Triggers(ctx context.Context, q client.TriggersQuery) (client.TriggerPage, error)
	Why(ctx context.Context, q client.WhyQuery) (client.Why, error)
}

// withHistory calls use with the scheduler's history. If no local scheduler answers, it opens the store instead.
func (t *target) withHistory(ctx context.Context, use func(history) error) error {
	stored, err := t.openStoreIfDown(ctx)
	switch {
	case err != nil:
		return err
	case stored == nil:
		return use(t.client)
	}
	defer stored.Close()
	_, t.readsPostgres = stored.(*postgres.History)
	return use(service.OfflineHistory(stored, t.path))
}

// withJobs calls use with the scheduler. If no local scheduler answers, it reads the store and the config instead.
func (t *target) withJobs(ctx context.Context, use func(jobSource) error) error {
	stored, err := t.openStoreIfDown(ctx)
	switch {
	case err != nil:
		return err
	case stored == nil:
		return use(t.client)
	}
	defer stored.Close()
	cfg, err := app.UsableConfig(t.path, t.stateDir)
	if err != nil {
		return err
	}
	offline, err := service.NewOffline(ctx, stored, cfg, time.Now())
	if err != nil {
		return err
	}
	t.note("no scheduler answers at %s, so this comes from the store and from %s", t.address, t.path)
	return use(offline)
}

// openStoreIfDown opens the store if no local scheduler answers. It returns nil if the scheduler should be asked.
func (t *target) openStoreIfDown(ctx context.Context) (backend.History, error) {
	if t.url != "" {
		return nil, nil
	}
	probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	probeErr := t.client.Healthy(probeCtx)
	if probeErr == nil {
		return nil, nil
	}
	stored, err := app.OpenHistory(ctx, t.path, t.stateDir)
	switch {
	case err == nil:
		return stored, nil
	case errors.Is(probeErr, client.ErrUnreachable):
		return nil, err
	}
	return nil, nil // The scheduler is slow, but it is the only source.
}
