package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// maxWaitersChecked bounds how much of a pool's queue Blocker reads.
const maxWaitersChecked = 1000

// Blocker is a fault of the scheduler that keeps due runs from starting.
// A pause, standby mode, an overlap policy, a full pool, a limit or a job's run_on is not a fault.
type Blocker struct {
	// Cause is empty if there is no such fault.
	Cause string
	// Plugin is set if the fault affects only the jobs of that plugin.
	Plugin string
}

// Blocker returns a fault that keeps runs from starting, if there is one. The broken argument lists the plugins that no
// node can start. Blocker may read every job, so do not call it after each step.
func (s *State) Blocker(broken []string) Blocker {
	r := s.reader
	if r.Config == nil || r.Ledger.Standby || r.stopping {
		return Blocker{}
	}
	if r.Ledger.Restored {
		return Blocker{Cause: "the leader is still recovering from a restore or a failover of the store"}
	}
	return cmp.Or(r.findUnclaimedOffer(), r.findUnplaceableRun(), r.findBrokenPlugin(broken))
}

// RanSince reports whether any job has started or ended a run after the given time. Listeners and the jobs of broken
// plugins do not count. It may read every job.
func (s *State) RanSince(since time.Time, broken []string) bool {
	started := func(r *run) bool { return r.state == runRunning && r.assignedAt.After(since) }
	for _, j := range s.jobs.byKey {
		if !j.active() || j.IsListener || slices.Contains(broken, j.def.Plugin) {
			continue
		}
		last := j.lastOutcome()
		if j.rows != nil && j.rows.Last.At.After(last.At) {
			last = j.rows.Last.Outcome
		}
		ended := last.Status != model.Cancelled && last.At.After(since)
		if ended || slices.ContainsFunc(j.runs, started) {
			return true
		}
	}
	return false
}

// findUnclaimedOffer looks for a run that was offered to a node and has not been claimed. A short wait is normal, so
// the caller should treat this as a fault only if it lasts and no other run starts.
func (r *reader) findUnclaimedOffer() Blocker {
	for _, run := range r.runs.byID {
		if run.state == runOffered {
			return Blocker{Cause: "runs are offered to other nodes, which do not claim them in time"}
		}
	}
	return Blocker{}
}

// findUnplaceableRun looks for a due run that no member could take, even with a free slot.
func (r *reader) findUnplaceableRun() Blocker {
	// A member with an empty list of plugins is still waiting for scheduler.wait_for. That is not a fault.
	waitsForDependency := func(m model.Member) bool { return m.Ready && m.Plugins != nil && len(m.Plugins) == 0 }
	if slices.ContainsFunc(r.pools.members, waitsForDependency) {
		return Blocker{}
	}
	for _, p := range r.pools.all {
		first := func(queue *heap[*waiter]) []heapEntry[*waiter] {
			return queue.entries[:min(queue.len(), maxWaitersChecked)]
		}
		for _, entry := range slices.Concat(first(&p.unplaceable), first(&p.waiting)) {
			j := entry.handle.item.job
			if expectedToRun(j) && r.pools.leastBusy(j, nil) == nil {
				return Blocker{Cause: fmt.Sprintf("no node that takes runs has a working plugin %q", j.def.Plugin), Plugin: j.def.Plugin}
			}
		}
	}
	return Blocker{}
}

// findBrokenPlugin looks for a job that has had a failure and that uses one of the broken plugins.
func (r *reader) findBrokenPlugin(broken []string) Blocker {
	if len(broken) == 0 {
		return Blocker{}
	}
	hasFailed := func(run *run) bool { return run.record.Attempt > 1 || run.record.Status == model.Retrying }
	for j := range r.jobs.withPartitions() {
		failed := j.unhealthyCount(event.JobFailing) > 0 || slices.ContainsFunc(j.runs, hasFailed)
		if failed && expectedToRun(j) && slices.Contains(broken, j.def.Plugin) {
			return Blocker{Cause: fmt.Sprintf("no node can start the plugin %q", j.def.Plugin), Plugin: j.def.Plugin}
		}
	}
	return Blocker{}
}

func expectedToRun(j *job) bool { return j.active() && !j.IsListener && !j.Paused }
