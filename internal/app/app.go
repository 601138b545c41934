// Package app puts the parts together: the state folder, the store, the plugin
// host, the worker and the engine, and keeps them in step with the files.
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
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/secret"
	"github.com/sidereal-scheduler/sidereal/engine/worker"
)

// Options say what to run, and where.
type Options struct {
	ConfigPath string
	// StateDir is beside the config if it is empty.
	StateDir string
	// Events never blocks. Output gets what jobs print, and may slow the one that prints.
	Events, Output event.Sink
	// Signals brings SIGHUP, which reloads, and those that stop the scheduler.
	Signals <-chan os.Signal
}

// app is one running scheduler.
type app struct {
	path    string
	state   stateDir
	events  event.Sink
	plugins *plugins
	worker  *worker.Worker
	engine  *engine.Engine
	reloads reloads
}

// Run is the whole scheduler. It returns nil after an orderly shutdown, and
// config.Problems if it has no good config to start with.
func Run(ctx context.Context, opts Options) (err error) {
	secrets := secret.New()
	node, err := os.Hostname()
	if err != nil {
		return fmt.Errorf("name this node: %w", err)
	}
	a := &app{path: opts.ConfigPath, reloads: newReloads()}
	a.engine = engine.New(engine.Options{Events: secrets.Sink(opts.Events), Node: node})
	// Masked on the way in too, since the listeners' requests are stored.
	a.events = secrets.Sink(a.engine)
	if a.state, err = findState(opts.ConfigPath, opts.StateDir); err != nil {
		return err
	}
	cfg, src, loadErr := config.Load(a.path)
	if loadErr != nil && !a.state.exists() {
		// There is nothing to fall back on, so leave no folder behind.
		return a.refuseToStart(checkWithPlugins(ctx, cfg, loadErr))
	}
	unlock, err := a.state.lock()
	if err != nil {
		return err
	}
	defer unlock()

	callbacks := a.hostCallbacks(worker.PluginOutput(secrets, opts.Output))
	if a.plugins, err = openPlugins(a.state.pluginCopies(), callbacks); err != nil {
		return err
	}
	defer a.plugins.Close()
	a.worker = worker.New(worker.Options{Plugins: a.plugins.Host, Secrets: secrets, Events: opts.Output})

	if cfg, err = a.firstConfig(ctx, cfg, src, loadErr); err != nil {
		return err
	}
	store, err := a.openStore(ctx, cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	// Not before now, so that a start that the store refuses leaves the folder as it was.
	if !a.reloads.fileRejected.Load() {
		a.keep(src)
	}
	return a.serve(ctx, store, cfg, src, opts.Signals)
}

// serve runs the engine, with the watchers beside it.
func (a *app) serve(ctx context.Context, store engine.Store, cfg *config.Config, seen *config.Source, signals <-chan os.Signal) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	serving, stopServing := context.WithCancel(ctx)
	defer stopServing()
	watching, stopWatching := context.WithCancel(serving)
	defer stopWatching()

	tasks.Go(func() { a.watchConfig(watching, seen) })
	tasks.Go(func() { a.watchPlugins(watching) })
	tasks.Go(func() {
		for {
			select {
			case <-serving.Done():
				return
			case signal := <-signals:
				if signal == syscall.SIGHUP {
					poke(a.reloads.config)
				} else {
					stopWatching()
					a.engine.Stop()
				}
			}
		}
	})
	return a.engine.Run(ctx, store, a.worker, cfg)
}

// say publishes an event that the engine has no part in.
func (a *app) say(e event.Event) {
	e.Time = time.Now()
	a.events.Publish(e)
}
