package pluginhost

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
)

// These are the name prefixes of the three kinds of entry that a Host creates in Options.CopyDir.
// For temporary files and sockets in other folders, the entry is a symbolic link, so that the next
// Host can find and remove them after a kill -9.
const (
	copyPrefix   = "plugin-copy"
	tempPrefix   = "plugin-temp-"
	socketPrefix = "plugin-dir" // go-plugin chooses this name.
)

// removeLeftovers removes the entries in copyDir that a Host created. It keeps any other files.
func removeLeftovers(copyDir string) {
	entries, _ := os.ReadDir(copyDir)
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, copyPrefix) || strings.HasPrefix(name, socketPrefix) || strings.HasPrefix(name, tempPrefix) {
			removeLeftover(filepath.Join(copyDir, name))
		}
	}
}

// removeLeftover removes an entry of Options.CopyDir. If the entry is a link that a Host created, it
// also removes the link's target. It ignores errors, because the next Host tries again.
func removeLeftover(path string) {
	if target, err := os.Readlink(path); err == nil {
		switch filepath.Base(path) {
		case filepath.Base(target):
			_ = os.RemoveAll(target)
		case tempPrefix + filepath.Base(target):
			proc.TempPrefix(target).Remove()
		}
	}
	_ = os.RemoveAll(path)
}

// linkTemp creates a link in copyDir to a process's temporary path prefix, and returns the link's path.
func linkTemp(temp proc.TempPrefix, copyDir string) string {
	link := filepath.Join(copyDir, tempPrefix+filepath.Base(string(temp)))
	_ = os.Symlink(string(temp), link) // A full disk must not prevent the start.
	return link
}

// linkSocketDir creates a link in copyDir to a socket's folder. It returns the path to give to removeLeftover.
func linkSocketDir(socketDir, copyDir string) string {
	link := filepath.Join(copyDir, filepath.Base(socketDir))
	if os.Symlink(socketDir, link) != nil {
		return socketDir // Usually the folder is itself in copyDir.
	}
	return link
}

// socketParent returns the folder in which to create the sockets' folders. It prefers copyDir,
// unless that path is too long or is not writable.
func socketParent(copyDir string) string {
	// A socket's path is limited to 104 bytes on macOS, and go-plugin adds up to 38.
	const maxLength = 64
	dirs := slices.DeleteFunc([]string{copyDir, os.TempDir()}, func(dir string) bool { return len(dir) > maxLength })
	return proc.FirstWritable(dirs...)
}
