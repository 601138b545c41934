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
	// A folder is preferred if its file system has this many bytes and inodes free.
	// That is enough for the largest job state and a command's new copy of it.
	minFreeBytes  = 4 << 20
	minFreeInodes = 16
)

// TempPrefix is the start of the paths of one process's temporary folders, so that another
// process can remove them after a crash. The folders have no common parent of their own,
// because a program that cleans up old files could delete it. If the prefix's folder is
// full, the same names are used in another shared temporary folder.
type TempPrefix string

// sharedDirs returns the temporary folders that every user can access, the fastest first.
func sharedDirs() []string { return []string{"/dev/shm", "/tmp", "/var/tmp"} }

// NewTempPrefix returns a prefix in the first shared folder that is writable, or else in fallbackDir.
func NewTempPrefix(fallbackDir string) TempPrefix {
	name := "sidereal-" + rand.Text() + "-"
	for _, dir := range sharedDirs() {
		if unix.Access(dir, unix.W_OK|unix.X_OK) == nil {
			return TempPrefix(filepath.Join(dir, name))
		}
	}
	return TempPrefix(filepath.Join(fallbackDir, name))
}

// candidateDirs returns the folders to try, in order, and the start of the names in them.
func (t TempPrefix) candidateDirs() (dirs []string, prefix string) {
	own, prefix := filepath.Split(string(t))
	for _, dir := range slices.Concat([]string{own}, sharedDirs(), []string{os.TempDir()}) {
		dir = filepath.Clean(dir)
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, prefix
}

// Mkdir creates a private folder. It uses the first location with minFreeBytes free, or else the
// first with any free space. If t is empty, no other process will remove the folder.
func (t TempPrefix) Mkdir() (string, error) {
	if t == "" {
		t = NewTempPrefix(os.TempDir())
	}
	dirs, prefix := t.candidateDirs()
	for _, bytes := range []uint64{minFreeBytes, 1} {
		for _, dir := range dirs {
			path := filepath.Join(dir, prefix+rand.Text())
			if hasFreeSpace(dir, bytes) && os.Mkdir(path, 0o700) == nil {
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
		if unix.Access(dir, unix.W_OK|unix.X_OK) == nil && hasFreeSpace(dir, 1) {
			return dir
		}
	}
	return "/tmp"
}

// hasFreeSpace treats a file system that reports a total of zero as unlimited.
func hasFreeSpace(dir string, bytes uint64) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir, &fs) == nil &&
		(fs.Blocks == 0 || fs.Bavail*uint64(fs.Bsize) >= bytes) &&
		(fs.Files == 0 || fs.Ffree >= minFreeInodes)
}

// Remove removes all the folders that have the prefix, and ignores errors.
func (t TempPrefix) Remove() {
	dirs, prefix := t.candidateDirs()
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
