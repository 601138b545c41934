package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/plugins/host"
)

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
		a.plugins.Watch(watch, a.setup().Config.PluginDir, a.retryFile)
		stop()
	}
}

func (a *app) retryFile() {
	if a.cluster != nil {
		a.cluster.listPlugins()
	}
	a.reloads.pluginsChanged.Store(true)
	if a.setup().Rejected != nil {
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
	live := a.setup().Config
	problems := live.CheckPlugins(pluginsOf(live), func(name string) *data.Schema {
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
