package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const (
	// outageOverAfter is how long the store must work before listeners are told so.
	// A failure before then belongs to the same outage, and sends no second alert.
	outageOverAfter = 5 * time.Second

	storeDownNote = "the store cannot be written: nothing starts until it can, and results wait"
	storeBackNote = "the store can be written again"
)

// outage lasts from a failed call to the store until listeners are told that it works again.
// Only the loop changes it, or AlertAtStart before there is a loop.
type outage struct {
	open atomic.Bool
	// stopRetries ends the deliveries that wait for another attempt, so that those are queued.
	stopRetries context.CancelFunc
	// recovery is the event that says that the store works, from recoveredAt on. It is nil while the store fails.
	recovery    *event.Event
	recoveredAt time.Time
	// closedAt is the turn that put recovery in the mailbox.
	closedAt time.Time
}

// AlertAtStart tells cfg's listeners that the store cannot be opened. It must come before Run or
// RunCluster, which records the alert. The function that it returns stops the retries, gives an
// attempt in progress until its context ends, and returns once the runner is no longer in use.
func (e *Engine) AlertAtStart(ctx context.Context, runner Runner, cfg *config.Config, err error) (finish func(context.Context)) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	alert := e.logMasked(event.SchedulerError, "the store cannot be opened: nothing starts until it can", err)
	e.beginOutage(ctx, runner, cfg, &alert, nil)
	return func(ctx context.Context) {
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		e.outage.stopRetries()
		e.alerts.deliveries.Wait()
	}
}

func (e *Engine) beginOutage(ctx context.Context, runner Runner, cfg *config.Config, alert *event.Event, pausedByHand []string) {
	var retries context.Context
	retries, e.outage.stopRetries = context.WithCancel(ctx)
	e.outage.open.Store(true)
	e.sendAlert(ctx, retries, runner, cfg, alert, pausedByHand)
}

// logMasked logs an event, and returns it with its secrets masked. It does not queue it for the listeners.
func (e *Engine) logMasked(kind event.Kind, note string, err error) event.Event {
	logged := ownEvent(e.wall(time.Now()), e.Node, kind, note, err)
	logged.Error = e.mask(logged.Error)
	e.Events.Publish(logged)
	return logged
}

func (e *Engine) mask(text string) string {
	if e.Mask == nil {
		return text
	}
	return e.Mask(text)
}

// trackOutage takes the result of a turn.
func (l *loop) trackOutage(ctx context.Context, err error) {
	o := &l.outage
	if err != nil {
		o.recovery = nil
		if !l.trouble.fail() {
			return
		}
		alert := l.logMasked(event.SchedulerError, storeDownNote, err)
		if !o.open.Load() {
			l.beginOutage(ctx, l.runner, l.role.config(), &alert, l.monitor.health.PausedListeners)
		}
		return
	}
	l.trouble.failures = 0
	if !o.open.Load() {
		return
	}
	if o.recovery == nil {
		o.recovery = new(l.logMasked(event.SchedulerWarning, storeBackNote, nil))
		o.recoveredAt = l.last
	}
	if l.last.Sub(o.recoveredAt) < outageOverAfter && !l.stopping() {
		return
	}
	o.stopRetries()
	// The alert must not arrive after the event that ends it.
	if l.alerts.running.Load() == 0 {
		l.mail.notice(*o.recovery)
		o.closedAt = l.last
		o.open.Store(false)
	}
}

// waitsForAlerts reports whether a shutdown has to wait: for a listener that is
// being told of an outage or, if the store works again, for the turn that records it.
func (l *loop) waitsForAlerts() bool {
	o := &l.outage
	if l.forced || !l.last.Before(l.deadline.Add(lastWord)) {
		return false
	}
	if !o.open.Load() {
		return o.closedAt.Equal(l.last)
	}
	o.stopRetries()
	return l.alerts.running.Load() > 0 || o.recovery != nil
}
