package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

const (
	// confirmDelay is the time between the two scans that must agree that a file was deleted.
	confirmDelay = 100 * time.Millisecond
	// maxMissing is how long the files of a missing folder are remembered.
	maxMissing = 30 * 24 * time.Hour
)

// version identifies a file's content by its size and modification time.
// A chmod, a remount or a restore from backup does not change it.
type version struct{ size, modified int64 }

func versionOf(info fs.FileInfo) version { return version{info.Size(), info.ModTime().UnixNano()} }

// seenFile is a file that has been reported to the scheduler.
type seenFile struct {
	version version
	// storedPaths are the paths under which the store has it.
	storedPaths []string
	// folderID is the folder in which the file was last found. It distinguishes a mounted
	// folder from the empty mount point that has the same path while it is unmounted.
	folderID fswatch.FileID
	// missingSince is zero while the file exists.
	missingSince time.Time
	// looksDeleted means that the last scan found the file's folder, but not the file.
	looksDeleted bool
}

// stampFormat is the format of model.SeenFile.Stamp: size, modification time, and the folder's device and inode.
const stampFormat = "%d %d %d %d"

func (f *listedFile) stamp() string {
	return fmt.Sprintf(stampFormat, f.version.size, f.version.modified, f.folderID.Device, f.folderID.Inode)
}

func parseSeenFile(file model.SeenFile) *seenFile {
	f := &seenFile{storedPaths: []string{string(file.Path)}}
	// Only listedFile.stamp writes stamps, so they are well formed.
	_, _ = fmt.Sscanf(file.Stamp, stampFormat, &f.version.size, &f.version.modified, &f.folderID.Device, &f.folderID.Inode)
	return f
}

// Superseded reports whether a file has been changed or deleted since it had its
// stamp. It is false if that is unknown, for example while the file's share is not mounted.
func Superseded(file model.SeenFile) bool {
	path := string(file.Path)
	seen := parseSeenFile(file)
	info, err := os.Stat(path)
	if err == nil {
		return file.Stamp != "" && versionOf(info) != seen.version
	}
	folder, folderErr := os.Stat(filepath.Dir(path))
	return isNotExist(err) && folderErr == nil && (file.Stamp == "" || fswatch.IDOf(folder).Inode == seen.folderID.Inode)
}

// CheckUnchanged returns an error unless the file exists, and has not changed since it had its stamp.
func CheckUnchanged(file model.SeenFile) error {
	_, err := os.Stat(string(file.Path))
	switch {
	case isNotExist(err):
		return fmt.Errorf("its file %q no longer exists", file.Path)
	case err != nil:
		return fmt.Errorf("its file cannot be read: %w", err)
	case Superseded(file):
		return fmt.Errorf("its file %q has changed since; the watch starts a separate run for each version", file.Path)
	}
	return nil
}

// findDeleted returns the seen files to forget. A file that the globs no longer match is
// remembered while it exists, so that undoing a config edit does not run it again.
func (s *scanner) findDeleted(l *listing) (deleted []model.SeenFile) {
	now := time.Now()
	for path, seen := range s.seen {
		listed, isListed := l.files[path]
		if isListed {
			seen.folderID = listed.folderID
		}
		if isListed || mayExist(path) {
			seen.missingSince = time.Time{}
			seen.looksDeleted = false
			continue
		}
		if seen.missingSince.IsZero() {
			seen.missingSince = now
		}
		// Two scans must agree, because a share can be unmounted in the middle of one.
		lookedDeleted := seen.looksDeleted
		seen.looksDeleted = l.provesDeletion(filepath.Dir(path), seen.folderID)
		switch {
		case seen.looksDeleted && lookedDeleted, now.Sub(seen.missingSince) > maxMissing:
			deleted = append(deleted, model.SeenFile{Job: s.job, Path: model.Path(path)})
		case seen.looksDeleted:
			s.scanAgainBy(now.Add(confirmDelay))
		}
	}
	return deleted
}

func mayExist(path string) bool {
	_, err := os.Lstat(path)
	return !isNotExist(err)
}

func isNotExist(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// provesDeletion reports whether a file that is missing from dir was deleted, and not just
// unmounted. oldFolder is the folder that dir was when the file was last found.
func (l *listing) provesDeletion(dir string, oldFolder fswatch.FileID) bool {
	if f, listed := l.folders[dir]; listed {
		return f.folderID == oldFolder
	}
	if info, err := os.Stat(dir); !isNotExist(err) {
		return err == nil && fswatch.IDOf(info) == oldFolder
	}
	// The folder is missing too. It was deleted if an ancestor is on the same device and is not empty.
	for child := dir; child != "/"; child = filepath.Dir(child) {
		if parent, listed := l.folders[filepath.Dir(child)]; listed {
			return !mayExist(child) && !parent.empty && parent.folderID.Device == oldFolder.Device
		}
	}
	return false
}
