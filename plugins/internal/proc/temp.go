package proc

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Temp is how the paths of one process's temporary folders start, so that
// whoever outlives it can remove them. They share no parent of their own, which
// a cleaner of old files could take away.
type Temp string

// NewTemp picks a place that every user can reach, in memory if there is one.
func NewTemp(otherwise string) Temp {
	name := "sidereal-" + rand.Text() + "-"
	for _, dir := range []string{"/dev/shm", "/tmp"} {
		if unix.Access(dir, unix.W_OK|unix.X_OK) == nil {
			return Temp(filepath.Join(dir, name))
		}
	}
	return Temp(filepath.Join(otherwise, name))
}

// Mkdir makes a private folder. The empty Temp makes one that nobody else will remove.
func (t Temp) Mkdir() (string, error) {
	if t == "" {
		t = NewTemp(os.TempDir())
	}
	path := string(t) + rand.Text()
	return path, os.Mkdir(path, 0o700)
}

// Remove removes what it can of all the folders.
func (t Temp) Remove() {
	dir, prefix := filepath.Split(string(t))
	if prefix == "" {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
