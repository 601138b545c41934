package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/leader"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// These limit how many inbox entries the leader reads at once.
const (
	minInboxLimit = 32
	maxInboxLimit = 1000
)

// term is the state of a node while it leads.
type term struct {
	session    model.Session
	leader     *leader.Leader
	batchBytes int
	// server is the database server that the term commits to.
	server     string
	lastCommit store.CommitID
	// restores is true if the term begins by recovering from a restored backup or from lost commits.
	restores bool
	// established is true once the term's first commit has succeeded.
	established bool
	// hasUnverifiedReads is true if the leader has read records since its last confirmed commit. Only a commit shows
	// that they came from the term's server.
	hasUnverifiedReads bool
	// steppedAt is the uptime of the last step.
	steppedAt time.Duration

	// roster is from the heartbeat that last read the inbox.
	roster *Roster
	// behind is true if that heartbeat did not read the whole inbox.
	behind     bool
	inboxLimit int

	// The fields below are the values that were last given to the core.
	cfg              *config.Config
	revision         int64
	members          []model.Member
	stopping, halted bool

	// step is set from when a step's inputs are collected until they are committed.
	step *stepSources
	// encodedAhead has the changes of the step that was decided ahead, or is nil.
	encodedAhead store.EncodedChanges
}

// stepSources says where the inputs of a step came from.
type stepSources struct {
	// own are the inputs that came from this node.
	own items
	// consumed are the inbox entries that the other inputs came from.
	consumed []store.InboxEntryID
	// reporters are the sessions that have reported runs in those entries.
	reporters []model.Session
	// nextResults are this node's results that were given to the leader during the step's commit.
	nextResults []model.Result
}

// stepAsLeader runs one step of the leader. After an error, the next call repeats that step with the same inputs.
func (n *Node) stepAsLeader(ctx context.Context, inbox []store.InboxEntry) error {
	t := n.term
	if t.step == nil {
		if t.cfg == nil && n.NeedsRevision() {
			return nil // The previous leader may already have used the newer revision.
		}
		n.collectInputs(inbox)
	}
	now := n.opts.Clock()
	if !t.leader.HasDecidedAhead() {
		t.leader.Add(&core.Inputs{Elapsed: now.Uptime - t.steppedAt})
		t.steppedAt = now.Uptime
	}
	if err := t.leader.Step(ctx, n.clock.at(now)); err != nil {
		t.encodedAhead = nil
		return err
	}
	if len(inbox) > 0 {
		t.adjustInboxLimit(n.sinceHeartbeat())
	}
	if t.behind || !n.wasActive {
		n.heartbeatDue = true
	}
	n.wasActive = true
	t.established = true
	t.endStep()
	if t.step != nil && !t.leader.HasDecidedAhead() {
		// The step that was decided ahead has been rolled back. The core cannot answer queries until it is repeated.
		return n.stepAsLeader(ctx, nil)
	}
	return nil
}

// endStep is called after a step has been committed. The results that arrived during its commit make up the next step.
func (t *term) endStep() {
	if t.leader.HasResults() {
		t.step = &stepSources{own: items{results: t.step.nextResults}}
	} else {
		t.step = nil
	}
}

// adjustInboxLimit sets how many inbox entries the next step reads, so that steps stay short.
// An entry can be large or need a round trip to the store. If a step outlasted the lease, the
// next leader would read the same entries, and would lose its lease too.
func (t *term) adjustInboxLimit(took time.Duration) {
	switch {
	case !t.behind:
		t.inboxLimit = minInboxLimit
	case took < HeartbeatInterval:
		t.inboxLimit = min(2*t.inboxLimit, maxInboxLimit)
	case took > 2*HeartbeatInterval:
		t.inboxLimit = max(t.inboxLimit/2, minInboxLimit)
	}
}

// collectInputs gives the leader the inputs of its next step.
func (n *Node) collectInputs(inbox []store.InboxEntry) {
	t := n.term
	t.step = &stepSources{own: n.unsent.take(n.leaderHasOurConfig(), n.opts.BatchBytes)}
	if t.cfg == nil && !n.wasActive {
		t.leader.Submit(&leader.Request{Commands: n.opts.InitialCommands})
	}
	n.readInbox(inbox)

	own := &t.step.own
	in := core.Inputs{
		Claims:         confirmedClaims(own.started),
		Results:        own.results,
		Progress:       own.progress,
		ExternalEvents: own.notices,
		MoreReports:    t.behind,
		Stop:           n.stopping && !t.stopping,
		Halt:           n.halted && !t.halted,
		// The step must commit to delete the entries, even if they change nothing.
		ForceCommit: len(t.step.consumed) > 0,
	}
	t.stopping = n.stopping
	t.halted = n.halted
	if t.cfg != n.current.cfg {
		t.cfg = n.current.cfg
		in.Config = t.cfg
	}
	t.revision = n.current.number
	if members := n.members(); !slices.EqualFunc(members, t.members, sameMember) {
		t.members = members
		in.Members = members
	}
	t.leader.Add(&in)

	own.requests = slices.DeleteFunc(own.requests, func(r *leader.Request) bool {
		if r.Query != nil {
			n.unsent.requests = append(n.unsent.requests, r) // AnswerQueries takes it from there.
			return true
		}
		t.leader.Submit(r)
		return false
	})
}

// readInbox adds inbox entries to the step. Recording a claim or a result rewrites the run's input values, so readInbox
// stops once those values exceed a size limit. The remaining entries stay in the inbox for the next step.
func (n *Node) readInbox(inbox []store.InboxEntry) {
	t := n.term
	room := batchesPerRead * t.batchBytes
	for i := range inbox {
		if room <= 0 {
			t.behind = true
			return
		}
		entry := &inbox[i]
		t.step.consumed = append(t.step.consumed, store.IDOf(entry))
		in, err := t.decodeEntry(entry)
		if err != nil {
			n.report(event.SchedulerError, fmt.Sprintf("entry %d of the inbox cannot be read, and is dropped", entry.ID), err)
			continue
		}
		if len(in.ReportedRuns) > 0 {
			t.step.reporters = append(t.step.reporters, entry.From)
		}
		t.leader.Add(&in)
		room -= totalSize(in.Results, func(r *model.Result) int { return receivedBytes(t.leader.State().ReceivedBy(r.Run)) })
		room -= totalSize(in.Claims, func(c *model.Claim) int { return receivedBytes(t.leader.State().ReceivedBy(c.Run)) })
	}
}

// members lists the sessions that the core must treat as alive. A deleted session is
// listed until the whole inbox has been read, because its results may be there.
func (n *Node) members() []model.Member {
	t := n.term
	members := make([]model.Member, len(t.roster.Peers))
	for i := range members {
		p := &t.roster.Peers[i]
		hasRevision := p.Revision == t.revision && t.revision != 0
		members[i] = model.Member{
			Session:    p.Session,
			Node:       p.Node,
			Ready:      p.Session == n.id || p.Ready && t.roster.Fresh(p) && hasRevision,
			Plugins:    t.roster.usablePlugins(p),
			Labels:     p.Labels,
			OldRelease: p.Version == 0,
		}
	}
	// Keep the sessions that have just reported runs, because the core does not know those runs yet.
	// If such a session is gone, a later step omits it, and the core then checks its runs.
	kept := t.step.reporters
	if t.behind || n.waitsForSilentNodes() {
		kept = slices.Concat(kept, t.leader.State().Sessions())
	}
	for _, session := range kept {
		if !slices.ContainsFunc(members, func(m model.Member) bool { return m.Session == session }) {
			members = append(members, model.Member{Session: session})
		}
	}
	return members
}

func sameMember(a, b model.Member) bool {
	samePlugins := (a.Plugins == nil) == (b.Plugins == nil) && slices.Equal(a.Plugins, b.Plugins)
	return a.Session == b.Session && a.Ready == b.Ready && samePlugins
}

// noteCommitted updates the node after a commit, before the leader acts on the batch. It confirms the
// commit in the journal, answers this node's own audits, and reports refused commands that have no caller.
func (n *Node) noteCommitted(batch *core.Batch) {
	t := n.term
	if batch.NeedsCommit {
		t.lastCommit = commitOf(&batch.Changes.Ledger)
		t.hasUnverifiedReads = false
		n.confirmCommit(t.lastCommit)
	}
	for _, audit := range batch.Audits {
		if audit.Session == n.id {
			n.answerAudit(audit.Ticket)
		}
	}
	for r, replies := range t.leader.Replies(batch) {
		// A command from SQL has no caller to reply to, so its refusal is reported as a warning.
		hasCaller := r.Replies != nil || r.Remote.Session != 0
		if !hasCaller && len(replies) > 0 && replies[0].Refusal != nil {
			c := &r.Commands[0]
			subject := strings.TrimSuffix(c.Job+":"+c.Trigger, ":")
			n.report(event.SchedulerWarning, fmt.Sprintf("an application's %s of %s is refused", c.Verb, subject), replies[0].Refusal)
		}
	}
	n.opts.Committed(batch)
}
