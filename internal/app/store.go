package app

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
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

func (a *app) openStore(ctx context.Context, cfg *config.Config, src *config.Source) (store.Store, error) {
	if cfg.Store.Type == config.StorePostgres {
		return a.openCluster(ctx, cfg, src)
	}
	opened, err := a.state.backend(cfg, a.secrets).Open(ctx)
	if err != nil {
		return nil, err
	}
	database, isSQLite := opened.(*sqlite.Store)
	if !isSQLite {
		a.reportNewStore("in memory", "a restart forgets what has run, so scheduled times can be repeated or lost",
			"the record of earlier runs is gone, so scheduled times can be repeated or lost")
		return opened, nil
	}
	a.guard.database = database
	if database.Created() {
		a.reportNewStore("in "+string(a.state), "keep this folder across restarts, because it records what has run",
			"the scheduler has run here before, but sidereal.db was missing, so scheduled times can be repeated or lost")
	}
	return database, nil
}

func (a *app) reportNewPostgresStore(name string) {
	warning := "the scheduler has run here before, so check whether scheduler.name or the database has changed"
	if a.state.hasDatabase() {
		warning = "it has none of the history in " + a.state.database() + ", which `sidereal store copy` can copy to a scheduler.name that has never run"
	}
	a.reportNewStore("for "+name, "this is the first start with this scheduler.name in this database", warning)
}

// reportNewStore logs that an empty store was created. If the state folder shows that the scheduler
// has run before, it logs a warning, because the new store lacks the earlier records.
func (a *app) reportNewStore(where, firstStartNote, warning string) {
	if a.hasStartedBefore {
		a.publish(event.Event{Kind: event.SchedulerWarning, Note: "created a new store " + where + "; " + warning})
	} else {
		a.publish(event.Event{Kind: client.EventStoreCreated, Note: "created a new store " + where + "; " + firstStartNote})
	}
}

// timedStore records the duration of each commit in the metrics.
type timedStore struct {
	store.Store
	metrics *metrics.Metrics
}

func (s timedStore) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	start := time.Now()
	defer func() { s.metrics.ObserveCommit(time.Since(start)) }()
	return s.Store.Commit(ctx, epoch, changes)
}
