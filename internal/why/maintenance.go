package why

import (
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func (e *explainer) standbyText() string {
	text := "the scheduler is on standby"
	if until := e.scheduler.StandbyUntil; !until.IsZero() {
		text += " until " + e.formatEnd(until)
	}
	if reason := e.scheduler.StandbyReason; reason != "" {
		text += fmt.Sprintf(" (reason: %s)", reason)
	}
	return text + "; `sidereal standby --off` ends it"
}

// pauseText gives the end and the reason of the pause, if it has them, and says how to resume the job.
func (e *explainer) pauseText() string {
	var until time.Time
	var reason string
	if e.job.Paused && e.trigger == "" {
		until, reason = e.job.PauseOf("")
	} else if t := e.firstResumedTrigger(); t != nil {
		until, reason = e.job.PauseOf(t.Label)
	}
	var text string
	if reason != "" {
		text = fmt.Sprintf("the reason is %q; ", reason)
	}
	if !until.IsZero() {
		text += "the pause ends at " + e.formatEnd(until) + "; "
	}
	return text + e.resumeHint()
}

// firstResumedTrigger returns the paused trigger whose pause ends first, or nil if no trigger is paused.
func (e *explainer) firstResumedTrigger() (first *model.TriggerView) {
	var firstEnd time.Time
	for i := range e.job.Triggers {
		t := &e.job.Triggers[i]
		if !t.Paused || !t.RemovedAt.IsZero() {
			continue
		}
		until, _ := e.job.PauseOf(t.Label)
		if first == nil || !until.IsZero() && (firstEnd.IsZero() || until.Before(firstEnd)) {
			first = t
			firstEnd = until
		}
	}
	return first
}

// pausedAt reports whether the trigger will still be paused at a future time.
func (e *explainer) pausedAt(t *model.TriggerView, at time.Time) bool {
	until, _ := e.job.PauseOf(t.Label)
	return t.Paused && (until.IsZero() || at.Before(until))
}

// onStandbyAt reports whether the scheduler will still be on standby at a future time.
func (e *explainer) onStandbyAt(at time.Time) bool {
	until := e.scheduler.StandbyUntil
	return e.scheduler.Standby && (until.IsZero() || at.Before(until))
}

func (e *explainer) formatEnd(until time.Time) string { return e.format(until.Truncate(time.Second)) }
