package pluginhost

import (
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// adopt sees to it that a group ends with the run, or with the host.
func (r *run) adopt(group proc.Group) {
	if !r.process.child.mayHaveStarted(group) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.groups[group]; known {
		return
	}
	tripwire, err := proc.NewTripwire()
	if err == nil { // Without one it is still ended in every case but the host's death.
		tripwire.Aim(group)
	}
	if r.groups == nil {
		r.groups = map[proc.Group]*proc.Tripwire{}
	}
	r.groups[group] = tripwire
}

// adoptUnreported finds a command whose plugin died between starting and reporting it.
// After a first report it does nothing, as it would find the daemons of that command too.
func (r *run) adoptUnreported() {
	if r.groups != nil {
		return
	}
	for _, group := range proc.MarkedGroups(proto.CommandVar+"="+r.commandID, r.sentAt) {
		r.adopt(group)
	}
}

// forget leaves any process that is still in a group running.
func (r *run) forget(group proc.Group) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if tripwire := r.groups[group]; tripwire != nil {
		tripwire.Disarm()
	}
	delete(r.groups, group)
}

// setUnkillable takes the names of the processes that SIGKILL has not ended, or "" for none.
func (r *run) setUnkillable(processes string) {
	r.mu.Lock()
	changed := r.unkillable != (processes != "")
	r.unkillable = processes != ""
	if changed && !r.unkillable && !r.ended && r.overdue != nil {
		r.overdue.Reset(r.grace() + reportTime)
	}
	r.mu.Unlock()
	if changed && r.request.OnUnkillable != nil {
		r.request.OnUnkillable(processes)
	}
}

// end kills the groups that the run has left, and waits until they have ended
// or the Host closes. The timer changes nothing after it.
func (r *run) end() {
	r.mu.Lock()
	r.ended = true
	if r.overdue != nil {
		r.overdue.Stop()
	}
	r.mu.Unlock()
	if len(r.groups) > 0 {
		family := proc.NewFamily(slices.Collect(maps.Keys(r.groups))...)
		family.Kill(r.process.plugin.host.ctx, func(left proc.Processes) { r.setUnkillable(left.String()) })
	}
	for group := range r.groups {
		r.forget(group)
	}
	r.setUnkillable("")
}
