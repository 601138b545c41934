package engine

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// health is what the node reports in its Presence.
func (n *Node) health() wire.Health {
	if n.opts.Health == nil {
		return wire.Health{}
	}
	return n.opts.Health()
}

// usablePlugins lists the plugins whose runs a peer may be given. It keeps a broken
// plugin that works on no other node, so that those runs fail and raise job.failing.
func (r *Roster) usablePlugins(p *store.Peer) []string {
	if len(p.Health.BrokenPlugins) == 0 {
		return p.Plugins
	}
	return slices.DeleteFunc(slices.Clone(p.Plugins), func(name string) bool {
		return slices.Contains(p.Health.BrokenPlugins, name) && r.hasWorkingPlugin(name)
	})
}

// hasWorkingPlugin reports whether any node can run the plugin. A node that is silent, or is
// still loading a revision, counts: waiting for it is better than a certain failure.
func (r *Roster) hasWorkingPlugin(name string) bool {
	return slices.ContainsFunc(r.Peers, func(p store.Peer) bool {
		rejectsRevision := p.TriedRevision == r.Revision && p.Revision != r.Revision
		has := p.Plugins == nil || slices.Contains(p.Plugins, name)
		return has && !p.Stopping && !rejectsRevision && !slices.Contains(p.Health.BrokenPlugins, name)
	})
}

// brokenEverywhere lists the plugins that are broken on some node, and work on none.
func (r *Roster) brokenEverywhere() (names []string) {
	for i := range r.Peers {
		names = append(names, r.Peers[i].Health.BrokenPlugins...)
	}
	return slices.DeleteFunc(names, r.hasWorkingPlugin)
}
