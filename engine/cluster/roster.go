package cluster

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Roster is the cluster as of a node's last heartbeat. It is immutable.
type Roster struct {
	// Self is the node's own session. The other fields are as in [store.ClusterView].
	Self, Leader model.Session
	Now          time.Time
	Revision     int64
	Digest       string
	Peers        []store.Peer
	// latency is how long this node's heartbeats take to commit.
	latency time.Duration
}

// Roster returns the cluster as of the node's last heartbeat, or nil while the node has no session.
func (n *Node) Roster() *Roster { return n.roster }

// Peer returns the session's entry, or nil.
func (r *Roster) Peer(session model.Session) *store.Peer {
	i := slices.IndexFunc(r.Peers, func(p store.Peer) bool { return p.Session == session })
	if i < 0 {
		return nil
	}
	return &r.Peers[i]
}

// Fresh reports whether a peer's heartbeat is recent enough for it to be given runs.
func (r *Roster) Fresh(p *store.Peer) bool { return r.Now.Sub(p.Seen) < staleAfter+r.allowance(p) }

// allowance returns the extra time that a peer's heartbeat timeout gets when commits are slow.
func (r *Roster) allowance(p *store.Peer) time.Duration {
	return allowanceFor(max(r.latency, p.Latency))
}

// unavailableSessions lists the sessions that are not ready or have no recent heartbeat, and so cannot be expected to claim an
// offer. Every other session claims its offers in its next heartbeat, however slow the database is.
func (r *Roster) unavailableSessions() (sessions []model.Session) {
	for i := range r.Peers {
		if p := &r.Peers[i]; !p.Ready || !r.Fresh(p) {
			sessions = append(sessions, p.Session)
		}
	}
	return sessions
}

// usablePlugins lists the plugins whose runs a peer may be given. A plugin that is broken on the peer is omitted if
// another node can run it. Otherwise the plugin is listed, so that its runs fail and raise job.failing.
func (r *Roster) usablePlugins(p *store.Peer) []string {
	if len(p.Health.BrokenPlugins) == 0 {
		return p.Plugins
	}
	return slices.DeleteFunc(slices.Clone(p.Plugins), func(name string) bool {
		return slices.Contains(p.Health.BrokenPlugins, name) && r.hasWorkingPlugin(name)
	})
}

// hasWorkingPlugin reports whether any node can run the plugin. A node counts even if it is silent or is still
// loading a revision. It is better for a run to wait for that node than to fail on a node where the plugin is broken.
func (r *Roster) hasWorkingPlugin(name string) bool {
	return slices.ContainsFunc(r.Peers, func(p store.Peer) bool {
		rejectsRevision := p.TriedRevision == r.Revision && p.Revision != r.Revision
		hasPlugin := p.Plugins == nil || slices.Contains(p.Plugins, name)
		return hasPlugin && !p.Stopping && !rejectsRevision && !slices.Contains(p.Health.BrokenPlugins, name)
	})
}

// BrokenEverywhere lists the plugins that are broken on some node and work on none.
func (r *Roster) BrokenEverywhere() (names []string) {
	for i := range r.Peers {
		names = append(names, r.Peers[i].Health.BrokenPlugins...)
	}
	return slices.DeleteFunc(names, r.hasWorkingPlugin)
}
