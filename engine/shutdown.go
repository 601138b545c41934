package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// minListenerTime is the minimum time that a shutdown allows for listeners after the
// last job has ended. It lets them report the runs that the shutdown interrupted.
const minListenerTime = 2 * time.Second

// shutdown is the progress of a shutdown. First the jobs end, and then the listeners.
type shutdown struct {
	// deadline is when the remaining runs are cancelled. It is zero until a shutdown begins.
	deadline  time.Time
	jobsEnded bool
	// halted is true once no run may start, not even a listener's.
	halted bool
	// forced is true after a second call of Stop.
	forced bool
}

func (l *loop) stopping() bool { return !l.shutdown.deadline.IsZero() }

func (l *loop) pastDeadline() bool { return !l.now.Before(l.shutdown.deadline) }

func (l *loop) handleStopCalls(calls int) {
	if calls > 0 && !l.stopping() {
		timeout := l.role.Config().Scheduler.ShutdownTimeout
		l.shutdown.deadline = l.now.Add(timeout)
		l.role.add(&inputs{Inputs: core.Inputs{Stop: true}})
		if len(l.running) > 0 {
			l.report(event.SchedulerWarning, fmt.Sprintf("stopping: the runs in progress (%d) have %s to end; a second signal cancels them",
				len(l.running), schedule.FormatDuration(timeout)), nil)
		}
	}
	if calls > 1 {
		l.shutdown.forced = true
		l.halt()
	}
}

func (l *loop) halt() {
	if l.shutdown.halted {
		return
	}
	l.shutdown.halted = true
	l.shutdown.deadline = l.now
	l.role.add(&inputs{Inputs: core.Inputs{Halt: true}})
}

// advanceShutdown moves a shutdown to its next phase when it can, and reports whether the shutdown is complete.
func (l *loop) advanceShutdown() bool {
	if !l.stopping() {
		return false
	}
	s := &l.shutdown
	if !s.jobsEnded && l.role.Flushed() && !l.jobsRunning() {
		s.jobsEnded = true
		l.role.add(&inputs{Inputs: core.Inputs{ExternalEvents: []event.Event{l.stoppedEvent()}}})
		if earliest := l.now.Add(minListenerTime); !s.halted && earliest.After(s.deadline) {
			s.deadline = earliest
		}
	}
	if l.pastDeadline() {
		if s.jobsEnded {
			l.halt()
		}
		l.cancelRuns(s.halted)
	}
	listenersEnded := s.halted || !l.role.HasListenerRuns()
	return s.jobsEnded && listenersEnded && len(l.running) == 0 && l.role.Flushed()
}

func (l *loop) jobsRunning() bool {
	for _, isListener := range l.running {
		if !isListener {
			return true
		}
	}
	return false
}

// cancelRuns cancels the runs in progress. It sorts them by id, so that a simulation is repeatable.
func (l *loop) cancelRuns(withListeners bool) {
	byRun := func(a, b model.Ticket) int { return cmp.Compare(a.Run, b.Run) }
	for _, ticket := range slices.SortedFunc(maps.Keys(l.running), byRun) {
		if isListener := l.running[ticket]; withListeners || !isListener {
			l.runner.Cancel(ticket.Run, event.ReasonShutdown)
		}
	}
}

// canShutDownWithoutStore reports whether a shutdown should stop waiting for a store that is down.
func (l *loop) canShutDownWithoutStore() bool {
	nothingToSave := len(l.running) == 0 && !l.role.HasResults()
	return l.stopping() && !l.jobsRunning() && (nothingToSave || l.pastDeadline())
}

func (l *loop) stoppedEvent() event.Event {
	return l.newEvent(event.SchedulerStopped, l.role.Config().Scheduler.Name+" has stopped")
}
