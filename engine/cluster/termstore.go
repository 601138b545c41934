package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// termStore wraps the store for the leader of one term. It keeps the lease renewed during each call, however long the call takes.
type termStore struct {
	store.Cluster
	node *Node
	term *term
	// replaces is the leader whose lease the term takes over, or nil.
	replaces   *store.Peer
	prefetcher prefetcher
}

func (s *termStore) Lead(ctx context.Context) (store.Epoch, error) {
	if s.replaces != nil {
		return s.TakeOver(ctx, s.term.session, s.replaces.Session, s.node.lease())
	}
	return s.Elect(ctx, s.term.session, s.node.lease())
}

// Load reads the store's snapshot. It returns store.ErrFenced if the store lacks a commit that the node has already seen.
func (s *termStore) Load(ctx context.Context) (model.Snapshot, error) {
	defer s.node.keepLease()()
	snapshot, err := s.Cluster.Load(ctx)
	seen := max(s.node.failover.position.Commit.Number, s.term.lastCommit.Number)
	if err == nil && snapshot.Ledger.Commit < seen {
		return snapshot, store.ErrFenced
	}
	return snapshot, err
}

// commitBatch commits a batch with its messages for other nodes, and keeps it in the journal.
func (s *termStore) commitBatch(ctx context.Context, epoch store.Epoch, batch *core.Batch) error {
	n := s.node
	t := s.term
	messages, err := t.messagesFor(batch)
	if err != nil {
		return err
	}
	defer n.keepLease()()
	changes := t.encodedAhead
	t.encodedAhead = nil
	if changes == nil {
		changes = n.encode(batch)
	}
	decision := &store.Decision{
		Changes:  changes,
		Outputs:  batch.Changes.Outputs,
		Server:   t.server,
		Previous: t.lastCommit.Number,
		Consumed: wire.Map(t.step.consumed, func(id store.InboxEntryID) int64 { return id.ID }),
		Messages: messages,
		// The leader takes back an offer as soon as the target node's heartbeat is stale.
		// This time limit matters only for offers to nodes that have left.
		OfferFor: n.opts.NodeTimeout,
	}
	s.prefetcher.noteCommit(&batch.Changes)
	n.failover.isLeader = true
	n.journal.add(journalEntry{
		id: commitOf(&batch.Changes.Ledger), previous: t.lastCommit, changes: decision.Changes, outputs: decision.Outputs,
		consumed: t.step.consumed, madeAt: n.opts.Clock().Uptime,
	})
	n.failover.commitUsedReads = t.hasUnverifiedReads
	n.opts.OverlapCommit(func() { err = s.Decide(ctx, epoch, decision) }, n.decideAhead)
	if errors.Is(err, store.ErrFenced) {
		n.journal.dropUnconfirmed()
	}
	return err
}

// encode encodes a batch's changes without its outputs, of which the journal keeps only some.
func (n *Node) encode(batch *core.Batch) store.EncodedChanges {
	changes := batch.Changes
	changes.Outputs = nil
	return n.opts.Store.Encode(&changes)
}

// beginRead must be called before each read for a step. The caller defers the result.
func (s *termStore) beginRead() (end func()) {
	s.term.hasUnverifiedReads = true
	return s.node.keepLease()
}

func (s *termStore) Queued(ctx context.Context, job string, after model.QueueCursor, limit int) ([]model.Run, error) {
	defer s.beginRead()()
	return s.Cluster.Queued(ctx, job, after, limit)
}

func (s *termStore) Run(ctx context.Context, id event.RunID) (model.Run, error) {
	defer s.beginRead()()
	return s.Cluster.Run(ctx, id)
}

func (s *termStore) Keyed(ctx context.Context, keys ...store.JobKey) ([]model.Run, error) {
	defer s.beginRead()()
	return s.Cluster.Keyed(ctx, keys...)
}

func (s *termStore) DueJoins(ctx context.Context, until time.Time, limit int) ([]model.JoinRow, error) {
	defer s.beginRead()()
	return s.Cluster.DueJoins(ctx, until, limit)
}

func (s *termStore) NearestJoins(ctx context.Context, keys ...model.JoinKey) ([]model.JoinRow, error) {
	defer s.beginRead()()
	return s.Cluster.NearestJoins(ctx, keys...)
}

func (s *termStore) Runs(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	defer s.beginRead()()
	return s.Cluster.Runs(ctx, filter)
}

func (s *termStore) Files(ctx context.Context, job string) ([]model.SeenFile, error) {
	defer s.beginRead()()
	return s.Cluster.Files(ctx, job)
}

func (s *termStore) Triggers(ctx context.Context, names ...model.TriggerName) ([]model.Position, error) {
	defer s.beginRead()()
	return s.Cluster.Triggers(ctx, names...)
}

func (s *termStore) Partitions(ctx context.Context, keys ...string) ([]model.StoredPartition, error) {
	defer s.beginRead()()
	return s.prefetcher.readPartitions(ctx, keys)
}

func (s *termStore) DueTriggers(ctx context.Context, filter store.DueFilter) ([]model.Position, error) {
	defer s.beginRead()()
	return s.prefetcher.dueTriggers(ctx, filter)
}

func (s *termStore) DuePartitions(ctx context.Context, filter store.DueFilter) ([]model.WakeCursor, error) {
	defer s.beginRead()()
	return s.Cluster.DuePartitions(ctx, filter)
}

func (s *termStore) ListTriggers(ctx context.Context, filter store.TriggerFilter) ([]model.Position, error) {
	defer s.beginRead()()
	return s.Cluster.ListTriggers(ctx, filter)
}

func (s *termStore) ListPartitions(ctx context.Context, filter store.PartitionFilter) ([]model.JobRecord, error) {
	defer s.beginRead()()
	return s.Cluster.ListPartitions(ctx, filter)
}
