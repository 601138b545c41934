package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// load is one attempt to start a plugin and read its schema.
type load struct {
	name string
	// file is zero for a built-in.
	file   fswatch.Stamp
	cancel context.CancelCauseFunc
	// previousErr is the error of the previous load of the same file, if this load is a retry.
	previousErr error
	// firstTriedAt is when the first attempt to load this file began. A retry keeps the value.
	firstTriedAt time.Time

	// plugin is the version that was loaded from the file. rejection is the reason that was given to
	// Host.Reject, or nil. Host.mu guards both fields.
	plugin    *Plugin
	rejection error

	done    chan struct{} // The fields below are set when it is closed.
	digest  uint64
	err     error
	endedAt time.Time
}

// transientError marks a failure that may not happen again with the same file.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// isFor reports whether l has, or will have, a result for file. l may be nil.
func (l *load) isFor(file fswatch.Stamp) bool {
	return l != nil && l.file == file && (!isClosed(l.done) || !errors.Is(l.err, errFileChanged))
}

// hasFailed reports whether l has ended with an error. l may be nil.
func (l *load) hasFailed() bool { return l != nil && isClosed(l.done) && l.err != nil }

// hasTransientFailure reports whether l has failed, and a retry might succeed.
func (l *load) hasTransientFailure() bool {
	return l.hasFailed() && errors.As(l.err, new(transientError))
}

// isRetryDue reports whether l ended in a transient failure, and the given interval has passed since then.
func (l *load) isRetryDue(interval time.Duration) bool {
	return l.hasTransientFailure() && time.Since(l.endedAt) >= interval
}

// wait waits for the load to end. It returns an error only if ctx ends first.
func (l *load) wait(ctx context.Context) error {
	select {
	case <-l.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (h *Host) lastLoad(name string) *load {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.loads[name]
}

// loadFirstVersion loads and returns a plugin that has no active version. It tries again if the file
// changes during the load.
func (h *Host) loadFirstVersion(ctx context.Context, dir, name string) (*Plugin, error) {
	const maxTries = 4
	var file fswatch.Stamp
	for range maxTries {
		file = fswatch.Stamp{}
		if !h.loadsBuiltin(dir, name) {
			var err error
			file, err = findDropIn(dir, name)
			if err != nil {
				return nil, err
			}
		}
		l := h.joinFirstLoad(ctx, name, file)
		if l != nil {
			// Do not wait for a load that is retrying a failed file. A plugin that hangs at startup would delay every caller.
			if l.file == file && l.previousErr != nil && !isClosed(l.done) {
				return nil, l.previousErr
			}
			if err := l.wait(ctx); err != nil {
				return nil, err
			}
		}
		if p := h.activeVersion(name); p != nil {
			return p, nil
		}
		if l.isFor(file) {
			return nil, l.err
		}
	}
	return nil, fmt.Errorf("cannot load %s: %w", file.Path, errFileChanged)
}

// joinFirstLoad returns the load that Describe should wait for, and starts one if
// necessary. It returns nil if a version has become active in the meantime.
func (h *Host) joinFirstLoad(ctx context.Context, name string, file fswatch.Stamp) *load {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := h.loads[name]
	switch {
	case h.active[name] != nil:
		return nil
	case last != nil && !isClosed(last.done):
		return last
	case last.isFor(file) && !last.isBuiltin(): // A built-in has no file that could change, so it is always retried.
		return last
	}
	// Other callers share the load, so it must outlive ctx.
	return h.startLoadLocked(context.WithoutCancel(ctx), name, file, false)
}

// ensureLoad returns the plugin's last load if that load was for the same file. Otherwise it starts a new load.
func (h *Host) ensureLoad(ctx context.Context, name string, file fswatch.Stamp) *load {
	h.mu.Lock()
	defer h.mu.Unlock()
	if last := h.loads[name]; last.isFor(file) {
		return last
	}
	return h.startLoadLocked(ctx, name, file, false)
}

// startLoadLocked starts a load, and cancels the previous load of the same name. If the file has
// the same content as the active version, the load reuses that version, unless force is set.
func (h *Host) startLoadLocked(ctx context.Context, name string, file fswatch.Stamp, force bool) *load {
	l := &load{name: name, file: file, firstTriedAt: time.Now(), done: make(chan struct{})}
	ctx, l.cancel = context.WithCancelCause(ctx)
	if last := h.loads[name]; last != nil {
		last.cancel(errFileChanged)
		if last.plugin != nil {
			last.plugin.dropCandidateLocked()
		}
		if !force && !l.isBuiltin() && last.file == file && last.hasTransientFailure() {
			l.previousErr = last.err
			l.firstTriedAt = last.firstTriedAt
		}
	}
	h.loads[name] = l
	var reusable *Plugin
	if !force {
		reusable = h.active[name]
	}
	h.spawnLocked(func() { h.runLoad(ctx, l, reusable) })
	return l
}

// runLoad does a load and records its outcome.
func (h *Host) runLoad(ctx context.Context, l *load, reusable *Plugin) {
	defer close(l.done)
	defer l.cancel(nil)
	err := h.loadPlugin(ctx, l, reusable)
	l.endedAt = time.Now()
	if err == nil {
		return
	}
	if ctx.Err() != nil {
		err = errFileChanged
	}
	if l.isBuiltin() {
		l.err = fmt.Errorf("cannot start the built-in plugin %q: %w", l.name, err)
	} else {
		l.err = fmt.Errorf("cannot load %s: %w", l.file.Path, err)
	}
}

// loadPlugin copies the file, starts the plugin and reads its description. If the file has the same
// content as the reusable version, it uses that version and starts no process. reusable may be nil.
func (h *Host) loadPlugin(ctx context.Context, l *load, reusable *Plugin) error {
	if err := context.Cause(h.ctx); err != nil {
		return err
	}
	p, err := h.newPlugin(l.name, l.file)
	if err != nil {
		return err
	}
	l.digest = p.program.digest()
	if reusable != nil && reusable.program.digest() == l.digest {
		p.discard()
		return h.finishLoad(ctx, l, reusable.original)
	}
	err = p.describe(ctx)
	if err == nil {
		err = h.finishLoad(ctx, l, p)
	}
	if err != nil {
		p.discard()
	}
	return err
}

// finishLoad records p as the result of l, unless l has been cancelled. A plugin's first version is
// activated at once. A later version becomes a candidate.
func (h *Host) finishLoad(ctx context.Context, l *load, p *Plugin) error {
	h.mu.Lock()
	if err := ctx.Err(); err != nil {
		h.mu.Unlock()
		return err
	}
	l.plugin = p
	isFirst := h.active[p.Name] == nil
	if isFirst {
		h.activateLocked(p)
	}
	h.mu.Unlock()
	if isFirst {
		h.opts.OnLoaded(p)
	}
	return nil
}

// newPlugin returns a version that has no process yet. file is zero for a built-in.
func (h *Host) newPlugin(name string, file fswatch.Stamp) (*Plugin, error) {
	h.mu.RLock()
	p := &Plugin{Name: name, Withheld: h.withheld, host: h}
	h.mu.RUnlock()
	p.original = p
	if file.Path == "" {
		self, err := proc.Self()
		p.program = program{path: self, args: []string{"sidereal", "serve-plugin", name}}
		return p, err
	}
	copied, err := copyDropIn(file, h.opts.CopyDir)
	if err != nil {
		return nil, err
	}
	p.program = program{
		path:     copied.path,
		args:     []string{copied.path},
		env:      []string{proto.DirVar + "=" + filepath.Dir(file.Path)},
		copy:     copied,
		isScript: isScript(file),
	}
	// A replaced version can still be run, so its copy is removed only when the version is garbage collected.
	runtime.AddCleanup(p, (*privateCopy).remove, copied)
	return p, nil
}
