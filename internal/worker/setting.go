package worker

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

// setting is what the worker has of one config.
type setting struct {
	config         weak.Pointer[config.Config]
	dir, pluginDir string
	rendered       sync.Map // *data.Value to rendering.
	// room bounds it, since data that is merged afresh for a run is never looked up again.
	room atomic.Int64
	// pinned is set when another config replaces this one. It holds the plugin
	// versions that were active until then.
	pinned atomic.Pointer[map[string]*pluginhost.Plugin]
}

// SetConfig must come before any run of that config. It reads its secrets, and
// activates the plugin versions that go with it. Calls must not overlap.
func (w *Worker) SetConfig(c *config.Config, plugins ...*pluginhost.Plugin) {
	w.opts.Secrets.Learn(c.Dir, c.Secrets, literalPasswords(c)...)
	if old := w.setting.Load(); old != nil {
		w.supersede(old)
	}
	w.opts.Plugins.Activate(plugins...)
	s := &setting{config: weak.Make(c), dir: c.Dir, pluginDir: c.PluginDir}
	s.room.Store(int64(4*len(c.Jobs) + 1024))
	w.setting.Store(s)
}

// supersede pins a config's plugin versions. The engine may still start runs of
// that config, until it has applied the next one.
func (w *Worker) supersede(s *setting) {
	s.pinned.Store(new(w.opts.Plugins.Active()))
	s.room.Store(0)
	s.rendered.Clear()
	if c := s.config.Value(); c != nil {
		w.superseded.Store(s.config, s)
		runtime.AddCleanup(c, func(key weak.Pointer[config.Config]) { w.superseded.Delete(key) }, s.config)
	}
}

// settingOf returns the setting of a run's config. Nil means the latest config.
func (w *Worker) settingOf(c *config.Config) *setting {
	latest := w.setting.Load()
	if c == nil || latest.config.Value() == c {
		return latest
	}
	if s, ok := w.superseded.Load(weak.Make(c)); ok {
		return s.(*setting)
	}
	return latest
}

// plugin returns the version of the plugin that goes with the call's config.
func (c *call) plugin(ctx context.Context) (*pluginhost.Plugin, error) {
	active, err := c.worker.opts.Plugins.Describe(ctx, c.setting.pluginDir, c.def.Plugin)
	// SetConfig pins before it activates, so this order cannot miss a replacement.
	if pinned := c.setting.pinned.Load(); pinned != nil && (*pinned)[c.def.Plugin] != nil {
		return (*pinned)[c.def.Plugin], nil
	}
	return active, err
}
