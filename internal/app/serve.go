package app

import (
	"context"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/tracing"
	"github.com/sidereal-scheduler/sidereal/internal/watch"
	"github.com/sidereal-scheduler/sidereal/internal/worker"
)

// lastSpans is how long a shutdown waits for a collector of traces.
const lastSpans = 2 * time.Second

// shutdown ends what has no place in one.
type shutdown struct {
	once  sync.Once
	begun <-chan struct{}
	begin context.CancelFunc
}

// serve runs the engine, with the API and the watchers beside it.
func (a *app) serve(ctx context.Context, store store.Store, seen *config.Source, opts *Options) error {
	cfg := a.setup().Config
	a.history = store
	defer a.startWorker(ctx, store, cfg)()
	a.files.init(watch.Options{Scheduler: a.engine, Seen: store.Files, Events: a.events, HoldsSecret: a.secrets.HoldsReference}, cfg)

	var tasks sync.WaitGroup
	defer tasks.Wait()
	serving, stopServing := context.WithCancel(ctx)
	defer stopServing()
	watching, stopWatching := context.WithCancel(serving)
	a.shutdown.begun, a.shutdown.begin = watching.Done(), stopWatching

	opening := a.standBy(opts.Standby, a.reloads.own.Load())
	closeAPI, err := a.openAPI(ctx, store)
	defer closeAPI()
	if err != nil {
		return err
	}
	tasks.Go(func() { a.keepOpen(serving) })
	tasks.Go(func() { a.heed(serving, opts.Signals) })
	tasks.Go(func() { a.watchConfig(watching, seen) })
	tasks.Go(func() { a.watchPlugins(watching) })
	tasks.Go(func() { a.files.run(watching) })
	tasks.Go(func() { a.awaitApplication(watching) })
	if opening != nil {
		a.engine.Post(opening...)
	}
	jobs := len(cfg.Jobs)
	tasks.Go(func() { a.returnMemory(watching, jobs) })
	if a.cluster != nil {
		// The database keeps nodes from repeating each other's runs, so this one's may finish.
		tasks.Go(func() { a.watchState(serving, func() { a.stop(false) }) })
		return a.cluster.run(ctx, opening)
	}
	running, halt := context.WithCancel(ctx)
	defer halt()
	tasks.Go(func() { a.watchState(serving, halt) })
	a.files.lead(true)
	return a.engine.Run(running, guardedStore{timedStore{store, a.metrics}, a}, a.worker, cfg)
}

// startWorker returns what ends the worker, once its runs have ended.
func (a *app) startWorker(ctx context.Context, store store.Store, cfg *config.Config) (end func()) {
	trace, flush, err := tracing.Setup(ctx)
	if err != nil {
		a.say(event.Event{Kind: event.SchedulerError, Note: "no traces are sent", Error: err.Error()})
	}
	a.worker = worker.New(worker.Options{
		Plugins: a.plugins.Host, Secrets: a.secrets, Events: a.output,
		Warn: a.say, Scheduler: a.engine, Outputs: store, Trace: trace,
	})
	a.worker.SetConfig(cfg)
	return func() {
		a.worker.Close()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSpans)
		defer cancel()
		_ = flush(ctx) // The log has had its last line.
	}
}

func (a *app) heed(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case signal := <-signals:
			if signal == syscall.SIGHUP {
				poke(a.reloads.config)
			} else {
				a.stop(a.stopping())
			}
		}
	}
}

// stop begins a shutdown, if none has begun. With now, it cancels the runs in progress.
func (a *app) stop(now bool) {
	a.shutdown.once.Do(func() {
		a.shutdown.begin()
		a.engine.Stop()
	})
	if now {
		a.engine.Stop()
	}
}

func (a *app) stopping() bool {
	select {
	case <-a.shutdown.begun:
		return true
	default:
		return false
	}
}
