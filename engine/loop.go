package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// maxSleep bounds every wait, since timers do not see a clock step or a suspend.
const maxSleep = time.Second

// loop is what only the engine's own goroutine touches.
type loop struct {
	*Engine
	machine *Machine
	runner  Runner
	inbox   Inbox
	cfg     *config.Config
	last    time.Time
	// live are the runs that were started and have not reported: true for a listener's.
	live map[event.RunID]bool
	// orders wait for the replies to the inbox's commands, and questions for the turn to end.
	orders    []order
	questions []question
	shutdown
	trouble trouble
}

func (l *loop) run(ctx context.Context) error {
	timer := time.NewTimer(maxSleep)
	defer timer.Stop()
	for {
		l.gather()
		if l.trouble.failures == 0 || !l.last.Before(l.trouble.retryAt) {
			if err := l.turn(ctx); err != nil {
				return err
			}
		}
		l.answer()
		if l.windDown() {
			return nil
		}
		timer.Reset(l.pause())
		select {
		case <-l.mail.arrived:
		case <-timer.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// gather moves the mail to the inbox, and reads the clock.
func (l *loop) gather() {
	mail, now := l.mail.collect(), time.Now()
	l.inbox.Elapsed += now.Sub(l.last)
	l.last = now
	if mail.Config != nil {
		l.inbox.Config, l.cfg = mail.Config, mail.Config
	}
	l.inbox.Results = append(l.inbox.Results, mail.Results...)
	for i := range mail.Results {
		delete(l.live, mail.Results[i].Run)
	}
	for _, output := range mail.Progress {
		l.inbox.AddProgress(output)
	}
	l.inbox.Notices = bounded(l.inbox.Notices, mail.Notices)
	for _, o := range mail.orders {
		l.inbox.Commands = append(l.inbox.Commands, o.commands...)
	}
	l.orders, l.questions = append(l.orders, mail.orders...), mail.questions
	l.heedStops(mail.stops)
}

// turn makes a step and acts on it. Its error is one that no retry can mend.
func (l *loop) turn(ctx context.Context) error {
	batch, err := l.machine.Turn(ctx, l.last, &l.inbox)
	l.pulse.Store(&Pulse{At: l.last, Err: err, Stopping: l.stopping()})
	if errors.Is(err, ErrFenced) || err != nil && l.pastCaring() {
		return fmt.Errorf("the store failed: %w", err)
	}
	if l.noteTrouble(err); err == nil {
		l.act(batch)
	}
	return nil
}

func (l *loop) act(batch *core.Batch) {
	if len(batch.Events) > 0 {
		l.Events.Publish(batch.Events...)
	}
	for i := range batch.Starts {
		start := &batch.Starts[i]
		l.live[start.Run] = start.Job.Listener != nil
		l.runner.Start(*start, &l.mail)
	}
	for _, cancel := range batch.Cancels {
		l.runner.Cancel(cancel.Run, cancel.Reason)
	}
	for replies := batch.Replies; len(l.orders) > 0 && len(l.orders[0].commands) <= len(replies); l.orders = l.orders[1:] {
		n := len(l.orders[0].commands)
		l.orders[0].replies <- replies[:n:n]
		replies = replies[n:]
	}
	l.retain(l.cfg.History, l.machine.State().Horizon())
}

func (l *loop) answer() {
	for _, q := range l.questions {
		q.answer <- l.machine.State().Answer(q.query)
	}
}

// pause returns how long the loop may sleep if no mail comes.
func (l *loop) pause() time.Duration {
	if l.trouble.failures > 0 {
		return time.Until(l.trouble.retryAt)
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
