package app

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
)

// reprobeEvery is how often a loaded plugin that would not start is tried again.
const reprobeEvery = 2 * time.Second

// pluginHealth tracks the loaded plugins that can no longer start, as when a library that they need is gone.
type pluginHealth struct {
	// changes wakes probeCrashedPlugins, when a plugin has crashed or has been loaded.
	changes chan struct{}

	mu sync.Mutex
	// crashed are the names to probe, and unstartable the versions that have failed a probe.
	crashed     map[string]bool
	unstartable map[string]*pluginhost.Plugin
}

func newPluginHealth() *pluginHealth {
	return &pluginHealth{changes: make(chan struct{}, 1), crashed: map[string]bool{}}
}

func (h *pluginHealth) noteCrash(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.crashed[name] = true
	poke(h.changes)
}

// takeSuspects returns the plugins that have crashed since the last call, or failed their last probe.
func (h *pluginHealth) takeSuspects() map[string]bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	suspects := h.crashed
	h.crashed = map[string]bool{}
	for name := range h.unstartable {
		suspects[name] = true
	}
	return suspects
}

// probeCrashedPlugins checks that a plugin can still start after each crash, until ctx ends.
func (a *app) probeCrashedPlugins(ctx context.Context) {
	h := a.plugins.health
	for ctx.Err() == nil {
		active, unstartable := a.plugins.Active(), map[string]*pluginhost.Plugin{}
		for name := range h.takeSuspects() {
			if p := active[name]; p != nil && p.Probe(ctx) != nil {
				unstartable[name] = p
			}
		}
		h.mu.Lock()
		h.unstartable = unstartable
		h.mu.Unlock()
		a.reportBrokenPlugins()

		var retry <-chan time.Time
		if len(unstartable) > 0 {
			retry = time.After(reprobeEvery)
		}
		select {
		case <-ctx.Done():
		case <-h.changes:
		case <-retry:
		}
	}
}

// reportBrokenPlugins tells the engine which plugins have no working version on this node.
func (a *app) reportBrokenPlugins() {
	h := a.plugins.health
	h.mu.Lock()
	defer h.mu.Unlock()
	active := a.plugins.Active()
	works := func(name string) bool {
		p := active[name]
		if p == nil {
			return slices.Contains(builtin.Names(), name) // It is loaded at its first use.
		}
		_, err := schemaOf(p)
		return err == nil && h.unstartable[name] != p
	}
	a.engine.SetBrokenPlugins(slices.DeleteFunc(a.plugins.Names(a.setup().Config.PluginDir), works))
}
