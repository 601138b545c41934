package proc

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// A file system has room if it has this many bytes and inodes free. That
	// holds the largest state, and a command's new copy of it.
	minFreeBytes  = 4 << 20
	minFreeInodes = 16
)

// Temp is how the paths of one process's temporary folders start, so that
// whoever outlives it can remove them. They share no parent of their own, which
// a cleaner of old files could take away. When Temp's own folder is full, the
// same names are used in one of the shared temporary folders.
type Temp string

// sharedDirs are the places that every user can reach, the fastest first.
func sharedDirs() []string { return []string{"/dev/shm", "/tmp", "/var/tmp"} }

// NewTemp picks a place that every user can reach, in memory if there is one.
func NewTemp(otherwise string) Temp {
	name := "sidereal-" + rand.Text() + "-"
	for _, dir := range sharedDirs() {
		if unix.Access(dir, unix.W_OK|unix.X_OK) == nil {
			return Temp(filepath.Join(dir, name))
		}
	}
	return Temp(filepath.Join(otherwise, name))
}

// places returns the folders to try, in order, and the start of the names in them.
func (t Temp) places() (dirs []string, prefix string) {
	own, prefix := filepath.Split(string(t))
	for _, dir := range slices.Concat([]string{own}, sharedDirs(), []string{os.TempDir()}) {
		dir = filepath.Clean(dir)
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, prefix
}

// Mkdir makes a private folder in the first place that has room, or else in
// the first that has any space. The empty Temp makes one that nobody else will remove.
func (t Temp) Mkdir() (string, error) {
	if t == "" {
		t = NewTemp(os.TempDir())
	}
	dirs, prefix := t.places()
	for _, bytes := range []uint64{minFreeBytes, 1} {
		for _, dir := range dirs {
			path := filepath.Join(dir, prefix+rand.Text())
			if hasRoom(dir, bytes) && os.Mkdir(path, 0o700) == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("every temporary folder is full or read-only (%s); free some space, or set TMPDIR", strings.Join(dirs, ", "))
}

// FirstWritable returns the first of dirs, or else of the shared temporary
// folders, that can be written and has space. It returns /tmp if none can.
func FirstWritable(dirs ...string) string {
	for _, dir := range slices.Concat(dirs, sharedDirs()) {
		if unix.Access(dir, unix.W_OK|unix.X_OK) == nil && hasRoom(dir, 1) {
			return dir
		}
	}
	return "/tmp"
}

// hasRoom takes a total of zero to mean that the file system has no limit.
func hasRoom(dir string, bytes uint64) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir, &fs) == nil &&
		(fs.Blocks == 0 || fs.Bavail*uint64(fs.Bsize) >= bytes) &&
		(fs.Files == 0 || fs.Ffree >= minFreeInodes)
}

// Remove removes what it can of all the folders.
func (t Temp) Remove() {
	dirs, prefix := t.places()
	if prefix == "" {
		return
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), prefix) {
				_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
			}
		}
	}
}
