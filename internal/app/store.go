package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/metrics"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

func (a *app) openStore(ctx context.Context, cfg *config.Config, src *config.Source, signals <-chan os.Signal) (store.Store, error) {
	if cfg.Store.Type == config.StorePostgres {
		return a.openCluster(ctx, cfg, src, signals)
	}
	if cfg.Store.Type == config.StoreMemory {
		a.say(event.Event{Kind: event.SchedulerWarning, Note: "created a new store in memory: " +
			"a restart forgets what has run, so times can be repeated or lost"})
		return memory.New(), nil
	}
	store, err := sqlite.Open(ctx, a.state.database())
	if err != nil {
		return nil, err
	}
	a.stateWatch.database = store
	if store.Created() {
		a.say(event.Event{Kind: event.SchedulerWarning, Note: fmt.Sprintf(
			"created a new store in %s; if this is not the first start, the folder does not outlast restarts", a.state)})
	}
	return store, nil
}

// timedStore tells the metrics how long each commit takes.
type timedStore struct {
	store.Store
	metrics *metrics.Metrics
}

func (s timedStore) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	start := time.Now()
	defer func() { s.metrics.ObserveCommit(time.Since(start)) }()
	return s.Store.Commit(ctx, epoch, changes)
}

// History is a store opened for reading.
type History interface {
	store.History
	io.Closer
}

// OpenHistory opens a config's history, whether or not an engine is running and
// the config is good.
func OpenHistory(ctx context.Context, configPath, stateDir string) (History, error) {
	state, err := findState(configPath, stateDir)
	if err != nil {
		return nil, err
	}
	cfg := state.settings(configPath)
	if cfg != nil && cfg.Store.Type == config.StorePostgres {
		options, err := postgresOptions(secret.New(), cfg)
		if err != nil {
			return nil, err
		}
		return postgres.OpenHistory(ctx, options)
	}
	history, err := sqlite.OpenHistory(ctx, state.database())
	if !errors.Is(err, sqlite.ErrNoStore) {
		return history, err
	}
	if cfg != nil && cfg.Store.Type == config.StoreMemory {
		return nil, errors.New("the memory store keeps no history on disk; remove store.type to use SQLite")
	}
	return nil, state.noStore()
}
