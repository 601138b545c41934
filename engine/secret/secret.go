// Package secret resolves env and file references, and keeps their values out
// of output, errors and logs.
package secret

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Refresh looks at every file on every call, up to alwaysChecked of them. With
// more, it rests for restPerFile each, which holds it to a tenth of a core.
const (
	alwaysChecked = 64
	restPerFile   = 20 * time.Microsecond
)

// Keeper masks every value that it has resolved or learned. It is safe for
// concurrent use.
type Keeper struct {
	memory    memory
	files     atomic.Pointer[[]*watchedFile]
	refreshed atomic.Pointer[time.Time]
}

// New returns a Keeper that knows no secret yet.
func New() *Keeper { return &Keeper{} }

// Learn reads the references of a config, so that their values are masked
// whichever job prints them. One that has no value now is no error until it is
// used. Earlier values stay masked.
func (k *Keeper) Learn(dir string, refs []data.Ref) {
	var files []*watchedFile
	values := map[source]string{}
	for _, ref := range refs {
		from := sourceOf(dir, ref)
		switch ref.Kind {
		case data.RefEnv:
			values[from] = os.Getenv(ref.Name)
		case data.RefFile:
			files = append(files, &watchedFile{source: from})
		}
	}
	k.memory.retire()
	k.sweep(files, values)
	k.files.Store(&files)
}

// Resolve returns the present value of an env or file reference, and learns
// it. A default is in the jobs file for all to read, so it is not masked.
func (k *Keeper) Resolve(dir string, ref data.Ref) (string, error) {
	from := sourceOf(dir, ref)
	var value string
	if ref.Kind == data.RefFile {
		var err error
		if value, err = readFile(from.name); err != nil {
			return "", fmt.Errorf("cannot read %s: %w", ref, err)
		}
	} else {
		var set bool
		value, set = os.LookupEnv(ref.Name)
		if value == "" && ref.HasDefault {
			return ref.Default, nil
		}
		if !set {
			return "", fmt.Errorf("%s is not set; set %s where the engine runs, or give a default with ${env:%[2]s:-default}", ref, ref.Name)
		}
	}
	k.memory.remember(map[source]string{from: value})
	return value, nil
}

// Hide masks a token or password that was given as it is, and not by a reference.
func (k *Keeper) Hide(value string) { k.memory.pin(value) }

// Refresh learns the files that have changed. Called once a job's text has
// arrived, it covers whatever the job can have read. It may wait on the disk.
func (k *Keeper) Refresh() {
	files := k.files.Load()
	if files == nil || len(*files) == 0 {
		return
	}
	if len(*files) > alwaysChecked {
		if last := k.refreshed.Load(); last != nil && time.Since(*last) < time.Duration(len(*files))*restPerFile {
			return
		}
		defer func() { k.refreshed.Store(new(time.Now())) }()
	}
	k.sweep(*files, map[source]string{})
}

// sweep learns values, and with them the files that may have changed.
func (k *Keeper) sweep(files []*watchedFile, values map[source]string) {
	read := map[*watchedFile]*stamp{}
	for _, f := range files {
		if value, now := f.readIfChanged(); now != nil {
			values[f.source], read[f] = value, now
		}
	}
	if len(values) > 0 {
		k.memory.remember(values)
	}
	// Only now may another sweep pass these files by.
	for f, now := range read {
		f.seen.Store(now)
	}
}

// source is a variable, or a file by its full path.
type source struct {
	kind data.RefKind
	name string
}

func sourceOf(dir string, ref data.Ref) source {
	if ref.Kind == data.RefFile && !filepath.IsAbs(ref.Name) {
		return source{ref.Kind, filepath.Join(dir, ref.Name)}
	}
	return source{ref.Kind, ref.Name}
}
