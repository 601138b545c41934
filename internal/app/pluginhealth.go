package app

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

// probeInterval is how often to try starting a loaded plugin again after it has failed to start.
const probeInterval = 2 * time.Second

// pluginHealth tracks the loaded plugins that can no longer start, for example because a library was deleted.
type pluginHealth struct {
	// changed wakes probeCrashedPlugins when a plugin has crashed or has been loaded.
	changed wakeup

	mu sync.Mutex
	// crashed has the plugins that have crashed since the last probe. A probe checks that a plugin can start.
	crashed map[string]bool
	// failedProbe has the versions that failed their last probe, by name.
	failedProbe map[string]*pluginhost.Plugin
}

func newPluginHealth() pluginHealth {
	return pluginHealth{changed: newWakeup(), crashed: map[string]bool{}}
}

func (h *pluginHealth) recordCrash(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.crashed[name] = true
	h.changed.notify()
}

// takeNamesToProbe returns the plugins that have crashed since the last call, and the plugins that
// failed their last probe. It clears h.crashed.
func (h *pluginHealth) takeNamesToProbe() map[string]bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	names := h.crashed
	h.crashed = map[string]bool{}
	for name := range h.failedProbe {
		names[name] = true
	}
	return names
}

// probeCrashedPlugins checks after each crash that the plugin can still start, until ctx ends.
func (a *app) probeCrashedPlugins(ctx context.Context) {
	h := &a.pluginHealth
	for ctx.Err() == nil {
		active := a.plugins.Active()
		failed := map[string]*pluginhost.Plugin{}
		for name := range h.takeNamesToProbe() {
			if p := active[name]; p != nil && p.Probe(ctx) != nil {
				failed[name] = p
			}
		}
		h.mu.Lock()
		h.failedProbe = failed
		h.mu.Unlock()
		a.reportBrokenPlugins()

		var retry <-chan time.Time
		if len(failed) > 0 {
			retry = time.After(probeInterval)
		}
		select {
		case <-ctx.Done():
		case <-h.changed:
		case <-retry:
		}
	}
}

// reportBrokenPlugins tells the engine which plugins have no working version on this node.
func (a *app) reportBrokenPlugins() {
	h := &a.pluginHealth
	h.mu.Lock()
	defer h.mu.Unlock()
	active := a.plugins.Active()
	cfg := a.activeConfig()
	dir := cfg.PluginDir
	works := func(name string) bool {
		p := active[name]
		if p == nil {
			return a.plugins.UsesBuiltin(dir, name) // A built-in is loaded when it is first used.
		}
		_, err := compileSchemas(p)
		return err == nil && h.failedProbe[name] != p
	}
	a.engine.SetBrokenPlugins(fullNames(slices.DeleteFunc(a.plugins.Names(dir), works), active, cfg))
}
