package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// keepAlive lets another goroutine send the leader's heartbeats while the leader's loop waits for
// a long commit or read. These heartbeats are sent only during calls to the store, which fail
// if they make no progress. So a loop that hangs anywhere else still loses the lease.
type keepAlive struct {
	mu sync.Mutex
	// heartbeat is the heartbeat to send. It is nil while no call to the store is in progress.
	heartbeat *store.Heartbeat
	// server is the database server that the call was sent to. A heartbeat that reaches a different server does not count.
	server  string
	session model.Session
	// lastSent is when the session's last successful heartbeat was sent. The next heartbeat is due one interval later.
	lastSent ClockReading
	interval time.Duration
}

// keepLease allows KeepAlive to send heartbeats until the returned function is called.
func (n *Node) keepLease() (done func()) {
	n.setKeepAlive(&store.Heartbeat{Session: n.id, NodeInfo: *n.info(), Timeout: n.opts.NodeTimeout, Lease: n.lease(), MaxBytes: 1})
	return func() { n.setKeepAlive(nil) }
}

func (n *Node) setKeepAlive(heartbeat *store.Heartbeat) {
	k := &n.keepAlive
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.session == n.id && k.lastSent.Uptime > n.lastHeartbeat.Uptime {
		n.lastHeartbeat = k.lastSent
		n.heartbeatDue = true
	}
	k.heartbeat = heartbeat
	k.server = n.failover.position.Server
	k.session = n.id
	k.lastSent = n.lastHeartbeat
	// A commit holds a lock that the heartbeat would have to wait for.
	// Add the allowance, so that no heartbeat is sent during a commit of normal length.
	k.interval = min(n.opts.LeaderLease/4, time.Second) + allowanceFor(n.latency.current)
}

// KeepAlive sends a heartbeat if one is due while the leader waits for a call to the store. If the heartbeat
// renews the lease, KeepAlive returns the new StoreCallTimeout. It may be called concurrently with Tick.
func (n *Node) KeepAlive(ctx context.Context) (timeout time.Duration, renewed bool) {
	k := &n.keepAlive
	sent := n.opts.Clock()
	k.mu.Lock()
	heartbeat := k.heartbeat
	server := k.server
	due := heartbeat != nil && sent.since(k.lastSent) >= k.interval
	k.mu.Unlock()
	if !due {
		return 0, false
	}
	view, err := n.opts.Store.Sync(ctx, heartbeat)
	if err != nil || view.Leader != heartbeat.Session || view.Position.Server != server {
		return 0, false // The loop's next call finds out what is wrong.
	}
	k.mu.Lock()
	if k.session == heartbeat.Session && sent.Uptime > k.lastSent.Uptime {
		k.lastSent = sent
	}
	k.mu.Unlock()
	took := n.opts.Clock().since(sent)
	if took < n.opts.NodeTimeout {
		n.opts.Renewed(n.opts.NodeTimeout - took)
	}
	return n.selfFenceAfter() - took, true
}
