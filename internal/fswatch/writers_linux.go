package fswatch

import (
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// writers tracks the files that have been created or written, and not yet closed.
// Unlike a lease, it works for files of any owner. It uses inotify directly,
// because fsnotify does not report opens and closes.
//
// The kernel merges repeated events, so opens cannot be counted. Any close therefore
// clears a file: a writer may be missed, but a finished file is never reported as open.
type writers struct {
	mu sync.Mutex
	// events is nil until the first folder is added.
	events *os.File
	closed bool
	// watches has each folder's watch descriptor. Two paths to one folder share it.
	watches map[string]int
	files   map[watchedName]fileState
}

// fileState is what has happened to a file since it was last closed.
type fileState uint8

const (
	created fileState = iota + 1
	opened
	writing
)

type watchedName struct {
	watch int
	name  string
}

const writerEvents = unix.IN_CREATE | unix.IN_OPEN | unix.IN_MODIFY | unix.IN_CLOSE | unix.IN_MOVE | unix.IN_DELETE | unix.IN_EXCL_UNLINK

// add starts tracking a folder. If that fails, no writer is reported for its files.
func (w *writers) add(dir string) {
	w.remove(dir) // Another folder may have had this path.
	w.control(func(fd int) {
		// The lock is not held here, because a mount can hang.
		if watch, err := unix.InotifyAddWatch(fd, dir, writerEvents); err == nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.watches[dir] = watch
		}
	})
}

func (w *writers) remove(dir string) {
	w.mu.Lock()
	watch, tracked := w.watches[dir]
	delete(w.watches, dir)
	unused := tracked && !slices.Contains(slices.Collect(maps.Values(w.watches)), watch)
	w.mu.Unlock()
	if unused {
		w.control(func(fd int) { _, _ = unix.InotifyRmWatch(fd, uint32(watch)) })
	}
}

// has reports whether a process is known to be writing the file.
func (w *writers) has(path string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	watch, tracked := w.watches[filepath.Dir(path)]
	return tracked && w.files[watchedName{watch, filepath.Base(path)}] == writing
}

// control calls use with the inotify descriptor, if there is one.
func (w *writers) control(use func(fd int)) {
	if conn, err := w.open().SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { use(int(fd)) })
	}
}

// open returns nil if the system cannot provide an inotify instance.
func (w *writers) open() *os.File {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.events != nil || w.closed {
		return w.events
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	w.events = os.NewFile(uintptr(fd), "inotify")
	w.watches = map[string]int{}
	w.files = map[watchedName]fileState{}
	go w.read(w.events)
	return w.events
}

func (w *writers) read(events *os.File) {
	buffer := make([]byte, 16<<10)
	for {
		n, err := events.Read(buffer)
		if err != nil {
			return
		}
		for rest := buffer[:n]; len(rest) > 0; {
			var header unix.InotifyEvent
			size, _ := binary.Decode(rest, binary.NativeEndian, &header) // A read returns whole events.
			end := size + int(header.Len)
			w.apply(header.Mask, watchedName{int(header.Wd), unix.ByteSliceToString(rest[size:end])})
			rest = rest[end:]
		}
	}
}

func (w *writers) apply(mask uint32, file watchedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := w.files[file]
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		clear(w.files) // A close may have been lost.
	case mask&unix.IN_IGNORED != 0:
		maps.DeleteFunc(w.files, func(other watchedName, _ fileState) bool { return other.watch == file.watch })
	case mask&unix.IN_CREATE != 0:
		w.files[file] = created
	case mask&unix.IN_OPEN != 0 && state == created, mask&unix.IN_MODIFY != 0 && state >= opened:
		w.files[file] = writing
	case mask&unix.IN_OPEN != 0:
		w.files[file] = max(state, opened)
	default:
		delete(w.files, file)
	}
}

func (w *writers) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	if w.events != nil {
		go w.events.Close() // It waits for an add, which may hang.
	}
}
