package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// waitersChecked bounds how much of a pool's queue Blocker reads.
const waitersChecked = 1000

// Blocker is a fault of the scheduler's that keeps due runs from starting.
// A pause, standby, overlap or a full pool is not one.
type Blocker struct {
	// Cause is empty if there is no such fault.
	Cause string
	// Plugin is set if the fault affects only the jobs of that plugin.
	Plugin string
}

// Blocker returns one such fault. broken are the plugins that no member can start.
// It may read every job, so it is not for each step.
func (s *State) Blocker(broken []string) Blocker {
	if s.cfg == nil || s.ledger.Standby || s.stopping {
		return Blocker{}
	}
	if s.ledger.Restored {
		return Blocker{Cause: "the leader is still recovering from a restore or a failover of the store"}
	}
	return cmp.Or(s.unclaimedOffer(), s.missingNode(), s.brokenPlugin(broken))
}

// unclaimedOffer looks for a run that no node has claimed. That is a fault if it lasts, and nothing else starts.
func (s *State) unclaimedOffer() Blocker {
	for _, r := range s.runs {
		if r.detail.Phase == model.PhaseOffered {
			return Blocker{Cause: "runs are offered to other nodes, which do not claim them in time"}
		}
	}
	return Blocker{}
}

// missingNode looks for a due run that no member could take, even with a free slot.
func (s *State) missingNode() Blocker {
	// A member that lists no plugin waits for scheduler.wait_for, which is its user's standby.
	if slices.ContainsFunc(s.members, func(m model.Member) bool { return m.Ready && m.Plugins != nil && len(m.Plugins) == 0 }) {
		return Blocker{}
	}
	for _, p := range s.pools {
		for _, waiting := range p.waiting.entries[:min(p.waiting.Len(), waitersChecked)] {
			j := waiting.seat.waiter.job
			if j.def != nil && !j.listener && !j.Paused && s.leastBusy(p, j) == nil {
				return Blocker{Cause: fmt.Sprintf("no node that takes runs has a working plugin %q", j.def.Plugin), Plugin: j.def.Plugin}
			}
		}
	}
	return Blocker{}
}

// brokenPlugin looks for a job that has failed, and whose plugin no member can start.
func (s *State) brokenPlugin(broken []string) Blocker {
	if len(broken) == 0 {
		return Blocker{}
	}
	for _, key := range s.sortedKeys() {
		j := s.jobs[key]
		failed := j.Failing || slices.ContainsFunc(j.runs, func(r *run) bool { return r.record.Attempt > 1 || r.record.Status == model.Retrying })
		if failed && j.def != nil && !j.listener && !j.Paused && slices.Contains(broken, j.def.Plugin) {
			return Blocker{Cause: fmt.Sprintf("no node can start the plugin %q", j.def.Plugin), Plugin: j.def.Plugin}
		}
	}
	return Blocker{}
}

// RanSince reports whether a job has started or ended a run after that time.
// Listeners and the jobs of broken plugins do not count.
func (s *State) RanSince(since time.Time, broken []string) bool {
	started := func(r *run) bool { return r.record.Session != 0 && r.detail.Phase == "" && r.began.After(since) }
	for _, j := range s.jobs {
		if j.def == nil || j.listener || slices.Contains(broken, j.def.Plugin) {
			continue
		}
		if j.Last.Status != model.Cancelled && j.Last.At.After(since) || slices.ContainsFunc(j.runs, started) {
			return true
		}
	}
	return false
}

// Now is the time of the last step.
func (s *State) Now() time.Time { return s.now }
