package sdk

import (
	"context"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// leaseExpired is why a leased run is cancelled.
type leaseExpired struct {
	// left is how long the run had, at that moment, before the process would end.
	left time.Duration
}

func (leaseExpired) Error() string { return "the scheduler's lease ran out" }

// lease ends leased runs when the engine stops renewing it, which a frozen
// engine cannot do for itself. The rest of its cluster is about to take them over.
type lease struct {
	kill func(status int)

	mu               sync.Mutex
	cancelAt, killAt time.Duration // By proc.Clock.
	runs             map[*context.CancelCauseFunc]struct{}
	timer            *time.Timer
}

// hold puts a run under the lease until release is called, if it has terms.
func (l *lease) hold(terms *proto.Lease, cancel context.CancelCauseFunc) (release func()) {
	if terms == nil {
		return func() {}
	}
	l.renew(terms)
	l.mu.Lock()
	defer l.mu.Unlock()
	if proc.Clock() >= l.cancelAt {
		cancel(leaseExpired{}) // It will not begin.
		return func() {}
	}
	if l.runs == nil {
		l.runs = map[*context.CancelCauseFunc]struct{}{}
	}
	l.runs[&cancel] = struct{}{}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.runs, &cancel)
	}
}

// renew only ever extends: a Start and the lifeline may overtake each other.
func (l *lease) renew(terms *proto.Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if killAt := time.Duration(terms.GetKillAt()); killAt > l.killAt {
		l.cancelAt, l.killAt = time.Duration(terms.GetCancelAt()), killAt
		l.wakeAt(l.cancelAt)
	}
}

// wakeAt needs l.mu.
func (l *lease) wakeAt(at time.Duration) {
	if l.timer != nil {
		l.timer.Stop()
	}
	l.timer = time.AfterFunc(at-proc.Clock(), l.enforce)
}

func (l *lease) enforce() {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch now := proc.Clock(); {
	case now < l.cancelAt:
		l.wakeAt(l.cancelAt)
	case len(l.runs) == 0:
	case now < l.killAt:
		for cancel := range l.runs {
			(*cancel)(leaseExpired{left: l.killAt - now})
		}
		l.wakeAt(l.killAt)
	default:
		l.kill(1) // A goroutine cannot be killed by itself.
	}
}
