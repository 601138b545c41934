package pluginhost

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// ErrLeaseExpired is the error of a leased run that was ended, or never sent,
// because the lease had expired.
var ErrLeaseExpired = errors.New("the node's lease expired")

// Lease allows leased runs to continue for d from now, in every plugin. Unless the
// lease is renewed, the plugins cancel those runs within the last third of d. They
// then kill the runs, and their own process if necessary, before d has passed.
//
// Lease never shortens a lease, and never waits for a plugin. A plugin that does
// not use the SDK may ignore leases.
func (h *Host) Lease(d time.Duration) {
	end := proc.Clock() + d
	h.lease.renew(&proto.Lease{
		CancelAt: int64(end - min(d/3, 2*h.opts.CancelGrace+exitTimeout)),
		KillAt:   int64(end - min(d/10, exitTimeout)),
	})
}

// lease holds the current deadlines, and sends each renewal to the processes that want it.
type lease struct {
	mu        sync.Mutex
	deadlines *proto.Lease
	// lastExpiredAt is the CancelAt of the last deadlines that were renewed too late.
	lastExpiredAt int64
	subscribers   map[*child]bool
}

func (l *lease) renew(deadlines *proto.Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if deadlines.GetKillAt() <= l.deadlines.GetKillAt() {
		return
	}
	for subscriber := range l.subscribers {
		subscriber.writeLifeline(fmt.Sprintf(proto.LeaseLine, deadlines.GetCancelAt(), deadlines.GetKillAt()))
	}
	if l.isExpiredLocked() {
		l.lastExpiredAt = l.deadlines.GetCancelAt()
	}
	l.deadlines = deadlines
}

// subscribe sends later renewals to a process, if it supports leases. Each Start has the current deadlines.
func (l *lease) subscribe(pr *process) (unsubscribe func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.subscribers == nil {
		l.subscribers = map[*child]bool{}
	}
	if pr.description.GetHoldsLease() {
		l.subscribers[pr.child] = true
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.subscribers, pr.child)
	}
}

// current returns nil if the lease has expired, or was never granted.
func (l *lease) current() *proto.Lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isExpiredLocked() {
		return nil
	}
	return l.deadlines
}

// hasExpiredSince reports whether the lease has expired at any time since deadlines were current. It is false for nil.
func (l *lease) hasExpiredSince(deadlines *proto.Lease) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return deadlines != nil && (l.isExpiredLocked() || l.lastExpiredAt >= deadlines.GetCancelAt())
}

func (l *lease) isExpiredLocked() bool { return int64(proc.Clock()) >= l.deadlines.GetCancelAt() }
