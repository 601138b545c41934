package simtest

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// maxLag is how far the replica may be behind.
const maxLag = 6 * time.Second

// failovers is what the witness needs to judge a story in which the store lost commits.
type failovers struct {
	// lagging says that a replica has stopped following, and will be promoted.
	lagging bool
	// restoredAt is when a leader last found no node that could make all the lost commits again.
	restoredAt time.Time
	// forgotten has the requests, by number, that may have been lost with their commits.
	forgotten map[int]bool
}

// storeView is what a process has seen of the store.
type storeView struct {
	sawCommit store.CommitID
	// syncs counts its heartbeats that reached the present server.
	syncs int
}

func (p *process) noteView(view *store.ClusterView) {
	p.sawCommit = view.Position.Commit
	if view.Position.Server == p.store.Server() {
		p.syncs++
	}
}

// failOver has a replica fall behind, and then replace the store. Half of the
// time, a node is killed with the old server.
func (w *world) failOver(outage time.Duration) {
	if w.lagging || w.store.Ledger().Commit == 0 {
		return
	}
	w.lagging = true
	replica, firstLost := w.store.Replica(), len(w.requests)
	w.after(w.upTo(maxLag)>>w.random.IntN(6), func() {
		w.lagging = false
		if w.hasUnseenLeader(replica.Ledger()) {
			return
		}
		w.tally.Failovers++
		if w.oneIn(2) {
			w.victim().restart(w.upTo(2 * nodeTimeout))
		}
		w.store.FailOver(replica)
		for _, p := range w.processes {
			p.cutUntil = latest(p.cutUntil, w.now.Add(outage))
			p.syncs = 0
			// The replica may not know that the node was declared dead, so the node may never be told.
			w.troubled[p.name] = w.lost(p.name)
		}
		// An application's transaction is lost with the rest, unless a leader had taken it in.
		for n := firstLost; n < len(w.requests); n++ {
			w.forgotten[n] = w.forgotten[n] || w.requests[n] == nil
		}
	})
}

// hasUnseenLeader reports the case that the manual excludes: the replica has none
// of a leader's commits, and the leader before it does not know that it was replaced.
func (w *world) hasUnseenLeader(replica model.Ledger) bool {
	if w.store.Ledger().Session == replica.Session {
		return false
	}
	return slices.ContainsFunc(w.processes[:], func(p *process) bool {
		return !p.dead && p.sawCommit.Session != w.store.Ledger().Session
	})
}

// noteRestore, after a commit that begins a restore, excuses the store from knowing what only silent or dead nodes knew.
func (w *world) noteRestore() {
	const syncsToReport = 3
	at := w.store.Ledger().RestoredAt
	if !at.After(w.restoredAt) {
		return
	}
	w.restoredAt = at
	w.tally.Restores++
	for _, executions := range w.executions {
		for _, e := range executions {
			reported := slices.ContainsFunc(w.processes[:], func(p *process) bool {
				return p.name == e.node && !p.dead && p.syncs >= syncsToReport
			})
			e.unreported = e.unreported || !reported
		}
	}
	for n := range w.requests {
		w.forgotten[n] = true
	}
}

// gone reports whether a node has ended, or has been out of touch for long enough to lose its runs.
func (w *world) gone(node string) bool {
	return w.troubled[node] || !slices.ContainsFunc(w.processes[:], func(p *process) bool { return p.name == node })
}
