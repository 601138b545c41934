package cli

import (
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/app"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// probeTimeout is how long to wait for a scheduler when the command can do without it.
const probeTimeout = 2 * time.Second

// history is implemented by client.Client and by service.History.
type history interface {
	Runs(ctx context.Context, q client.RunsQuery) (client.RunPage, error)
	Run(ctx context.Context, run string) (client.Run, error)
	Output(ctx context.Context, run string, from int64) (client.Output, error)
}

// withHistory calls use with the scheduler's history. If no local scheduler answers, it opens the store instead.
func (t *target) withHistory(ctx context.Context, use func(history) error) error {
	if t.url != "" {
		return use(t.client)
	}
	probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	probeErr := t.client.Healthy(probeCtx)
	if probeErr == nil {
		return use(t.client)
	}
	store, err := app.OpenHistory(ctx, t.path, t.stateDir)
	switch {
	case err == nil:
		defer store.Close()
		return use(service.OfflineHistory(store, t.path))
	case errors.Is(probeErr, client.ErrUnreachable):
		return err
	}
	return use(t.client) // The scheduler is slow, but it is the only source.
}
