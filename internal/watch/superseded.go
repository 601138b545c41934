package watch

import (
	"os"
	"path/filepath"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

// Superseded reports whether a file has changed or been deleted since it had its
// stamp. It is false if that cannot be told, as when the file's share is not mounted.
func Superseded(file model.SeenFile) bool {
	path, was := string(file.Path), recordOf(file)
	info, err := os.Stat(path)
	if err == nil {
		return file.Stamp != "" && versionOf(info) != was.version
	}
	folder, folderErr := os.Stat(filepath.Dir(path))
	return missing(err) && folderErr == nil && (file.Stamp == "" || fswatch.IDOf(folder).Inode == was.place.Inode)
}
