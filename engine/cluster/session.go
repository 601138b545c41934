package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// maxAcknowledgementDelay is how long after receiving a message the node may acknowledge it.
// After a failover the store reuses message IDs, so a late acknowledgement could delete an unread
// message from a new leader. A prompt acknowledgement is safe, because a new leader waits longer
// than this delay for a silent node. A node that misses the limit uses one heartbeat to check that
// the server is the same, and acknowledges in the next heartbeat.
const maxAcknowledgementDelay = staleAfter / 2

// session is the state that a node loses when it is declared dead.
type session struct {
	id model.Session
	// roster is nil until the node has joined.
	roster *Roster
	// joinedAt is when the node joined, by the store's clock.
	joinedAt time.Time
	// lastHeartbeat is when the last successful heartbeat was sent.
	lastHeartbeat ClockReading
	// connectedSince is when heartbeats began to succeed again after the last store error or pause of the process.
	// It is nil until one succeeds.
	connectedSince *ClockReading
	// leaderTriedRevision is the leader's NodeInfo.TriedRevision, or zero.
	leaderTriedRevision int64

	// toLeader is the encoded message with the items in the sending field, and serial is its sequence number.
	// Each heartbeat carries the message until a heartbeat succeeds.
	toLeader []byte
	sending  items
	serial   int64
	// received are the IDs of the messages that the node has handled but not acknowledged.
	// receivedAt is when the node last read its messages.
	received   []int64
	receivedAt ClockReading
	// forwarded are the requests that wait for the leader's response, by number.
	forwarded       map[int64]*forwardedRequest
	lastRequestSent int64
}

func (n *Node) newSession() {
	n.cancelLeasedRuns()
	n.stepDown()
	n.unsent.results = append(n.sending.results, n.unsent.results...)
	n.failForwarded()
	n.failover.inFlight = 0
	n.session = session{id: n.opts.NewSession(), forwarded: map[int64]*forwardedRequest{}}
}

func (n *Node) sinceHeartbeat() time.Duration { return n.opts.Clock().since(n.lastHeartbeat) }

// sendHeartbeat renews the session, sends a message to the leader, and handles the leader's messages.
func (n *Node) sendHeartbeat(ctx context.Context) (*store.ClusterView, error) {
	sent := n.opts.Clock()
	if err := n.encodeToLeader(); err != nil {
		return nil, err
	}
	if sent.since(n.lastHeartbeat) >= staleAfter+allowanceFor(n.latency.current) {
		// The process was paused, and a failover may have made live sessions look expired.
		n.connectedSince = nil
	}
	heartbeat := n.newHeartbeat(sent)
	view, err := n.opts.Store.Sync(ctx, heartbeat)
	if err != nil {
		if heartbeat.Lease == 0 {
			n.failover.isLeader = false // The heartbeat may have released the lease.
		}
		if n.roster == nil {
			// The store may still apply the failed join, even after this node has left. Use a new
			// session id, so that the late join cannot recreate a session that the node has used.
			n.id = n.opts.NewSession()
		}
		return nil, fmt.Errorf("heartbeat: %w", err)
	}
	if n.rejoinFailed(view) {
		n.failover.rejoining = true // This makes shouldRejoin return false.
		return nil, store.ErrNoSession
	}
	if len(heartbeat.Received) > 0 || view.Position.Server != n.failover.position.Server {
		n.received = nil
	}
	if n.sinceHeartbeat() >= n.opts.LeaderLease {
		n.failover.isLeader = false // Another node may have led since.
	}
	n.noteRenewal(view, sent)
	n.detectFailover(view)
	n.toLeader = nil
	n.sending = items{}
	n.updateRoster(view)
	n.heartbeatDue = view.MoreMessages || needsAnnouncing(n.info(), &heartbeat.NodeInfo)
	if heartbeat.InboxLimit > 0 && n.term != nil {
		n.term.roster = n.roster
		n.term.behind = view.MoreInbox || len(view.Inbox) == heartbeat.InboxLimit
	}
	n.receivedAt = n.opts.Clock()
	for _, message := range view.Messages {
		if !slices.Contains(n.received, message.ID) {
			n.received = append(n.received, message.ID)
			n.handleToNode(message.Body)
		}
	}
	return view, nil
}

func (n *Node) newHeartbeat(now ClockReading) *store.Heartbeat {
	info := n.info()
	h := &store.Heartbeat{
		Session:  n.id,
		Join:     n.roster == nil || n.failover.rejoining,
		NodeInfo: *info,
		Timeout:  n.opts.NodeTimeout,
		ToLeader: n.toLeader,
		Serial:   n.serial,
		Claim:    info.Ready,
		MaxBytes: batchesPerRead * n.opts.BatchBytes,
	}
	if now.since(n.receivedAt) < maxAcknowledgementDelay {
		h.Received = n.received
	}
	if n.term == nil {
		return h
	}
	h.Lease = n.lease()
	if n.term.step == nil {
		h.InboxLimit = n.term.inboxLimit
		h.WithdrawOffers = n.roster.unavailableSessions()
		// After an outage of the store, the other nodes get time to reconnect.
		othersHadTime := n.connectedSince != nil && now.Uptime-n.connectedSince.Uptime >= staleAfter
		h.DeleteExpired = othersHadTime && !n.keepsExpiredSessions()
	}
	return h
}

func (n *Node) info() *store.NodeInfo {
	return &store.NodeInfo{
		Version:       wire.Version,
		Node:          n.opts.Name,
		Plugins:       n.opts.Plugins(),
		Labels:        n.opts.Labels,
		Digest:        n.file.Digest,
		Revision:      n.current.number,
		TriedRevision: n.triedRevision,
		// A node abandons a session whose join returned an error, so it is not ready until a join has succeeded.
		Ready:      n.roster != nil && n.started && !n.stopping,
		Stopping:   n.stopping,
		WasActive:  n.wasActive,
		Store:      n.storeKnowledge(),
		Latency:    n.latency.current,
		Backlogged: n.term != nil && n.term.behind,
		Health:     n.opts.Health(),
	}
}

// needsAnnouncing reports whether the node's info has changed in a way that other nodes wait for.
func needsAnnouncing(info, sent *store.NodeInfo) bool {
	return info.Ready != sent.Ready || info.WasActive != sent.WasActive || info.Store.Server != sent.Store.Server
}

// noteRenewal updates the clocks and the session's deadline after a successful heartbeat.
func (n *Node) noteRenewal(view *store.ClusterView, sent ClockReading) {
	received := n.opts.Clock()
	first := n.clock.origin.IsZero()
	n.clock.observe(view.Now, sent, received)
	n.latency.observe(min(received.Uptime-sent.Uptime, n.opts.LeaderLease/2))
	if first {
		// Adding the notices again converts their times to the store's clock.
		notices := n.unsent.notices
		n.unsent.notices = nil
		n.AddNotices(notices...)
	}
	n.lastHeartbeat = sent
	if n.connectedSince == nil {
		n.connectedSince = new(received)
	}
	if left := n.opts.NodeTimeout - received.since(sent); left > 0 {
		n.opts.Renewed(left)
	}
}

func (n *Node) updateRoster(view *store.ClusterView) {
	if n.roster == nil {
		n.joinedAt = view.Now
	}
	n.roster = &Roster{
		Self: n.id, Leader: view.Leader, Now: view.Now, Revision: view.Revision, Digest: view.Digest, Peers: view.Peers,
		latency: n.latency.current,
	}
	n.activeRevision = view.Revision
	n.leaderTriedRevision = 0
	n.unsent.holdProgress = false
	if p := n.roster.Peer(view.Leader); p != nil {
		n.leaderTriedRevision = p.TriedRevision
		n.unsent.holdProgress = p.Backlogged
		n.leaderSeenAt = max(n.leaderSeenAt, p.Seen.Sub(n.clock.origin)+n.roster.allowance(p))
	}
	n.checkStarted()
	n.warnOfSameName()
}

// checkStarted finds out whether the cluster was already scheduling when the node joined, and sets n.started once it knows.
// The sessions of crashed nodes stay in the store, so an active peer counts only if it sent a heartbeat after the join.
func (n *Node) checkStarted() {
	anyWasActive := false
	for i := range n.roster.Peers {
		if p := &n.roster.Peers[i]; p.WasActive {
			anyWasActive = true
			n.wasActive = n.wasActive || p.Seen.After(n.joinedAt)
		}
	}
	waited := n.roster.Now.Sub(n.joinedAt) >= staleAfter+allowanceFor(n.latency.current)
	if !n.started && n.current.cfg != nil && (n.wasActive || !anyWasActive || waited) {
		n.started = true
		n.report(event.SchedulerStarted, n.current.cfg.Scheduler.Name+" is running", nil)
	}
}
