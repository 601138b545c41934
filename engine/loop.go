package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// maxSleep bounds every wait, since timers do not see a clock step or a suspend.
const maxSleep = time.Second

// loop is what only the engine's own goroutine touches.
type loop struct {
	*Engine
	machine *Machine
	inbox   Inbox
	cfg     *config.Config
	last    time.Time
	// live counts the runs that were started and have not reported.
	live int
	// deadline is when a shutdown cancels what is left. It is zero until one begins.
	deadline time.Time
	trouble  trouble
}

func (l *loop) run(ctx context.Context) error {
	timer := time.NewTimer(maxSleep)
	defer timer.Stop()
	for {
		now := l.gather()
		batch, err := l.machine.Turn(ctx, now, &l.inbox)
		if err == nil {
			l.act(batch)
		} else if l.hopeless(err) {
			l.Runner.Interrupt()
			return fmt.Errorf("the store failed: %w", err)
		}
		l.noteTrouble(err)

		if !l.deadline.IsZero() {
			if err == nil && l.live == 0 && l.inbox.Empty() {
				return nil
			}
			if !now.Before(l.deadline) {
				l.Runner.Interrupt()
			}
		}
		arrived := l.mail.arrived
		if err != nil {
			arrived = nil // Results must not turn a failing store into a busy loop.
		}
		timer.Reset(l.pause())
		select {
		case <-arrived:
		case <-timer.C:
		case <-ctx.Done():
			l.Runner.Interrupt()
			return ctx.Err()
		}
	}
}

// gather moves the mail to the inbox, and returns the time.
func (l *loop) gather() time.Time {
	waiting := len(l.inbox.Results)
	stops := l.mail.deliver(&l.inbox)
	l.live -= len(l.inbox.Results) - waiting
	now := time.Now()
	l.inbox.Elapsed += now.Sub(l.last)
	l.last = now
	if l.inbox.Config != nil {
		l.cfg = l.inbox.Config
	}
	if stops > 0 && l.deadline.IsZero() {
		l.inbox.Stop, l.deadline = true, now.Add(l.cfg.Scheduler.ShutdownTimeout)
		if l.live > 0 {
			l.say(event.SchedulerWarning, fmt.Sprintf("stopping: waiting up to %s for the runs in progress (%d); a second signal cancels them",
				schedule.FormatDuration(l.cfg.Scheduler.ShutdownTimeout), l.live), nil)
		}
	}
	if stops > 1 {
		l.deadline = now
	}
	return now
}

func (l *loop) act(batch *core.Batch) {
	if len(batch.Events) > 0 {
		l.Events.Publish(batch.Events...)
	}
	for _, start := range batch.Starts {
		l.Runner.Start(start, &l.mail)
	}
	l.live += len(batch.Starts)
	l.retain(l.cfg.History, l.machine.State().Horizon())
}

// hopeless reports whether there is no point in trying the store again.
func (l *loop) hopeless(err error) bool {
	if errors.Is(err, ErrFenced) {
		return true
	}
	stopping := !l.deadline.IsZero()
	return stopping && l.live == 0 && (len(l.inbox.Results) == 0 || !l.last.Before(l.deadline))
}

// pause returns how long the loop may sleep if no mail comes.
func (l *loop) pause() time.Duration {
	if l.trouble.failures > 0 {
		return l.trouble.backOff()
	}
	if !l.inbox.Empty() {
		return 0
	}
	pause := maxSleep
	if wake, ok := l.machine.State().NextWake(); ok {
		pause = min(pause, time.Until(wake))
	}
	if l.deadline.After(l.last) {
		pause = min(pause, time.Until(l.deadline))
	}
	return pause
}
