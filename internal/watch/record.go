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
	// confirmAfter is how soon a file that seems to have gone is looked for again.
	confirmAfter = 100 * time.Millisecond
	// longAway is how long the files of a folder that is away are remembered.
	longAway = 30 * 24 * time.Hour
)

// version tells one content of a file from the next. It leaves out what a chmod, a remount or a restore changes.
type version struct{ size, modified int64 }

func versionOf(info fs.FileInfo) version { return version{info.Size(), info.ModTime().UnixNano()} }

// record is a file that has been sent.
type record struct {
	version version
	// storedPaths are the paths under which the store has it.
	storedPaths []string
	// place is its folder's, when the file was last there.
	place fswatch.FileID
	// away is since when it cannot be found, and gone that its folder was there without it.
	away time.Time
	gone bool
}

const stampFormat = "%d %d %d %d"

func (f *found) stamp() string {
	return fmt.Sprintf(stampFormat, f.version.size, f.version.modified, f.place.Device, f.place.Inode)
}

func recordOf(file model.SeenFile) *record {
	r := &record{storedPaths: []string{string(file.Path)}}
	_, _ = fmt.Sscanf(file.Stamp, stampFormat, &r.version.size, &r.version.modified, &r.place.Device, &r.place.Inode) // Only stamp writes them.
	return r
}

// findGone returns the files to forget. One that the globs no longer match is
// remembered while it exists, so that undoing an edit runs nothing again.
func (s *scanner) findGone(l *listing) (gone []model.SeenFile) {
	now := time.Now()
	for path, r := range s.seen {
		if f, ok := l.files[path]; ok {
			*r = record{version: r.version, storedPaths: r.storedPaths, place: f.place}
			continue
		}
		if _, err := os.Lstat(path); !missing(err) {
			*r = record{version: r.version, storedPaths: r.storedPaths, place: r.place}
			continue
		}
		if r.away.IsZero() {
			r.away = now
		}
		// Two looks must agree, since a mount can go in the middle of one.
		before := r.gone
		r.gone = l.wouldShow(filepath.Dir(path), r.place)
		switch {
		case r.gone && before || now.Sub(r.away) > longAway:
			gone = append(gone, model.SeenFile{Job: s.job, Path: model.Path(path)})
		case r.gone:
			s.lookBy(now.Add(confirmAfter))
		}
	}
	return gone
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// wouldShow reports whether a file of the folder that was at dir would be found, if it still existed.
func (l *listing) wouldShow(dir string, was fswatch.FileID) bool {
	if f, listed := l.folders[dir]; listed {
		return f.place == was
	}
	if info, err := os.Stat(dir); !missing(err) {
		return err == nil && fswatch.IDOf(info) == was
	}
	// The folder has gone too. That is certain if one above it is there, and in use.
	for below := dir; below != "/"; below = filepath.Dir(below) {
		if f, listed := l.folders[filepath.Dir(below)]; listed {
			_, err := os.Lstat(below)
			return missing(err) && !f.empty && f.place.Device == was.Device
		}
	}
	return false
}
