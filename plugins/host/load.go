package host

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/internal/proc"
)

// load is one try at bringing a file, or a built-in, into force.
type load struct {
	name   string
	file   stamp
	cancel context.CancelCauseFunc
	// earlier is why the same file failed before, if this is a retry.
	earlier error

	done   chan struct{} // The fields below are set when it is closed.
	digest uint64
	err    error
	ended  time.Time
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
			if file, err = stampOf(dir, name); err != nil {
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
	return h.begin(context.WithoutCancel(ctx), name, file, func(last *load) (*load, bool) {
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
// which is called under the Host's lock, has another answer.
func (h *Host) begin(ctx context.Context, name string, file stamp, instead func(last *load) (*load, bool)) *load {
	h.mu.Lock()
	last := h.loads[name]
	if l, ok := instead(last); ok {
		h.mu.Unlock()
		return l
	}
	l := &load{name: name, file: file, done: make(chan struct{})}
	ctx, l.cancel = context.WithCancelCause(ctx)
	if last != nil {
		last.cancel(errChanged)
		if last.file == file && file.path != "" && isClosed(last.done) && isPassing(last.err) {
			l.earlier = last.err
		}
	}
	h.loads[name] = l
	old := h.inForce[name]
	h.mu.Unlock()

	h.spawn(func() {
		defer close(l.done)
		defer l.cancel(nil)
		err := h.bringIn(ctx, l, old)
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

// bringIn does a load. It replaces old, which is nil for a first load.
func (h *Host) bringIn(ctx context.Context, l *load, old *Plugin) error {
	if err := context.Cause(h.ctx); err != nil {
		return err
	}
	p, err := h.candidate(l)
	if err != nil {
		return err
	}
	l.digest = p.program.digest
	if old != nil && old.program.digest == l.digest {
		p.discard()
		return nil
	}
	err = p.describe(ctx)
	if err == nil && old != nil {
		if err = h.opts.Accept(p); err != nil {
			err = passing{err}
		}
	}
	if err == nil {
		err = h.install(ctx, p)
	}
	if err != nil {
		p.discard()
		return err
	}
	if old != nil {
		old.retire()
	}
	h.opts.OnLoaded(p)
	return nil
}

// install puts p in force, unless its load has been overtaken or called off.
func (h *Host) install(ctx context.Context, p *Plugin) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	h.inForce[p.Name] = p
	return nil
}

// candidate returns a Plugin that is ready to be started.
func (h *Host) candidate(l *load) (*Plugin, error) {
	p := &Plugin{Name: l.name, host: h}
	if l.file.path == "" {
		self, err := proc.Self()
		p.program = program{path: self, args: []string{"sidereal", "serve-plugin", l.name}}
		return p, err
	}
	var err error
	if p.program, err = l.file.program(h.opts.CopyDir, h.seed); err != nil {
		return nil, err
	}
	// A replaced version can be run for as long as anyone holds it.
	runtime.AddCleanup(p, removeCopy, p.program.path)
	return p, nil
}
