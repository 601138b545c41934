package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
)

// load is one attempt to start a file, or a built-in, and to read its schema.
type load struct {
	name   string
	file   stamp
	cancel context.CancelCauseFunc
	// earlier is why the same file failed before, if this is a retry.
	earlier error
	// since is when the same file was first loaded.
	since time.Time

	// plugin is the version that the file holds, and rejection is why the caller
	// has not activated it. Host.mu guards both.
	plugin    *Plugin
	rejection error

	done   chan struct{} // The fields below are set when it is closed.
	digest uint64
	err    error
	ended  time.Time
}

// isOf reports whether l is a load of file that was not cancelled. l may be nil.
func (l *load) isOf(file stamp) bool {
	return l != nil && l.file == file && (!isClosed(l.done) || !errors.Is(l.err, errChanged))
}

func (h *Host) lastLoad(name string) *load {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.loads[name]
}

// passing marks a refusal that the same file may not meet again.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

func isPassing(err error) bool {
	_, ok := errors.AsType[passing](err)
	return ok
}

// loadFirst is Describe for a name with no version in force.
func (h *Host) loadFirst(ctx context.Context, dir, name string) (*Plugin, error) {
	const tries = 4
	var failure error
	for range tries {
		var file stamp
		if !h.isBuiltin(name) {
			var err error
			file, err = stampOf(dir, name)
			if err != nil {
				return nil, err
			}
		}
		l := h.loadFor(ctx, name, file)
		if l != nil {
			if l.file == file && l.earlier != nil && !isClosed(l.done) {
				return nil, l.earlier
			}
			select {
			case <-l.done:
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
		if p := h.current(name); p != nil {
			return p, nil
		}
		if l.file == file && !errors.Is(l.err, errChanged) {
			return nil, l.err
		}
		failure = fmt.Errorf("cannot load %s: %w", file.path, errChanged)
	}
	return nil, failure
}

func (h *Host) current(name string) *Plugin {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.inForce[name]
}

// loadFor returns the load that Describe should wait for, or nil if a version
// has come into force meanwhile. It outlives ctx, since others share it.
func (h *Host) loadFor(ctx context.Context, name string, file stamp) *load {
	return h.begin(context.WithoutCancel(ctx), name, file, false, func(last *load) (*load, bool) {
		switch {
		case h.inForce[name] != nil:
			return nil, true
		case last == nil:
			return nil, false
		case !isClosed(last.done):
			return last, true
		}
		// A built-in has no file to change, so its failure is not remembered.
		return last, last.file == file && !h.isBuiltin(name) && !errors.Is(last.err, errChanged)
	})
}

// begin starts a load that overtakes the name's last one, unless instead,
// which is called under the Host's lock, has another answer. With restart, a file
// gives a new version even if its content is that of the active one.
func (h *Host) begin(ctx context.Context, name string, file stamp, restart bool, instead func(last *load) (*load, bool)) *load {
	h.mu.Lock()
	last := h.loads[name]
	if l, ok := instead(last); ok {
		h.mu.Unlock()
		return l
	}
	l := &load{name: name, file: file, since: time.Now(), done: make(chan struct{})}
	ctx, l.cancel = context.WithCancelCause(ctx)
	if last != nil {
		last.cancel(errChanged)
		if last.plugin != nil {
			last.plugin.dropIfUnused()
		}
		if !restart && last.file == file && file.path != "" && isClosed(last.done) && isPassing(last.err) {
			l.earlier = last.err
			l.since = last.since
		}
	}
	h.loads[name] = l
	reusable := h.inForce[name]
	h.mu.Unlock()
	if restart {
		reusable = nil
	}

	h.spawn(func() {
		defer close(l.done)
		defer l.cancel(nil)
		err := h.loadFile(ctx, l, reusable)
		if err != nil && ctx.Err() != nil {
			err = errChanged
		}
		if err != nil && file.path == "" {
			l.err = fmt.Errorf("cannot start the built-in plugin %q: %w", name, err)
		} else if err != nil {
			l.err = fmt.Errorf("cannot load %s: %w", file.path, err)
		}
		l.ended = time.Now()
	})
	return l
}

// loadFile does a load. It starts no process if the file holds the version reusable, which may be nil.
func (h *Host) loadFile(ctx context.Context, l *load, reusable *Plugin) error {
	if err := context.Cause(h.ctx); err != nil {
		return err
	}
	p, err := h.newPlugin(l)
	if err != nil {
		return err
	}
	l.digest = p.program.digest
	if reusable != nil && reusable.program.digest == l.digest {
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

// finishLoad records p as the result of l, unless l has been cancelled.
// A plugin's first version is activated at once. A later one becomes a candidate.
func (h *Host) finishLoad(ctx context.Context, l *load, p *Plugin) error {
	h.mu.Lock()
	if err := ctx.Err(); err != nil {
		h.mu.Unlock()
		return err
	}
	l.plugin = p
	first := h.inForce[p.Name] == nil
	if first {
		h.setActive(p)
	}
	h.mu.Unlock()
	if first {
		h.opts.OnLoaded(p)
	}
	return nil
}

// newPlugin returns a Plugin that is ready to be started.
func (h *Host) newPlugin(l *load) (*Plugin, error) {
	p := &Plugin{Name: l.name, Withheld: h.withheldNames(), host: h}
	p.original = p
	if l.file.path == "" {
		self, err := proc.Self()
		p.program = program{path: self, args: []string{"sidereal", "serve-plugin", l.name}}
		return p, err
	}
	var err error
	p.program, err = l.file.program(h.opts.CopyDir, h.seed)
	if err != nil {
		return nil, err
	}
	p.program.pinned, err = pinCopy(p.program, l.file.path, h.seed)
	if err != nil {
		removeCopy(p.program.path)
		return nil, passing{err}
	}
	p.script = isScript(l.file)
	// A replaced version can be run for as long as anyone holds it.
	runtime.AddCleanup(p, removeCopy, p.program.path)
	return p, nil
}
