package app

import (
	"context"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/tracing"
	"github.com/sidereal-scheduler/sidereal/internal/watch"
	"github.com/sidereal-scheduler/sidereal/internal/worker"
)

// traceFlushTimeout is how long a shutdown waits for the trace collector.
const traceFlushTimeout = 2 * time.Second

// serve runs the engine, the API and the watchers until the engine stops.
// The initial argument is the content that the config file had at startup.
func (a *app) serve(ctx context.Context, opened store.Store, initial *config.Source) error {
	cfg := a.activeConfig()
	a.history = opened
	stopWorker := a.startWorker(ctx, opened, cfg)
	defer stopWorker()
	a.watchTriggers = newWatchTriggers(cfg, watch.Options{
		Scheduler: a.engine, Seen: opened.Files, Events: a.events, HoldsSecret: a.secrets.HoldsReference,
	})

	var tasks sync.WaitGroup
	defer tasks.Wait()
	// untilStopped ends when the engine has stopped. untilShutdown ends earlier, when a shutdown begins.
	untilStopped, cancel := context.WithCancel(ctx)
	defer cancel()
	untilShutdown, beginShutdown := context.WithCancel(untilStopped)
	a.shutdown.begun = untilShutdown.Done()
	a.shutdown.begin = beginShutdown

	initialCommands := a.beginStandby()
	err := a.openAPI(ctx)
	defer a.api.server.Close()
	defer cancel() // Close removes the socket. The state guard must stop first, or it would report the socket as deleted.
	if err != nil {
		return err
	}
	tasks.Go(func() { a.keepAPIUpdated(untilStopped) })
	tasks.Go(func() { a.handleSignals(untilStopped) })
	tasks.Go(func() { a.notifySystemd(untilStopped) })
	tasks.Go(func() { a.watchConfig(untilShutdown, initial) })
	tasks.Go(func() { a.watchPluginFolder(untilShutdown) })
	tasks.Go(func() { a.validateCandidates(untilShutdown) })
	tasks.Go(func() { a.probeCrashedPlugins(untilShutdown) })
	tasks.Go(func() { a.watchTriggers.run(untilShutdown) })
	tasks.Go(func() { a.waitForApplication(untilShutdown) })
	if initialCommands != nil {
		a.engine.Post(initialCommands...)
	}
	tasks.Go(func() { a.freeMemoryAfterLoads(untilShutdown) })
	if a.cluster != nil {
		// The database keeps nodes from repeating each other's runs. So if this node loses its state folder,
		// it can shut down normally and let its runs finish.
		tasks.Go(func() { a.guard.watch(untilStopped, func() { a.stop(false) }) })
		return a.cluster.run(ctx, initialCommands)
	}
	engineCtx, abortEngine := context.WithCancel(ctx)
	defer abortEngine()
	tasks.Go(func() { a.guard.watch(untilStopped, abortEngine) })
	a.watchTriggers.setLeading(true)
	return a.engine.Run(engineCtx, guardedStore{timedStore{opened, a.metrics}, a.guard}, a.worker, cfg)
}

// startWorker sets up tracing and creates the worker. Call the returned function after the last run has ended.
func (a *app) startWorker(ctx context.Context, opened store.Store, cfg *config.Config) (stop func()) {
	trace, flush, err := tracing.Setup(ctx)
	if err != nil {
		a.publish(event.Event{Kind: event.SchedulerError, Note: "no traces are sent", Error: err.Error()})
	}
	a.worker = worker.New(worker.Options{
		Plugins: a.plugins, Secrets: a.secrets, Events: a.output, StateDir: string(a.state),
		Warn: a.publish, Scheduler: service.WithSuggestions(a.engine), Outputs: opened, Trace: trace,
	})
	a.worker.SetConfig(cfg)
	return func() {
		a.worker.Close()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), traceFlushTimeout)
		defer cancel()
		_ = flush(ctx) // An error cannot be reported, because the scheduler's last event has been logged.
	}
}
