package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/statelock"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
)

const (
	stateCheckInterval = 250 * time.Millisecond
	// repairDelay lets the command that is changing the folder finish. A file
	// that came back sooner would make rm -r fail.
	repairDelay = 100 * time.Millisecond
	// parentDelay is how long a missing parent folder is left missing. A deployment
	// may be about to put a folder or a link there, which one of ours would prevent.
	parentDelay = 5 * time.Second
)

// stateWatch keeps the state folder locked and complete while other programs change it.
type stateWatch struct {
	// mu guards the store, which must not be written without the lock.
	mu   sync.Mutex
	lock *statelock.Lock
	// database is nil unless the store is SQLite.
	database *sqlite.Store
	// parentMissingSince is zero while the folder's parent exists.
	parentMissingSince time.Time
	// fatal is why the engine must stop, or nil.
	fatal error

	// filesMu guards the other files, which a commit does not wait for.
	filesMu      sync.Mutex
	lastGood     *config.Source
	lastGoodInfo os.FileInfo
	socketInfo   os.FileInfo
}

// guardedStore commits only while this engine holds the lock on the folder at the state path.
type guardedStore struct {
	store.Store
	app *app
}

func (s guardedStore) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	w := &s.app.stateWatch
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fatal == nil && w.lock.Intact() {
		if err := s.Store.Commit(ctx, epoch, changes); !errors.Is(err, sqlite.ErrFilesChanged) {
			return err
		}
	}
	if err := s.app.repairStore(ctx, parentDelay); err != nil {
		return err
	}
	return s.Store.Commit(ctx, epoch, changes)
}

func (s guardedStore) Queued(ctx context.Context, job string, after model.QueueCursor, limit int) (runs []model.Run, err error) {
	err = s.withRepair(ctx, func() error {
		runs, err = s.Store.Queued(ctx, job, after, limit)
		return err
	})
	return runs, err
}

func (s guardedStore) Keyed(ctx context.Context, keys ...store.JobKey) (runs []model.Run, err error) {
	err = s.withRepair(ctx, func() error {
		runs, err = s.Store.Keyed(ctx, keys...)
		return err
	})
	return runs, err
}

func (s guardedStore) Prune(ctx context.Context, keep store.Retention) error {
	return s.withRepair(ctx, func() error { return s.Store.Prune(ctx, keep) })
}

// withRepair repeats a call that was the first to find the store's files changed, after a repair.
func (s guardedStore) withRepair(ctx context.Context, call func() error) error {
	if err := call(); !errors.Is(err, sqlite.ErrFilesChanged) {
		return err
	}
	if _, err := s.app.checkStore(ctx, parentDelay); err != nil {
		return err
	}
	return call()
}

// watchState repairs the state folder until ctx ends. It calls halt if the engine must not go on.
func (a *app) watchState(ctx context.Context, halt func()) {
	tick := time.NewTicker(stateCheckInterval)
	defer tick.Stop()
	var failure complaint
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		fatal, err := a.checkStore(ctx, parentDelay)
		if fatal {
			halt()
			return
		}
		if err == nil {
			err = a.repairFiles(ctx)
		}
		if ctx.Err() == nil {
			failure.report(a, err, "the state folder was changed and cannot be restored yet; trying again")
		}
	}
}

// closeState puts the store back at its path before it is closed, or else saves a
// copy. It returns what ended the engine, or why the store could not be put back.
func (a *app) closeState(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	w := &a.stateWatch
	if w.database == nil {
		return w.fatal
	}
	_, err := a.checkStore(ctx, 0)
	if err == nil {
		return nil
	}
	dir := string(a.state)
	if _, taken := errors.AsType[*statelock.HeldError](err); !taken {
		var tempErr error
		dir, tempErr = os.MkdirTemp("", "sidereal-saved-")
		if tempErr != nil {
			return errors.Join(err, tempErr)
		}
		defer os.Remove(dir) // This fails, as it should, if the store was saved there.
	}
	path, saveErr := w.database.SaveCopy(ctx, dir)
	if path != "" {
		err = fmt.Errorf("%w; the engine has saved its store as %s", err, path)
	}
	return errors.Join(err, saveErr)
}

// checkStore repairs the lock and the store if they need it.
func (a *app) checkStore(ctx context.Context, waitForParent time.Duration) (fatal bool, err error) {
	w := &a.stateWatch
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fatal == nil && w.lock.Intact() && (w.database == nil || !w.database.FilesChanged()) {
		w.parentMissingSince = time.Time{}
		return false, nil
	}
	err = a.repairStore(ctx, waitForParent)
	return w.fatal != nil, err
}

// repairStore locks the folder that is now at the state path, and writes the store to it. It needs stateWatch.mu.
func (a *app) repairStore(ctx context.Context, waitForParent time.Duration) error {
	w := &a.stateWatch
	if w.fatal != nil {
		return w.fatal
	}
	time.Sleep(repairDelay)
	if err := a.renewLock(waitForParent); err != nil || w.database == nil {
		return err
	}
	recovery, err := w.database.Recover(ctx)
	if errors.Is(err, sqlite.ErrDataLost) {
		return a.failState(err)
	}
	if err != nil || len(recovery.Changes) == 0 {
		return err
	}
	note := fmt.Sprintf("in the state folder %s, %s; the engine has written the store back with all its data",
		a.state, strings.Join(recovery.Changes, ", "))
	if recovery.SetAside != "" {
		note += ", and has renamed the other database to " + filepath.Base(recovery.SetAside)
	}
	a.say(event.Event{Kind: event.SchedulerError, Note: note})
	return nil
}

func (a *app) renewLock(waitForParent time.Duration) error {
	w := &a.stateWatch
	if w.lock.Intact() {
		return nil
	}
	parent := filepath.Dir(string(a.state))
	if _, err := os.Stat(parent); err != nil {
		if w.parentMissingSince.IsZero() {
			w.parentMissingSince = time.Now()
		}
		if time.Since(w.parentMissingSince) < waitForParent && !a.stopping() {
			return fmt.Errorf("%s, which holds the state folder, is gone; it is created again after %v", parent, waitForParent)
		}
	}
	what := fmt.Sprintf("the state folder %s was deleted or moved", a.state)
	if a.state.exists() {
		what = fmt.Sprintf("the state folder %s was emptied or replaced, or lost its lock file", a.state)
	}
	a.state.makeLinkTarget()
	err := w.lock.Renew()
	if _, taken := errors.AsType[*statelock.HeldError](err); taken {
		return a.failState(fmt.Errorf("the state folder was replaced, and %w; this engine stops so that no time runs twice", err))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	w.parentMissingSince = time.Time{}
	a.state.writeGitignore()
	a.say(event.Event{Kind: event.SchedulerWarning, Note: what + "; the engine has locked it again, and carries on"})
	return nil
}

func (a *app) failState(err error) error {
	a.stateWatch.fatal = err
	a.say(event.Event{Kind: event.SchedulerError, Note: "the engine cannot go on with its state folder", Error: err.Error()})
	return err
}

// repairFiles restores the files other than the lock and the store. The plugin
// host restores a plugin's copy when it next starts the plugin.
func (a *app) repairFiles(ctx context.Context) error {
	w := &a.stateWatch
	w.filesMu.Lock()
	defer w.filesMu.Unlock()
	a.state.writeGitignore()
	if !slices.ContainsFunc(a.stateFiles(), func(f stateFile) bool { return !f.intact }) {
		return nil
	}
	time.Sleep(repairDelay)
	w.mu.Lock()
	locked := w.lock.Intact()
	w.mu.Unlock()
	if !locked {
		return nil // The next check repairs the lock first.
	}
	var restored []string
	var failures []error
	for _, f := range a.stateFiles() {
		if f.intact {
			continue
		}
		if err := f.restore(ctx); err != nil {
			failures = append(failures, err)
		} else {
			restored = append(restored, filepath.Base(f.path))
		}
	}
	if len(restored) > 0 {
		a.say(event.Event{Kind: event.SchedulerWarning, Note: fmt.Sprintf(
			"restored what was deleted or replaced in the state folder %s: %s", a.state, strings.Join(restored, ", "))})
	}
	return errors.Join(failures...)
}

// stateFile is a file that the engine can write again from what it has in memory.
type stateFile struct {
	path    string
	intact  bool
	restore func(context.Context) error
}

// stateFiles needs stateWatch.filesMu.
func (a *app) stateFiles() []stateFile {
	w := &a.stateWatch
	socket, copies, lastGood := client.SocketPath(string(a.state)), a.state.pluginCopies(), a.state.lastGood()
	_, copiesErr := os.Stat(copies)
	return []stateFile{
		{socket, isUnchanged(socket, w.socketInfo), a.listenOnSocket},
		{copies, copiesErr == nil, func(context.Context) error { return os.Mkdir(copies, 0o700) }},
		{lastGood, w.lastGood == nil || isUnchanged(lastGood, w.lastGoodInfo), func(context.Context) error { return a.writeLastGood(w.lastGood) }},
	}
}

func isUnchanged(path string, was os.FileInfo) bool {
	found, err := os.Stat(path)
	return err == nil && was != nil && os.SameFile(found, was) && found.Size() == was.Size() && found.ModTime().Equal(was.ModTime())
}

// listenOnSocket needs stateWatch.filesMu once the watch has started.
func (a *app) listenOnSocket(ctx context.Context) error {
	if err := a.access.server.ReopenSocket(ctx, string(a.state)); err != nil {
		return err
	}
	a.stateWatch.socketInfo, _ = os.Stat(client.SocketPath(string(a.state))) // If it is gone already, the next check restores it.
	return nil
}

// writeLastGood needs stateWatch.filesMu.
func (a *app) writeLastGood(src *config.Source) error {
	w := &a.stateWatch
	w.lastGood = src
	err := a.state.keepGood(src)
	// After a failure, the older file is not reported as changed.
	w.lastGoodInfo, _ = os.Stat(a.state.lastGood())
	return err
}

// watchLastGood is for a start with a bad file, which leaves the last good config as it is.
func (a *app) watchLastGood(bad *config.Source) {
	if _, good, ok := a.state.goodFrom(bad); ok {
		a.stateWatch.lastGood = good
		a.stateWatch.lastGoodInfo, _ = os.Stat(a.state.lastGood())
	}
}
