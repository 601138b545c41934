package app

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
	"github.com/sidereal-scheduler/sidereal/internal/worker"
)

const (
	// waitLogInterval is how often to log that the scheduler is still waiting for the database.
	waitLogInterval = 30 * time.Second
	// outageAlertDelay is how long to wait for the database before alerting the listeners.
	// It avoids an alert when the database and the scheduler start at the same time.
	outageAlertDelay = 5 * time.Second
	// outageAlertGrace is how long a listener that is still sending the alert may delay the scheduler's start or exit.
	outageAlertGrace = 5 * time.Second
)

var errStoppedDuringStart = errors.New("stopped before the store was open")

// openPostgres opens the PostgreSQL store, and waits for the database if it is unavailable. After a
// stop signal it returns errStoppedDuringStart.
func (a *app) openPostgres(ctx context.Context, cfg *config.Config) (*postgres.Store, error) {
	a.engine.Mask = a.secrets.Mask
	began := time.Now()
	var loggedAt time.Time
	var finishAlert func()
	settings := a.state.backend(cfg, a.secrets)
	settings.OnWait = func(err error) {
		if time.Since(loggedAt) >= waitLogInterval {
			loggedAt = time.Now()
			a.opts.Systemd.Status("waiting for the database")
			a.publish(event.Event{Kind: event.SchedulerWarning, Note: "waiting for the database", Error: err.Error()})
		}
		if finishAlert == nil && time.Since(began) >= outageAlertDelay {
			finishAlert = a.alertOutageAtStart(ctx, cfg, err)
		}
	}
	defer func() {
		if finishAlert != nil {
			finishAlert()
		}
	}()

	openCtx, cancel := context.WithCancel(ctx)
	signalled := make(chan bool)
	go func() {
		gotSignal := a.waitForStopSignal(openCtx, func(os.Signal) {}) // There is no audit log yet.
		cancel()
		signalled <- gotSignal
	}()
	opened, err := settings.Open(openCtx)
	cancel()
	if !<-signalled {
		database, _ := opened.(*postgres.Store)
		return database, err
	}
	if err == nil {
		opened.Close()
	}
	a.publish(event.Event{Kind: event.SchedulerStopped, Note: cfg.Scheduler.Name + " has stopped while waiting for its database"})
	return nil, errStoppedDuringStart
}

// alertOutageAtStart tells the listeners that the database is down. It runs them on a temporary
// worker, because the app's own worker needs a store. The returned function waits for the listeners
// and closes that worker.
func (a *app) alertOutageAtStart(ctx context.Context, cfg *config.Config, cause error) (finish func()) {
	temporary := worker.New(worker.Options{
		Plugins: a.plugins, Secrets: a.secrets, Events: a.output, Warn: a.publish, Scheduler: noStore{}, Outputs: noStore{},
		StateDir: string(a.state),
	})
	temporary.SetConfig(cfg)
	waitForListeners := a.engine.AlertAtStart(ctx, temporary, cfg, cause)
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), outageAlertGrace)
		defer cancel()
		waitForListeners(ctx)
		temporary.Close()
	}
}

// noStore fails each call that a listener makes before the store is open.
type noStore struct{}

func (noStore) Output(context.Context, event.RunID) ([]byte, error) { return nil, engine.ErrStoreDown }

func (noStore) Run(context.Context, event.RunID) (model.Run, error) {
	return model.Run{}, engine.ErrStoreDown
}

func (noStore) Do(context.Context, ...model.Command) ([]model.Reply, error) {
	return nil, engine.ErrStoreDown
}

func (noStore) Ask(context.Context, model.Query) (model.Answer, error) {
	return model.Answer{}, engine.ErrStoreDown
}
