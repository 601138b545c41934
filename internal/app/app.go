package app

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/metrics"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/internal/server"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/systemd"
	"github.com/sidereal-scheduler/sidereal/internal/worker"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// Options configure Run.
type Options struct {
	ConfigPath string
	// StateDir defaults to .sidereal beside the config.
	StateDir string
	// Node overrides scheduler.node, so that replicas can share one file.
	Node string
	// Labels let jobs choose this node with run_on.
	Labels config.Labels
	// Standby starts the scheduler on standby. No job runs until an operator ends the standby.
	Standby bool
	// Events gets the scheduler's events, and must not block.
	Events event.Sink
	// Output gets what jobs print. It may block, which slows the job that prints.
	Output event.Sink
	// Signals delivers SIGHUP, which reloads the config. Any other signal stops the scheduler.
	Signals <-chan os.Signal
	// Systemd is told when the scheduler is ready, alive and stopping.
	Systemd systemd.Notifier
}

// app is one running scheduler.
type app struct {
	opts    Options
	secrets *secret.Keeper
	// The events sink masks secrets. Code that publishes to the output sink must mask secrets itself.
	events, output   event.Sink
	feed             server.Feed
	metrics          *metrics.Metrics
	engine           *engine.Engine
	plugins          *pluginhost.Host
	pluginHealth     pluginHealth
	pluginRejections pluginRejections
	state            stateDir
	guard            *stateGuard
	configs          configs
	reloads          reloadState
	withheld         withheldVariables
	waitFor          applicationWait
	shutdown         shutdownState
	// hasStartedBefore is true if the state folder shows that this is not the first start.
	hasStartedBefore bool

	// These are set once the store is open.
	history       store.Reader
	worker        *worker.Worker
	watchTriggers *watchTriggers
	api           apiServer
	// cluster is nil unless the store is PostgreSQL.
	cluster *clusterMember
}

func newApp(opts Options, state stateDir) *app {
	a := &app{opts: opts, state: state, secrets: secret.New(), reloads: newReloadState(), pluginHealth: newPluginHealth()}
	a.engine = engine.New(engine.Options{Labels: opts.Labels})
	a.metrics = metrics.New(metrics.Options{Scheduler: a.engine})
	a.engine.Events = a.secrets.Sink(multiSink{opts.Events, a.metrics, &a.feed})
	// Secrets are also masked before events reach the engine, because the engine stores each event that
	// matches a listener.
	a.events = a.secrets.Sink(a.engine)
	a.output = multiSink{&a.feed, opts.Output}
	return a
}

// Run runs the scheduler. It returns nil after an orderly shutdown, and
// config.Problems if it has no valid config to start with.
func Run(ctx context.Context, opts Options) (err error) {
	state, err := findStateDir(opts.ConfigPath, opts.StateDir)
	if err != nil {
		return err
	}
	a := newApp(opts, state)
	var file loadedFile
	file.cfg, file.src, file.err = a.reloads.loader.Load(opts.ConfigPath)
	if file.err != nil && !state.exists() && !identifiesCluster(file.cfg) {
		// There is no config to fall back on. Stop before the state folder is created.
		return a.failStart(checkWithTemporaryHost(ctx, file.cfg, file.err))
	}
	lock, err := state.lock("stop it, or give this one its own --state-dir")
	if err != nil {
		return err
	}
	defer lock.Release()
	a.hasStartedBefore = state.hasDatabase() || pathExists(state.lastGood())
	a.guard = &stateGuard{dir: state, lock: lock, publish: a.publish, isStopping: a.isStopping}

	a.plugins, err = a.newPluginHost(file)
	if err != nil {
		return err
	}
	defer a.plugins.Close()

	cfg, err := a.chooseStartConfig(ctx, file)
	if err != nil {
		return err
	}
	a.engine.Node, err = a.nodeName(cfg)
	if err != nil {
		return err
	}
	opened, err := a.openStore(ctx, cfg, file.src)
	if errors.Is(err, errStoppedDuringStart) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	// The state folder may have changed during a long wait for the database.
	if _, err := a.guard.checkStore(ctx, 0); err != nil {
		return err
	}
	// The last good config is saved only after the store has opened, so that a start that fails on the
	// store does not replace it.
	if a.configState().Rejected == nil {
		a.engine.SetPreviousConfig(a.previousConfig(file))
		a.guard.saveLastGood(file.src)
	} else {
		a.guard.protectLastGood(file.src)
	}
	err = a.serve(ctx, opened, file.src)
	// If a problem with the state folder stopped the engine, that is the error to report.
	return cmp.Or(a.guard.close(ctx), err)
}

// wakeup tells a goroutine that it has work. Several notifications may count as one.
type wakeup chan struct{}

func newWakeup() wakeup { return make(wakeup, 1) }

// notify wakes the goroutine without blocking.
func (w wakeup) notify() {
	select {
	case w <- struct{}{}:
	default:
	}
}
