package statelock

import (
	"hash/fnv"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A path is reserved by a one-byte read lock on the folder and on each of its
// ancestors. The byte's offset is a hash of the path relative to that ancestor,
// followed by the process id. So one ancestor can hold the reservations of many
// folders, nothing is written to it, and read permission is enough.
const (
	pidBits  = 22
	hashBits = 40
)

// reservations are the open folders on which this process holds read locks.
// Each is opened only once, because locks on two descriptors would conflict.
type reservations []*os.File

// reserve skips the folders that cannot be opened or locked, because a lock on any one folder is enough.
func (r *reservations) reserve(dir string) {
	r.closeDeleted()
	for folder, offset := range ancestors(dir) {
		file := r.find(folder)
		if file == nil {
			var err error
			file, err = openFolder(folder)
			if err != nil {
				continue
			}
			*r = append(*r, file)
		}
		lock := unix.Flock_t{Type: unix.F_RDLCK, Start: offset + int64(os.Getpid()), Len: 1}
		_ = unix.FcntlFlock(file.Fd(), setLock, &lock)
	}
}

// otherHolder returns the process that has reserved dir. It ignores the locks of r.
func (r *reservations) otherHolder(dir string) (pid int, held bool) {
	for folder, offset := range ancestors(dir) {
		if pid, held := r.otherHolderAt(folder, offset); held {
			return pid, true
		}
	}
	return 0, false
}

func (r *reservations) otherHolderAt(folder string, offset int64) (pid int, held bool) {
	file := r.find(folder)
	if file == nil {
		var err error
		file, err = openFolder(folder)
		if err != nil {
			return 0, false
		}
		defer file.Close()
	}
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1 << pidBits}
	err := unix.FcntlFlock(file.Fd(), getLock, &lock)
	// A lock of any other length is another program's.
	if err != nil || lock.Type == unix.F_UNLCK || lock.Len != 1 {
		return 0, false
	}
	return int(lock.Start - offset), true
}

// find returns the folder at a path if it is open already, or nil.
func (r *reservations) find(folder string) *os.File {
	wanted, err := os.Stat(folder)
	if err != nil {
		return nil
	}
	for _, file := range *r {
		if info, err := file.Stat(); err == nil && os.SameFile(info, wanted) {
			return file
		}
	}
	return nil
}

func (r *reservations) closeDeleted() {
	*r = slices.DeleteFunc(*r, func(file *os.File) bool {
		var stat unix.Stat_t
		if unix.Fstat(int(file.Fd()), &stat) == nil && stat.Nlink > 0 {
			return false
		}
		file.Close()
		return true
	})
}

func (r *reservations) release() {
	for _, file := range *r {
		_ = unix.FcntlFlock(file.Fd(), setLock, &unix.Flock_t{Type: unix.F_UNLCK})
		file.Close()
	}
	*r = nil
}

func openFolder(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

// ancestors yields dir and each folder above it, with the offset of dir's
// reservation there. It covers the path as given and with its links resolved.
func ancestors(dir string) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, path := range slices.Compact([]string{dir, resolveLinks(dir)}) {
			for folder := path; ; folder = filepath.Dir(folder) {
				relative, _ := filepath.Rel(folder, path) // Both are absolute.
				hash := fnv.New64a()
				hash.Write([]byte(relative))
				if !yield(folder, int64(hash.Sum64()%(1<<hashBits))<<pidBits) {
					return
				}
				if folder == filepath.Dir(folder) {
					break
				}
			}
		}
	}
}

// resolveLinks resolves the symbolic links in the part of a path that exists.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(resolveLinks(parent), filepath.Base(path))
}
