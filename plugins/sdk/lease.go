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
	// timeLeft is the time from the cancellation until the process exits.
	timeLeft time.Duration
}

func (leaseExpired) Error() string { return "the scheduler's lease ran out" }

// lease ends leased runs when the engine stops renewing it, because the rest of the cluster
// is about to take them over. The plugin must do this, since the engine may be frozen.
type lease struct {
	kill func(status int)

	mu               sync.Mutex
	cancelAt, killAt time.Duration // Readings of proc.Clock.
	runs             map[*context.CancelCauseFunc]struct{}
	timer            *time.Timer
}

// hold puts a run under the lease until release is called. deadlines is nil for a run that is not leased.
func (l *lease) hold(deadlines *proto.Lease, cancel context.CancelCauseFunc) (release func()) {
	if deadlines == nil {
		return func() {}
	}
	l.renew(deadlines)
	l.mu.Lock()
	defer l.mu.Unlock()
	if proc.Clock() >= l.cancelAt {
		cancel(leaseExpired{}) // The job will not be started.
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

// renew never shortens the lease, because a Start and a renewal on the lifeline may arrive in either order.
func (l *lease) renew(deadlines *proto.Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if killAt := time.Duration(deadlines.GetKillAt()); killAt > l.killAt {
		l.cancelAt = time.Duration(deadlines.GetCancelAt())
		l.killAt = killAt
		l.wakeAt(l.cancelAt)
	}
}

// wakeAt schedules enforce. The caller holds l.mu.
func (l *lease) wakeAt(at time.Duration) {
	if l.timer != nil {
		l.timer.Stop()
	}
	l.timer = time.AfterFunc(at-proc.Clock(), l.enforce)
}

func (l *lease) enforce() {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := proc.Clock()
	switch {
	case now < l.cancelAt:
		l.wakeAt(l.cancelAt)
	case len(l.runs) == 0:
	case now < l.killAt:
		for cancel := range l.runs {
			(*cancel)(leaseExpired{timeLeft: l.killAt - now})
		}
		l.wakeAt(l.killAt)
	default:
		l.kill(1) // The only way to kill a goroutine is to exit.
	}
}
