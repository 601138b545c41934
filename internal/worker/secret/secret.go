// Package secret resolves ${env:} and ${file:} references, and keeps their values
// out of output, errors and logs.
//
// A [Keeper] masks each value that it knows, whichever job prints it, and also in its
// usual encodings. It learns values from the config, when a reference is resolved,
// and when a referenced file changes. Values that only look like secrets, such as
// an inherited PGPASSWORD, are masked in output and errors but not in other data.
package secret

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Refresh checks every file on every call, if there are at most maxFilesAlwaysChecked. With more
// files it skips calls for refreshPausePerFile per file, which limits it to a tenth of a CPU.
const (
	maxFilesAlwaysChecked = 64
	refreshPausePerFile   = 20 * time.Microsecond
)

// Keeper masks every value that it has resolved or learned. It is safe for
// concurrent use.
type Keeper struct {
	registry  *registry
	watched   atomic.Pointer[watchedFiles]
	refreshed atomic.Pointer[time.Time]
	// readLocks maps a file's source to a channel that allows one read at a time.
	readLocks sync.Map
	// read is readFile. Tests replace it to simulate a mount that hangs.
	read func(path string) (string, error)
}

// New returns a Keeper that knows no secret yet.
func New() *Keeper { return &Keeper{registry: newRegistry(), read: readFile} }

// Learn reads the references of a config, so that their values are masked whichever
// job prints them. A reference without a value is not an error until it is used.
// Earlier values stay masked. The values in likely, and the environment's likely
// secrets, are masked only in output and errors. Calls must not overlap.
func (k *Keeper) Learn(dir string, refs []data.Ref, likely ...string) {
	files := &watchedFiles{folders: map[string]*folder{}}
	values := map[source]string{}
	for _, value := range append(inheritedSecrets(os.Environ()), likely...) {
		values[source{name: value, protection: maskInOutput}] = value
	}
	for _, ref := range refs {
		from := sourceOf(dir, ref)
		switch ref.Kind {
		case data.RefEnv:
			values[from] = os.Getenv(ref.Name)
		case data.RefFile:
			files.add(from)
		}
	}
	k.registry.setConfigured(values)
	k.refreshFiles(files)
	k.watched.Store(files)
}

// ResolveContext is Resolve for a caller that must be able to give up on a mount that hangs.
func (k *Keeper) ResolveContext(ctx context.Context, dir string, ref data.Ref) (string, error) {
	if ref.Kind != data.RefFile {
		return k.Resolve(dir, ref)
	}
	from := sourceOf(dir, ref)
	value, err := k.readContext(ctx, from)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", ref, err)
	}
	k.registry.rememberOne(from, value)
	return value, nil
}

// readContext reads a file, or gives up when ctx ends. A file that hangs blocks only one thread, however many runs need it.
func (k *Keeper) readContext(ctx context.Context, from source) (string, error) {
	stored, _ := k.readLocks.LoadOrStore(from, make(chan struct{}, 1))
	lock := stored.(chan struct{})
	done := make(chan struct{})
	var value string
	var err error
	select {
	case lock <- struct{}{}:
		go func() {
			value, err = k.read(from.name)
			<-lock
			close(done)
		}()
	case <-ctx.Done():
	}
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// Resolve returns the current value of an env or file reference, and learns
// it. A default is not masked, because it is written in the jobs file.
func (k *Keeper) Resolve(dir string, ref data.Ref) (string, error) {
	from := sourceOf(dir, ref)
	var value string
	if ref.Kind == data.RefFile {
		var err error
		value, err = k.read(from.name)
		if err != nil {
			return "", fmt.Errorf("cannot read %s: %w", ref, err)
		}
	} else {
		var set bool
		value, set = os.LookupEnv(ref.Name)
		if value == "" && ref.HasDefault {
			return ref.Default, nil
		}
		if !set {
			return "", fmt.Errorf("%s is not set; set %s where the scheduler runs, or give a default with ${env:%[2]s:-default}", ref, ref.Name)
		}
	}
	k.registry.rememberOne(from, value)
	return value, nil
}

// LearnLikely masks values in output and errors. They may be forgotten when
// there are many, so the caller must pass them again for each use.
func (k *Keeper) LearnLikely(values []string) {
	for _, value := range values {
		k.registry.rememberOne(source{protection: maskInOutput}, value)
	}
}

// Hide masks a token or password permanently. It is for a value that may not come from a reference.
func (k *Keeper) Hide(value string) { k.registry.pin(value) }

// Refresh learns the values of the files that have changed. Call it after a job's text has
// arrived, and before masking it. It may wait for the disk. It waits for a mount that
// hangs only once, for folderTimeout.
func (k *Keeper) Refresh() {
	files := k.watched.Load()
	if files == nil || files.count == 0 {
		return
	}
	if files.count > maxFilesAlwaysChecked {
		if last := k.refreshed.Load(); last != nil && time.Since(*last) < time.Duration(files.count)*refreshPausePerFile {
			return
		}
		defer func() { k.refreshed.Store(new(time.Now())) }()
	}
	k.refreshFiles(files)
}

// source is a variable, or a file by its full path. It has no kind if the value did not come from a reference.
type source struct {
	kind       data.RefKind
	name       string
	protection protection
}

func sourceOf(dir string, ref data.Ref) source {
	if ref.Kind == data.RefFile && !filepath.IsAbs(ref.Name) {
		return source{ref.Kind, filepath.Join(dir, ref.Name), neverStore}
	}
	return source{ref.Kind, ref.Name, neverStore}
}
