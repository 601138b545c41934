// Package configwatch loads the config again whenever its files change.
package configwatch

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

const (
	// pollInterval bounds how late a change is seen on a mount without notifications.
	pollInterval = 250 * time.Millisecond
	// notifyDelay combines the notifications of one save, and bounds the cost of a busy folder.
	notifyDelay = 20 * time.Millisecond
	// debounceDelay is how long the content must stay the same, because one save can be many writes.
	debounceDelay = 100 * time.Millisecond
	// requestDebounceDelay replaces debounceDelay for a requested load, because its sender has finished saving.
	requestDebounceDelay = 10 * time.Millisecond
	// maxDebounce is how long a series of saves can delay a load.
	maxDebounce = 400 * time.Millisecond
	// timestampResolution is the worst resolution of file times. For this long after
	// a change, a second change can leave the same stamp, so the content is compared.
	timestampResolution = 2500 * time.Millisecond
)

// Reloads has the channels on which a caller causes a load even without a change. Either may be nil.
type Reloads struct {
	// Forced loads wait for a save to finish, as other loads do.
	Forced <-chan struct{}
	// Requested loads wait only requestDebounceDelay. Use them only if the sender has finished saving the files.
	Requested <-chan struct{}
}

// Watch calls onLoad with the result of loader.Load each time the content of the
// config or of its ICS files changes. A file that becomes missing, empty or
// unreadable counts as changed. initial is the content that the caller already
// has, or nil.
//
// Watch returns when ctx ends. It does not read the files while onLoad runs.
func Watch(ctx context.Context, loader *config.Loader, path string, initial *config.Source, reloads Reloads, onLoad func(*config.Config, *config.Source, error)) {
	var notifications fswatch.Watcher
	defer notifications.Close()
	w := &watcher{loader: loader, path: path, last: initial, reloads: reloads, onLoad: onLoad, folders: notifications.Subscribe()}
	w.run(ctx)
}

type watcher struct {
	loader  *config.Loader
	path    string
	onLoad  func(*config.Config, *config.Source, error)
	folders *fswatch.Subscription
	reloads Reloads
	// requested is true from the arrival of a request until its load.
	requested bool

	// last is the content of the last load.
	last            *config.Source
	stamps          []fswatch.Stamp
	stampsChangedAt time.Time
	// stampsAreRecent is true while the content could change and leave the same stamps.
	stampsAreRecent bool
}

func (w *watcher) run(ctx context.Context) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	w.poll(ctx)
	for {
		if w.requested {
			w.forceLoad(ctx)
			w.requested = false
		}
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
			w.poll(ctx)
		case <-w.folders.Changed():
			if w.wait(ctx, notifyDelay) && w.updateStamps() {
				w.loadIfChanged(ctx)
			}
		case <-w.reloads.Forced:
			w.forceLoad(ctx)
		case <-w.reloads.Requested:
			w.requested = true
		}
	}
}

// wait waits for a save to finish. It returns false if ctx ends, or if a request arrives that replaces the current load.
func (w *watcher) wait(ctx context.Context, delay time.Duration) bool {
	if w.requested {
		return fswatch.Sleep(ctx, requestDebounceDelay)
	}
	select {
	case <-time.After(delay):
		return true
	case <-w.reloads.Requested:
		w.requested = true
	case <-ctx.Done():
	}
	return false
}

// poll reads the files only if their stamps are new or recent, or the last read failed.
func (w *watcher) poll(ctx context.Context) {
	if w.updateStamps() {
		w.loadIfChanged(ctx)
	} else if w.stampsAreRecent || w.last.ReadFailed() {
		w.stampsAreRecent = time.Since(w.stampsChangedAt) < timestampResolution
		w.loadIfChanged(ctx)
	}
}

// updateStamps reports whether the stamps have changed.
func (w *watcher) updateStamps() bool {
	stamps := w.readStamps()
	if !w.stampsChangedAt.IsZero() && slices.Equal(stamps, w.stamps) {
		return false
	}
	w.stamps = stamps
	w.stampsChangedAt = time.Now()
	w.stampsAreRecent = true
	w.watchFolders()
	return true
}

func (w *watcher) readStamps() []fswatch.Stamp {
	var stamps []fswatch.Stamp
	for _, path := range config.Paths(w.path, w.last) {
		stamp, _ := fswatch.Stat(path) // Reading the file reports the error.
		stamps = append(stamps, stamp)
	}
	return stamps
}

// watchFolders subscribes to the folders that hold the files or the targets of their links.
func (w *watcher) watchFolders() {
	var dirs []string
	if dir, err := config.Dir(w.path); err == nil {
		dirs = append(dirs, dir) // A config folder may have no files yet.
	}
	for _, file := range w.stamps {
		path, err := config.Abs(file.Path)
		if err != nil {
			continue
		}
		dirs = append(dirs, filepath.Dir(path))
		if target, err := filepath.EvalSymlinks(path); err == nil {
			dirs = append(dirs, filepath.Dir(target))
		}
	}
	// fsnotify reports events under only one of a folder's paths, so use the real one.
	for i, dir := range dirs {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dirs[i] = resolved
		}
	}
	w.folders.SetDirs(dirs...)
}

func (w *watcher) read() *config.Source { return config.Reread(w.path, w.last) }

func (w *watcher) loadIfChanged(ctx context.Context) {
	if src := w.read(); !src.Equal(w.last) {
		w.debounceAndLoad(ctx, src, false)
	}
}

// forceLoad loads the files even if they are unchanged. Unchanged content has already been debounced.
func (w *watcher) forceLoad(ctx context.Context) {
	src := w.read()
	if !src.Equal(w.last) {
		w.debounceAndLoad(ctx, src, true)
		return
	}
	cfg, loaded, err := w.loader.LoadFrom(src)
	w.last = loaded
	w.onLoad(cfg, loaded, err)
}

// debounceAndLoad reads the files until two reads agree, and loads that content.
// src is the first read. If the saves go on for maxDebounce, it also loads an
// intermediate version, provided that it is valid and is not being written.
func (w *watcher) debounceAndLoad(ctx context.Context, src *config.Source, forced bool) {
	start := time.Now()
	for w.wait(ctx, debounceDelay) {
		previous := src
		src = w.read()
		stable := src.Equal(previous)
		if !stable && (time.Since(start) < maxDebounce || !src.Equal(w.read())) {
			continue
		}
		if !forced && src.Equal(w.last) {
			return
		}
		cfg, loaded, err := w.loader.LoadFrom(src)
		if !stable && err != nil {
			continue
		}
		w.last = loaded
		w.onLoad(cfg, loaded, err)
		if stable {
			return
		}
		forced = false
		start = time.Now()
	}
}
