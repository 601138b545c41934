package engine

import (
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// lastWord is the least time that listeners have once the last job has ended,
// so that they can tell of the runs that the shutdown cut off.
const lastWord = 2 * time.Second

// shutdown is how far the loop has come in stopping: first the jobs end, and then the listeners.
type shutdown struct {
	// deadline is when what is left is cancelled. It is zero until a shutdown begins.
	deadline  time.Time
	jobsEnded bool
	halted    bool
	// forced says that a second request to stop has come.
	forced bool
}

func (l *loop) stopping() bool { return !l.deadline.IsZero() }

func (l *loop) heedStops(stops int) {
	if stops > 0 && !l.stopping() {
		timeout := l.role.config().Scheduler.ShutdownTimeout
		l.deadline = l.last.Add(timeout)
		l.role.take(mail{Inputs: core.Inputs{Stop: true}})
		if len(l.live) > 0 {
			l.say(event.SchedulerWarning, fmt.Sprintf("stopping: the runs in progress (%d) have %s to end; a second signal cancels them",
				len(l.live), schedule.FormatDuration(timeout)), nil)
		}
	}
	if stops > 1 {
		l.forced = true
		l.halt()
	}
}

func (l *loop) halt() {
	if !l.halted {
		l.halted, l.deadline = true, l.last
		l.role.take(mail{Inputs: core.Inputs{Halt: true}})
	}
}

// windDown takes the shutdown's next step, and reports whether it is complete.
func (l *loop) windDown() bool {
	if !l.stopping() {
		return false
	}
	if !l.jobsEnded && l.role.settled() && !l.jobsLive() {
		l.jobsEnded = true
		l.role.take(mail{Inputs: core.Inputs{ExternalEvents: []event.Event{l.farewell()}}})
		if least := l.last.Add(lastWord); !l.halted && least.After(l.deadline) {
			l.deadline = least
		}
	}
	if !l.last.Before(l.deadline) {
		if l.jobsEnded {
			l.halt()
		}
		l.cancel(l.halted)
	}
	return l.jobsEnded && len(l.live) == 0 && l.role.settled() && (l.halted || !l.role.busy())
}

func (l *loop) jobsLive() bool {
	for _, listener := range l.live {
		if !listener {
			return true
		}
	}
	return false
}

func (l *loop) cancel(listenersToo bool) {
	for ticket, listener := range l.live {
		if listenersToo || !listener {
			l.runner.Cancel(ticket.Run, event.ReasonShutdown)
		}
	}
}

// pastCaring reports whether a shutdown has nothing left that is worth waiting for the store.
func (l *loop) pastCaring() bool {
	late := !l.last.Before(l.deadline)
	return l.stopping() && !l.jobsLive() && (late || len(l.live) == 0 && !l.role.hasResults())
}

func (l *loop) farewell() event.Event {
	return ownEvent(l.wall(time.Now()), l.Node, event.SchedulerStopped, l.role.config().Scheduler.Name+" has stopped", nil)
}
