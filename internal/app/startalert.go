package app

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/worker"
)

const (
	// startAlertAfter spares the listeners a database that starts at the same time as the scheduler.
	startAlertAfter = 5 * time.Second
	// startAlertGrace is how long a listener in progress may delay the start or the exit.
	startAlertGrace = 5 * time.Second
)

// startAlert tells the listeners that the database is down at start-up. The app's own worker needs a store, so this has another.
type startAlert struct {
	app    *app
	cfg    *config.Config
	began  time.Time
	worker *worker.Worker
	finish func(context.Context)
}

// failed takes each failure to open the store.
func (s *startAlert) failed(ctx context.Context, err error) {
	if s.worker != nil || time.Since(s.began) < startAlertAfter {
		return
	}
	a := s.app
	s.worker = worker.New(worker.Options{
		Plugins: a.plugins.Host, Secrets: a.secrets, Events: a.output, Warn: a.say, Scheduler: noStore{}, Outputs: noStore{},
	})
	s.worker.SetConfig(s.cfg)
	s.finish = a.engine.AlertAtStart(ctx, s.worker, s.cfg, err)
}

func (s *startAlert) close(ctx context.Context) {
	if s.worker == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startAlertGrace)
	defer cancel()
	s.finish(ctx)
	s.worker.Close()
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
