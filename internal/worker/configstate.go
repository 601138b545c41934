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

// configState is the worker's state for one config.
type configState struct {
	// config is nil once another config replaces this one, so that it can be freed when no run uses it.
	// It is not a weak pointer, because reading one can block until a garbage collection ends.
	config         atomic.Pointer[config.Config]
	dir, pluginDir string
	// dirBytes is dir as a Start message has it.
	dirBytes []byte
	// rendered caches data that has no references. It maps *data.Value to renderedData.
	rendered sync.Map
	// cacheSpace is how many more entries rendered may get. It needs a limit, because
	// data that is merged for one run is never looked up again.
	cacheSpace atomic.Int64
	// pinned is set when another config replaces this one. It holds the plugin
	// versions that were active until then.
	pinned atomic.Pointer[map[string]*pluginhost.Plugin]
}

// SetConfig reads a config's secrets, and activates the plugin versions that go with it.
// Call it before any run of that config. Calls must not overlap. It does not delay runs.
func (w *Worker) SetConfig(c *config.Config, plugins ...*pluginhost.Plugin) {
	w.opts.Secrets.Learn(c.Dir, c.Secrets, literalSecretsOfConfig(c)...)
	if old := w.configState.Load(); old != nil {
		w.supersede(old)
	}
	w.opts.Plugins.Activate(plugins...)
	s := &configState{dir: c.Dir, dirBytes: []byte(c.Dir), pluginDir: c.PluginDir}
	s.config.Store(c)
	s.cacheSpace.Store(int64(4*len(c.Jobs) + 1024))
	w.configState.Store(s)
}

// supersede pins a config's plugin versions. The engine may still start runs of
// that config, until it has applied the next one.
func (w *Worker) supersede(s *configState) {
	s.pinned.Store(new(w.opts.Plugins.Active()))
	s.cacheSpace.Store(0)
	s.rendered.Clear()
	c := s.config.Load()
	key := weak.Make(c)
	w.superseded.Store(key, s)
	runtime.AddCleanup(c, func(key weak.Pointer[config.Config]) { w.superseded.Delete(key) }, key)
	s.config.Store(nil)
}

// configStateOf returns the state for a run's config. Nil means the latest config.
func (w *Worker) configStateOf(c *config.Config) *configState {
	latest := w.configState.Load()
	if c == nil || latest.config.Load() == c {
		return latest
	}
	if s, ok := w.superseded.Load(weak.Make(c)); ok {
		return s.(*configState)
	}
	return latest
}

// plugin returns the version of the plugin that goes with the call's config.
func (c *call) plugin(ctx context.Context) (*pluginhost.Plugin, error) {
	name, _ := config.SplitPlugin(c.definition.Plugin)
	active, err := c.worker.opts.Plugins.Describe(ctx, c.configState.pluginDir, name)
	// SetConfig pins the old versions before it activates new ones. If active is too new, pinned is therefore already set.
	if pinned := c.configState.pinned.Load(); pinned != nil && (*pinned)[name] != nil {
		return (*pinned)[name], nil
	}
	return active, err
}

// jobType returns the call's job type, or "" if its plugin key has none.
func (c *call) jobType() string {
	_, jobType := config.SplitPlugin(c.definition.Plugin)
	return jobType
}
