package engine

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// peer returns the session's entry, or nil.
func (r *Roster) peer(session model.Session) *store.Peer {
	i := slices.IndexFunc(r.Peers, func(p store.Peer) bool { return p.Session == session })
	if i < 0 {
		return nil
	}
	return &r.Peers[i]
}

// leaderToReplace returns the leader if it runs an older release and this node
// can lead in its place, and otherwise nil. An older leader would ignore the
// newer parts of requests and of the stored state.
func (n *Node) leaderToReplace() *store.Peer {
	if n.roster == nil || !n.veteran || n.stopping || n.hasRejectedRevision() {
		return nil
	}
	leader := n.roster.peer(n.roster.Leader)
	if leader == nil || leader.Version >= wire.Version {
		return nil
	}
	return leader
}
