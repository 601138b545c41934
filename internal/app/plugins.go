package app

import (
	"context"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/internal/worker"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
)

// newPluginHost returns a host that publishes an event when a plugin is loaded, is rejected or crashes.
func (a *app) newPluginHost(file loadedFile) (*pluginhost.Host, error) {
	return pluginhost.New(pluginhost.Options{
		CopyDir:  a.state.pluginCopies(),
		Builtins: builtin.Names(),
		Withheld: a.withheldAtStart(file),
		OnLoaded: func(p *pluginhost.Plugin) {
			a.publish(event.Event{Kind: event.PluginLoaded, Plugin: p.Name, Note: strings.TrimSpace("loaded the plugin " + p.Name + " " + p.Version)})
			a.pluginHealth.changed.notify()
		},
		OnRejected: a.reportRejectedPlugin,
		OnCrashed: func(name string, err error) {
			a.publish(event.Event{Kind: event.PluginCrashed, Plugin: name, Error: err.Error()})
			a.pluginHealth.recordCrash(name)
		},
		OnOutput: worker.PluginOutput(a.secrets, a.output),
	})
}

// watchPluginFolder watches the active config's plugin folder until ctx ends.
func (a *app) watchPluginFolder(ctx context.Context) {
	for ctx.Err() == nil {
		untilDirChanges, cancel := context.WithCancel(ctx)
		go func() {
			defer cancel()
			select {
			case <-a.reloads.pluginDirChanged:
			case <-untilDirChanges.Done():
			}
		}()
		a.plugins.Watch(untilDirChanges, a.activeConfig().PluginDir, a.onPluginFilesChanged)
		cancel()
	}
}

func (a *app) onPluginFilesChanged() {
	if a.cluster != nil {
		a.cluster.refreshPlugins()
	}
	a.pluginHealth.changed.notify()
	a.reloads.checkCandidates.notify()
	a.retryRejectedConfig()
	a.reportResolvedPluginRejections()
}

// rejectedPlugins lists the files in the plugin folder that failed to load or were rejected.
func (a *app) rejectedPlugins() []client.RejectedPlugin {
	var list []client.RejectedPlugin
	for _, r := range a.plugins.Rejections(a.activeConfig().PluginDir) {
		list = append(list, client.RejectedPlugin{Name: r.Name, Since: client.Time{Time: r.Since}, Error: r.Err.Error(), OlderActive: r.OlderActive})
	}
	return list
}

func pluginsUsedBy(cfg *config.Config) (names []string) {
	for _, job := range cfg.Jobs {
		if !slices.Contains(names, job.Plugin) {
			names = append(names, job.Plugin)
		}
	}
	return names
}
