package engine

import (
	"context"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// keepAlive lets another goroutine send the leader's heartbeats while its loop
// waits for a long commit or read. It covers only calls to the store, which fail
// if they make no progress. So a loop that hangs still loses the lease.
type keepAlive struct {
	mu sync.Mutex
	// report is the heartbeat to send, or nil while no call is in progress.
	report *store.Heartbeat
	// server is the one that the call was sent to. A heartbeat that reaches another does not count.
	server string
	// session's last heartbeat was sent at renewed. The next is due after interval.
	session  model.Session
	renewed  Reading
	interval time.Duration
}

// keepLease allows KeepAlive to send heartbeats until the returned function is called.
func (n *Node) keepLease() (done func()) {
	n.setKeepAlive(&store.Heartbeat{Session: n.id, NodeInfo: *n.presence(), Timeout: n.opts.NodeTimeout, Lease: n.lease(), MaxBytes: 1})
	return func() { n.setKeepAlive(nil) }
}

func (n *Node) setKeepAlive(report *store.Heartbeat) {
	k := &n.keepAlive
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.session == n.id && k.renewed.Uptime > n.renewed.Uptime {
		n.renewed = k.renewed
		n.due = true
	}
	k.report = report
	k.server = n.failover.stored.Server
	k.session = n.id
	k.renewed = n.renewed
	// A commit that is only slow holds a lock that the heartbeat would wait for.
	k.interval = min(n.opts.LeaderLease/4, time.Second) + allowanceFor(n.latency.current)
}

// KeepAlive sends a heartbeat if the leader has been waiting for the store for
// long enough. If it renewed the lease, it returns the new Patience and true.
// Unlike the other methods, it may be called during a Turn.
func (n *Node) KeepAlive(ctx context.Context) (time.Duration, bool) {
	k, sent := &n.keepAlive, n.opts.Clock()
	k.mu.Lock()
	report, server := k.report, k.server
	due := report != nil && sent.since(k.renewed) >= k.interval
	k.mu.Unlock()
	if !due {
		return 0, false
	}
	view, err := n.opts.Store.Sync(ctx, report)
	if err != nil || view.Leader != report.Session || view.Position.Server != server {
		return 0, false // The loop's next call finds out what is wrong.
	}
	k.mu.Lock()
	if k.session == report.Session && sent.Uptime > k.renewed.Uptime {
		k.renewed = sent
	}
	k.mu.Unlock()
	took := n.opts.Clock().since(sent)
	if took < n.opts.NodeTimeout {
		n.opts.Renewed(n.opts.NodeTimeout - took)
	}
	return n.trust() - took, true
}

// leaderReads is the store, with the lease kept during each read that a step makes.
type leaderReads struct {
	store.Store
	node *Node
}

func (s leaderReads) Load(ctx context.Context) (model.Snapshot, error) {
	defer s.node.keepLease()()
	return s.Store.Load(ctx)
}

func (s leaderReads) Queued(ctx context.Context, job string, after model.QueueCursor, limit int) ([]model.Run, error) {
	defer s.node.keepLease()()
	return s.Store.Queued(ctx, job, after, limit)
}

func (s leaderReads) Run(ctx context.Context, id event.RunID) (model.Run, error) {
	defer s.node.keepLease()()
	return s.Store.Run(ctx, id)
}

func (s leaderReads) Keyed(ctx context.Context, keys ...store.JobKey) ([]model.Run, error) {
	defer s.node.keepLease()()
	return s.Store.Keyed(ctx, keys...)
}

func (s leaderReads) Runs(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	defer s.node.keepLease()()
	return s.Store.Runs(ctx, filter)
}

func (s leaderReads) Files(ctx context.Context, job string) ([]model.SeenFile, error) {
	defer s.node.keepLease()()
	return s.Store.Files(ctx, job)
}
