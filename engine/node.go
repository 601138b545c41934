package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	pollEvery = 200 * time.Millisecond
	// staleAfter is the silence after which a node gets no runs, and loses the offers
	// that it has not claimed. It outlasts a retry's pause.
	staleAfter = 2 * time.Second
	// leaderlessAfter is the leader's silence after which callers stop waiting for it.
	leaderlessAfter = 3 * time.Second
)

// Membership is how an engine takes part in a cluster. Its functions are all
// needed and, but for Prepare, are called by the loop and must not block.
type Membership struct {
	// File is the node's own, which Config was parsed from. That serves until a revision does.
	File   store.ConfigFile
	Config *config.Config
	// Prepare parses the revision in force, and readies the node for its runs.
	// After an error the node keeps the config that it has, and leaves the work
	// to the nodes that have the revision, if there are any.
	Prepare func(context.Context, store.Revision) (*config.Config, error)
	// InitialCommands are commands that come before any start, if this node starts the cluster from nothing.
	InitialCommands []model.Command

	LeaderLease, NodeTimeout time.Duration
	// Plugins lists the node's. Nil means all.
	Plugins func() []string
	// Health says what does not work. It may be nil.
	Health func() wire.Health
	// Renewed is told at each heartbeat how long it is until the node may be declared dead.
	Renewed func(left time.Duration)
	// Leading is told when the node gains or loses the lead.
	Leading func(bool)
}

// NodeOptions are a Node's parts.
type NodeOptions struct {
	Membership
	Name       string
	Store      store.Cluster
	Events     event.Sink
	Clock      func() Reading
	NewSession func() model.Session
	// Start and Cancel are the Runner's. Results come back through Done.
	Start  func(model.Start)
	Cancel func(event.RunID, event.Reason)
	// Background runs work beside the loop, and has the node Sync when it is done.
	Background func(work func(context.Context))
	// BatchBytes is about how much is sent at once. The default is 1 MiB.
	BatchBytes int
}

// Node is one member of a cluster, with no goroutine of its own. The live loop
// and the simulator both turn this one. It is not safe for concurrent use.
type Node struct {
	opts NodeOptions
	session
	revisions
	clock storeClock
	// term is nil unless it leads.
	term *term
	// outbox waits for the leader, be that this node or another.
	outbox outbox
	// leased are its leased runs: true once they have been told to end.
	leased map[model.Ticket]bool
	// claimed has when each run that it was offered began.
	claimed map[model.Ticket]time.Time

	// These outlast a session, to restore what the store loses.
	failover failover
	journal  journal
	attempts attemptLog

	latency   latency
	keepAlive keepAlive

	// due says that it has reason to Sync before the next poll.
	due bool
	// started says that it knows whether the cluster was already scheduling, as veteran has it.
	started, veteran bool
	stopping, halted bool
	// ledAt is the uptime at which a leader last gave a sign of life, plus the allowance for slow commits.
	ledAt time.Duration
}

// NewNode returns a node that joins at its first turn.
func NewNode(opts NodeOptions) *Node {
	opts.BatchBytes = cmp.Or(opts.BatchBytes, defaultBatchBytes)
	n := &Node{opts: opts, leased: map[model.Ticket]bool{}, claimed: map[model.Ticket]time.Time{}, ledAt: opts.Clock().Uptime}
	n.file, n.proposal = opts.File, new(store.AtStart)
	n.outbox.rewriteBytes = map[model.Ticket]int{}
	n.newSession()
	return n
}

// Turn does what is due. After an error the caller pauses, and turns again.
func (n *Node) Turn(ctx context.Context) error {
	if patience, bound := n.Patience(); bound && patience <= 0 {
		n.endLeased()
	}
	err := n.turn(ctx)
	switch {
	case err == nil:
	case errors.Is(err, store.ErrNoSession) && n.shouldRejoin():
		n.stepDown()
		err = nil
	case errors.Is(err, store.ErrNoSession):
		n.say(event.SchedulerError, "this node was out of touch for so long that it was declared dead; it joins again", nil)
		n.newSession()
		err = nil
	case errors.Is(err, store.ErrFenced):
		n.stepDown()
		err = nil
	default:
		n.outOfTouch()
	}
	n.answer()
	return err
}

func (n *Node) turn(ctx context.Context) error {
	var letters []store.InboxEntry
	if n.untilSync() <= 0 {
		view, err := n.sync(ctx)
		if err != nil {
			return err
		}
		if err := n.publish(ctx); err != nil {
			return err
		}
		letters = view.Inbox
		if n.term == nil {
			return n.stand(ctx)
		}
		if view.Leader != n.id || !n.suited() {
			return store.ErrFenced
		}
	}
	if n.term == nil {
		return nil
	}
	return n.lead(ctx, letters)
}

func (n *Node) outOfTouch() {
	n.due, n.steadySince = true, nil
	silence := n.opts.Clock().since(n.renewed)
	if silence >= n.opts.LeaderLease {
		n.stepDown()
	}
	if silence >= n.trust() {
		n.endLeased()
	}
}

// Pause returns how long the node has nothing to do, if nothing comes.
func (n *Node) Pause() time.Duration {
	pause := n.untilSync()
	if t := n.term; t != nil && t.booted {
		if wake, ok := t.machine.State().NextWake(); ok {
			pause = min(pause, wake.Sub(n.clock.at(n.opts.Clock())))
		}
		if n.outbox.ready(n.heeded()) {
			pause = 0
		}
	}
	return max(pause, 0)
}

func (n *Node) untilSync() time.Duration {
	if n.due || n.term == nil && n.hasMail() {
		return 0
	}
	return pollEvery - n.opts.Clock().since(n.renewed)
}

// Hear takes a hint from the store.
func (n *Node) Hear(h store.Hint) {
	n.due = n.due || h.All || h.Session == n.id || h.Leader && n.term != nil
}

// Leading reports whether the node leads, as far as it can know.
func (n *Node) Leading() bool {
	return n.term != nil && n.term.booted && n.opts.Clock().since(n.renewed) < n.opts.LeaderLease
}

// Stop has the node take no more runs. It leads only while no other would, and
// then starts nothing but listeners; with halt, not those either.
func (n *Node) Stop(halt bool) { n.stopping, n.halted, n.due = true, n.halted || halt, true }

// Settled reports whether the store has all that the node has been told of its runs.
func (n *Node) Settled() bool {
	return !n.due && n.upload == nil && !n.outbox.ready(false) && (n.term == nil || !n.term.filled)
}

// Leave ends the session of a node that has stopped, is settled and has no runs.
func (n *Node) Leave(ctx context.Context) error {
	if n.term != nil {
		// What others have posted would otherwise wait for the cluster's next start.
		n.Stop(true)
		if err := n.Turn(ctx); err != nil {
			return err
		}
	}
	n.stepDown()
	if n.failover.pending() {
		return nil // Its session stays, to tell the next leader what it knew.
	}
	return n.opts.Store.Leave(ctx, n.id)
}

// say logs an event of the node's own, and gives it to the listeners.
func (n *Node) say(kind event.Kind, note string, err error) {
	n.Notice(n.log(kind, note, err))
}

func (n *Node) log(kind event.Kind, note string, err error) event.Event {
	e := ownEvent(n.opts.Clock().Wall, n.opts.Name, kind, note, err)
	n.opts.Events.Publish(e)
	return e
}
