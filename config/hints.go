package config

import (
	"path/filepath"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// stamp is what can be told of a file without reading it.
type stamp struct {
	path              string
	inode             uint64
	size              int64
	modified, changed unix.Timespec
	err               error
}

func stampAll(paths []string) []stamp {
	stamps := make([]stamp, len(paths))
	for i, path := range paths {
		// NFS may answer stat from its cache for a minute, but not open.
		var st unix.Stat_t
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err == nil {
			err = unix.Fstat(fd, &st)
			unix.Close(fd)
		}
		stamps[i] = stamp{path: path, inode: st.Ino, size: st.Size, modified: st.Mtim, changed: st.Ctim, err: err}
	}
	return stamps
}

// hints wakes the watcher early. Polling finds every change without them, so
// nothing that goes wrong here is an error.
type hints struct {
	notify *fsnotify.Watcher // nil if the system has none to give.
	wake   chan struct{}
}

func newHints() *hints {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return &hints{}
	}
	h := &hints{notify: notify, wake: make(chan struct{}, 1)}
	go func() {
		for open := true; open; {
			select {
			case _, open = <-notify.Events:
			case _, open = <-notify.Errors:
			}
			select {
			case h.wake <- struct{}{}:
			default:
			}
		}
	}()
	return h
}

// follow watches the folders that hold the files, and those that their links
// lead to. A watch on a file itself would be lost at a save by rename.
func (h *hints) follow(path string, files []string) {
	if h.notify == nil {
		return
	}
	folders := map[string]bool{}
	if isFolder(path) {
		folders[filepath.Clean(path)] = true
	}
	for _, file := range files {
		folders[filepath.Dir(file)] = true
		if target, err := filepath.EvalSymlinks(file); err == nil {
			folders[filepath.Dir(target)] = true
		}
	}
	for _, folder := range h.notify.WatchList() {
		if !folders[folder] {
			_ = h.notify.Remove(folder)
		}
	}
	for folder := range folders {
		_ = h.notify.Add(folder)
	}
}

func (h *hints) close() {
	if h.notify != nil {
		h.notify.Close()
	}
}
