package cluster

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// warnOfSameName warns if another live node has this node's name, and the config has an each_node job. It warns once
// for each revision. The session of this node's earlier process does not count, because it sends no more heartbeats.
func (n *Node) warnOfSameName() {
	if n.current.cfg == nil || n.sameNameRevision == n.current.number {
		return
	}
	hasSameName := func(p store.Peer) bool {
		return p.Session != n.id && p.Node == n.opts.Name && !p.Stopping && p.Seen.Sub(n.joinedAt) > n.opts.NodeTimeout
	}
	if !slices.ContainsFunc(n.roster.Peers, hasSameName) {
		return
	}
	n.sameNameRevision = n.current.number
	if slices.ContainsFunc(n.current.cfg.Jobs, func(job *config.Job) bool { return job.EachNode }) {
		n.report(event.SchedulerWarning, "another node is also named "+n.opts.Name+
			", so each_node jobs run on only one of them; give each node its own name with --node, or use the default name", nil)
	}
}
