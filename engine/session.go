package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Roster is the cluster as a node last saw it. It never changes.
type Roster struct {
	// Self is the node's own session. The rest is as in a View.
	Self, Leader model.Session
	Now          time.Time
	Revision     int64
	Digest       string
	Peers        []store.Peer
	// latency is that of the node's own heartbeats.
	latency time.Duration
}

// Fresh reports whether a peer's heartbeat is recent enough for it to be given runs.
func (r *Roster) Fresh(p *store.Peer) bool { return r.Now.Sub(p.Seen) < staleAfter+r.allowance(p) }

// session is what a node loses when it is declared dead.
type session struct {
	id model.Session
	// roster is nil until it has joined, which was at joinedAt by the store's clock.
	roster   *Roster
	joinedAt time.Time
	// renewed is when its last heartbeat was sent, and steadySince its first since any failure.
	renewed     Reading
	steadySince *Reading
	// leaderConsidered is the leader's Presence.Considered, or zero.
	leaderConsidered int64

	// letter is sent until a Sync succeeds. It was made from posted.
	letter   []byte
	posted   outgoing
	serial   int64
	received []int64
	// forwarded are the requests that await the leader's response, by number.
	forwarded   map[int64]request
	lastRequest int64
}

func (n *Node) newSession() {
	n.endLeased()
	n.stepDown()
	n.outbox.results = append(n.posted.results, n.outbox.results...)
	n.failForwarded()
	n.failover.sending = 0
	n.session = session{id: n.opts.NewSession(), forwarded: map[int64]request{}}
}

// Roster returns the cluster as the node last saw it, or nil while it has no session.
func (n *Node) Roster() *Roster { return n.roster }

func (n *Node) sync(ctx context.Context) (*store.ClusterView, error) {
	sent := n.opts.Clock()
	if err := n.seal(); err != nil {
		return nil, err
	}
	report := n.report(sent)
	view, err := n.opts.Store.Sync(ctx, report)
	if err != nil {
		if n.roster == nil {
			// It may yet land, even after a Leave, and must not bring back a session that was used.
			n.id = n.opts.NewSession()
		}
		return nil, fmt.Errorf("heartbeat: %w", err)
	}
	if n.rejoinFailed(view) {
		n.failover.rejoining = true // So that it does not try again.
		return nil, store.ErrNoSession
	}
	n.renew(view, sent)
	n.observeStore(view)
	n.letter, n.posted, n.received = nil, outgoing{}, nil
	n.survey(view)
	n.due = view.MoreMessages || presenceChanged(n.presence(), &report.NodeInfo)
	if report.InboxLimit > 0 && n.term != nil {
		n.term.roster = n.roster
		n.term.behind = view.MoreInbox || len(view.Inbox) == report.InboxLimit
	}
	for _, message := range view.Messages {
		n.received = append(n.received, message.ID)
		n.open(message.Body)
	}
	return view, nil
}

func (n *Node) report(now Reading) *store.Heartbeat {
	r := &store.Heartbeat{
		Session: n.id, Join: n.roster == nil || n.failover.rejoining, NodeInfo: *n.presence(), Timeout: n.opts.NodeTimeout,
		ToLeader: n.letter, Serial: n.serial, Received: n.received, MaxBytes: batchesPerRead * n.opts.BatchBytes,
	}
	r.Claim = r.NodeInfo.Ready
	if n.term != nil {
		r.Lease = n.lease()
		if !n.term.filled {
			r.InboxLimit = n.term.portion
			// After an outage of the store, the others get time to come back.
			r.DeleteExpired = n.steadySince != nil && now.Uptime-n.steadySince.Uptime >= staleAfter && !n.keepsSilentNodes()
			r.WithdrawOffers = n.roster.notClaiming()
		}
	}
	return r
}

// notClaiming lists the sessions that cannot be expected to claim an offer. Any
// other claims it in its next heartbeat, however long the database takes to show it.
func (r *Roster) notClaiming() (sessions []model.Session) {
	for i := range r.Peers {
		if p := &r.Peers[i]; !p.Ready || !r.Fresh(p) {
			sessions = append(sessions, p.Session)
		}
	}
	return sessions
}

// presence is not Ready until the node knows that it has joined, since it gives up a session whose Join fails.
func (n *Node) presence() *store.NodeInfo {
	return &store.NodeInfo{
		Version: wire.Version, Node: n.opts.Name, Plugins: n.opts.Plugins(), Digest: n.file.Digest, Revision: n.current.number, TriedRevision: n.considered,
		Ready: n.roster != nil && n.started && !n.stopping, Stopping: n.stopping, WasActive: n.veteran, Store: n.knowledge(),
		Latency: n.latency.current, Backlogged: n.term != nil && n.term.behind, Health: n.health(),
	}
}

func presenceChanged(p, told *store.NodeInfo) bool {
	return p.Ready != told.Ready || p.WasActive != told.WasActive || p.Store.Server != told.Store.Server
}

func (n *Node) renew(view *store.ClusterView, sent Reading) {
	got, first := n.opts.Clock(), n.clock.epoch.IsZero()
	n.clock.set(view.Now, sent, got)
	n.latency.observe(min(got.Uptime-sent.Uptime, n.opts.LeaderLease/2))
	if first {
		notices := n.outbox.notices
		n.outbox.notices = nil
		n.Notice(notices...)
	}
	n.renewed = sent
	if n.steadySince == nil {
		n.steadySince = new(got)
	}
	if left := n.opts.NodeTimeout - got.since(sent); left > 0 {
		n.opts.Renewed(left)
	}
}

// survey takes in who is there. A veteran that has been heard from since this
// node joined shows that the cluster never stopped.
func (n *Node) survey(view *store.ClusterView) {
	if n.roster == nil {
		n.joinedAt = view.Now
	}
	n.roster = &Roster{
		Self: n.id, Leader: view.Leader, Now: view.Now, Revision: view.Revision, Digest: view.Digest, Peers: view.Peers,
		latency: n.latency.current,
	}
	n.outbox.holdProgress = false
	n.inForce, n.leaderConsidered = view.Revision, 0
	veterans := false
	for i := range view.Peers {
		p := &view.Peers[i]
		veterans, n.veteran = veterans || p.WasActive, n.veteran || p.WasActive && p.Seen.After(n.joinedAt)
		if p.Session == view.Leader {
			n.leaderConsidered = p.TriedRevision
			n.ledAt = max(n.ledAt, p.Seen.Sub(n.clock.epoch)+n.roster.allowance(p))
			n.outbox.holdProgress = p.Backlogged
		}
	}
	waited := view.Now.Sub(n.joinedAt) >= staleAfter+allowanceFor(n.latency.current)
	if !n.started && n.current.cfg != nil && (n.veteran || !veterans || waited) {
		n.started = true
		n.say(event.SchedulerStarted, n.current.cfg.Scheduler.Name+" is running", nil)
	}
}

// trust is how long after a heartbeat the node keeps its leased runs going. They have the rest of its session to end in.
func (n *Node) trust() time.Duration { return n.opts.NodeTimeout * 2 / 3 }

// Patience returns how long a turn may wait for the store, if it has runs to end by then.
func (n *Node) Patience() (time.Duration, bool) {
	for _, ending := range n.leased {
		if !ending {
			return n.trust() - (n.opts.Clock().Uptime - n.renewed.Uptime), true
		}
	}
	return 0, false
}

func (n *Node) endLeased() {
	told := 0
	for _, ticket := range slices.SortedFunc(maps.Keys(n.leased), func(a, b model.Ticket) int { return cmp.Compare(a.Run, b.Run) }) {
		if !n.leased[ticket] {
			n.leased[ticket] = true
			n.opts.Cancel(ticket.Run, event.ReasonShutdown)
			told++
		}
	}
	if told > 0 {
		n.say(event.SchedulerError, fmt.Sprintf("this node is out of touch with the store, so it ends the runs (%d) that another may start again", told), nil)
	}
}

// begin starts a run, unless the node has been frozen for so long that others may have given it up.
func (n *Node) begin(start *model.Start) {
	if n.opts.Clock().since(n.renewed) >= n.trust() {
		n.handBack(start.Ticket)
		return
	}
	if start.Leased {
		n.leased[start.Ticket] = false
	}
	n.attempts.begin(start, n.clock.at(n.opts.Clock()).UTC().Truncate(time.Millisecond))
	if size := inputBytes(start.Inputs); size > itemOverhead {
		n.outbox.rewriteBytes[start.Ticket] = size
	}
	n.opts.Start(*start)
}

func (n *Node) handBack(ticket model.Ticket) {
	n.Done(model.Result{Ticket: ticket, Status: model.Queued, FinishedAt: n.opts.Clock().Wall})
}

// Done takes the result of a Start.
func (n *Node) Done(result model.Result) {
	if n.leased[result.Ticket] && result.Status == model.Interrupted {
		result.Reason, result.Error = event.ReasonCrash, "its node lost touch with the store"
	}
	result.ClaimedAt, result.FinishedAt = n.claimed[result.Ticket], n.clock.convert(result.FinishedAt, n.opts.Clock())
	delete(n.leased, result.Ticket)
	delete(n.claimed, result.Ticket)
	n.attempts.end(result, n.failover.latest.Number, n.opts.Clock().Uptime)
	n.outbox.addResult(result)
}
