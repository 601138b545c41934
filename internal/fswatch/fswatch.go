// Package fswatch helps to detect changes to files. It serves the config's
// files, the plugin folder and the watch triggers.
//
// Callers find changes by polling, because file system notifications are missing
// on many mounts and can be lost anywhere. A notification only makes the next
// poll happen sooner. So this package ignores every failure to set one up.
//
// A caller repeats three steps. It reads its files and compares their [Stamp]s
// with the previous ones. It passes the files' folders to [Subscription.SetDirs].
// It then calls [Subscription.Wait] with its polling interval.
//
// Folders are watched instead of files, because editors and Kubernetes replace a
// file by renaming another one, which would end a watch on the file itself.
package fswatch

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Watcher shares one source of notifications among its subscriptions. The zero
// value is ready to use. Set its options before the first Subscribe.
type Watcher struct {
	// PollOnly turns notifications off.
	PollOnly bool
	// TrackWriters also follows opens and closes in the watched folders, for IsOpenForWriting.
	TrackWriters bool

	writers writers

	mu sync.Mutex
	// notifier is nil until the first folder is watched.
	notifier *fsnotify.Watcher
	// disabled is set by Close, and if the system cannot provide a notifier.
	disabled bool
	dirs     map[string]*watchedDir
}

// watchedDir is a path that has at least one subscription.
type watchedDir struct {
	// id identifies the folder that is being watched. It is zero after that folder is deleted or moved.
	id          FileID
	subscribers map[*Subscription]bool
}

// Subscription receives the notifications for a set of folders.
type Subscription struct {
	watcher *Watcher
	changed chan struct{}
	// dirs is guarded by watcher.mu.
	dirs map[string]FileID
}

// Subscribe returns a subscription that has no folders yet.
func (w *Watcher) Subscribe() *Subscription {
	return &Subscription{watcher: w, changed: make(chan struct{}, 1)}
}

// IsOpenForWriting reports whether a process is known to have the file open for
// writing. It can miss a writer, and it is always false on macOS.
func (w *Watcher) IsOpenForWriting(path string) bool {
	return w.writers.has(path) || isReadLeaseRefused(path)
}

// Close ends all notifications. It does not block.
func (w *Watcher) Close() {
	w.writers.close()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.disabled = true
	if w.notifier != nil {
		go w.notifier.Close() // Close waits for Add, which can hang on a network mount.
	}
}

// SetDirs replaces the subscription's folders, and skips those that do not exist.
// It reports whether it began to watch a folder. The caller may then have missed
// a change between its last read and this call.
func (s *Subscription) SetDirs(dirs ...string) bool {
	w := s.watcher
	notifier := w.openNotifier(len(dirs) > 0)
	if notifier == nil {
		return false
	}
	// No lock is held during file system calls, because a mount can hang.
	ids := make(map[string]FileID, len(dirs))
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err == nil {
			ids[filepath.Clean(dir)] = IDOf(info)
		}
	}
	added, removed := w.register(s, ids)
	for _, dir := range removed {
		_ = notifier.Remove(dir)
		w.writers.remove(dir)
	}
	for _, dir := range added {
		_ = notifier.Add(dir)
		if w.TrackWriters {
			w.writers.add(dir)
		}
	}
	return len(added) > 0
}

// Changed receives a value after one or more notifications.
func (s *Subscription) Changed() <-chan struct{} { return s.changed }

// Notify wakes the subscriber as a notification does. It does not block.
func (s *Subscription) Notify() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Wait waits for a notification, or for timeout. It returns false if ctx has ended.
func (s *Subscription) Wait(ctx context.Context, timeout time.Duration) bool {
	select {
	case <-s.changed:
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Sleep waits for d. It returns false if ctx has ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	return new(Subscription).Wait(ctx, d)
}

// openNotifier returns nil if there are no notifications. It starts them only if create is set.
func (w *Watcher) openNotifier(create bool) *fsnotify.Watcher {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.PollOnly || w.disabled {
		return nil
	}
	if w.notifier == nil && create {
		notifier, err := fsnotify.NewWatcher()
		if err != nil {
			w.disabled = true
			return nil
		}
		w.notifier = notifier
		w.dirs = map[string]*watchedDir{}
		go w.forwardEvents(notifier)
	}
	return w.notifier
}

// register records a subscription's folders, and returns those to add to and remove from the notifier.
func (w *Watcher) register(s *Subscription, ids map[string]FileID) (added, removed []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for path := range s.dirs {
		if _, kept := ids[path]; kept {
			continue
		}
		delete(w.dirs[path].subscribers, s)
		if len(w.dirs[path].subscribers) == 0 {
			delete(w.dirs, path)
			removed = append(removed, path)
		}
	}
	for path, id := range ids {
		dir := w.dirs[path]
		if dir == nil {
			dir = &watchedDir{subscribers: map[*Subscription]bool{}}
			w.dirs[path] = dir
		}
		if dir.id != id || !dir.subscribers[s] {
			added = append(added, path)
		}
		dir.id = id
		dir.subscribers[s] = true
	}
	s.dirs = ids
	return added, removed
}

// forwardEvents runs until the notifier is closed.
func (w *Watcher) forwardEvents(notifier *fsnotify.Watcher) {
	for {
		select {
		case e, open := <-notifier.Events:
			if !open {
				return
			}
			w.notifySubscribers(e)
		case _, open := <-notifier.Errors: // The next poll makes up for lost events.
			if !open {
				return
			}
		}
	}
}

func (w *Watcher) notifySubscribers(e fsnotify.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	path := filepath.Clean(e.Name)
	if dir := w.dirs[path]; dir != nil && e.Has(fsnotify.Remove|fsnotify.Rename) {
		// The watch has ended. A new folder at this path may reuse the inode, and must still be added.
		dir.id = FileID{}
		dir.notify()
	}
	if parent := w.dirs[filepath.Dir(path)]; parent != nil {
		parent.notify()
	}
}

func (d *watchedDir) notify() {
	for s := range d.subscribers {
		s.Notify()
	}
}
