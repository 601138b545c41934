package watch

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

// OtherPaths returns the paths that a file would have under the watches, if its
// folder now had another path. There are none if a watch takes its present path.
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

// IsAt reports whether a path leads to a file that was seen at another path. The
// watcher then does not queue the file again, so its request must use the new path.
func IsAt(file model.SeenFile, path string) bool {
	info, err := os.Stat(path)
	folder, folderErr := os.Stat(filepath.Dir(path))
	was := recordOf(file)
	return err == nil && folderErr == nil && versionOf(info) == was.version && sameFolder(fswatch.IDOf(folder), string(file.Path), was.place)
}
