package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

const (
	// The folder is scanned every busyPollInterval while any file's outcome has not been reported yet,
	// and otherwise every idlePollInterval.
	idlePollInterval = 500 * time.Millisecond
	busyPollInterval = 50 * time.Millisecond
	// debounceDelay is how long a file must stay unchanged before it is loaded.
	debounceDelay = 200 * time.Millisecond
)

// Watch loads each new or changed drop-in in dir, once the file has stopped changing. It calls
// onChange when a file has been loaded, rejected or deleted. If the file is a new version of an
// active plugin, Candidates then returns that version. Deleting a file does not deactivate its
// plugin.
//
// dir need not exist yet. Watch returns when ctx ends or the Host is closed.
func (h *Host) Watch(ctx context.Context, dir string, onChange func()) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.ctx, cancel)()
	var notifications fswatch.Watcher
	defer notifications.Close()
	folder := notifications.Subscribe()

	w := &watcher{host: h, dir: dir, files: h.loadedFiles()}
	for ctx.Err() == nil {
		folder.SetDirs(dir)
		changed, busy := w.scan(ctx)
		if changed {
			onChange()
		}
		// This pause limits the rate of scans during a burst of notifications.
		fswatch.Sleep(ctx, busyPollInterval)
		if !busy {
			folder.Wait(ctx, idlePollInterval-busyPollInterval)
		}
	}
}

type watcher struct {
	host  *Host
	dir   string
	files map[string]*watchedFile
}

// watchedFile is the watcher's state for one drop-in.
type watchedFile struct {
	stamp          fswatch.Stamp
	unchangedSince time.Time
	// load is nil until the file has stopped changing.
	load *load
	// handled is set once the load's outcome has been reported.
	handled bool
	// loadedBeforeWatch means that the file was loaded before Watch began, so the caller already knows the outcome.
	loadedBeforeWatch bool
	// reportedContent identifies the content that OnRejected was last called for. It is
	// kept when the stamp changes, so that touching a bad file does not report it again.
	reportedContent string
}

// loadedFiles returns the drop-ins whose last load has ended and needs no retry.
func (h *Host) loadedFiles() map[string]*watchedFile {
	h.mu.RLock()
	defer h.mu.RUnlock()
	files := map[string]*watchedFile{}
	for name, l := range h.loads {
		if isClosed(l.done) && !l.hasTransientFailure() && !errors.Is(l.err, errFileChanged) && !l.isBuiltin() {
			files[name] = &watchedFile{stamp: l.file, unchangedSince: l.endedAt, load: l, loadedBeforeWatch: true}
		}
	}
	return files
}

// scan lists the folder and calls advance for each drop-in. It reports whether to call onChange, and
// whether any file's outcome has not been reported yet.
func (w *watcher) scan(ctx context.Context) (changed, busy bool) {
	present := dropInFiles(w.dir)
	for name := range w.files {
		if _, ok := present[name]; !ok {
			delete(w.files, name)
			changed = true
		}
	}
	for name, stamp := range present {
		f := w.files[name]
		if f == nil {
			f = new(watchedFile)
			w.files[name] = f
		}
		if f.stamp != stamp {
			*f = watchedFile{stamp: stamp, unchangedSince: time.Now(), reportedContent: f.reportedContent}
		}
		if w.advance(ctx, name, f) {
			changed = true
		}
		if !f.handled {
			busy = true
		}
	}
	return changed, busy
}

// advance does whatever is due for one file: it starts a load, or reports the outcome of a load. It
// returns true if onChange should be called.
func (w *watcher) advance(ctx context.Context, name string, f *watchedFile) bool {
	if last := w.host.lastLoad(name); f.load != nil && last != f.load && last.file == f.stamp {
		// Reload has loaded the same file again.
		*f = watchedFile{stamp: f.stamp, unchangedSince: time.Now(), load: last}
	}
	switch {
	case time.Since(f.unchangedSince) < debounceDelay:
		return false
	case IsReserved(name):
		return !f.handled && w.reportRejection(name, f, 0, builtinNameError(name, f.stamp))
	case f.load == nil:
		f.load = w.loadOrRetry(ctx, name, f.stamp)
		return false
	case !isClosed(f.load.done):
		return false
	case f.load.err != nil:
		return w.handleFailure(f) && !f.loadedBeforeWatch
	}
	isNew := !f.handled && !f.loadedBeforeWatch
	f.handled = true
	w.reportIfCandidateRejected(f)
	return isNew
}

// loadOrRetry returns the file's last load, or starts a load if there is none. Unlike ensureLoad, it
// also starts a load when the retry of a transient failure is due.
func (w *watcher) loadOrRetry(ctx context.Context, name string, file fswatch.Stamp) *load {
	h := w.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if last := h.loads[name]; last.isFor(file) && !last.isRetryDue(h.opts.RetryInterval) {
		return last
	}
	return h.startLoadLocked(ctx, name, file, false)
}

// handleFailure reports a failed load, or schedules a retry. It returns true if it called OnRejected.
func (w *watcher) handleFailure(f *watchedFile) bool {
	l := f.load
	switch {
	case errors.Is(l.err, errFileChanged):
		f.load = nil
		f.unchangedSince = time.Now()
	case f.handled && l.isRetryDue(w.host.opts.RetryInterval):
		f.load = nil
		f.handled = false
	case !f.handled && time.Since(f.unchangedSince) >= w.host.opts.RejectDelay:
		return w.reportRejection(l.name, f, l.digest, l.err)
	}
	return false
}

// reportIfCandidateRejected calls OnRejected for a candidate that was passed to Host.Reject. It does
// so only after the file has been unchanged for RejectDelay, because a compatible config may be
// about to arrive.
func (w *watcher) reportIfCandidateRejected(f *watchedFile) {
	l := f.load
	w.host.mu.RLock()
	isCandidate := w.host.isCandidateLocked(l)
	rejection := l.rejection
	w.host.mu.RUnlock()
	switch {
	case !isCandidate:
		f.reportedContent = ""
	case rejection != nil && time.Since(f.unchangedSince) >= w.host.opts.RejectDelay:
		w.reportRejection(l.name, f, l.digest, rejection)
	}
}

// reportRejection calls OnRejected and returns true, unless the previous call was for the same file
// content. digest is 0 for a file that was rejected without being read.
func (w *watcher) reportRejection(name string, f *watchedFile, digest uint64, err error) bool {
	f.handled = true
	content := fmt.Sprint(digest)
	if digest == 0 {
		content = fmt.Sprint(f.stamp.Size, err)
	}
	if content == f.reportedContent {
		return false
	}
	f.reportedContent = content
	w.host.opts.OnRejected(name, err)
	return true
}
