package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// A failover to an asynchronous replica can lose the last commits, with any
// messages, claims and heartbeats among them. The nodes recover in these steps:
//
//  1. Every commit names the commit before it and the server that it is meant for,
//     so none lands on a store that has changed without its leader's knowledge.
//  2. A node that finds another server gives up the lead. It reports the runs that
//     the store may lack, and then says in its heartbeat what it knows.
//  3. A node whose journal continues the store makes those commits again.
//  4. A leader is elected once the other nodes have reported, or have had time to.
//     If commits are still missing, or may be, it starts as after a restore.
//  5. The leader asks each node about the runs that the records give to it.

// maxReportBytes bounds the witnessed runs of one letter, but for the first.
const maxReportBytes = 256 << 10

// failover is a node's knowledge of the store's past.
type failover struct {
	// stored is as of the last heartbeat, and latest is the latest commit that the node has made or seen.
	stored store.ServerPosition
	latest store.CommitID
	// leads says that the node was the leader when it last reached the store, and led that it was so before the last change.
	leads, led bool
	// changedAt is the uptime at which it found the present server, or found that the store had gone back.
	changedAt time.Duration
	// mayHaveLost says that this was more than a restart. missing says that commits are known to be lost.
	mayHaveLost, missing bool
	mayHaveForgotten     bool

	// unreported are still to be posted. The first sending of them are in the node's letter.
	unreported []core.ReportedRun
	sending    int
	// reported is the position up to which the node has nothing left to report.
	reported store.ServerPosition
	// rejoining says that the store lacks the node's session, though it cannot have expired.
	rejoining bool
}

// pending reports whether no leader has yet recovered from a failover.
func (f *failover) pending() bool {
	return f.mayHaveLost && (f.missing || f.stored.CommitServer != f.stored.Server)
}

// knowledge is the node's part in step 2.
func (n *Node) knowledge() wire.StoreKnowledge {
	f := &n.failover
	if len(f.unreported) == 0 && n.proposal == nil {
		f.reported = f.stored
	}
	k := wire.StoreKnowledge{Server: f.reported.Server, Timeline: f.reported.Timeline, Latest: f.latest, WasLeader: f.led}
	k.JournalFirst, k.JournalLast = n.journal.span()
	return k
}

// observeStore compares a heartbeat's view with what the node knows. It comes before the view is used.
func (n *Node) observeStore(view *store.ClusterView) {
	f, now, at := &n.failover, n.opts.Clock().Uptime, view.Position
	f.unreported = f.unreported[f.sending:]
	f.sending = 0
	n.journal.trim(now)
	n.attempts.trim(now)

	before := f.stored
	f.stored = at
	n.resolveUnconfirmed(view)
	behind := at.Commit.Number < f.latest.Number
	changed := at.Server != before.Server || behind && !f.missing
	if changed {
		f.changedAt = now
		f.led = f.leads
		f.mayHaveLost = false
		n.stepDown()
		n.failForwarded()
	}
	if behind && !f.missing {
		n.say(event.SchedulerError, fmt.Sprintf("the store has lost its last commits, from %d to %d, as in a failover to an asynchronous replica; "+
			"nothing starts until the nodes have restored what they know", at.Commit.Number+1, f.latest.Number), nil)
	}
	promoted := before.Server != "" && at.Timeline != before.Timeline
	if !f.mayHaveLost && (behind || promoted || slices.ContainsFunc(view.Peers, func(p store.Peer) bool { return knowsOfLoss(&p, at) })) {
		n.beginRecovery(view)
	}
	f.missing = at.Commit.Number < f.latest.Number
	if at.Commit.Number > f.latest.Number {
		f.latest = at.Commit
	}
	f.leads = n.term != nil && view.Leader == n.id
}

// failForwarded gives up the calls that were written to another server. A lost
// commit may have carried them out, so no leader does so again.
func (n *Node) failForwarded() {
	for _, r := range n.forwarded {
		r.fail()
	}
	clear(n.forwarded)
}

// knowsOfLoss reports whether a peer's heartbeat shows that the store may have lost commits.
func knowsOfLoss(p *store.Peer, at store.ServerPosition) bool {
	return p.Store.Server != "" && p.Store.Timeline != at.Timeline || p.Store.Latest.Number > at.Commit.Number
}

// resolveUnconfirmed settles the journal's last commit, if the store or another node shows what became of it.
func (n *Node) resolveUnconfirmed(view *store.ClusterView) {
	e := n.journal.unconfirmed()
	switch {
	case e == nil:
	case view.Position.Commit == e.id() || slices.ContainsFunc(view.Peers, func(p store.Peer) bool { return p.Store.Latest == e.id() }):
		n.confirmCommit(e.id())
	case view.Position.Commit.Number > e.previous.Number:
		n.journal.dropUnconfirmed()
	}
}

// confirmCommit notes that the node's own commit has landed.
func (n *Node) confirmCommit(id store.CommitID) {
	if e := n.journal.unconfirmed(); e != nil && e.id() == id {
		e.confirmed = true
	}
	if id.Number > n.failover.latest.Number {
		n.failover.latest = id
	}
}

// beginRecovery gathers what the node has to report.
func (n *Node) beginRecovery(view *store.ClusterView) {
	f, stored := &n.failover, view.Position.Commit.Number
	f.mayHaveLost = true
	f.mayHaveForgotten = n.attempts.forgottenThrough > 0 && n.attempts.forgottenThrough >= stored
	f.unreported = n.attempts.unknownTo(stored)
	for i := range f.unreported {
		n.repeatResult(f.unreported[i].Ticket)
	}
	n.due = true
	n.stepDown()
	// Other nodes may have acted on a commit that was in flight. Making it again is safe either way.
	if e := n.journal.unconfirmed(); e != nil && e.previous == f.latest {
		n.confirmCommit(e.id())
	}
	if r := n.roster; r != nil && r.Digest != view.Digest {
		n.considered = 0 // The revision's number may have been used for another file.
		if r.Digest == n.file.Digest && view.Revision <= r.Revision {
			n.Propose(n.file, store.OnChange)
		}
	}
}

// nextReport returns the witnessed runs for the node's next letter.
func (f *failover) nextReport() []wire.WitnessedRun {
	f.sending = 0
	for bytes := 0; f.sending < len(f.unreported) && bytes < maxReportBytes; f.sending++ {
		w := &f.unreported[f.sending]
		bytes += recordOverhead + inputBytes(w.Inputs)
		if w.Result != nil {
			bytes += len(w.Result.State) + len(w.Result.Output) + recordOverhead*len(w.Result.Commands)
		}
	}
	return wire.Map(f.unreported[:f.sending], wire.FromWitnessedRun)
}

// shouldRejoin is for a heartbeat that found no session. One that cannot have
// expired was lost by the store, and is created again, so that it keeps its runs.
func (n *Node) shouldRejoin() bool {
	f := &n.failover
	f.rejoining = !f.rejoining && n.roster != nil && n.opts.Clock().since(n.renewed) < n.trust()
	return f.rejoining
}

// rejoinFailed reports whether a session that was created again had been ended after all, as by a jump of the store's clock.
func (n *Node) rejoinFailed(view *store.ClusterView) bool {
	f := &n.failover
	rejoined := f.rejoining
	f.rejoining = false
	return rejoined && view.Position.Server == f.stored.Server
}

// awaitsSilentNodes reports whether a node that the store takes for dead, or does not
// know, may still be running its runs. The store may have lost its heartbeats.
func (n *Node) awaitsSilentNodes() bool {
	return n.failover.mayHaveLost && n.opts.Clock().Uptime-n.failover.changedAt < n.opts.NodeTimeout
}

// keepsSilentNodes reports whether the leader must leave expired sessions in the store. Until
// a restore is committed, they are how the next leader would know that it needs one.
func (n *Node) keepsSilentNodes() bool {
	return n.awaitsSilentNodes() || n.term.restores && !n.term.booted
}

// recoveryPlan is what a candidate must do before it leads.
type recoveryPlan struct {
	wait bool
	// lostThrough is as in core.Identity.
	lostThrough int64
}

// reportedSessions lists the nodes that have reported since a failover. It is nil if there has been none.
func (n *Node) reportedSessions() []model.Session {
	if !n.failover.mayHaveLost {
		return nil
	}
	sessions := []model.Session{}
	for i := range n.roster.Peers {
		if p := &n.roster.Peers[i]; p.Store.Server == n.failover.stored.Server {
			sessions = append(sessions, p.Session)
		}
	}
	return sessions
}

// peerKnowledge sums up the heartbeats.
type peerKnowledge struct {
	// latest is the latest commit that any node knows.
	latest store.CommitID
	// forked says that a node knows another commit with the number of the store's latest.
	forked bool
	// silent says that a node has not reported to this server.
	silent bool
	// replayable says that a node can make the store's next commit again.
	replayable bool
	// accounted says that the node that made latest has reported, and vouched that it was the leader to the end.
	accounted, vouched bool
}

func (n *Node) surveyKnowledge() (k peerKnowledge) {
	at := n.failover.stored
	k.latest = at.Commit
	for i := range n.roster.Peers {
		if known := n.roster.Peers[i].Store.Latest; known.Number > k.latest.Number {
			k.latest = known
		}
	}
	for i := range n.roster.Peers {
		p := &n.roster.Peers[i]
		known := &p.Store
		if known.Server != at.Server {
			k.silent = k.silent || known.Server != ""
			continue
		}
		k.forked = k.forked || known.Latest.Number == at.Commit.Number && known.Latest != at.Commit
		k.replayable = k.replayable || n.roster.Fresh(p) && known.JournalFirst <= at.Commit.Number+1 && at.Commit.Number < known.JournalLast
		if known.Latest == k.latest && p.Session == k.latest.Session {
			k.accounted = true
			k.vouched = known.WasLeader
		}
	}
	return k
}

// planRecovery decides steps 3 and 4 for a node that could be elected.
func (n *Node) planRecovery() recoveryPlan {
	f := &n.failover
	k := n.surveyKnowledge()
	waited := n.opts.Clock().Uptime - f.changedAt
	missing := k.latest.Number > f.stored.Commit.Number
	// By then a node that is still silent has ended its runs.
	unlessSilent := recoveryPlan{wait: waited < n.opts.NodeTimeout, lostThrough: max(k.latest.Number, 1)}
	switch {
	case !missing && (f.stored.CommitServer == f.stored.Server || f.stored.CommitServer == ""):
		return recoveryPlan{}
	case !n.hasReported() || k.replayable && unlessSilent.wait:
		return recoveryPlan{wait: true}
	case (missing || k.forked) && !k.silent && k.accounted:
		return recoveryPlan{lostThrough: unlessSilent.lostThrough}
	case missing || k.forked || k.silent && f.mayHaveLost && !k.vouched:
		return unlessSilent
	case f.mayHaveLost:
		return recoveryPlan{wait: k.silent && waited < n.opts.LeaderLease}
	}
	return recoveryPlan{wait: k.silent && waited < staleAfter}
}

// hasReported reports whether the node's last heartbeat told the present server all that it knows.
func (n *Node) hasReported() bool {
	own := n.knowledge()
	return own.Server == n.failover.stored.Server && slices.ContainsFunc(n.roster.Peers, func(p store.Peer) bool {
		return p.Session == n.id && p.Store.Server == own.Server && p.Store.Latest == own.Latest
	})
}

// replay makes the journal's commits again, for as long as a heartbeat can wait.
// It reports whether the journal continues the store.
func (n *Node) replay(ctx context.Context) (bool, error) {
	at := n.failover.stored
	e := n.journal.after(at.Commit)
	if e == nil {
		if first, last := n.journal.span(); first <= at.Commit.Number+1 && at.Commit.Number < last {
			n.journal = journal{} // The store has other commits with these numbers.
		}
		return false, nil
	}
	epoch, err := n.opts.Store.Elect(ctx, n.id, n.opts.LeaderLease)
	for began := n.opts.Clock(); err == nil && e != nil && n.opts.Clock().since(began) < pollEvery; e = n.journal.after(e.id()) {
		err = n.opts.Store.Decide(ctx, epoch, &store.Decision{Changes: &e.changes, Previous: e.previous.Number, Server: at.Server, Replayed: e.consumed})
	}
	if err == nil && e == nil {
		n.say(event.SchedulerWarning, "this node has made its lost commits again", nil)
	}
	n.due = n.due || err == nil
	return true, err
}

// guardedStore is the store as a leader's Machine sees it.
type guardedStore struct {
	store.Cluster
	node *Node
	term *term
}

// Load refuses a store that is behind what the term builds on.
func (s guardedStore) Load(ctx context.Context) (model.Snapshot, error) {
	snapshot, err := s.Cluster.Load(ctx)
	known := s.node.failover.stored.Commit.Number
	if s.term.machine.state != nil {
		known = max(known, s.term.previous.Number)
	}
	if err == nil && snapshot.Ledger.Commit < known {
		return snapshot, store.ErrFenced
	}
	return snapshot, err
}

// decide sends a term's commit, and keeps it in the journal.
func (n *Node) decide(ctx context.Context, t *term, epoch store.Epoch, d *store.Decision) error {
	d.Previous = t.previous.Number
	d.Server = t.server
	n.failover.leads = true
	n.journal.add(t.previous, d.Changes, t.consumedIDs, n.opts.Clock().Uptime)
	err := n.opts.Store.Decide(ctx, epoch, d)
	if errors.Is(err, store.ErrFenced) {
		n.journal.dropUnconfirmed()
	}
	return err
}

// noteCommitted comes before the node acts on a batch.
func (n *Node) noteCommitted(batch *core.Batch) {
	t := n.term
	if batch.NeedsCommit {
		t.previous = commitOf(&batch.Changes.Ledger)
		n.confirmCommit(t.previous)
	}
	for _, audit := range batch.Audits {
		if audit.Session == n.id {
			n.audit(audit.Ticket)
		}
	}
}
