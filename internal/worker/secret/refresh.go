package secret

import (
	"path/filepath"
	"sync/atomic"
	"time"
)

// folderTimeout is how long reading a folder's files may take before its mount is assumed to hang.
const folderTimeout = time.Second

// watchedFiles are the files that a config refers to.
type watchedFiles struct {
	folders map[string]*folder
	count   int
}

// folder groups the files of one directory. They are on one mount, so if one hangs, all do.
type folder struct {
	files []*watchedFile
	// hungReads counts the reads that have timed out and have not returned yet.
	hungReads atomic.Int32
}

func (w *watchedFiles) add(from source) {
	dir := filepath.Dir(from.name)
	if w.folders[dir] == nil {
		w.folders[dir] = new(folder)
	}
	w.folders[dir].files = append(w.folders[dir].files, &watchedFile{source: from})
	w.count++
}

// refreshFiles reads the files that may have changed, and registers their values for masking.
// It skips a folder that hangs, because no job can have read a new value from it either.
func (k *Keeper) refreshFiles(w *watchedFiles) {
	reads := map[*folder]chan struct{}{}
	for _, f := range w.folders {
		if f.hungReads.Load() == 0 {
			done := make(chan struct{})
			reads[f] = done
			go func() {
				k.readChanged(f.files)
				close(done)
			}()
		}
	}
	timer := time.NewTimer(folderTimeout)
	defer timer.Stop()
	for f, done := range reads {
		select {
		case <-done:
		case <-timer.C:
			timer.Reset(0)
			f.skipUntil(done)
		}
	}
}

// skipUntil makes refreshFiles skip the folder until done is closed.
func (f *folder) skipUntil(done <-chan struct{}) {
	select {
	case <-done:
	default:
		f.hungReads.Add(1)
		go func() {
			<-done
			f.hungReads.Add(-1)
		}()
	}
}

func (k *Keeper) readChanged(files []*watchedFile) {
	values := map[source]string{}
	stamps := map[*watchedFile]*stamp{}
	for _, f := range files {
		if value, stamp := f.readIfChanged(k.read); stamp != nil {
			values[f.source] = value
			stamps[f] = stamp
		}
	}
	if len(values) > 0 {
		k.registry.remember(values)
	}
	// The stamps are stored last, because a concurrent call skips a file that has its stamp.
	for f, stamp := range stamps {
		f.seen.Store(stamp)
	}
}
