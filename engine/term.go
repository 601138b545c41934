package engine

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// These bound how many letters the leader asks for at once.
const firstPortion, maxPortion = 32, 1000

// term is one spell as the leader.
type term struct {
	session model.Session
	// batchBytes is NodeOptions.BatchBytes.
	batchBytes int
	machine    *Machine
	// server is the store's, and previous its latest commit. restores says that the term begins with a restore.
	server   string
	previous store.CommitID
	restores bool
	// booted says that its first commit has landed, and stepped is the uptime of its last.
	booted  bool
	stepped time.Duration
	// roster is as it was when the inbox was last read. behind says that there was more in that.
	roster *Roster
	behind bool
	// portion is how many letters to read next.
	portion int

	// The core has been given these.
	cfg              *config.Config
	revision         int64
	members          []model.Member
	stopping, halted bool
	step
}

// step is the inputs of one commit. Once filled, they stay as they are until that has landed.
type step struct {
	filled bool
	inbox  Inbox
	// own came from this node, and consumed are the letters that had the rest.
	own         outgoing
	consumed    []int64
	consumedIDs []store.InboxEntryID
	callers     []caller
}

// caller is who waits for a step: another node, an order of this one, or neither.
type caller struct {
	call
	from model.Session
	// version is that of the wire format on the node that it is from.
	version int
	order   *order
}

// suited reports whether no other node would make a better leader.
func (n *Node) suited() bool {
	refused := n.considered == n.inForce && n.current.number != n.inForce
	return !slices.ContainsFunc(n.roster.Peers, func(p store.Peer) bool {
		better := n.stopping || p.Revision == n.inForce && (refused || p.Version > wire.Version)
		return better && p.Session != n.id && p.Ready && n.roster.Fresh(&p)
	})
}

// stand takes the lead if this node is suited, and the lead is free or held by an older release.
func (n *Node) stand(ctx context.Context) error {
	if replaying, err := n.replay(ctx); replaying {
		return err
	}
	older := n.leaderToReplace()
	if n.roster.Leader != 0 && older == nil {
		return nil
	}
	if !n.started || n.Outdated() || n.stopping && !n.veteran || !n.suited() {
		return nil
	}
	plan := n.planRecovery()
	if plan.wait {
		return nil
	}
	t := &term{session: n.id, server: n.failover.stored.Server, stepped: n.opts.Clock().Uptime, portion: firstPortion, batchBytes: n.opts.BatchBytes}
	t.machine = &Machine{
		store: leaderReads{guardedStore{n.opts.Store, n, t}, n},
		lead: func(ctx context.Context) (store.Epoch, error) {
			if older != nil {
				return n.opts.Store.TakeOver(ctx, t.session, older.Session, n.lease())
			}
			return n.opts.Store.Elect(ctx, t.session, n.lease())
		},
		commit: func(ctx context.Context, epoch store.Epoch, batch *core.Batch) error {
			messages, err := t.messages(batch)
			if err != nil {
				return err
			}
			// An offer is withdrawn when its node goes silent. OfferFor only clears away those of nodes that have left.
			decision := &store.Decision{Changes: &batch.Changes, Consumed: t.consumed, Messages: messages, OfferFor: n.opts.NodeTimeout}
			defer n.keepLease()()
			return n.decide(ctx, t, epoch, decision)
		},
	}
	snapshot, err := t.machine.load(ctx)
	if err != nil {
		return err
	}
	t.previous = commitOf(&snapshot.Ledger)
	if t.previous != n.failover.stored.Commit && n.awaitsSilentNodes() {
		return store.ErrFenced // The plan was made for an earlier state of the store.
	}
	t.restores = plan.lostThrough > 0 || snapshot.Ledger.Restored
	t.machine.state = core.New(core.Identity{
		Node: n.opts.Name, Session: n.id, Takeover: n.veteran, Epoch: int64(t.machine.epoch), Server: t.server, LostThrough: plan.lostThrough,
		ReportedSessions: n.reportedSessions(),
	}, snapshot)
	n.term, n.due = t, true
	if older != nil {
		n.say(event.SchedulerWarning, fmt.Sprintf("this node takes the lead from %s, which runs an older release", older.Node), nil)
	}
	return nil
}

// stepDown makes the node a follower. Its next heartbeat gives up the lease, if it still has that.
func (n *Node) stepDown() {
	t := n.term
	n.term, n.due = nil, true
	if t == nil {
		return
	}
	doubtful := t.machine.doubtful
	n.outbox.putBack(t.own, doubtful != nil)
	if doubtful != nil {
		for i := range doubtful.Starts {
			if start := &doubtful.Starts[i]; start.Session == t.session {
				n.handBack(start.Ticket)
			}
		}
	}
	if t.booted && !n.stopping {
		n.say(event.SchedulerWarning, "this node no longer leads; its runs carry on", nil)
	}
}

// lead makes one step, and acts on it.
func (n *Node) lead(ctx context.Context, letters []store.InboxEntry) error {
	t := n.term
	if !t.filled {
		if t.cfg == nil && n.Outdated() {
			return nil // The last leader may have had the newer one.
		}
		n.fill(letters)
	}
	now := n.opts.Clock()
	t.inbox.Elapsed = now.Uptime - t.stepped
	batch, err := t.machine.Turn(ctx, n.clock.at(now), &t.inbox)
	if err != nil {
		return err
	}
	if len(letters) > 0 {
		t.pace(n.opts.Clock().since(n.renewed))
	}
	n.due = n.due || t.behind || !n.veteran
	t.booted, t.stepped, n.veteran = true, now.Uptime, true
	n.noteCommitted(batch)
	n.act(batch)
	t.step = step{}
	return nil
}

// pace sets the next portion by how long the last took. A letter may be large, or
// cost a round trip, and a step that outlasts the lease would defeat each leader in turn.
func (t *term) pace(took time.Duration) {
	switch {
	case !t.behind:
		t.portion = firstPortion
	case took < pollEvery:
		t.portion = min(2*t.portion, maxPortion)
	case took > 2*pollEvery:
		t.portion = max(t.portion/2, firstPortion)
	}
}

func (n *Node) fill(letters []store.InboxEntry) {
	t := n.term
	t.filled, t.own = true, n.outbox.take(n.heeded(), n.opts.BatchBytes)
	in := &t.inbox
	if t.cfg == nil && !n.veteran {
		t.expect(caller{call: call{Commands: n.opts.InitialCommands}})
	}
	n.readLetters(letters)
	if t.cfg != n.current.cfg {
		in.Config, t.cfg = n.current.cfg, n.current.cfg
	}
	t.revision = n.current.number
	if members := n.members(); !slices.EqualFunc(members, t.members, sameMember) {
		in.Members, t.members = members, members
	}
	in.MoreReports = t.behind
	in.Stop, in.Halt = n.stopping && !t.stopping, n.halted && !t.halted
	t.stopping, t.halted = n.stopping, n.halted

	in.Results, in.Progress = append(in.Results, t.own.results...), append(in.Progress, t.own.progress...)
	in.ExternalEvents = append(in.ExternalEvents, t.own.notices...)
	t.own.requests = slices.DeleteFunc(t.own.requests, func(r request) bool {
		if r.order != nil {
			t.expect(caller{call: call{Commands: r.order.commands}, order: r.order})
		} else {
			n.outbox.requests = append(n.outbox.requests, r) // It needs no commit.
		}
		return r.order == nil
	})
}

// readLetters adds letters to the step, until their results make it rewrite too
// many bytes of records. The others stay in the inbox for the next step.
func (n *Node) readLetters(letters []store.InboxEntry) {
	t := n.term
	room := batchesPerRead * t.batchBytes
	for i := range letters {
		if room <= 0 {
			t.behind = true
			return
		}
		t.inbox.ForceCommit = true
		t.consumed = append(t.consumed, letters[i].ID)
		t.consumedIDs = append(t.consumedIDs, store.IDOf(&letters[i]))
		before := len(t.inbox.Results)
		if err := t.read(&letters[i]); err != nil {
			n.say(event.SchedulerError, fmt.Sprintf("entry %d of the inbox cannot be read, and is dropped", letters[i].ID), err)
		}
		room -= totalSize(t.inbox.Results[before:], func(r *model.Result) int { return inputBytes(t.machine.State().InputsOf(r.Run)) })
	}
}

func (t *term) expect(c caller) {
	t.inbox.Commands, t.callers = append(t.inbox.Commands, c.Commands...), append(t.callers, c)
}

// members lists who keeps their runs. A session that has gone counts until
// the inbox has been read to its end, since its results may be there.
func (n *Node) members() []model.Member {
	t := n.term
	members := make([]model.Member, len(t.roster.Peers))
	for i := range members {
		p := &t.roster.Peers[i]
		ready := p.Session == n.id || p.Ready && t.roster.Fresh(p) && p.Revision == t.revision && t.revision != 0
		members[i] = model.Member{Session: p.Session, Node: p.Node, Ready: ready, Plugins: t.roster.usablePlugins(p), OldRelease: p.Version == 0}
	}
	if t.behind || n.awaitsSilentNodes() {
		for _, session := range t.machine.State().Sessions() {
			if !slices.ContainsFunc(members, func(m model.Member) bool { return m.Session == session }) {
				members = append(members, model.Member{Session: session})
			}
		}
	}
	return members
}

func sameMember(a, b model.Member) bool {
	return a.Session == b.Session && a.Ready == b.Ready && (a.Plugins == nil) == (b.Plugins == nil) && slices.Equal(a.Plugins, b.Plugins)
}

// replies pairs each caller with its part of the batch's replies.
func (t *term) replies(batch *core.Batch) iter.Seq2[*caller, []model.Reply] {
	return func(yield func(*caller, []model.Reply) bool) {
		rest := batch.Replies
		for i := range t.callers {
			n := len(t.callers[i].Commands)
			if !yield(&t.callers[i], rest[:n:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (n *Node) act(batch *core.Batch) {
	if len(batch.Events) > 0 {
		n.opts.Events.Publish(batch.Events...)
	}
	for i := range batch.Starts {
		if start := &batch.Starts[i]; start.Session == n.id {
			n.begin(start)
		}
	}
	for _, cancel := range batch.Cancels {
		if cancel.Session == n.id {
			n.opts.Cancel(cancel.Run, cancel.Reason)
		}
	}
	for c, replies := range n.term.replies(batch) {
		if c.order != nil {
			c.order.replies <- replies
		} else if c.from == 0 && len(replies) > 0 && replies[0].Refusal != nil {
			n.say(event.SchedulerWarning, fmt.Sprintf("an application's %s of %s is refused", c.Commands[0].Verb, c.Commands[0].Job), replies[0].Refusal)
		}
	}
}
