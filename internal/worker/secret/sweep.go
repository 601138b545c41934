package secret

import (
	"path/filepath"
	"sync/atomic"
	"time"
)

// patience is how long a folder has to answer, before it is taken to hang.
const patience = time.Second

// watched is the files that a config refers to.
type watched struct {
	folders map[string]*folder
	count   int
}

// folder is files that are on one mount, and so hang together.
type folder struct {
	files []*watchedFile
	// stuck counts the looks at it that were given up on, and have yet to return.
	stuck atomic.Int32
}

func (w *watched) add(from source) {
	dir := filepath.Dir(from.name)
	if w.folders[dir] == nil {
		w.folders[dir] = new(folder)
	}
	w.folders[dir].files = append(w.folders[dir].files, &watchedFile{source: from})
	w.count++
}

// sweep learns the files that may have changed. It passes over a folder that
// hangs, from which no job can have read anything new either.
func (k *Keeper) sweep(w *watched) {
	looks := map[*folder]chan struct{}{}
	for _, f := range w.folders {
		if f.stuck.Load() == 0 {
			done := make(chan struct{})
			looks[f] = done
			go func() {
				k.look(f.files)
				close(done)
			}()
		}
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for f, done := range looks {
		select {
		case <-done:
		case <-timer.C:
			timer.Reset(0)
			f.giveUp(done)
		}
	}
}

// giveUp has the folder passed over until a look at it is done.
func (f *folder) giveUp(done <-chan struct{}) {
	select {
	case <-done:
	default:
		f.stuck.Add(1)
		go func() {
			<-done
			f.stuck.Add(-1)
		}()
	}
}

func (k *Keeper) look(files []*watchedFile) {
	values, read := map[source]string{}, map[*watchedFile]*stamp{}
	for _, f := range files {
		if value, now := f.readIfChanged(k.read); now != nil {
			values[f.source], read[f] = value, now
		}
	}
	if len(values) > 0 {
		k.memory.remember(values)
	}
	// Only now may another look pass these files by.
	for f, now := range read {
		f.seen.Store(now)
	}
}
