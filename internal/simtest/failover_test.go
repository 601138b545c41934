package simtest

import (
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// maxLag is how far the replica may be behind.
const maxLag = 6 * time.Second

// failovers is what the checks need to know about lost commits.
type failovers struct {
	// lagging is true while a replica has stopped following and is about to be promoted.
	lagging bool
	// restoredAt is when a leader last found that no node could replay all the lost commits.
	restoredAt time.Time
	// mayBeLost has the requests, by number, that may have been lost with their commits.
	mayBeLost map[int]bool
	// sessions are those that have sent a heartbeat after joining.
	sessions map[model.Session]bool
}

// failOver makes a replica fall behind, and then replace the store. Half of the
// time, a node is killed together with the old server.
func (s *clusterScenario) failOver(outage time.Duration) {
	if s.lagging || s.store.Ledger().Commit == 0 {
		return
	}
	s.lagging = true
	replica := s.store.Replica()
	knownToReplica := maps.Clone(s.sessions)
	firstLost := len(s.requests)
	s.after(s.upTo(maxLag)>>s.random.IntN(6), func() {
		s.lagging = false
		if !knownToReplica[s.store.Ledger().Session] {
			return // The manual excludes a replica that has no record of the leader.
		}
		s.trace("failover from commit %d to %d", s.store.Ledger().Commit, replica.Ledger().Commit)
		s.counts.Failovers++
		if s.oneIn(2) {
			s.randomNode().crash(s.upTo(2 * nodeTimeout))
		}
		s.store.FailOver(replica)
		s.sessions = knownToReplica
		for _, n := range s.nodes {
			n.disconnectedUntil = max(n.disconnectedUntil, s.elapsed+outage)
			n.heartbeats = 0
			// The replica may not know that the node was declared dead, so the node may never be told.
			s.mayLoseRuns[n.name] = s.mayHaveLostRuns(n.name)
		}
		// An application's transaction is lost with the rest, unless a leader had consumed it.
		for i := firstLost; i < len(s.requests); i++ {
			s.mayBeLost[i] = s.mayBeLost[i] || s.requests[i] == nil
		}
	})
}

// noteRestore is called after each commit. If that began a restore, the history may lack the runs of silent or dead nodes.
func (s *clusterScenario) noteRestore(leader *clusterNode) {
	at := s.store.Ledger().RestoredAt
	if !at.After(s.restoredAt) {
		return
	}
	s.restoredAt = at
	s.counts.Restores++
	s.triggers.forgetReplies()
	for _, executions := range s.executions {
		for _, e := range executions {
			reported := slices.ContainsFunc(leader.sawPeers, func(p store.Peer) bool {
				return s.processOf[p.Session] == e.node && p.Store.Server == s.store.Server()
			})
			if n := s.nodeNamed(e.node); n == nil || n.dead() || !reported {
				e.unreported = true
			}
		}
	}
	for i := range s.requests {
		s.mayBeLost[i] = true
	}
}

// nodeNamed returns nil if another process has replaced the node.
func (s *clusterScenario) nodeNamed(name string) *clusterNode {
	i := slices.IndexFunc(s.nodes[:], func(n *clusterNode) bool { return n.name == name })
	if i < 0 {
		return nil
	}
	return s.nodes[i]
}
