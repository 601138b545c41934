package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

const (
	idlePoll = 500 * time.Millisecond
	busyPoll = 50 * time.Millisecond
	// settleTime is how long a file must stay unchanged to be taken.
	settleTime = 200 * time.Millisecond
)

// Watch follows dir, which need not exist yet, and returns when ctx ends. It
// loads each new or changed drop-in once the file has stopped changing, and
// calls changed when a file has been loaded, refused or deleted. A replacement
// is then among the Candidates. A deleted file's version stays in force.
func (h *Host) Watch(ctx context.Context, dir string, changed func()) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.ctx, cancel)()

	w := &watcher{host: h, dir: dir, files: map[string]*watched{}}
	w.noteKnown()
	var notifications fswatch.Watcher
	defer notifications.Close()
	folder := notifications.Subscribe()
	for ctx.Err() == nil {
		folder.SetDirs(dir)
		news, busy := w.scan(ctx)
		if news {
			changed()
		}
		// The pause comes first, so that a storm of events is not one of scans.
		await(ctx.Done(), busyPoll)
		if !busy {
			folder.Wait(ctx, idlePoll-busyPoll)
		}
	}
}

type watcher struct {
	host  *Host
	dir   string
	files map[string]*watched
}

// watched is the progress of one file, from being seen to being dealt with.
type watched struct {
	file  stamp
	since time.Time
	load  *load
	// dealtWith is set once the load's outcome has been acted on.
	dealtWith bool
	// known is set for a file whose outcome the caller had before Watch began.
	known bool
	// refusal is the last one reported. It outlasts the stamp, which a touch changes.
	refusal string
}

// noteKnown notes the files that Describe has loaded, or failed to, already.
func (w *watcher) noteKnown() {
	w.host.mu.RLock()
	defer w.host.mu.RUnlock()
	for name, l := range w.host.loads {
		if isClosed(l.done) && !isPassing(l.err) && !errors.Is(l.err, errChanged) && l.file.path != "" {
			w.files[name] = &watched{file: l.file, since: l.ended, load: l, known: true}
		}
	}
}

// scan moves each file on. It reports whether the caller should hear of a
// change, and whether any file is still on its way.
func (w *watcher) scan(ctx context.Context) (news, busy bool) {
	var present []string
	for _, name := range dropIns(w.dir) {
		file, err := stampOf(w.dir, name)
		if err != nil {
			continue // Just deleted, or a link to nothing.
		}
		present = append(present, name)
		f := w.files[name]
		if f == nil {
			f = new(watched)
			w.files[name] = f
		}
		if f.file != file {
			*f = watched{file: file, since: time.Now(), refusal: f.refusal}
		}
		news = w.advance(ctx, name, f) || news
		busy = busy || !f.dealtWith
	}
	for name := range w.files {
		if !slices.Contains(present, name) {
			delete(w.files, name)
			news = true
		}
	}
	return news, busy
}

// advance takes a file's next step, if it is due, and reports whether that is news.
func (w *watcher) advance(ctx context.Context, name string, f *watched) bool {
	opts := &w.host.opts
	if last := w.host.lastLoad(name); f.load != nil && last != f.load && last.file == f.file {
		// Reload has loaded the same file again.
		*f = watched{file: f.file, since: time.Now(), load: last}
	}
	switch l := f.load; {
	case time.Since(f.since) < settleTime:
	case w.host.isBuiltin(name):
		return !f.dealtWith && w.refuse(name, f, 0, builtinNameError(name, f.file))
	case l == nil:
		f.load = w.begin(ctx, name, f.file)
	case !isClosed(l.done):
	case errors.Is(l.err, errChanged):
		f.load, f.since = nil, time.Now()
	case f.dealtWith && l.err == nil:
		w.reportRejection(f)
	case f.dealtWith:
		if isPassing(l.err) && time.Since(l.ended) >= opts.RetryInterval {
			f.load, f.dealtWith = nil, false
		}
	case l.err == nil:
		f.dealtWith = true
		w.reportRejection(f)
		return !f.known
	case time.Since(f.since) >= opts.RejectDelay:
		return w.refuse(name, f, l.digest, l.err) && !f.known
	}
	return false
}

// begin loads the file, or joins another load of it.
func (w *watcher) begin(ctx context.Context, name string, file stamp) *load {
	return w.host.begin(ctx, name, file, false, func(last *load) (*load, bool) {
		if !last.isOf(file) {
			return nil, false
		}
		retry := isClosed(last.done) && isPassing(last.err) && time.Since(last.ended) >= w.host.opts.RetryInterval
		return last, !retry
	})
}

// reportRejection reports a candidate that the caller has rejected. It waits
// for RejectDelay, because the config that goes with it may be about to arrive.
func (w *watcher) reportRejection(f *watched) {
	l := f.load
	w.host.mu.RLock()
	candidate := w.host.isCandidate(l)
	rejection := l.rejection
	w.host.mu.RUnlock()
	switch {
	case !candidate:
		f.refusal = ""
	case rejection != nil && time.Since(f.since) >= w.host.opts.RejectDelay:
		w.refuse(l.name, f, l.digest, rejection)
	}
}

func builtinNameError(name string, file stamp) error {
	return fmt.Errorf("cannot load %s: %q is a built-in plugin; give the file another name", file.path, name)
}

// refuse reports a bad content, unless it was the last one reported, and says whether it did.
func (w *watcher) refuse(name string, f *watched, digest uint64, err error) bool {
	f.dealtWith = true
	refusal := fmt.Sprint(digest)
	if digest == 0 { // It was refused unread.
		refusal = fmt.Sprint(f.file.size, err)
	}
	if refusal == f.refusal {
		return false
	}
	f.refusal = refusal
	w.host.opts.OnRejected(name, err)
	return true
}
