package watch

import (
	"maps"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// maxHinted bounds one job's share of the system's watches. Past it, the job only polls.
const maxHinted = 1000

// hints wakes scanners early. They poll too, so whatever fails here costs only time.
type hints struct {
	mu sync.Mutex
	// notify is nil until it is needed, and off says that it is not to be had.
	notify *fsnotify.Watcher
	off    bool
	// followers has who to wake for each folder, and followed each one's folders.
	followers map[string]map[chan<- struct{}]bool
	followed  map[chan<- struct{}]map[string]folder
	// writers tracks the same folders.
	writers writers
}

// follow has a change in these folders, and no others, poke wake. It reports whether any is new.
func (h *hints) follow(wake chan<- struct{}, folders map[string]folder) (grown bool) {
	if len(folders) > maxHinted {
		folders = nil
	}
	notify, added, dropped := h.swap(wake, folders)
	// Not under the lock, since these touch the disk.
	for _, dir := range dropped {
		_ = notify.Remove(dir)
		h.writers.remove(dir)
	}
	for _, dir := range added {
		_ = notify.Add(dir)
		h.writers.add(dir)
	}
	return len(added) > 0
}

func (h *hints) swap(wake chan<- struct{}, folders map[string]folder) (notify *fsnotify.Watcher, added, dropped []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.open() {
		return nil, nil, nil
	}
	old := h.followed[wake]
	for dir := range old {
		if _, kept := folders[dir]; kept {
			continue
		}
		delete(h.followers[dir], wake)
		if len(h.followers[dir]) == 0 {
			delete(h.followers, dir)
			dropped = append(dropped, dir)
		}
	}
	for dir, f := range folders {
		if h.followers[dir] == nil {
			h.followers[dir] = map[chan<- struct{}]bool{}
		}
		h.followers[dir][wake] = true
		if old[dir].place != f.place {
			added = append(added, dir)
		}
	}
	h.followed[wake] = maps.Clone(folders)
	if folders == nil {
		delete(h.followed, wake)
	}
	return h.notify, added, dropped
}

func (h *hints) open() bool {
	// Elsewhere a folder's watch holds each of its files open.
	if h.off || runtime.GOOS != "linux" {
		return false
	}
	if h.notify == nil {
		notify, err := fsnotify.NewWatcher()
		h.off = err != nil
		if h.off {
			return false
		}
		h.notify, h.followers, h.followed = notify, map[string]map[chan<- struct{}]bool{}, map[chan<- struct{}]map[string]folder{}
		go h.relay(notify)
	}
	return true
}

func (h *hints) relay(notify *fsnotify.Watcher) {
	for open := true; open; {
		var e fsnotify.Event
		select {
		case e, open = <-notify.Events:
		case _, open = <-notify.Errors:
		}
		h.mu.Lock()
		for wake := range h.followers[filepath.Dir(e.Name)] {
			poke(wake)
		}
		h.mu.Unlock()
	}
}

func (h *hints) close() {
	h.writers.close()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.off = true
	if h.notify != nil {
		go h.notify.Close() // It waits for an Add, which may hang.
	}
}
