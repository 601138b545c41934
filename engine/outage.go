package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const (
	// outageOverAfter is how long the store must work before the listeners are told that it has recovered.
	// A failure within that period belongs to the same outage, and sends no second alert.
	outageOverAfter = 5 * time.Second

	storeDownNote = "the store cannot be written: nothing starts until it can, and results wait"
	storeBackNote = "the store can be written again"
)

// outage tracks a store outage, from the first failed call until the listeners are told of the recovery.
// Only the loop changes it, except that AlertAtStart does so before the loop starts.
type outage struct {
	active atomic.Bool
	// undelivered counts the deliveries of the alert that are in progress.
	undelivered atomic.Int64
	records     alertRecords
	// unrecorded is true if records had a pending command after the last tick.
	unrecorded bool
	// stopRetries ends the deliveries that wait for another attempt. They are then queued as ordinary listener runs.
	stopRetries context.CancelFunc
	// recovery is the event that says that the store works again. It is nil while the store fails.
	recovery    *event.Event
	recoveredAt time.Time
	// endedAt is the start time of the iteration that gave the recovery event to the listeners.
	endedAt time.Time
}

// AlertAtStart tells cfg's listeners that the store cannot be opened. It must be called before
// Run or RunCluster, which records the alert in history.
//
// The returned function stops the retries, and waits until the runner is no longer in use.
// If that function's context ends first, it cancels the attempts in progress.
func (e *Engine) AlertAtStart(ctx context.Context, runner Runner, cfg *config.Config, err error) (finish func(context.Context)) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	alert := e.log(event.SchedulerError, "the store cannot be opened: nothing starts until it can", err)
	e.beginOutage(ctx, runner, cfg, &alert, nil)
	return func(ctx context.Context) {
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		e.outage.stopRetries()
		e.deliveries.wait()
	}
}

func (e *Engine) beginOutage(ctx context.Context, runner Runner, cfg *config.Config, alert *event.Event, pausedByHand []string) {
	retries, stopRetries := context.WithCancel(ctx)
	e.outage.stopRetries = stopRetries
	e.outage.active.Store(true)
	e.sendAlert(ctx, retries, runner, cfg, alert, pausedByHand)
}

// trackOutage updates the backoff and the outage with the result of a tick.
func (l *loop) trackOutage(ctx context.Context, err error) {
	o := &l.outage
	o.unrecorded = l.checkAlertRecords()
	if err == nil {
		l.backoff.failures = 0
		if o.active.Load() {
			l.trackRecovery()
		}
		return
	}
	o.recovery = nil
	if !l.backoff.fail(l.Runtime.Now()) {
		return
	}
	alert := l.log(event.SchedulerError, storeDownNote, err)
	if !o.active.Load() {
		l.beginOutage(ctx, l.runner, l.role.Config(), &alert, l.readiness.leaderHealth.PausedListeners)
	}
}

// trackRecovery ends the outage once the store has worked for long enough.
func (l *loop) trackRecovery() {
	o := &l.outage
	if o.recovery == nil {
		o.recovery = new(l.log(event.SchedulerWarning, storeBackNote, nil))
		o.recoveredAt = l.now
	}
	if l.now.Sub(o.recoveredAt) < outageOverAfter && !l.stopping() {
		return
	}
	o.stopRetries()
	// Listeners must get the alert before the recovery event.
	if o.undelivered.Load() == 0 {
		l.inputs.addNotices(*o.recovery)
		o.endedAt = l.now
		o.active.Store(false)
	}
}

// shutdownWaitsForAlerts reports whether a shutdown must wait for the delivery of an outage alert. If the
// store has recovered, the shutdown also waits for the iteration that records the alert.
// It stops further retries of the deliveries.
func (l *loop) shutdownWaitsForAlerts() bool {
	o := &l.outage
	if l.shutdown.forced || !l.now.Before(l.shutdown.deadline.Add(minListenerTime)) {
		return false
	}
	if !o.active.Load() {
		return o.endedAt.Equal(l.now) || o.unrecorded
	}
	o.stopRetries()
	return o.undelivered.Load() > 0 || o.recovery != nil
}
