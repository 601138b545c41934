package pluginhost

import (
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// trackGroup makes sure that a process group is killed when the run ends or the host dies.
func (r *run) trackGroup(group proc.Group) {
	if !r.process.child.isValidGroup(group) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.groups[group]; known {
		return
	}
	deathSignal, err := proc.NewDeathSignal()
	if err == nil { // After an error, the group is still killed when the run ends, but not if the host dies.
		deathSignal.SetGroup(group)
	}
	if r.groups == nil {
		r.groups = map[proc.Group]*proc.DeathSignal{}
	}
	r.groups[group] = deathSignal
}

// trackUnreportedGroups finds and tracks the run's process groups by a marker in their environment.
// It covers a plugin that died after it started a command but before it reported the command's
// group. If the plugin has reported any group, the search is skipped, because it would also find
// daemons that the command left running on purpose.
func (r *run) trackUnreportedGroups() {
	if r.groups != nil {
		return
	}
	for _, group := range proc.MarkedGroups(proto.CommandVar+"="+r.start.GetCommandId(), r.sentAt) {
		r.trackGroup(group)
	}
}

// releaseGroup stops tracking a group. Any process that is still in it keeps running.
func (r *run) releaseGroup(group proc.Group) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if deathSignal := r.groups[group]; deathSignal != nil {
		deathSignal.Cancel()
	}
	delete(r.groups, group)
}

// setUnkillable records whether the run is waiting for processes that SIGKILL has not ended. The
// argument lists their names, and is empty if there are no such processes.
func (r *run) setUnkillable(processes string) {
	r.mu.Lock()
	changed := r.unkillable != (processes != "")
	r.unkillable = processes != ""
	if changed && !r.unkillable && !r.ended && r.abandonTimer != nil {
		r.abandonTimer.Reset(r.grace + resultTimeout)
	}
	r.mu.Unlock()
	if changed && r.opts.OnUnkillable != nil {
		r.opts.OnUnkillable(processes)
	}
}

// end kills the run's remaining groups, and waits until they have exited or the
// Host is closed. A later call to abandon does nothing.
func (r *run) end() {
	r.mu.Lock()
	r.ended = true
	if r.abandonTimer != nil {
		r.abandonTimer.Stop()
	}
	r.mu.Unlock()
	if len(r.groups) > 0 {
		tree := proc.NewTree(slices.Collect(maps.Keys(r.groups))...)
		tree.Kill(r.process.plugin.host.ctx, func(left proc.Processes) { r.setUnkillable(left.String()) })
	}
	for group := range r.groups {
		r.releaseGroup(group)
	}
	r.setUnkillable("")
}
