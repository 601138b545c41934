package simtest

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memcluster"
)

// faultPoint is when an armed fault happens.
type faultPoint int

const (
	atOnce faultPoint = iota
	beforeCommit
	afterCommit
	afterClaim
	faultPoints
	noFaultPoint
)

// connection is the state of a node's connection to the store.
type connection struct {
	disconnectedUntil time.Duration
	// flakyUntil makes some calls fail. They are applied anyway, possibly much later.
	flakyUntil time.Duration
	// lastFailedCall is when a call last failed that may have been applied.
	lastFailedCall time.Duration
	// armedFault happens when the node next reaches armedAt.
	armedFault func()
	armedAt    faultPoint
	// notify receives the store's hints. It is nil until the node listens.
	notify func(store.Hint)

	// sawPeers are the sessions in the view of its last heartbeat that read the inbox.
	sawPeers []store.Peer
	// heartbeats counts those that reached the present server.
	heartbeats int
}

// armFault makes a fault happen at once, or just before or after the node's next commit or claim.
func (n *clusterNode) armFault(fault func()) {
	n.armedFault = fault
	n.armedAt = faultPoint(n.sim.random.IntN(int(faultPoints)))
	n.reach(atOnce)
}

func (n *clusterNode) reach(point faultPoint) {
	fault := n.armedFault
	if fault != nil && n.armedAt == point && !n.scenario.faultsEnded {
		n.sim.trace("%s reaches its armed fault", n.name)
		n.armedFault = nil
		n.scenario.faultsOverAt = n.sim.elapsed + 3*nodeTimeout
		fault()
	}
}

func (n *clusterNode) disconnected() bool { return n.disconnectedUntil > n.sim.elapsed }

// link is a node's access to the store. Calls take time, and they or their responses can be lost or delayed.
type link struct {
	store.Cluster
	node *clusterNode
}

// operation applies a call to the store. It returns the fault point that its response reaches.
type operation func() (faultPoint, error)

func (l *link) call(ctx context.Context, before faultPoint, apply operation) error {
	n := l.node
	s := n.scenario
	n.reach(before)
	n.sleep(ctx, s.upTo(3*time.Millisecond))
	flaky := n.flakyUntil > s.elapsed && s.oneIn(3)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case flaky && s.oneIn(3):
		n.lastFailedCall = s.elapsed
		s.after(s.upTo(nodeTimeout)>>s.random.IntN(8), func() {
			if after, _ := apply(); after == afterClaim && n.stopping {
				s.mayLoseRuns[n.name] = true // The node may leave without learning that it has claimed a run.
			}
		})
		return errInjected
	case n.disconnected():
		n.sleep(ctx, s.upTo(time.Second))
		return errInjected
	}
	after, err := apply()
	n.reach(after)
	if n.paused() || s.oneIn(4) {
		n.sleep(ctx, s.upTo(3*time.Millisecond))
	}
	if flaky || ctx.Err() != nil || n.disconnected() {
		s.counts.LostResponses++
		n.lastFailedCall = s.elapsed
		return errInjected
	}
	return err
}

// write is like call, for an operation that commits.
func (l *link) write(ctx context.Context, before faultPoint, apply operation) error {
	return l.call(ctx, before, l.waitForSlowCommit(ctx, apply))
}

func (l *link) Listen(_ context.Context, notify func(store.Hint)) {
	if l.node.scenario.deliversHints {
		l.node.notify = notify
	}
}

func (l *link) sendHint(h store.Hint) {
	for _, n := range l.node.scenario.nodes {
		if n != nil && n.notify != nil && !n.disconnected() {
			n.notify(h)
		}
	}
}

func (l *link) Sync(ctx context.Context, h *store.Heartbeat) (*store.ClusterView, error) {
	if !l.transferHeartbeat(ctx, len(h.ToLeader)) {
		return nil, errInjected
	}
	l.node.scenario.processOf[h.Session] = l.node.name
	var view *store.ClusterView
	err := l.write(ctx, noFaultPoint, func() (_ faultPoint, err error) {
		if s := l.node.scenario; s.claimsReadClockLate {
			s.callAge = 0
		}
		view, err = l.Cluster.Sync(context.Background(), h)
		if h.ToLeader != nil {
			l.sendHint(store.Hint{Leader: true})
		}
		if err == nil && len(view.Messages) > 0 {
			return afterClaim, nil
		}
		return noFaultPoint, err
	})
	if err != nil {
		return nil, err
	}
	if !l.transferHeartbeat(ctx, viewSize(view)) {
		return nil, errInjected
	}
	if h.InboxLimit > 0 {
		l.node.sawPeers = view.Peers
	}
	if !h.Join {
		l.node.scenario.sessions[h.Session] = true
	}
	if view.Position.Server == l.node.scenario.store.Server() {
		l.node.heartbeats++
	}
	return view, nil
}

func (l *link) Elect(ctx context.Context, session model.Session, lease time.Duration) (epoch store.Epoch, err error) {
	err = l.write(ctx, noFaultPoint, func() (_ faultPoint, err error) {
		epoch, err = l.Cluster.Elect(context.Background(), session, lease)
		return noFaultPoint, err
	})
	return epoch, err
}

func (l *link) Load(ctx context.Context) (snapshot model.Snapshot, err error) {
	err = l.call(ctx, noFaultPoint, func() (_ faultPoint, err error) {
		snapshot, err = l.Cluster.Load(context.Background())
		return noFaultPoint, err
	})
	return snapshot, err
}

func (l *link) Decide(ctx context.Context, epoch store.Epoch, d *store.Decision) error {
	s := l.node.scenario
	changes := memcluster.ChangesOf(d)
	l.transferDecision(ctx, d)
	return l.write(ctx, beforeCommit, func() (faultPoint, error) {
		err := l.Cluster.Decide(context.Background(), epoch, d)
		if err != nil {
			s.counts.Fenced++
			return afterCommit, err
		}
		s.traceCommit(l.node.name, changes)
		s.noteRestore(l.node)
		s.noteLeaderCommit(leaderTerm{l.node.name, epoch}, changes)
		s.checkAssignments(changes)
		for _, message := range d.Messages {
			l.sendHint(store.Hint{Session: message.To})
		}
		return afterCommit, nil
	})
}

func (l *link) PublishConfig(ctx context.Context, file store.ConfigFile, mode store.PublishMode) (number int64, err error) {
	err = l.write(ctx, noFaultPoint, func() (_ faultPoint, err error) {
		number, err = l.Cluster.PublishConfig(context.Background(), file, mode)
		return noFaultPoint, err
	})
	return number, err
}

func (l *link) Leave(ctx context.Context, session model.Session) error {
	return l.write(ctx, noFaultPoint, func() (faultPoint, error) {
		return noFaultPoint, l.Cluster.Leave(context.Background(), session)
	})
}
