package pluginhost

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// ErrLeaseExpired means that a run with RunOptions.Leased was stopped, or was never sent, because
// the lease had expired.
var ErrLeaseExpired = errors.New("the node's lease expired")

// Lease grants or renews the lease for the duration d. It applies to the runs with
// RunOptions.Leased, in every plugin. Unless the lease is renewed, the plugins cancel those runs
// within the last third of d. Before d has passed, each plugin kills its remaining leased runs, and
// its own process if necessary.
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

// lease stores the current deadlines, and sends each renewal to the subscribed processes.
type lease struct {
	mu        sync.Mutex
	deadlines *proto.Lease
	// lastExpiredAt is when the lease last expired: the latest CancelAt that passed before a renewal arrived.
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

// subscribe sends future renewals to a process, if the process supports leases. The current
// deadlines are not sent, because each leased run's Start message includes them.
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

// current returns the current deadlines, or nil if the lease has expired or was never granted.
func (l *lease) current() *proto.Lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isExpiredLocked() {
		return nil
	}
	return l.deadlines
}

// hasExpiredSince reports whether the lease has expired since the given deadlines were issued, even
// if it was renewed afterwards. It returns false if deadlines is nil.
func (l *lease) hasExpiredSince(deadlines *proto.Lease) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return deadlines != nil && (l.isExpiredLocked() || l.lastExpiredAt >= deadlines.GetCancelAt())
}

func (l *lease) isExpiredLocked() bool { return int64(proc.Clock()) >= l.deadlines.GetCancelAt() }
