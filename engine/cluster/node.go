package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	// HeartbeatInterval is the longest time between a node's heartbeats.
	HeartbeatInterval = 200 * time.Millisecond
	// staleAfter is how long a node may be silent before it gets no more runs and
	// loses its unclaimed offers. It is longer than the engine's longest backoff.
	staleAfter = 2 * time.Second
	// leaderlessAfter is how long the leader may be silent before requests stop waiting for it.
	leaderlessAfter = 3 * time.Second
)

// Membership has the settings and callbacks that an engine needs to join a cluster. All of its functions are
// required. Except for Prepare, they must not block.
type Membership struct {
	// File is the node's own config file, and Config is parsed from it. Config is used until the node has a revision.
	File   store.ConfigFile
	Config *config.Config
	// Prepare parses a revision, and readies the node to run its jobs. After an
	// error the node keeps its config. If other nodes accept the revision, they get the runs.
	Prepare func(context.Context, store.Revision) (*config.Config, error)
	// InitialCommands run before any job starts, if no other node was active when this one joined.
	InitialCommands []model.Command

	LeaderLease, NodeTimeout time.Duration
	// BatchBytes is about how much a node sends at once. The default is 1 MiB.
	BatchBytes int
	// Plugins lists the node's plugins. A nil list means that the node has all plugins.
	Plugins func() []string
	// Renewed is called after each heartbeat with the time until the node may be declared dead.
	Renewed func(left time.Duration)
	// Leading is called when the node starts or stops leading.
	Leading func(bool)
}

// Options connect a Node to its engine.
type Options struct {
	Membership
	Name       string
	Labels     config.Labels
	Paging     core.PagingLimits
	Store      store.Cluster
	Events     event.Sink
	Clock      func() ClockReading
	NewSession func() model.Session
	// Start and Cancel control this node's runs. Results come back through Done.
	Start  func(*model.Start)
	Cancel func(event.RunID, event.Reason)
	// Committed is called with each batch that this node commits as the leader.
	Committed func(*core.Batch)
	// Health returns the faults that this node reports in its heartbeats.
	Health func() wire.Health
	// Background runs work outside the loop.
	Background func(work func(context.Context))
	// Wake makes the node send a heartbeat soon. It may be called from any goroutine.
	Wake func()
	// OverlapCommit calls commit, perhaps on another goroutine, and returns when commit has returned. In the meantime,
	// it may call decideAhead once with results of this node's runs. It does not pass those results to Done.
	OverlapCommit func(commit func(), decideAhead func([]model.Result))
	// TakePreviousConfig returns the argument for [core.State.SetPreviousConfig], the first time that it is called.
	TakePreviousConfig func() *config.Config
}

// Node is one member of a cluster. Except for KeepAlive, its methods are not safe for concurrent use.
type Node struct {
	opts Options
	session
	revisions
	clock storeClock
	// term is nil unless the node leads.
	term *term
	// unsent queues the items that the node has yet to give to the leader, which may be this node.
	unsent unsent
	// leasedRuns are the runs in progress that must end before the node can be declared dead.
	// A value is true once the node has cancelled the run for that reason.
	leasedRuns map[model.Ticket]bool
	// claimedAt is when the node started each run that it was offered.
	claimedAt map[model.Ticket]time.Time

	// The next three fields are kept across sessions, so that the node can recover the commits that a failover loses.
	failover failover
	journal  journal
	attempts attemptLog

	latency   latency
	keepAlive keepAlive

	// heartbeatDue makes the node send a heartbeat before HeartbeatInterval has passed.
	heartbeatDue bool
	// wasActive is true if the node has been a member while the cluster was scheduling.
	wasActive bool
	// started is true once the node knows whether the cluster was already scheduling when it joined.
	started          bool
	stopping, halted bool
	// leaderSeenAt is this node's uptime at the leader's last heartbeat, plus the extra time allowed for slow commits.
	leaderSeenAt time.Duration
	// sameNameRevision is the latest revision at which another node was seen to have this node's name.
	sameNameRevision int64
}

// NewNode returns a node that joins the cluster in its first tick.
func NewNode(opts Options) *Node {
	opts.BatchBytes = cmp.Or(opts.BatchBytes, defaultBatchBytes)
	n := &Node{
		opts:         opts,
		revisions:    revisions{file: opts.File, unpublished: new(store.AtStart)},
		unsent:       unsent{rewriteBytes: map[model.Ticket]int{}},
		leasedRuns:   map[model.Ticket]bool{},
		claimedAt:    map[model.Ticket]time.Time{},
		leaderSeenAt: opts.Clock().Uptime,
	}
	n.newSession()
	return n
}

// Tick does the work that is due: a heartbeat, an election or a step as the leader.
// After an error, the caller should wait and then call Tick again.
func (n *Node) Tick(ctx context.Context) error {
	if timeout, limited := n.StoreCallTimeout(); limited && timeout <= 0 {
		n.cancelLeasedRuns()
	}
	err := n.tick(ctx)
	switch {
	case err == nil:
	case errors.Is(err, store.ErrNoSession):
		n.handleLostSession()
	case errors.Is(err, store.ErrFenced):
		n.stepDown()
	default:
		n.handleStoreError()
		return err
	}
	return nil
}

func (n *Node) tick(ctx context.Context) error {
	heartbeatDue := n.untilHeartbeat() <= 0
	if n.term != nil && (!heartbeatDue || n.term.leader.HasDecidedAhead()) {
		return n.stepAsLeader(ctx, nil)
	}
	if !heartbeatDue {
		return nil
	}
	view, err := n.sendHeartbeat(ctx)
	if err != nil {
		return err
	}
	if err := n.publishFile(ctx); err != nil {
		return err
	}
	if n.term == nil {
		return n.campaign(ctx)
	}
	if view.Leader != n.id || !n.eligibleToLead() {
		return store.ErrFenced
	}
	return n.stepAsLeader(ctx, view.Inbox)
}

func (n *Node) handleLostSession() {
	if n.shouldRejoin() {
		n.stepDown()
		return
	}
	n.report(event.SchedulerError, "this node was declared dead because it could not reach the store for too long; it is joining again", nil)
	n.newSession()
}

func (n *Node) handleStoreError() {
	n.heartbeatDue = true
	n.connectedSince = nil
	silence := n.sinceHeartbeat()
	if silence >= n.opts.LeaderLease {
		n.stepDown()
	}
	if silence >= n.selfFenceAfter() {
		n.cancelLeasedRuns()
	}
}

// UntilNextTick returns how long the caller can wait before the next Tick, if no input arrives.
func (n *Node) UntilNextTick() time.Duration { return n.until((*core.State).NextWake) }

// UntilNextWork is like UntilNextTick, but uses [core.State.NextWork].
func (n *Node) UntilNextWork() time.Duration { return n.until((*core.State).NextWork) }

func (n *Node) until(nextStep func(*core.State) (time.Time, bool)) time.Duration {
	wait := n.untilHeartbeat()
	if t := n.term; t != nil && t.established {
		if t.step != nil || n.unsent.hasItems(n.leaderHasOurConfig()) {
			return 0
		}
		if wake, ok := nextStep(t.leader.State()); ok {
			wait = min(wait, wake.Sub(n.storeTime()))
		}
	}
	return max(wait, 0)
}

func (n *Node) untilHeartbeat() time.Duration {
	if n.heartbeatDue || n.term == nil && n.hasMessageForLeader() {
		return 0
	}
	now := n.opts.Clock()
	if n.term != nil && now.suspendedSince(n.lastHeartbeat) {
		// The estimate of the store's clock is behind until the next heartbeat. A step
		// would record the latest starts too early, and their rate could then be exceeded.
		return 0
	}
	return HeartbeatInterval - now.since(n.lastHeartbeat)
}

// AddHint handles a notification from the store. If it applies to this node, the next Tick sends a heartbeat.
func (n *Node) AddHint(h store.Hint) {
	if h.All || h.Session == n.id || h.Leader && n.term != nil {
		n.heartbeatDue = true
	}
}

// Leading reports whether the node leads, as far as it can know.
func (n *Node) Leading() bool {
	return n.term != nil && n.term.established && n.sinceHeartbeat() < n.opts.LeaderLease
}

// LeaderState returns the core's state. It may be called only after Leading has returned true, and before the next Tick.
func (n *Node) LeaderState() *core.State { return n.term.leader.State() }

// Stop makes the node stop accepting runs. The node then leads only if no other node can.
// While it leads, it starts only listener runs. If halt is true, it starts no runs at all.
func (n *Node) Stop(halt bool) {
	n.stopping = true
	n.halted = n.halted || halt
	n.heartbeatDue = true
}

// Flushed reports whether all of the node's inputs have been written to the store.
func (n *Node) Flushed() bool {
	stepping := n.term != nil && n.term.step != nil
	return !n.heartbeatDue && n.upload == nil && !n.unsent.hasItems(false) && !stepping
}

// HasResults reports whether any run's result is not yet written to the store.
func (n *Node) HasResults() bool {
	if t := n.term; t != nil && t.step != nil && len(t.step.own.results)+len(t.step.nextResults) > 0 {
		return true
	}
	return len(n.unsent.results)+len(n.sending.results) > 0
}

// HasListenerRuns reports whether the node leads, and may have listener runs that a shutdown should wait for.
func (n *Node) HasListenerRuns() bool {
	t := n.term
	return t != nil && (!t.established || t.leader.State().ListenersBusy())
}

// Leave ends the session. The node must be stopped and flushed, and have no runs.
func (n *Node) Leave(ctx context.Context) error {
	if n.term != nil {
		// Run one last step to commit the messages that were sent to the leader.
		// Otherwise they would not be processed until the cluster starts again.
		n.Stop(true)
		if err := n.Tick(ctx); err != nil {
			return err
		}
	}
	// That step may have found a failover, after which the node has results to send again.
	for n.term == nil && n.roster != nil && n.hasMessageForLeader() && n.failover.pending() {
		if err := n.Tick(ctx); err != nil {
			return err
		}
	}
	n.stepDown()
	if n.failover.pending() {
		return nil // Keep the session in the store, because the next leader needs it to recover from the failover.
	}
	return n.opts.Store.Leave(ctx, n.id)
}

// report logs an event, and gives it to the listeners.
func (n *Node) report(kind event.Kind, note string, err error) {
	n.AddNotices(n.log(kind, note, err))
}

func (n *Node) log(kind event.Kind, note string, err error) event.Event {
	e := event.Event{Time: n.opts.Clock().Wall, Kind: kind, Node: n.opts.Name, Note: note}
	if err != nil {
		e.Error = err.Error()
	}
	n.opts.Events.Publish(e)
	return e
}
