// Package app puts the parts together: the state folder, the store, the plugin
// host, the worker and the engine, and keeps them in step with the files.
package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/metrics"
	"github.com/sidereal-scheduler/sidereal/internal/server"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/worker"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// Options say what to run, and where.
type Options struct {
	ConfigPath string
	// StateDir is beside the config if it is empty.
	StateDir string
	// Node overrides scheduler.node, so that replicas can share one file.
	Node string
	// Standby starts nothing until an operator says so.
	Standby bool
	// Events never blocks. Output gets what jobs print, and may slow the one that prints.
	Events, Output event.Sink
	// Signals brings SIGHUP, which reloads, and those that stop the scheduler.
	Signals <-chan os.Signal
}

// app is one running scheduler.
type app struct {
	path    string
	state   stateDir
	secrets *secret.Keeper
	// events masks what it is given. What goes to output is masked already.
	events, output event.Sink
	feed           server.Feed
	metrics        *metrics.Metrics
	engine         *engine.Engine
	plugins        *plugins
	reloads        reloads
	upgrades       upgrades
	withheld       withheld
	standby        standby
	shutdown       shutdown
	stateWatch     stateWatch

	// These need the store.
	history store.History
	worker  *worker.Worker
	files   files
	access  access
	// cluster is nil unless the store is PostgreSQL.
	cluster *cluster
}

func newApp(opts *Options) *app {
	a := &app{path: opts.ConfigPath, secrets: secret.New(), reloads: newReloads()}
	a.engine = engine.New(engine.Options{})
	a.metrics = metrics.New(metrics.Options{Scheduler: a.engine})
	a.engine.Events = a.secrets.Sink(sinks{opts.Events, a.metrics, &a.feed})
	// Masked on the way in too, since the listeners' requests are stored.
	a.events, a.output = a.secrets.Sink(a.engine), sinks{&a.feed, opts.Output}
	return a
}

// Run is the whole scheduler. It returns nil after an orderly shutdown, and
// config.Problems if it has no good config to start with.
func Run(ctx context.Context, opts Options) (err error) {
	a := newApp(&opts)
	a.state, err = findState(opts.ConfigPath, opts.StateDir)
	if err != nil {
		return err
	}
	cfg, src, loadErr := config.Load(a.path)
	if loadErr != nil && !a.state.exists() && !namesCluster(cfg) {
		// There is nothing to fall back on, so leave no folder behind.
		return a.refuseToStart(checkWithPlugins(ctx, cfg, loadErr))
	}
	a.stateWatch.lock, err = a.state.lock("stop it, or give this one its own --state-dir")
	if err != nil {
		return err
	}
	defer a.stateWatch.lock.Release()

	callbacks := a.hostCallbacks(worker.PluginOutput(a.secrets, a.output))
	callbacks.Withheld = a.withheldAtStart(cfg, src, loadErr)
	a.plugins, err = openPlugins(a.state.pluginCopies(), callbacks)
	if err != nil {
		return err
	}
	defer a.plugins.Close()

	cfg, err = a.firstConfig(ctx, cfg, src, loadErr)
	if err != nil {
		return err
	}
	a.engine.Node, err = nodeName(opts.Node, cfg)
	if err != nil {
		return err
	}
	store, err := a.openStore(ctx, cfg, src, opts.Signals)
	if errors.Is(err, errCalledOff) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	// The wait for a database may have been long enough for the folder to change.
	if _, err := a.checkStore(ctx, 0); err != nil {
		return err
	}
	// Not before now, so that a start that the store refuses leaves the folder as it was.
	if a.setup().Rejected == nil {
		a.keep(src)
	} else {
		a.watchLastGood(src)
	}
	err = a.serve(ctx, store, src, &opts)
	// If the state folder ended the engine, its error says why.
	return cmp.Or(a.closeState(ctx), err)
}

// say publishes an event that the engine has no part in.
func (a *app) say(e event.Event) {
	e.Time = time.Now()
	a.events.Publish(e)
}

// sinks gives each event to them all.
type sinks []event.Sink

func (s sinks) Publish(events ...event.Event) {
	for _, sink := range s {
		sink.Publish(events...)
	}
}

// complaint logs a fault that is tried again and again: once, and then when it changes.
type complaint struct{ last string }

func (c *complaint) report(a *app, err error, note string) {
	var text string
	if err != nil {
		text = err.Error()
	}
	if text != "" && text != c.last {
		a.say(event.Event{Kind: event.SchedulerError, Note: note, Error: text})
	}
	c.last = text
}
