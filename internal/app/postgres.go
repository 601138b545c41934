package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
)

const (
	// waitReminder is how often a wait for the database is logged.
	waitReminder = 30 * time.Second
)

// errCalledOff ends a start that a signal has come before.
var errCalledOff = errors.New("stopped before the store was open")

// namesCluster reports whether a config, which may have mistakes, says which
// cluster it is for. The default name may only stand for a misspelt key.
func namesCluster(cfg *config.Config) bool {
	return cfg != nil && cfg.Store.Type == config.StorePostgres && cfg.Store.URL != "" && cfg.Scheduler.Name != "" && cfg.Scheduler.Name != "sidereal"
}

// openPostgres waits for the database, until a signal says to stop.
func (a *app) openPostgres(ctx context.Context, cfg *config.Config, signals <-chan os.Signal) (*postgres.Store, error) {
	settings := a.state.backend(cfg, a.secrets)
	a.engine.Mask = a.secrets.Mask
	alert := startAlert{app: a, cfg: cfg, began: time.Now()}
	defer alert.close(ctx)
	var told time.Time
	settings.OnWait = func(err error) {
		if time.Since(told) >= waitReminder {
			told = time.Now()
			a.say(event.Event{Kind: event.SchedulerWarning, Note: "waiting for the database", Error: err.Error()})
		}
		alert.failed(ctx, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	var heeding sync.WaitGroup
	calledOff := false
	heeding.Go(func() {
		calledOff = a.awaitStop(ctx, signals)
		cancel()
	})
	opened, err := settings.Open(ctx)
	store, _ := opened.(*postgres.Store)
	cancel()
	heeding.Wait()
	if !calledOff {
		return store, err
	}
	if err == nil {
		store.Close()
	}
	a.say(event.Event{Kind: event.SchedulerStopped, Note: cfg.Scheduler.Name + " has stopped, before it had its database"})
	return nil, errCalledOff
}

// awaitStop reports whether a signal to stop comes before ctx ends.
func (a *app) awaitStop(ctx context.Context, signals <-chan os.Signal) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case signal := <-signals:
			if signal != syscall.SIGHUP {
				return true
			}
			poke(a.reloads.config)
		}
	}
}

func (a *app) warnOfNew(store *postgres.Store) {
	remedy := "the name or the database has changed"
	if a.state.hasDatabase() {
		remedy = "it has none of the history in " + a.state.database() + ", which `sidereal store copy` moves to a name that has never run"
	}
	a.say(event.Event{Kind: event.SchedulerWarning, Note: fmt.Sprintf("created a new store for %s; if this is not the first start, %s", store.Name(), remedy)})
}
