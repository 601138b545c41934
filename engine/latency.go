package engine

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// latency is how long a node's heartbeats take to commit. It uses the shorter
// of the last two, so that one pause of the process does not count.
type latency struct {
	current, last time.Duration
}

func (l *latency) observe(took time.Duration) {
	l.current = min(took, l.last)
	l.last = took
}

// allowanceFor returns what to add to a time limit between nodes. A heartbeat
// is visible only once it has committed, a leader makes one more commit before
// its next heartbeat, and the node that reads it has a commit of its own to wait for.
func allowanceFor(latency time.Duration) time.Duration { return 4 * latency }

// allowance is what to add to a time limit on a peer's heartbeats.
func (r *Roster) allowance(p *store.Peer) time.Duration {
	return allowanceFor(max(r.latency, p.Latency))
}

// lease is how long each heartbeat renews the leader's lease for.
func (n *Node) lease() time.Duration { return n.opts.LeaderLease + allowanceFor(n.latency.current) }
