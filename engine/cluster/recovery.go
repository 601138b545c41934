package cluster

import (
	"context"
	"errors"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// This file decides how a candidate for leader recovers from a database failover. See "Database failovers" in the package's doc.

// recoveryPlan is what a candidate must do before it leads.
type recoveryPlan struct {
	// wait is true if the candidate must not campaign yet.
	wait bool
	// lostThrough is the value for core.Identity.LostThrough. If it is not zero, commits may be lost,
	// and the new leader must treat the store as restored from a backup.
	lostThrough int64
}

// peerReports summarizes what the nodes' heartbeats say about the store.
type peerReports struct {
	// latest is the latest commit that any node knows.
	latest store.CommitID
	// forked is true if a node knows a commit that differs from the store's latest commit but has the same number.
	forked bool
	// anySilent is true if a node has not reported to the current database server.
	anySilent bool
	// anySilentAlive is true if such a node still has an unexpired session, so its runs may be in progress.
	anySilentAlive bool
	// replayable is true if a node's journal has the commit that follows the store's latest.
	replayable bool
	// authorReported is true if the node that made the latest known commit has reported.
	authorReported bool
	// authorHeldLease is true if that node still held the lease at the failover. No other node can then have made a later commit.
	authorHeldLease bool
}

func (n *Node) summarizeReports() peerReports {
	position := n.failover.position
	stored := position.Commit
	r := peerReports{latest: stored}
	for i := range n.roster.Peers {
		if known := n.roster.Peers[i].Store.Latest; known.Number > r.latest.Number {
			r.latest = known
		}
	}
	for i := range n.roster.Peers {
		p := &n.roster.Peers[i]
		known := &p.Store
		if known.Server != position.Server {
			if known.Server != "" {
				r.anySilent = true
				r.anySilentAlive = r.anySilentAlive || p.Expires.After(n.roster.Now)
			}
			continue
		}
		if known.Latest.Number == stored.Number && known.Latest != stored {
			r.forked = true
		}
		if n.roster.Fresh(p) && coversNextCommit(known.JournalFirst, known.JournalLast, stored) {
			r.replayable = true
		}
		if known.Latest == r.latest && p.Session == r.latest.Session {
			r.authorReported = true
			r.authorHeldLease = known.WasLeader
		}
	}
	return r
}

// coversNextCommit reports whether the commit that follows the stored commit has a number in the range [first, last].
func coversNextCommit(first, last int64, stored store.CommitID) bool {
	next := stored.Number + 1
	return first <= next && next <= last
}

func (n *Node) planRecovery() recoveryPlan {
	f := &n.failover
	r := n.summarizeReports()
	missing := r.latest.Number > f.position.Commit.Number
	sameServer := f.position.CommitServer == f.position.Server || f.position.CommitServer == ""
	if !missing && sameServer {
		return recoveryPlan{}
	}

	waited := n.opts.Clock().Uptime - f.changedAt
	// After the node timeout, a node that is still silent has cancelled its leased runs.
	withinTimeout := waited < n.opts.NodeTimeout
	lost := missing || r.forked
	lostThrough := max(r.latest.Number, 1)
	switch {
	case !n.hasReported() || r.replayable && withinTimeout:
		return recoveryPlan{wait: true}
	case lost && !r.anySilent && r.authorReported:
		// Every node has reported, so waiting would add nothing.
		return recoveryPlan{lostThrough: lostThrough}
	case lost || r.anySilent && f.mayHaveLostCommits && !r.authorHeldLease:
		// A silent node may know of later commits, or may still have runs in progress.
		return recoveryPlan{wait: withinTimeout || r.anySilentAlive, lostThrough: lostThrough}
	case f.mayHaveLostCommits:
		// The server was replaced, but the reports show that no commit is missing.
		return recoveryPlan{wait: r.anySilent && waited < n.opts.LeaderLease}
	default:
		// The server seems only to have restarted.
		return recoveryPlan{wait: r.anySilent && waited < staleAfter}
	}
}

// hasReported reports whether the current database server has this node's complete report, as of the last heartbeat.
func (n *Node) hasReported() bool {
	known := n.storeKnowledge()
	stored := n.roster.Peer(n.id)
	return known.Server == n.failover.position.Server && stored != nil &&
		stored.Store.Server == known.Server && stored.Store.Latest == known.Latest
}

// reportedSessions lists the nodes that have reported since a failover. It returns nil if there has been no failover.
func (n *Node) reportedSessions() []model.Session {
	if !n.failover.mayHaveLostCommits {
		return nil
	}
	sessions := []model.Session{}
	for i := range n.roster.Peers {
		if p := &n.roster.Peers[i]; p.Store.Server == n.failover.position.Server {
			sessions = append(sessions, p.Session)
		}
	}
	return sessions
}

// replayJournal replays lost commits until the next heartbeat is due.
// It returns false if the journal does not have the commit that follows the store's latest.
func (n *Node) replayJournal(ctx context.Context) (replaying bool, err error) {
	position := n.failover.position
	entry := n.journal.after(position.Commit)
	if entry == nil {
		if first, last := n.journal.span(); coversNextCommit(first, last, position.Commit) {
			n.journal = journal{} // The store has different commits with these numbers.
		}
		return false, nil
	}
	epoch, err := n.opts.Store.Elect(ctx, n.id, n.opts.LeaderLease)
	if errors.Is(err, store.ErrFenced) {
		return true, nil // Another node holds the lease. The next regular heartbeat tries again.
	}
	if err != nil {
		return true, err
	}
	began := n.opts.Clock()
	for entry != nil && n.opts.Clock().since(began) < HeartbeatInterval {
		decision := &store.Decision{
			Changes: entry.changes, Outputs: entry.outputs, Previous: entry.previous.Number, Server: position.Server, Replayed: entry.consumed,
		}
		if err := n.opts.Store.Decide(ctx, epoch, decision); err != nil {
			return true, err
		}
		entry = n.journal.after(entry.id)
	}
	if entry == nil {
		n.report(event.SchedulerWarning, "this node has made its lost commits again", nil)
	}
	n.heartbeatDue = true
	return true, nil
}
