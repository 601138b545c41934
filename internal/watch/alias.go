package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

// A folder has several paths if symbolic links or bind mounts lead to it, and
// the config's path decides which of them a relative glob uses. So the store
// may have a file under another path than the one at which it is found now.

// followAliases moves the record of each such file to its present path.
func (s *scanner) followAliases(l *listing, rules []*rule) {
	type nameAndVersion struct {
		name    string
		version version
	}
	unlisted := map[nameAndVersion][]string{}
	for path, r := range s.seen {
		if _, listed := l.files[path]; !listed {
			key := nameAndVersion{filepath.Base(path), r.version}
			unlisted[key] = append(unlisted[key], path)
		}
	}
	if len(unlisted) == 0 {
		return
	}
	for path, f := range l.files {
		for _, oldPath := range unlisted[nameAndVersion{filepath.Base(path), f.version}] {
			r := s.seen[oldPath]
			// A file that moved from one watched path to another is a new arrival.
			isWatched := slices.ContainsFunc(rules, func(rule *rule) bool { return rule.matches(oldPath) })
			if r == nil || isWatched || !f.isAlias(oldPath, r.place) {
				continue
			}
			if replaced := s.seen[path]; replaced != nil {
				r.storedPaths = append(r.storedPaths, replaced.storedPaths...)
			}
			s.seen[path] = r
			delete(s.seen, oldPath)
		}
	}
}

// isAlias reports whether a path, recorded in the given folder, named this file.
func (f *found) isAlias(oldPath string, oldFolder fswatch.FileID) bool {
	return strings.HasSuffix(oldPath, f.path[len(f.rule.root):]) && sameFolder(f.place, oldPath, oldFolder)
}

// sameFolder reports whether a folder is the one in which oldPath was recorded.
func sameFolder(folder fswatch.FileID, oldPath string, oldFolder fswatch.FileID) bool {
	if oldFolder == folder {
		return true
	}
	info, err := os.Stat(filepath.Dir(oldPath))
	if err == nil {
		return fswatch.IDOf(info) == folder
	}
	// The old path is gone, and a reboot or a remount may have changed the device's number.
	return missing(err) && oldFolder.Inode == folder.Inode
}
