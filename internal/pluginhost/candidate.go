package pluginhost

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

// retireDelay is how long a replaced version keeps its idle process, for runs that were dispatched
// just before the replacement. Without the delay, such a run would start a new process. For a
// script, that process would load the new version's modules.
const retireDelay = 2 * time.Second

// Rejection describes a file in the plugin folder that failed to load or was rejected.
type Rejection struct {
	Name  string
	Since time.Time
	Err   error
	// OlderActive is true if runs use an earlier version of the plugin.
	OlderActive bool
}

// Candidates returns the plugin versions in dir that differ from the active versions. It first loads
// each replaced file that Watch has not loaded yet.
func (h *Host) Candidates(ctx context.Context, dir string) []*Plugin {
	files := dropInFiles(dir)
	hasNewFile := false
	for name, file := range files {
		if IsReserved(name) || h.activeVersion(name) == nil {
			delete(files, name)
		} else if !h.lastLoad(name).isFor(file) {
			hasNewFile = true
		}
	}
	if hasNewFile {
		fswatch.Sleep(ctx, debounceDelay)
	}
	var loads []*load
	for name, file := range files {
		if now, err := fswatch.Stat(file.Path); err != nil || now != file {
			continue // The file is still being written. Watch reports it later.
		}
		l := h.ensureLoad(context.WithoutCancel(ctx), name, file)
		// Do not wait for a load that is retrying a failed file. A plugin that hangs at startup would delay every caller.
		if l.previousErr == nil || isClosed(l.done) {
			loads = append(loads, l)
		}
	}
	waitForLoads(ctx, loads)

	h.mu.RLock()
	defer h.mu.RUnlock()
	var candidates []*Plugin
	for _, l := range loads {
		if h.isCandidateLocked(l) {
			candidates = append(candidates, l.plugin)
		}
	}
	return candidates
}

// Reload loads each file in dir that has changed, has failed to load, or is a script. A script is
// loaded as a new candidate even if its file is unchanged, because the modules that it imports may
// have changed.
func (h *Host) Reload(ctx context.Context, dir string) {
	var loads []*load
	for name, file := range dropInFiles(dir) {
		switch {
		case IsReserved(name):
		case isScript(file) || h.lastLoad(name).hasFailed():
			h.mu.Lock()
			loads = append(loads, h.startLoadLocked(context.WithoutCancel(ctx), name, file, true))
			h.mu.Unlock()
		default:
			loads = append(loads, h.ensureLoad(context.WithoutCancel(ctx), name, file))
		}
	}
	waitForLoads(ctx, loads)
}

func waitForLoads(ctx context.Context, loads []*load) {
	for _, l := range loads {
		_ = l.wait(ctx) // After ctx ends, each wait returns at once.
	}
}

// Activate sends new runs to the candidates. The old processes stop when their runs have ended.
func (h *Host) Activate(candidates ...*Plugin) {
	var activated []*Plugin
	h.mu.Lock()
	for _, p := range candidates {
		if h.active[p.Name].original != p {
			h.activateLocked(p)
			activated = append(activated, p)
		}
	}
	h.mu.Unlock()
	for _, p := range activated {
		h.opts.OnLoaded(p)
	}
}

// Reject records why a candidate is not activated. The version stays a candidate, and can be activated later.
func (h *Host) Reject(candidate *Plugin, cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.loads[candidate.Name]; l.plugin == candidate {
		l.rejection = fmt.Errorf("cannot load %s: %w", l.file.Path, cause)
	}
}

// Rejections lists the files in dir that have failed to load or have been rejected, sorted by plugin name.
func (h *Host) Rejections(dir string) []Rejection {
	files := dropInFiles(dir)
	h.mu.RLock()
	defer h.mu.RUnlock()
	var rejections []Rejection
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		l := h.loads[name]
		if IsReserved(name) {
			rejections = append(rejections, Rejection{Name: name, Since: time.Unix(file.Changed.Unix()), Err: builtinNameError(name, file)})
		} else if l.isFor(file) && h.whyUnusedLocked(l) != nil {
			rejections = append(rejections, Rejection{Name: name, Since: l.firstTriedAt, Err: h.whyUnusedLocked(l), OlderActive: h.active[name] != nil})
		}
	}
	return rejections
}

// whyUnusedLocked returns why a load's file is not in use. It returns nil for the
// active version, and for a first load that is in progress.
func (h *Host) whyUnusedLocked(l *load) error {
	switch {
	case !isClosed(l.done):
		return l.previousErr
	case h.isCandidateLocked(l):
		return l.rejection
	}
	return l.err
}

func (h *Host) isCandidateLocked(l *load) bool {
	return l.plugin != nil && l.plugin != h.active[l.name].original
}

// activateLocked makes p the active version. It activates a clone of p if p's process cannot be
// reused: either p was activated or dropped before, or p withholds a different list of environment
// variables.
func (h *Host) activateLocked(p *Plugin) {
	if old := h.active[p.Name]; old != nil {
		time.AfterFunc(retireDelay, old.retire)
	}
	if p.activatedOrDropped || !slices.Equal(p.Withheld, h.withheld) {
		p.dropCandidateLocked()
		p = p.clone(h.withheld)
	}
	p.activatedOrDropped = true
	h.active[p.Name] = p
}

// dropCandidateLocked stops p's process, unless p has been activated. The caller holds Host.mu.
func (p *Plugin) dropCandidateLocked() {
	if !p.activatedOrDropped {
		p.activatedOrDropped = true
		go p.retire() // retire takes p.mu, which must not be taken while Host.mu is held.
	}
}
