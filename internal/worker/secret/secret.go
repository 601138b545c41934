// Package secret resolves env and file references, and keeps their values out
// of output, errors and logs.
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
	watched   atomic.Pointer[watched]
	refreshed atomic.Pointer[time.Time]
	// readers holds a file's turn to be read, by its source.
	readers sync.Map
	// read is readFile, but for tests of a mount that hangs.
	read func(path string) (string, error)
}

// New returns a Keeper that knows no secret yet.
func New() *Keeper { return &Keeper{read: readFile} }

// Learn reads the references of a config, so that their values are masked
// whichever job prints them. One that has no value now is no error until it is
// used. Earlier values stay masked. The likely secrets of the environment, and
// any others that are given, are masked in output and errors only.
func (k *Keeper) Learn(dir string, refs []data.Ref, likely ...string) {
	files, values := &watched{folders: map[string]*folder{}}, map[source]string{}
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
	k.memory.retire()
	k.memory.remember(values)
	k.sweep(files)
	k.watched.Store(files)
}

// ResolveContext is Resolve for a caller that must be able to give up on a
// mount that hangs. Such a file ties up one thread, however many ask for it.
func (k *Keeper) ResolveContext(ctx context.Context, dir string, ref data.Ref) (string, error) {
	if ref.Kind != data.RefFile {
		return k.Resolve(dir, ref)
	}
	held, _ := k.readers.LoadOrStore(sourceOf(dir, ref), make(chan struct{}, 1))
	turn, done := held.(chan struct{}), make(chan struct{})
	var value string
	var err error
	select {
	case turn <- struct{}{}:
		go func() {
			value, err = k.Resolve(dir, ref)
			<-turn
			close(done)
		}()
	case <-ctx.Done():
	}
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		return "", fmt.Errorf("cannot read %s: %w", ref, context.Cause(ctx))
	}
}

// Resolve returns the present value of an env or file reference, and learns
// it. A default is in the jobs file for all to read, so it is not masked.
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
			return "", fmt.Errorf("%s is not set; set %s where the engine runs, or give a default with ${env:%[2]s:-default}", ref, ref.Name)
		}
	}
	k.memory.remember(map[source]string{from: value})
	return value, nil
}

// LearnLikely masks values in output and errors. They count as old values, of
// which only the newest are kept, so the caller gives them again for each use.
func (k *Keeper) LearnLikely(values []string) {
	for _, value := range values {
		k.memory.remember(map[source]string{{protection: maskInOutput}: value})
	}
}

// Hide masks a token or password that was given as it is, and not by a reference.
func (k *Keeper) Hide(value string) { k.memory.pin(value) }

// Refresh learns the files that have changed. Called once a job's text has
// arrived, it covers whatever the job can have read. It may wait on the disk,
// but for a mount that hangs only once, and briefly.
func (k *Keeper) Refresh() {
	files := k.watched.Load()
	if files == nil || files.count == 0 {
		return
	}
	if files.count > alwaysChecked {
		if last := k.refreshed.Load(); last != nil && time.Since(*last) < time.Duration(files.count)*restPerFile {
			return
		}
		defer func() { k.refreshed.Store(new(time.Now())) }()
	}
	k.sweep(files)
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
