package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// maxSleep bounds every wait, since timers do not see a clock step or a suspend.
const maxSleep = time.Second

// loop is what only the engine's own goroutine touches.
type loop struct {
	*Engine
	role   role
	runner Runner
	last   time.Time
	// live are the runs that were started and have not reported: true for a listener's.
	live map[model.Ticket]bool
	pace
	// spare is an empty list for the mailbox's next results.
	spare []model.Result
	shutdown
	trouble trouble
	monitor readinessMonitor
}

// role is what differs between an engine on its own and a cluster's node.
type role interface {
	// take does not keep the list of results.
	take(mail)
	// turn does what is due, and sets the pulse.
	turn(context.Context) error
	// answer serves questions, also while the store is down.
	answer()
	pause() time.Duration
	config() *config.Config
	// settled reports whether the store has all that was taken, and hasResults whether it lacks a result.
	settled() bool
	hasResults() bool
	// busy reports whether listeners have runs that a shutdown should wait for.
	busy() bool
	// state is the core. It may be called only while the pulse says Leading.
	state() *core.State
}

func (e *Engine) newLoop(runner Runner) *loop {
	return &loop{Engine: e, runner: runner, live: make(map[model.Ticket]bool)}
}

// runBeside runs the loop, with the janitor and any other helpers beside it.
func (l *loop) runBeside(ctx context.Context, store store.Store, helpers ...func(context.Context)) error {
	var beside sync.WaitGroup
	defer beside.Wait()
	defer l.alerts.deliveries.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	beside.Go(func() { l.prune(ctx, store) })
	for _, helper := range helpers {
		beside.Go(func() { helper(ctx) })
	}
	err := l.run(ctx)
	if err != nil {
		l.cancel(true)
	}
	return err
}

func (l *loop) run(ctx context.Context) error {
	timer := time.NewTimer(maxSleep)
	defer timer.Stop()
	for {
		l.gather()
		if l.trouble.failures == 0 || !l.last.Before(l.trouble.retryAt) {
			err := l.role.turn(ctx)
			if errors.Is(err, store.ErrFenced) {
				return fmt.Errorf("the store failed: %w", err)
			}
			l.trackOutage(ctx, err)
			if err != nil && l.pastCaring() && !l.waitsForAlerts() {
				return fmt.Errorf("the store failed: %w", err)
			}
			l.checkReadiness(err)
		}
		l.role.answer()
		if l.windDown() && !l.waitsForAlerts() {
			return nil
		}
		l.note(time.Since(l.last))
		if l.linger(timer) {
			continue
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

// gather takes in the mail, and reads the clock.
func (l *loop) gather() {
	mail := l.mail.collect(l.spare, l.portion())
	l.last, l.results, l.starts = time.Now(), len(mail.Results), 0
	for i := range mail.Results {
		delete(l.live, mail.Results[i].Ticket)
	}
	l.role.take(mail)
	l.heedStops(mail.stops)
	clear(mail.Results)
	l.spare = mail.Results[:0]
}

func (l *loop) start(start model.Start) {
	l.live[start.Ticket] = start.Job.Listener != nil
	l.starts++
	l.runner.Start(start, &l.mail)
}

func (l *loop) beat(pulse Health) {
	pulse.At, pulse.Stopping = l.last, l.stopping()
	pulse.Readiness = l.monitor.readiness
	l.pulse.Store(&pulse)
}

// pause returns how long the loop may sleep if no mail comes.
func (l *loop) pause() time.Duration {
	if l.trouble.failures > 0 {
		return time.Until(l.trouble.retryAt)
	}
	pause := min(l.role.pause(), maxSleep)
	if l.deadline.After(l.last) {
		pause = min(pause, time.Until(l.deadline))
	}
	return pause
}
