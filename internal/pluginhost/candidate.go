package pluginhost

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"
)

// retireDelay is how long a replaced version keeps an idle process, for runs that
// were dispatched just before. A new process of a script would read its new modules.
const retireDelay = 2 * time.Second

// Rejection is a file in the plugin folder that is not in use.
type Rejection struct {
	Name  string
	Since time.Time
	Err   error
	// OlderActive says that runs use an earlier version of the plugin.
	OlderActive bool
}

// Active returns the active version of each plugin that has been loaded.
func (h *Host) Active() map[string]*Plugin {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return maps.Clone(h.inForce)
}

// Candidates returns the versions in dir that differ from the active ones.
// It first loads each replaced file that Watch has not loaded yet.
func (h *Host) Candidates(ctx context.Context, dir string) []*Plugin {
	files := dropInFiles(dir)
	maps.DeleteFunc(files, func(name string, _ stamp) bool { return h.isBuiltin(name) || h.current(name) == nil })
	for name, file := range files {
		if !h.lastLoad(name).isOf(file) {
			await(ctx.Done(), settleTime)
			break
		}
	}
	var loads []*load
	for name, file := range files {
		if now, err := stampAt(file.path); err != nil || now != file {
			continue // It is still being written. Watch reports it later.
		}
		l := h.begin(context.WithoutCancel(ctx), name, file, false, func(last *load) (*load, bool) { return last, last.isOf(file) })
		// A retry of a file that hangs must not delay the caller each time.
		if l.earlier == nil || isClosed(l.done) {
			loads = append(loads, l)
		}
	}
	awaitLoads(ctx, loads)

	h.mu.RLock()
	defer h.mu.RUnlock()
	var candidates []*Plugin
	for _, l := range loads {
		if h.isCandidate(l) {
			candidates = append(candidates, l.plugin)
		}
	}
	return candidates
}

// Reload loads each file in dir that has changed, has failed to load, or is a script.
// A script's other files may have changed, so it always gives a new candidate.
func (h *Host) Reload(ctx context.Context, dir string) {
	var loads []*load
	for name, file := range dropInFiles(dir) {
		if h.isBuiltin(name) {
			continue
		}
		script := isScript(file)
		last := h.lastLoad(name)
		failed := last != nil && isClosed(last.done) && last.err != nil
		loads = append(loads, h.begin(context.WithoutCancel(ctx), name, file, script || failed, func(last *load) (*load, bool) {
			return last, last.isOf(file) && !script && !failed
		}))
	}
	awaitLoads(ctx, loads)
}

// Activate sends new runs to the candidates. The old processes end when their runs have.
func (h *Host) Activate(candidates ...*Plugin) {
	var activated []*Plugin
	h.mu.Lock()
	for _, p := range candidates {
		if h.inForce[p.Name].original != p {
			h.setActive(p)
			activated = append(activated, p)
		}
	}
	h.mu.Unlock()
	for _, p := range activated {
		h.opts.OnLoaded(p)
	}
}

// Reject records why a candidate is not activated. It stays a candidate.
func (h *Host) Reject(candidate *Plugin, cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.loads[candidate.Name]; l.plugin == candidate {
		l.rejection = fmt.Errorf("cannot load %s: %w", l.file.path, cause)
	}
}

// Rejections lists, by name, the files in dir that have failed to load or have been rejected.
func (h *Host) Rejections(dir string) []Rejection {
	files := dropInFiles(dir)
	h.mu.RLock()
	defer h.mu.RUnlock()
	var rejections []Rejection
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		l := h.loads[name]
		if h.isBuiltin(name) {
			rejections = append(rejections, Rejection{Name: name, Since: time.Unix(file.changed.Unix()), Err: builtinNameError(name, file)})
		} else if l.isOf(file) && h.whyUnused(l) != nil {
			rejections = append(rejections, Rejection{Name: name, Since: l.since, Err: h.whyUnused(l), OlderActive: h.inForce[name] != nil})
		}
	}
	return rejections
}

// whyUnused needs h.mu. It is nil for the active version, and for one with no result yet.
func (h *Host) whyUnused(l *load) error {
	switch {
	case !isClosed(l.done):
		return l.earlier
	case h.isCandidate(l):
		return l.rejection
	}
	return l.err
}

// isCandidate needs h.mu.
func (h *Host) isCandidate(l *load) bool {
	return l.plugin != nil && l.plugin != h.inForce[l.name].original
}

// setActive needs h.mu. It activates a clone of p if the process of p is being
// stopped, or has the wrong environment.
func (h *Host) setActive(p *Plugin) {
	if old := h.inForce[p.Name]; old != nil {
		time.AfterFunc(retireDelay, old.retire)
	}
	if p.used || !slices.Equal(p.Withheld, h.withheld) {
		p.dropIfUnused()
		p = p.clone(h.withheld)
	}
	p.used = true
	h.inForce[p.Name] = p
}

// dropIfUnused needs Host.mu. It stops the process of a version that was never activated.
func (p *Plugin) dropIfUnused() {
	if !p.used {
		p.used = true
		go p.retire() // It takes p.mu, which must not be taken under Host.mu.
	}
}

// dropInFiles returns the drop-ins in dir, by name.
func dropInFiles(dir string) map[string]stamp {
	files := map[string]stamp{}
	for _, name := range dropIns(dir) {
		if file, err := stampOf(dir, name); err == nil {
			files[name] = file
		}
	}
	return files
}

func awaitLoads(ctx context.Context, loads []*load) {
	for _, l := range loads {
		select {
		case <-l.done:
		case <-ctx.Done():
		}
	}
}

func isScript(file stamp) bool {
	if file.check() != nil {
		return false
	}
	source, err := os.Open(file.path)
	if err != nil {
		return false
	}
	defer source.Close()
	var start [2]byte
	_, err = io.ReadFull(source, start[:])
	return err == nil && string(start[:]) == "#!"
}
