package config

import (
	"context"
	"slices"
	"time"
)

const (
	// pollEvery bounds how late a change is seen on a mount that gives no events.
	pollEvery = 250 * time.Millisecond
	// eventDelay gathers the events of one save, and bounds the cost of a busy folder.
	eventDelay = 20 * time.Millisecond
	// settleFor is how long content must stand, since one save can be many writes.
	settleFor = 100 * time.Millisecond
	// patience is how long saves may follow each other before one is taken anyway.
	patience = 400 * time.Millisecond
	// coarsestClock is the coarsest that file times get. For so long after a
	// change, a second one can leave the same stamp, so content is compared.
	coarsestClock = 2500 * time.Millisecond
)

// Watch calls loaded with the result of Load each time the config's content,
// its ICS files included, differs from the last seen, beginning with from, which
// may be nil. Going missing, empty or unreadable is a change like any other. A
// receive on force loads regardless. Watch blocks until ctx ends, and does
// not look again until loaded returns.
func Watch(ctx context.Context, path string, from *Source, force <-chan struct{}, loaded func(*Config, *Source, error)) {
	hints := newHints()
	defer hints.close()
	w := &watcher{path: path, last: from, loaded: loaded, hints: hints}
	w.run(ctx, force)
}

type watcher struct {
	path   string
	loaded func(*Config, *Source, error)
	hints  *hints

	last      *Source
	stamps    []stamp
	changedAt time.Time // When the stamps last changed.
	doubtful  bool      // A change may yet hide behind the same stamps.
}

func (w *watcher) run(ctx context.Context, force <-chan struct{}) {
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	w.look(ctx, true)
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
			w.look(ctx, true)
		case <-w.hints.wake:
			if sleep(ctx, eventDelay) {
				w.look(ctx, false)
			}
		case _, open := <-force:
			if !open {
				force = nil
				continue
			}
			w.settle(ctx, w.read(), true)
		}
	}
}

// look loads the config if it has changed. It reads no file while their stamps
// are old and unchanged.
func (w *watcher) look(ctx context.Context, polled bool) {
	files := w.files()
	stamps := stampAll(files)
	switch {
	case w.changedAt.IsZero() || !slices.Equal(stamps, w.stamps):
		w.stamps, w.changedAt, w.doubtful = stamps, time.Now(), true
		w.hints.follow(w.path, files)
	case !polled || !w.doubtful && !w.readFailed():
		return
	default:
		w.doubtful = time.Since(w.changedAt) < coarsestClock
	}
	if src := w.read(); !src.Equal(w.last) {
		w.settle(ctx, src, false)
	}
}

// readFailed reports an error at the last read, which may pass with no new stamp.
func (w *watcher) readFailed() bool {
	failed := func(f File) bool { return f.Cause != "" }
	return w.last != nil && (slices.ContainsFunc(w.last.Files, failed) || slices.ContainsFunc(w.last.ICS, failed))
}

// settle loads the first content that two reads agree on, starting with src.
func (w *watcher) settle(ctx context.Context, src *Source, forced bool) {
	for start := time.Now(); sleep(ctx, settleFor); {
		next := w.read()
		steady := next.Equal(src)
		src = next
		// Under a stream of saves, take one that is not being written just now.
		if !steady && (time.Since(start) < patience || !src.Equal(w.read())) {
			continue
		}
		if !forced && src.Equal(w.last) {
			return
		}
		// complete changes its Source, and src may be compared again.
		result := *src
		if cfg, err := result.complete(); steady || err == nil {
			w.last = &result
			w.loaded(cfg, &result, err)
			if steady {
				return
			}
			forced, start = false, time.Now()
		}
	}
}

// read reads the YAML files, and the ICS files that they last named.
func (w *watcher) read() *Source {
	src := readSource(w.path, false)
	if w.last != nil {
		for _, f := range w.last.ICS {
			src.ICS = append(src.ICS, src.readICS(f.Name))
		}
	}
	return src
}

// files lists what read would read.
func (w *watcher) files() []string {
	files, err := yamlFiles(w.path)
	if err != nil {
		files = append(files, w.path)
	}
	if w.last != nil {
		for _, f := range w.last.ICS {
			files = append(files, absolute(w.last.dir(), f.Name))
		}
	}
	return files
}

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
