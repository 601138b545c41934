package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
	"github.com/sidereal-scheduler/sidereal/internal/server"
	"github.com/sidereal-scheduler/sidereal/internal/statelock"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
)

const (
	stateCheckInterval = 250 * time.Millisecond
	// repairDelay is how long to wait before a repair, so that the command that is changing the folder
	// can finish. For example, rm -r would fail if a file reappeared while it was running.
	repairDelay = 100 * time.Millisecond
	// missingParentDelay is how long to wait before creating a missing parent folder. A
	// deployment may be about to put a folder or a link there, and would fail if the path existed.
	missingParentDelay = 5 * time.Second
)

// stateGuard keeps the state folder locked and complete while other programs change it.
// This file handles the lock and the store. statefiles.go handles the other files.
type stateGuard struct {
	// nodeID is the random id in the default name of a cluster's node, or "". It does not change after the start.
	nodeID string

	dir        stateDir
	publish    func(event.Event)
	isStopping func() bool

	// mu is held during each commit and each repair of the lock or the store.
	mu   sync.Mutex
	lock *statelock.Lock
	// database is nil unless the store is SQLite.
	database *sqlite.Store
	// parentMissingSince is zero while the folder's parent exists.
	parentMissingSince time.Time
	// fatalErr is why the engine must stop, or nil.
	fatalErr error

	// filesMu guards the fields below, and the files other than the lock and the store. A commit does not take it.
	filesMu      sync.Mutex
	server       *server.Server
	socketInfo   os.FileInfo
	lastGood     *config.Source
	lastGoodInfo os.FileInfo
}

// watch repairs the state folder until ctx ends. It calls stopEngine if the engine cannot safely continue.
func (g *stateGuard) watch(ctx context.Context, stopEngine func()) {
	var errs errorReporter
	for fswatch.Sleep(ctx, stateCheckInterval) {
		fatal, err := g.checkStore(ctx, missingParentDelay)
		if fatal {
			stopEngine()
			return
		}
		if err == nil {
			err = g.repairFiles(ctx)
		}
		if ctx.Err() == nil {
			errs.report(g.publish, err, "the state folder was changed and cannot be restored yet; trying again")
		}
	}
}

// close repairs the store one last time before the store is closed. If the repair fails, it saves a
// copy of the store under another path. It returns the error that stopped the engine, or the error
// of that repair.
func (g *stateGuard) close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if g.database == nil {
		return g.fatalErr
	}
	_, err := g.checkStore(ctx, 0)
	if err == nil {
		return nil
	}
	dir := string(g.dir)
	if !isHeldByAnother(err) {
		var tempErr error
		dir, tempErr = os.MkdirTemp("", "sidereal-saved-")
		if tempErr != nil {
			return errors.Join(err, tempErr)
		}
		defer os.Remove(dir) // This removes the folder only if nothing was saved in it.
	}
	path, saveErr := g.database.SaveCopy(ctx, dir)
	if path != "" {
		err = fmt.Errorf("%w; the engine has saved its store as %s", err, path)
	}
	return errors.Join(err, saveErr)
}

// checkStore repairs the lock and the store if necessary. The fatal result is true if no later repair can succeed.
func (g *stateGuard) checkStore(ctx context.Context, parentDelay time.Duration) (fatal bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.fatalErr == nil && g.lock.Intact() && (g.database == nil || !g.database.FilesChanged()) {
		g.parentMissingSince = time.Time{}
		return false, nil
	}
	err = g.repairStoreLocked(ctx, parentDelay)
	return g.fatalErr != nil, err
}

// repairStoreLocked locks the folder that is now at the state folder's path, and writes the store
// into that folder.
func (g *stateGuard) repairStoreLocked(ctx context.Context, parentDelay time.Duration) error {
	if g.fatalErr != nil {
		return g.fatalErr
	}
	time.Sleep(repairDelay)
	if err := g.relockLocked(parentDelay); err != nil || g.database == nil {
		return err
	}
	recovery, err := g.database.Recover(ctx)
	if errors.Is(err, sqlite.ErrDataLost) {
		return g.failLocked(err)
	}
	if err != nil || len(recovery.Changes) == 0 {
		return err
	}
	note := fmt.Sprintf("in the state folder %s, %s; the engine has written the store back with all its data",
		g.dir, strings.Join(recovery.Changes, ", "))
	if recovery.SetAside != "" {
		note += ", and has renamed the other database to " + filepath.Base(recovery.SetAside)
	}
	g.publish(event.Event{Kind: event.SchedulerError, Note: note})
	return nil
}

// relockLocked takes the folder's lock again, if the lock file is no longer at its path.
func (g *stateGuard) relockLocked(parentDelay time.Duration) error {
	if g.lock.Intact() {
		return nil
	}
	if parent := filepath.Dir(string(g.dir)); !pathExists(parent) {
		if g.parentMissingSince.IsZero() {
			g.parentMissingSince = time.Now()
		}
		if time.Since(g.parentMissingSince) < parentDelay && !g.isStopping() {
			return fmt.Errorf("%s, which holds the state folder, is gone; it will be created again after %v", parent, parentDelay)
		}
	}
	change := fmt.Sprintf("the state folder %s was deleted or moved", g.dir)
	if g.dir.exists() {
		change = fmt.Sprintf("the state folder %s was emptied or replaced, or lost its lock file", g.dir)
	}
	g.dir.createLinkTarget()
	err := g.lock.Renew()
	if isHeldByAnother(err) {
		return g.failLocked(fmt.Errorf("the state folder was replaced, and %w; this engine stops so that no scheduled time runs twice", err))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", change, err)
	}
	g.parentMissingSince = time.Time{}
	g.dir.writeGitignore()
	g.publish(event.Event{Kind: event.SchedulerWarning, Note: change + "; the engine has locked it again, and continues"})
	return nil
}

func (g *stateGuard) failLocked(err error) error {
	g.fatalErr = err
	g.publish(event.Event{Kind: event.SchedulerError, Note: "the engine must stop, because it cannot use its state folder", Error: err.Error()})
	return err
}

// guardedStore wraps a store so that it commits only while this engine holds the state folder's
// lock. If a method finds that the store's files were deleted or replaced, it repairs them and tries
// again.
type guardedStore struct {
	store.Store
	guard *stateGuard
}

func (s guardedStore) Commit(ctx context.Context, epoch store.Epoch, changes *model.Changes) error {
	g := s.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.fatalErr == nil && g.lock.Intact() {
		if err := s.Store.Commit(ctx, epoch, changes); !errors.Is(err, sqlite.ErrFilesChanged) {
			return err
		}
	}
	if err := g.repairStoreLocked(ctx, missingParentDelay); err != nil {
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

func (s guardedStore) Triggers(ctx context.Context, names ...model.TriggerName) (positions []model.Position, err error) {
	err = s.withRepair(ctx, func() error {
		positions, err = s.Store.Triggers(ctx, names...)
		return err
	})
	return positions, err
}

func (s guardedStore) Partitions(ctx context.Context, keys ...string) (partitions []model.StoredPartition, err error) {
	err = s.withRepair(ctx, func() error {
		partitions, err = s.Store.Partitions(ctx, keys...)
		return err
	})
	return partitions, err
}

func (s guardedStore) DueTriggers(ctx context.Context, filter store.DueFilter) (positions []model.Position, err error) {
	err = s.withRepair(ctx, func() error {
		positions, err = s.Store.DueTriggers(ctx, filter)
		return err
	})
	return positions, err
}

func (s guardedStore) DuePartitions(ctx context.Context, filter store.DueFilter) (cursors []model.WakeCursor, err error) {
	err = s.withRepair(ctx, func() error {
		cursors, err = s.Store.DuePartitions(ctx, filter)
		return err
	})
	return cursors, err
}

func (s guardedStore) DueJoins(ctx context.Context, until time.Time, limit int) (rows []model.JoinRow, err error) {
	err = s.withRepair(ctx, func() error {
		rows, err = s.Store.DueJoins(ctx, until, limit)
		return err
	})
	return rows, err
}

func (s guardedStore) NearestJoins(ctx context.Context, keys ...model.JoinKey) (rows []model.JoinRow, err error) {
	err = s.withRepair(ctx, func() error {
		rows, err = s.Store.NearestJoins(ctx, keys...)
		return err
	})
	return rows, err
}

func (s guardedStore) Prune(ctx context.Context, keep store.Retention) error {
	return s.withRepair(ctx, func() error { return s.Store.Prune(ctx, keep) })
}

func (s guardedStore) withRepair(ctx context.Context, call func() error) error {
	if err := call(); !errors.Is(err, sqlite.ErrFilesChanged) {
		return err
	}
	if _, err := s.guard.checkStore(ctx, missingParentDelay); err != nil {
		return err
	}
	return call()
}
