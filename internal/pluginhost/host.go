// Package pluginhost finds, starts, supervises and swaps plugin processes.
//
// A Host knows plugins by name. Each name has one version in force, a Plugin,
// which starts a process when a run needs one. A newer version is a candidate
// until the caller has validated it and calls Activate.
package pluginhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// closeTimeout bounds Close, even if a callback or a process is stuck.
const closeTimeout = 10 * time.Second

var errClosed = errors.New("the scheduler is stopping")

// Options configure a Host. Only CopyDir is needed. The callbacks may be called
// from several goroutines at once, and should be quick.
type Options struct {
	// CopyDir is a private folder for the copies that drop-ins run from. It is
	// made if need be, and what an earlier Host left in it is removed.
	CopyDir string
	// Builtins are the plugins that this program serves when it is started with
	// the arguments "serve-plugin NAME".
	Builtins []string
	// Withheld names the environment variables that no plugin inherits, until
	// Withhold changes the list.
	Withheld []string

	// OnLoaded hears that a version has come into force.
	OnLoaded func(p *Plugin)
	// OnRejected hears from Watch, once for each bad content, that a file was
	// refused. The version in force, if any, stays.
	OnRejected func(name string, err error)
	// OnCrashed hears that a loaded plugin's process died, hung or would not start.
	OnCrashed func(name string, err error)
	// OnOutput gets what a process prints outside any run, cut anywhere.
	OnOutput func(name string, stderr bool, chunk []byte)

	// StartTimeout is how long a process has to describe itself. Default 5 s.
	StartTimeout time.Duration
	// CancelGrace is how long a cancelled run has to end. Default 4 s.
	CancelGrace time.Duration
	// HealthTimeout is how long a process with runs may be silent. Default 10 s.
	HealthTimeout time.Duration
	// IdleTimeout is how long a process that was started only to be described
	// waits for a first run. Default 30 s.
	IdleTimeout time.Duration
	// RejectDelay is how long a bad file must stay unchanged before OnRejected
	// hears of it, since it may be half written. Default 2 s.
	RejectDelay time.Duration
	// RetryInterval is how often Watch tries a file again whose refusal may
	// pass: it was slow to start, or could not be copied. Default 1 minute.
	RetryInterval time.Duration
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
	opts  Options
	ctx   context.Context // Ends at Close.
	close context.CancelCauseFunc
	tasks sync.WaitGroup
	lease lease
	seed  maphash.Seed

	mu       sync.RWMutex
	inForce  map[string]*Plugin
	loads    map[string]*load // The latest for each name.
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
		return nil, fmt.Errorf("make the folder for plugin copies: %w", err)
	}
	opts.CopyDir = dir
	removeLeftovers(dir)
	h := &Host{opts: opts.withDefaults(), seed: maphash.MakeSeed(), inForce: map[string]*Plugin{}, loads: map[string]*load{}}
	h.withheld = opts.Withheld
	h.ctx, h.close = context.WithCancelCause(context.Background())
	return h, nil
}

// Names lists, in order, the built-ins, the drop-ins that are loaded, and those
// that are in dir now, working or not.
func (h *Host) Names(dir string) []string {
	names := append(dropIns(dir), h.opts.Builtins...)
	h.mu.RLock()
	names = slices.AppendSeq(names, maps.Keys(h.inForce))
	h.mu.RUnlock()
	slices.Sort(names)
	return slices.Compact(names)
}

// Describe returns the version in force of a plugin, first loading it from dir
// if there is none. Calls at the same time share one load, and a file that has
// failed fails at once until it changes.
func (h *Host) Describe(ctx context.Context, dir, name string) (*Plugin, error) {
	h.mu.RLock()
	p := h.inForce[name]
	h.mu.RUnlock()
	if p != nil {
		return p, nil
	}
	return h.loadFirst(ctx, dir, name)
}

// Close ends every process, and with them any runs, and removes the copies.
func (h *Host) Close() {
	h.mu.Lock()
	h.close(errClosed)
	h.mu.Unlock()
	within(closeTimeout, h.tasks.Wait)
	removeLeftovers(h.opts.CopyDir)
}

// spawn runs a task that Close waits for. After Close, tasks have nothing to
// wait for: they see at once that the Host's context has ended.
func (h *Host) spawn(task func()) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if h.ctx.Err() != nil {
		go task()
		return
	}
	h.tasks.Go(task)
}

func (h *Host) isBuiltin(name string) bool { return slices.Contains(h.opts.Builtins, name) }

// within calls f, but waits for it no longer than limit.
func within(limit time.Duration, f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	await(done, limit)
}

// await reports whether done is closed within limit.
func await(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
