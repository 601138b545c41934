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
// because the lease had run out.
var ErrLeaseExpired = errors.New("the node's lease ran out")

// Lease promises the plugins, those that start later too, that the engine is
// alive for d more. Unless it is renewed, they end their leased runs by then:
// they cancel them within the last third of d, and then kill them, with the
// process if need be. A lease is never shortened, and Lease never waits for a
// plugin. Plugins that do not use the SDK may take no notice.
func (h *Host) Lease(d time.Duration) {
	end := proc.Clock() + d
	h.lease.renew(&proto.Lease{
		CancelAt: int64(end - min(d/3, 2*h.opts.CancelGrace+exitWait)),
		KillAt:   int64(end - min(d/10, exitWait)),
	})
}

// lease is the Host's latest promise, and the processes that hold it to that.
type lease struct {
	mu      sync.Mutex
	terms   *proto.Lease
	lapsed  int64 // The CancelAt of the last terms that were renewed too late.
	holders map[*child]struct{}
}

func (l *lease) renew(terms *proto.Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if terms.GetKillAt() <= l.terms.GetKillAt() {
		return
	}
	for holder := range l.holders {
		holder.tell(fmt.Sprintf(proto.LeaseLine, terms.GetCancelAt(), terms.GetKillAt()))
	}
	if l.isOver() {
		l.lapsed = l.terms.GetCancelAt()
	}
	l.terms = terms
}

// subscribe sends a process the renewals, if it wants them. A run's Start has the terms so far.
func (l *lease) subscribe(pr *process) (unsubscribe func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holders == nil {
		l.holders = map[*child]struct{}{}
	}
	if pr.description.GetHoldsLease() {
		l.holders[pr.child] = struct{}{}
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.holders, pr.child)
	}
}

// current returns nil if there is no lease to start a run under.
func (l *lease) current() *proto.Lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isOver() {
		return nil
	}
	return l.terms
}

// hasLapsedSince reports whether the lease has run out since terms were current.
func (l *lease) hasLapsedSince(terms *proto.Lease) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return terms != nil && (l.isOver() || l.lapsed >= terms.GetCancelAt())
}

// isOver needs l.mu.
func (l *lease) isOver() bool { return int64(proc.Clock()) >= l.terms.GetCancelAt() }
