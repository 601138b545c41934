package app

import (
	"slices"
	"sync"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// pluginRejections has the names of the plugins for which plugin.rejected was published, until the engine is told that
// the rejection has ended.
type pluginRejections struct {
	mu    sync.Mutex
	names []string
}

// reportRejectedPlugin publishes plugin.rejected.
func (a *app) reportRejectedPlugin(name string, err error) {
	r := &a.pluginRejections
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.names, name) {
		r.names = append(r.names, name)
	}
	a.publish(event.Event{Kind: event.PluginRejected, Plugin: name, Error: err.Error()})
}

// reportResolvedPluginRejections tells the engine of the plugins that are no longer rejected, for example because their files were
// deleted. The engine then stops repeating their alerts.
func (a *app) reportResolvedPluginRejections() {
	r := &a.pluginRejections
	r.mu.Lock()
	reported := slices.Clone(r.names)
	r.mu.Unlock()
	if len(reported) == 0 {
		return
	}
	rejected := a.rejectedPlugins() // This takes the plugin host's lock, so it is called without r.mu.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.names = slices.DeleteFunc(r.names, func(name string) bool {
		stillRejected := slices.ContainsFunc(rejected, func(p client.RejectedPlugin) bool { return p.Name == name })
		ended := slices.Contains(reported, name) && !stillRejected
		if ended {
			a.engine.EndRejection(name)
		}
		return ended
	})
}
