package cluster

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/leader"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// lease returns the duration of the leader's lease. Each heartbeat renews it.
func (n *Node) lease() time.Duration { return n.opts.LeaderLease + allowanceFor(n.latency.current) }

// eligibleToLead reports whether this node may lead. It may not if another ready node would be a better leader,
// because this node is stopping, has rejected the active revision, or runs an older release.
func (n *Node) eligibleToLead() bool {
	rejected := n.triedRevision == n.activeRevision && n.current.number != n.activeRevision
	return !slices.ContainsFunc(n.roster.Peers, func(p store.Peer) bool {
		better := n.stopping || p.Revision == n.activeRevision && (rejected || p.Version > wire.Version)
		return better && p.Session != n.id && p.Ready && n.roster.Fresh(&p)
	})
}

// leaderToReplace returns the leader if it runs an older release and this node can take over. Otherwise it returns nil.
// Such a leader is replaced because it would ignore the newer parts of requests and of the stored state.
func (n *Node) leaderToReplace() *store.Peer {
	if n.roster == nil || !n.wasActive || n.stopping || n.HasRejectedRevision() {
		return nil
	}
	current := n.roster.Peer(n.roster.Leader)
	if current == nil || current.Version >= wire.Version {
		return nil
	}
	return current
}

// campaign tries to make this node the leader. The node must be eligible, and the lease
// must be either free or held by a node with an older release.
func (n *Node) campaign(ctx context.Context) error {
	if replaying, err := n.replayJournal(ctx); replaying {
		return err
	}
	older := n.leaderToReplace()
	if n.roster.Leader != 0 && older == nil {
		return nil
	}
	if !n.started || n.NeedsRevision() || n.stopping && !n.wasActive || !n.eligibleToLead() {
		return nil
	}
	plan := n.planRecovery()
	if plan.wait {
		return nil
	}
	if err := n.beginTerm(ctx, older, plan.lostThrough); err != nil {
		return err
	}
	if older != nil {
		n.report(event.SchedulerWarning, fmt.Sprintf("this node takes the lead from %s, which runs an older release", older.Node), nil)
	}
	return nil
}

func (n *Node) beginTerm(ctx context.Context, replaces *store.Peer, lostThrough int64) error {
	t := &term{
		session:    n.id,
		server:     n.failover.position.Server,
		steppedAt:  n.opts.Clock().Uptime,
		inboxLimit: minInboxLimit,
		batchBytes: n.opts.BatchBytes,
	}
	db := &termStore{Cluster: n.opts.Store, node: n, term: t, replaces: replaces}
	db.prefetcher = prefetcher{store: n.opts.Store, start: n.opts.Background}
	epoch, snapshot, err := leader.Load(ctx, db)
	if err != nil {
		return err
	}
	t.lastCommit = commitOf(&snapshot.Ledger)
	if t.lastCommit != n.failover.position.Commit && n.waitsForSilentNodes() {
		return store.ErrFenced // The recovery was planned for an earlier state of the store.
	}
	t.restores = lostThrough > 0 || snapshot.Ledger.Restored
	state := core.New(core.Identity{
		Node:             n.opts.Name,
		Labels:           n.opts.Labels,
		Paging:           n.opts.Paging,
		Session:          n.id,
		Takeover:         n.wasActive,
		Epoch:            ticketEpoch(epoch, t.server),
		Server:           t.server,
		LostThrough:      lostThrough,
		ReportedSessions: n.reportedSessions(),
	}, snapshot)
	state.SetPreviousConfig(cmp.Or(n.previous.cfg, n.opts.TakePreviousConfig()))
	t.leader = leader.New(leader.Options{
		Store:     db,
		Commit:    db.commitBatch,
		Committed: n.noteCommitted,
		Events:    n.opts.Events,
		Start:     n.startRun,
		Cancel:    n.opts.Cancel,
	}, epoch, state)
	n.term = t
	n.heartbeatDue = true
	return nil
}

// ticketEpoch returns the number that distinguishes this term's tickets from the tickets of other terms.
// It includes a hash of the server, because a store that has lost commits reuses epoch numbers.
func ticketEpoch(epoch store.Epoch, server string) int64 {
	return int64(epoch) + int64(crc32.ChecksumIEEE([]byte(server)))<<20
}

// stepDown makes the node a follower. Its next heartbeat releases the lease, if it still holds it.
func (n *Node) stepDown() {
	t := n.term
	n.term = nil
	n.heartbeatDue = true
	if t == nil {
		return
	}
	unconfirmed := t.leader.Unconfirmed()
	if t.step != nil {
		n.unsent.putBack(items{results: t.step.nextResults}, false)
		n.unsent.putBack(t.step.own, unconfirmed != nil)
	}
	if unconfirmed != nil {
		for i := range unconfirmed.Starts {
			if start := &unconfirmed.Starts[i]; start.Session == t.session {
				n.returnUnstarted(start.Ticket)
			}
		}
	}
	if t.established && !n.stopping {
		n.report(event.SchedulerWarning, "this node is no longer the leader; its runs continue", nil)
	}
}
