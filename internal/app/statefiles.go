package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

// stateFile is a file or folder that the engine can create again from what it has in memory.
type stateFile struct {
	path    string
	restore func() error
}

// repairFiles recreates the state folder's deleted or replaced files, other than the lock and the
// store. It does not recreate a plugin's copy. The plugin host does that when it next starts the
// plugin.
func (g *stateGuard) repairFiles(ctx context.Context) error {
	g.filesMu.Lock()
	defer g.filesMu.Unlock()
	g.dir.writeGitignore()
	g.writeNodeID()
	if len(g.changedFiles(ctx)) == 0 {
		return nil
	}
	time.Sleep(repairDelay)
	g.mu.Lock()
	hasLock := g.lock.Intact()
	g.mu.Unlock()
	if !hasLock {
		return nil // The next check repairs the lock first.
	}
	var restored []string
	var failures []error
	for _, f := range g.changedFiles(ctx) {
		if err := f.restore(); err != nil {
			failures = append(failures, err)
		} else {
			restored = append(restored, filepath.Base(f.path))
		}
	}
	if len(restored) > 0 {
		g.publish(event.Event{Kind: event.SchedulerWarning, Note: fmt.Sprintf(
			"restored what was deleted or replaced in the state folder %s: %s", g.dir, strings.Join(restored, ", "))})
	}
	return errors.Join(failures...)
}

// changedFiles lists the files that were deleted or replaced. The caller holds filesMu.
func (g *stateGuard) changedFiles(ctx context.Context) (changed []stateFile) {
	if path := g.dir.socket(); !fswatch.IsUnchanged(path, g.socketInfo) {
		changed = append(changed, stateFile{path, func() error { return g.openSocket(ctx) }})
	}
	if path := g.dir.pluginCopies(); !pathExists(path) {
		changed = append(changed, stateFile{path, func() error { return os.Mkdir(path, 0o700) }})
	}
	if path := g.dir.lastGood(); g.lastGood != nil && !fswatch.IsUnchanged(path, g.lastGoodInfo) {
		changed = append(changed, stateFile{path, g.writeLastGood})
	}
	return changed
}

// openSocket makes the API listen on its socket. Once stateGuard.watch is running, the caller must hold filesMu.
func (g *stateGuard) openSocket(ctx context.Context) error {
	if err := g.server.ListenSocket(ctx, string(g.dir)); err != nil {
		return err
	}
	g.socketInfo, _ = os.Stat(g.dir.socket()) // If it is already gone, the next check restores it.
	return nil
}

// saveLastGood saves src as the last good config, and logs a failure.
func (g *stateGuard) saveLastGood(src *config.Source) {
	g.filesMu.Lock()
	defer g.filesMu.Unlock()
	g.lastGood = src
	if err := g.writeLastGood(); err != nil {
		g.publish(event.Event{Kind: event.SchedulerError, Note: "cannot save the config as the last good config", Error: err.Error()})
	}
}

// writeLastGood writes g.lastGood to its file. The caller holds filesMu.
func (g *stateGuard) writeLastGood() error {
	err := g.dir.writeLastGood(g.lastGood)
	// A failed write leaves the previous file in place. Record its info too, so that it is not reported as changed.
	g.lastGoodInfo, _ = os.Stat(g.dir.lastGood())
	return err
}

// protectLastGood reads the saved last good config into memory, so that the guard can write it again
// if it is deleted. It is called after a start with an invalid config file.
func (g *stateGuard) protectLastGood(invalid *config.Source) {
	_, g.lastGood = g.dir.loadLastGood(invalid)
	g.lastGoodInfo, _ = os.Stat(g.dir.lastGood())
}
