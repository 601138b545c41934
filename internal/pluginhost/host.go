package pluginhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/multiplex"
)

// closeTimeout is the longest that Close waits, even if a callback or a process is stuck.
const closeTimeout = 10 * time.Second

var errClosed = errors.New("the scheduler is stopping")

// Options configure a Host. Only CopyDir is required. The callbacks may be called
// from several goroutines at once, and should return quickly.
type Options struct {
	// CopyDir is a private folder for the copies that drop-ins run from. New creates the folder, and
	// removes any files that an earlier Host left there.
	CopyDir string
	// Builtins are the plugins that this program serves when it is started with
	// the arguments "serve-plugin NAME". A drop-in of the same name wins, unless IsReserved is true.
	Builtins []string
	// Withheld names the environment variables that no plugin inherits, until
	// Withhold changes the list.
	Withheld []string

	// OnLoaded is called when a version becomes active.
	OnLoaded func(p *Plugin)
	// OnRejected is called by Watch when a file is rejected. It is not called again until the file's
	// content changes. The plugin's active version, if there is one, stays active.
	OnRejected func(name string, err error)
	// OnCrashed is called when a loaded plugin's process dies, hangs or fails to start.
	OnCrashed func(name string, err error)
	// OnOutput gets what a process prints outside any run. A chunk need not be a whole line.
	OnOutput func(name string, stderr bool, chunk []byte)

	// StartTimeout is how long a process has to start and describe itself. Default 5 s.
	StartTimeout time.Duration
	// CancelGrace is how long a cancelled run may take to end, unless its Start message sets another
	// limit. Default 4 s.
	CancelGrace time.Duration
	// HealthTimeout is how long a process with runs in progress may fail to answer health checks before
	// it is killed. Default 10 s.
	HealthTimeout time.Duration
	// IdleTimeout is how long to keep a process that was started only to read its schema and has had no
	// run. Default 30 s.
	IdleTimeout time.Duration
	// RejectDelay is how long a bad file must stay unchanged before OnRejected is
	// called, because the file may be half written. Default 2 s.
	RejectDelay time.Duration
	// RetryInterval is how often Watch loads a file again after a transient failure,
	// such as a slow start or a full disk. Default 1 minute.
	RetryInterval time.Duration

	// onlyWork disables BatchedWork. Only tests set it.
	onlyWork bool
}

func (o Options) withDefaults() Options {
	o.StartTimeout = cmp.Or(o.StartTimeout, 5*time.Second)
	o.CancelGrace = cmp.Or(o.CancelGrace, 4*time.Second)
	o.HealthTimeout = cmp.Or(o.HealthTimeout, 10*time.Second)
	o.IdleTimeout = cmp.Or(o.IdleTimeout, 30*time.Second)
	o.RejectDelay = cmp.Or(o.RejectDelay, 2*time.Second)
	o.RetryInterval = cmp.Or(o.RetryInterval, time.Minute)
	if o.OnLoaded == nil {
		o.OnLoaded = func(*Plugin) {}
	}
	if o.OnRejected == nil {
		o.OnRejected = func(string, error) {}
	}
	if o.OnCrashed == nil {
		o.OnCrashed = func(string, error) {}
	}
	if o.OnOutput == nil {
		o.OnOutput = func(string, bool, []byte) {}
	}
	return o
}

// Host owns every plugin process of one engine.
type Host struct {
	// Runnable counts the goroutines that are about to call Plugin.Run, and those that are about to resume in
	// Plugin.Run because a message has arrived. A caller that starts several runs at once can add their
	// goroutines, so that the runs are sent in one batch.
	Runnable multiplex.RunnableGoroutines

	opts   Options
	ctx    context.Context // Close cancels it.
	cancel context.CancelCauseFunc
	tasks  sync.WaitGroup
	lease  lease

	// Starting a run takes mu, so do nothing slow while holding it.
	mu     sync.RWMutex
	active map[string]*Plugin
	// loads has the latest load attempt for each plugin name.
	loads    map[string]*load
	withheld []string
}

// New returns a Host that has started nothing yet.
func New(opts Options) (*Host, error) {
	if opts.CopyDir == "" {
		return nil, errors.New("no folder is set for plugin copies")
	}
	dir, err := filepath.Abs(opts.CopyDir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("create the folder for plugin copies: %w", err)
	}
	opts.CopyDir = dir
	removeLeftovers(dir)
	h := &Host{opts: opts.withDefaults(), active: map[string]*Plugin{}, loads: map[string]*load{}, withheld: opts.Withheld}
	h.ctx, h.cancel = context.WithCancelCause(context.Background())
	return h, nil
}

// Names returns the sorted names of the built-ins, the loaded drop-ins, and the
// drop-ins that are in dir now, whether or not they work.
func (h *Host) Names(dir string) []string {
	names := append(dropInNames(dir), h.opts.Builtins...)
	names = slices.AppendSeq(names, maps.Keys(h.Active()))
	slices.Sort(names)
	return slices.Compact(names)
}

// Active returns the active version of each plugin that has been loaded.
func (h *Host) Active() map[string]*Plugin {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return maps.Clone(h.active)
}

// Describe returns the active version of a plugin. If there is none, it loads the plugin from dir.
// Concurrent calls share one load. If a file has failed to load, Describe returns the same error
// without a new attempt until the file changes.
func (h *Host) Describe(ctx context.Context, dir, name string) (*Plugin, error) {
	if p := h.activeVersion(name); p != nil {
		return p, nil
	}
	return h.loadFirstVersion(ctx, dir, name)
}

// Withhold replaces the list of environment variables that no plugin inherits.
// If the list has changed, new runs go to new processes. Runs in progress continue.
func (h *Host) Withhold(names []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if slices.Equal(names, h.withheld) {
		return
	}
	h.withheld = names
	for _, p := range h.active {
		h.activateLocked(p)
	}
}

// Close stops every process, which ends its runs, and removes the copies.
func (h *Host) Close() {
	h.mu.Lock()
	h.cancel(errClosed)
	h.mu.Unlock()
	callWithTimeout(closeTimeout, h.tasks.Wait)
	removeLeftovers(h.opts.CopyDir)
}

// activeVersion returns a plugin's active version, or nil if the plugin has not been loaded.
func (h *Host) activeVersion(name string) *Plugin {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.active[name]
}

// spawnLocked runs task on a goroutine that Close waits for. The caller holds h.mu,
// at least for reading. After Close, a task finds h.ctx cancelled and ends at once.
func (h *Host) spawnLocked(task func()) {
	if h.ctx.Err() != nil {
		go task()
		return
	}
	h.tasks.Go(task)
}
