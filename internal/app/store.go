package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/metrics"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/backend"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// backend returns the settings of the store that cfg selects.
func (d stateDir) backend(cfg *config.Config, secrets *secret.Keeper) backend.Settings {
	return backend.Settings{Config: cfg, SQLitePath: d.database(), Secrets: secrets}
}

func (a *app) openStore(ctx context.Context, cfg *config.Config, src *config.Source, signals <-chan os.Signal) (store.Store, error) {
	if cfg.Store.Type == config.StorePostgres {
		return a.openCluster(ctx, cfg, src, signals)
	}
	opened, err := a.state.backend(cfg, a.secrets).Open(ctx)
	if err != nil {
		return nil, err
	}
	store, onDisk := opened.(*sqlite.Store)
	if !onDisk {
		a.say(event.Event{Kind: event.SchedulerWarning, Note: "created a new store in memory: " +
			"a restart forgets what has run, so times can be repeated or lost"})
		return opened, nil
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

// OpenHistory opens a config's history, whether or not an engine is running and
// the config is good.
func OpenHistory(ctx context.Context, configPath, stateDir string) (backend.History, error) {
	state, err := findState(configPath, stateDir)
	if err != nil {
		return nil, err
	}
	history, err := state.backend(state.settings(configPath), secret.New()).OpenHistory(ctx)
	if errors.Is(err, sqlite.ErrNoStore) {
		return nil, state.noStore()
	}
	return history, err
}
