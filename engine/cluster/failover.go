package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// This file detects a database failover, and reports what the node knows. See "Database failovers" in the package's doc.

// maxReportBytes limits the size of the reported runs in one message. A run that is larger than the limit is still sent.
const maxReportBytes = 256 << 10

// failover is the state that a node needs to detect a database failover and recover from it.
type failover struct {
	// position is the store's server and latest commit, as of the last heartbeat.
	position store.ServerPosition
	// latest is the latest commit that the node has made or seen.
	latest store.CommitID
	// isLeader is true if the node is sure that no other node has led since this node's last commit.
	isLeader bool
	// wasLeader is the value that isLeader had before the server changed.
	wasLeader bool
	// commitUsedReads is the value that term.hasUnverifiedReads had when the node last sent a commit.
	commitUsedReads bool
	// changedAt is the uptime at which the node found the current server, or found that commits were lost.
	changedAt time.Duration
	// mayHaveLostCommits is true if the change at changedAt may have lost commits. It is false after a mere restart of the server.
	mayHaveLostCommits bool
	// commitsMissing is true while the store's latest commit is older than the latest commit that the node knows.
	commitsMissing bool
	// mayHaveForgottenRuns is true if the attempt log has dropped runs whose results the store may lack.
	mayHaveForgottenRuns bool

	// unreported are the runs still to be reported to the leader. inFlight is how many of them,
	// counted from the front, are in the current message.
	unreported []core.ReportedRun
	inFlight   int
	// reported is the last position at which the node had nothing left to report.
	reported store.ServerPosition
	// rejoining is true while the node tries to recreate a session that the store has lost.
	rejoining bool
}

// pending reports whether there has been a failover from which no leader has yet recovered.
func (f *failover) pending() bool {
	return f.mayHaveLostCommits && (f.commitsMissing || f.position.CommitServer != f.position.Server)
}

// storeKnowledge returns what the node's heartbeats say about the store. After a failover, the result names
// the new server only once the node has reported all of its runs. That tells the other nodes that the report is complete.
func (n *Node) storeKnowledge() wire.StoreKnowledge {
	f := &n.failover
	if len(f.unreported) == 0 && n.unpublished == nil {
		f.reported = f.position
	}
	k := wire.StoreKnowledge{Server: f.reported.Server, Timeline: f.reported.Timeline, Latest: f.latest, WasLeader: f.wasLeader}
	k.JournalFirst, k.JournalLast = n.journal.span()
	return k
}

// detectFailover compares a heartbeat's view with what the node knows, and begins recovery if commits may be lost.
// It must be called before any other use of the view.
func (n *Node) detectFailover(view *store.ClusterView) {
	f := &n.failover
	now := n.opts.Clock().Uptime
	f.unreported = f.unreported[f.inFlight:]
	f.inFlight = 0
	n.journal.trim(now)
	n.attempts.trim(now)

	if n.hasLostRevision(view) {
		n.forgetRevisionNumbers()
	}
	before := f.position
	position := view.Position
	f.position = position
	n.resolveUnconfirmed(view)
	behind := position.Commit.Number < f.latest.Number
	newlyBehind := behind && !f.commitsMissing
	if position.Server != before.Server || newlyBehind {
		f.changedAt = now
		f.wasLeader = f.isLeader
		f.mayHaveLostCommits = false
		n.stepDown()
		n.failForwarded()
	}
	if newlyBehind {
		n.report(event.SchedulerError, fmt.Sprintf("the store has lost its last commits, from %d to %d, as in a failover to an asynchronous replica; "+
			"nothing starts until the nodes have restored what they know", position.Commit.Number+1, f.latest.Number), nil)
	}
	promoted := before.Server != "" && position.Timeline != before.Timeline
	if !f.mayHaveLostCommits && (behind || promoted || peerShowsLoss(view)) {
		n.beginRecovery(view)
	}
	f.commitsMissing = position.Commit.Number < f.latest.Number
	if position.Commit.Number > f.latest.Number {
		f.latest = position.Commit
	}
	f.isLeader = n.term != nil && view.Leader == n.id
}

// peerShowsLoss reports whether any node's heartbeat shows that the store may have lost commits.
func peerShowsLoss(view *store.ClusterView) bool {
	return slices.ContainsFunc(view.Peers, func(p store.Peer) bool {
		otherTimeline := p.Store.Server != "" && p.Store.Timeline != view.Position.Timeline
		return otherTimeline || p.Store.Latest.Number > view.Position.Commit.Number
	})
}

// resolveUnconfirmed confirms or drops the journal's last commit, if the store or another node shows its outcome.
func (n *Node) resolveUnconfirmed(view *store.ClusterView) {
	entry := n.journal.unconfirmed()
	if entry == nil {
		return
	}
	seenByPeer := slices.ContainsFunc(view.Peers, func(p store.Peer) bool { return p.Store.Latest == entry.id })
	switch {
	case view.Position.Commit == entry.id || seenByPeer:
		n.confirmCommit(entry.id)
	case view.Position.Commit.Number > entry.previous.Number:
		n.journal.dropUnconfirmed()
	}
}

// confirmCommit notes that one of the node's own commits was applied.
func (n *Node) confirmCommit(id store.CommitID) {
	if entry := n.journal.unconfirmed(); entry != nil && entry.id == id {
		entry.confirmed = true
	}
	if id.Number > n.failover.latest.Number {
		n.failover.latest = id
	}
}

// beginRecovery starts the recovery from a failover. It collects the runs that the node must report, and steps down.
func (n *Node) beginRecovery(view *store.ClusterView) {
	f := &n.failover
	stored := view.Position.Commit.Number
	f.mayHaveLostCommits = true
	f.mayHaveForgottenRuns = n.attempts.forgottenThrough > 0 && n.attempts.forgottenThrough >= stored
	f.unreported = n.attempts.unknownTo(stored)
	for i := range f.unreported {
		n.resendResult(f.unreported[i].Ticket)
	}
	n.stepDown()
	n.decideUnconfirmed(view)
	if view.Revision > n.triedRevision {
		n.forgetRevisionNumbers() // The view does not show whether the store still has the node's revision.
	}
	if r := n.roster; r != nil && r.Digest != view.Digest && r.Digest == n.file.Digest && view.Revision <= r.Revision {
		n.PublishConfig(n.file, store.OnChange)
	}
}

// decideUnconfirmed decides whether to replay a commit whose outcome is unknown. Other nodes may have acted on it.
// Replaying it is safe if no other node has led since, and if it cannot be based on outdated records from the new server.
func (n *Node) decideUnconfirmed(view *store.ClusterView) {
	f := &n.failover
	entry := n.journal.unconfirmed()
	if entry == nil || entry.previous != f.latest || !f.wasLeader {
		return
	}
	// Another node may already have replayed the commits of an earlier leader.
	serverWasCurrent := view.Position.Commit == entry.previous && entry.previous.Session == entry.id.Session
	if f.commitUsedReads && !serverWasCurrent {
		// Such a commit is replayed only if another node has seen it. A silent node may have seen it, so this node
		// cannot be sure that it knows the latest commit.
		f.wasLeader = false
		return
	}
	n.confirmCommit(entry.id)
}

// nextReport returns the reported runs for the node's next message.
func (f *failover) nextReport() []wire.ReportedRun {
	f.inFlight = 0
	for bytes := 0; f.inFlight < len(f.unreported) && bytes < maxReportBytes; f.inFlight++ {
		bytes += reportedRunSize(&f.unreported[f.inFlight])
	}
	return wire.Map(f.unreported[:f.inFlight], wire.FromReportedRun)
}

// shouldRejoin reports whether the node should recreate its session, after a heartbeat has found the session missing.
// If the session is too recent to have expired, the store must have lost it. The node then
// tries once to recreate the session, so that it keeps its runs.
func (n *Node) shouldRejoin() bool {
	f := &n.failover
	f.rejoining = !f.rejoining && n.roster != nil && n.sinceHeartbeat() < n.selfFenceAfter()
	return f.rejoining
}

// rejoinFailed ends an attempt to rejoin, and reports whether the attempt reached the same server as before.
// The same server means that there was no failover, so a leader must have deleted the session.
// That can happen after a jump of the store's clock, for example.
func (n *Node) rejoinFailed(view *store.ClusterView) bool {
	f := &n.failover
	rejoined := f.rejoining
	f.rejoining = false
	return rejoined && view.Position.Server == f.position.Server
}

// waitsForSilentNodes reports whether a node with an expired or missing session may
// still have runs in progress, because the store may have lost its heartbeats.
func (n *Node) waitsForSilentNodes() bool {
	return n.failover.mayHaveLostCommits && n.opts.Clock().Uptime-n.failover.changedAt < n.opts.NodeTimeout
}

// keepsExpiredSessions reports whether the leader must leave expired sessions in the store. Their heartbeats
// show that commits may be lost. If this leader fails before it commits its recovery, the next leader needs that evidence.
func (n *Node) keepsExpiredSessions() bool {
	return n.waitsForSilentNodes() || n.term.restores && !n.term.established
}
