package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

// A folder has several paths if symbolic links or bind mounts lead to it, and
// the config's path decides which of them a relative glob uses. So the store
// may have a file under another path than its current one.

// followAliases finds the seen files that are now listed under another path, and records them under that path.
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
			// A file that moved from one watched path to another counts as a new file.
			isWatched := slices.ContainsFunc(rules, func(rule *rule) bool { return rule.matches(oldPath) })
			if r == nil || isWatched || !f.isAlias(oldPath, r.folderID) {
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

// isAlias reports whether oldPath, which was recorded in oldFolder, referred to this file.
func (f *listedFile) isAlias(oldPath string, oldFolder fswatch.FileID) bool {
	return strings.HasSuffix(oldPath, f.path[len(f.rule.root):]) && sameFolder(f.folderID, oldPath, oldFolder)
}

// OtherPaths returns the paths at which the watch triggers would find a file, if the file's
// folder now has another path. It returns nil if a trigger matches the file's recorded path.
func OtherPaths(watches []*config.WatchTrigger, path string) (paths []string) {
	elements := strings.Split(path, "/")
	for _, watch := range watches {
		r := newRule(watch).resolved()
		if r.matches(path) {
			return nil
		}
		below := elements[max(len(elements)-len(r.parts), 0):]
		if other := filepath.Join(r.root, filepath.Join(below...)); r.matches(other) {
			paths = append(paths, other)
		}
	}
	return paths
}

// IsAt reports whether path leads to a file that was seen at another path. The scanner
// does not report such a file again, so its queued request must use the new path.
func IsAt(file model.SeenFile, path string) bool {
	info, err := os.Stat(path)
	folder, folderErr := os.Stat(filepath.Dir(path))
	seen := parseSeenFile(file)
	return err == nil && folderErr == nil && versionOf(info) == seen.version && sameFolder(fswatch.IDOf(folder), string(file.Path), seen.folderID)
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
	return isNotExist(err) && oldFolder.Inode == folder.Inode
}
