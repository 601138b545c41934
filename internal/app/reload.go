package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/plugins/host"
)

// reloads is what the two watchers share.
type reloads struct {
	live atomic.Pointer[config.Config]
	// fileRejected and pluginRefused say that one is waiting for the other to change.
	fileRejected, pluginRefused atomic.Bool
	// pluginsChanged is set by a change since the file began to be judged.
	pluginsChanged atomic.Bool
	// config and plugins make their watcher look again.
	config, plugins chan struct{}
}

func newReloads() reloads {
	return reloads{config: make(chan struct{}, 1), plugins: make(chan struct{}, 1)}
}

func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// firstConfig returns the config to start with: the file, or else the last good one.
func (a *app) firstConfig(ctx context.Context, cfg *config.Config, src *config.Source, loadErr error) (*config.Config, error) {
	problems := a.judge(ctx, cfg, loadErr)
	if len(problems) == 0 {
		a.adopt(cfg)
		return cfg, nil
	}
	good, ok := a.state.goodFrom(src)
	if !ok {
		return nil, a.refuseToStart(problems)
	}
	a.adopt(good)
	a.reject(problems, "running the last good config instead, until the file is mended")
	return good, nil
}

func (a *app) refuseToStart(err error) error {
	if problems := problemsOf(err); problems != nil {
		a.reject(problems, "there is no good config to start with")
	}
	return err
}

func (a *app) watchConfig(ctx context.Context, seen *config.Source) {
	config.Watch(ctx, a.path, seen, a.reloads.config, func(cfg *config.Config, src *config.Source, err error) {
		a.reloads.pluginsChanged.Store(false)
		problems := a.judge(ctx, cfg, err)
		switch {
		case ctx.Err() != nil:
		case len(problems) > 0:
			a.reject(problems, "the config in force is unchanged")
			if a.reloads.pluginsChanged.Load() {
				poke(a.reloads.config) // The verdict may be stale already.
			}
		default:
			a.adopt(cfg)
			// Kept first, so that a config that was ever in force is there after a crash.
			a.keep(src)
			a.engine.Apply(cfg)
		}
	})
}

// judge returns everything that keeps a loaded config from coming into force.
func (a *app) judge(ctx context.Context, cfg *config.Config, loadErr error) config.Problems {
	problems := problemsOf(loadErr)
	if cfg == nil {
		return problems
	}
	faults, _ := a.plugins.check(ctx, cfg) // The host reports broken plugins itself.
	if live := a.reloads.live.Load(); live != nil && loadErr == nil {
		faults = append(faults, cfg.NeedsRestart(live)...)
	}
	return problems.Merge(faults)
}

func (a *app) reject(problems config.Problems, upshot string) {
	a.reloads.fileRejected.Store(true)
	a.say(event.Event{
		Kind: event.ConfigRejected, Error: problems.Error(), Count: int64(len(problems)),
		Note: fmt.Sprintf("%s is rejected; %s", a.path, upshot),
	})
}

// adopt readies everything but the engine for a config.
func (a *app) adopt(cfg *config.Config) {
	a.worker.SetConfig(cfg)
	a.reloads.fileRejected.Store(false)
	old := a.reloads.live.Swap(cfg)
	if a.reloads.pluginRefused.Swap(false) || old != nil && old.PluginDir != cfg.PluginDir {
		poke(a.reloads.plugins)
	}
}

func (a *app) keep(src *config.Source) {
	if err := a.state.keepGood(src); err != nil {
		a.say(event.Event{Kind: event.SchedulerError, Note: "the config cannot be kept for a start with a bad file", Error: err.Error()})
	}
}

// watchPlugins follows the live config's plugin folder.
func (a *app) watchPlugins(ctx context.Context) {
	for ctx.Err() == nil {
		watch, stop := context.WithCancel(ctx)
		go func() {
			defer stop()
			select {
			case <-a.reloads.plugins:
			case <-watch.Done():
			}
		}()
		a.plugins.Watch(watch, a.reloads.live.Load().PluginDir, a.retryFile)
		stop()
	}
}

func (a *app) retryFile() {
	a.reloads.pluginsChanged.Store(true)
	if a.reloads.fileRejected.Load() {
		poke(a.reloads.config)
	}
}

func (a *app) hostCallbacks(output func(name string, stderr bool, chunk []byte)) host.Options {
	return host.Options{
		Accept: a.acceptPlugin,
		OnLoaded: func(p *host.Plugin) {
			a.say(event.Event{Kind: event.PluginLoaded, Plugin: p.Name, Note: strings.TrimSpace("loaded the plugin " + p.Name + " " + p.Version)})
		},
		OnRejected: func(name string, err error) {
			a.say(event.Event{Kind: event.PluginRejected, Plugin: name, Error: err.Error()})
		},
		OnCrashed: func(name string, err error) {
			a.say(event.Event{Kind: event.PluginCrashed, Plugin: name, Error: err.Error()})
		},
		OnOutput: output,
	}
}

// acceptPlugin refuses a replacement that the live config's jobs could not run on.
func (a *app) acceptPlugin(candidate *host.Plugin) error {
	schema, err := schemaOf(candidate)
	if err != nil {
		return err
	}
	live := a.reloads.live.Load()
	var names []string
	for _, job := range live.Jobs {
		if !slices.Contains(names, job.Plugin) {
			names = append(names, job.Plugin)
		}
	}
	problems := live.CheckPlugins(names, func(name string) *data.Schema {
		if name == candidate.Name {
			return schema
		}
		return nil
	})
	if len(problems) == 0 {
		return nil
	}
	a.reloads.pluginRefused.Store(true)
	return fmt.Errorf("it rejects the config in force; give its jobs data that both versions take, or change both and restart:\n%w", problems)
}
