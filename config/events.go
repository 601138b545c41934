package config

import (
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// outputEvent is not available to listeners, because it would queue a run for each line of output.
const outputEvent = "run.output"

// EventNames lists the events that a listener can receive.
func EventNames() []string {
	return []string{
		"scheduler.started", "scheduler.leading", "scheduler.standby", "scheduler.resumed", "scheduler.stopped", "scheduler.warning", "scheduler.error",
		"scheduler.outage",
		"config.loaded", "config.rejected",
		"plugin.loaded", "plugin.rejected", "plugin.crashed",
		"job.added", "job.changed", "job.removed", "job.paused", "job.resumed", "job.overdue", "job.failing", "job.stuck", "job.healthy",
		"trigger.added", "trigger.removed", "trigger.finished",
		"run.started", "run.retrying", "run.succeeded", "run.skipped", "run.failed", "run.cancelled", "run.interrupted",
		"fire.missed", "fire.skipped",
	}
}

// DefaultEvents lists the events of a listener that names none. They are the events that a person should be told of.
func DefaultEvents() []string {
	return append(LastingEvents(), "job.healthy", "scheduler.error", "scheduler.outage")
}

// LastingEvents lists the events that remind_every repeats.
func LastingEvents() []string {
	return []string{"job.failing", "job.overdue", "job.stuck", "config.rejected", "plugin.rejected"}
}

// eventListSetting is a list of event names or globs.
type eventListSetting struct{ globListSetting }

func (l *eventListSetting) parse(p *parser, e entry) bool {
	return l.globListSetting.parse(p, e) && l.all(func(item *data.Value, glob string) bool {
		switch {
		case len(expandEvents(glob)) > 0:
			return true
		case MatchGlob(glob, outputEvent):
			p.report(item.Pos, "a listener cannot receive "+outputEvent, "read it from the log, or with sidereal logs")
		default:
			p.report(item.Pos, "no event is named "+quote(glob), suggestEvent(glob))
		}
		return false
	})
}

func expandEvents(globs ...string) []string {
	return slices.DeleteFunc(EventNames(), func(name string) bool { return !matchesAny(globs, name) })
}

func suggestEvent(typed string) string {
	subject, word, dotted := strings.Cut(typed, ".")
	if !dotted {
		word = subject
	}
	// Users often combine the wrong subject and verb, as in job.failed.
	const prefixLength = 4
	likely := slices.DeleteFunc(EventNames(), func(name string) bool {
		return !strings.HasSuffix(name, "."+word) && (len(word) < prefixLength || !strings.HasPrefix(name, subject+"."+word[:prefixLength]))
	})
	if len(likely) > 0 {
		for i, name := range likely {
			likely[i] = quote(name)
		}
		return "did you mean " + joinOr(likely) + "?"
	}
	var families []string
	for _, name := range EventNames() {
		family, _, _ := strings.Cut(name, ".")
		families = append(families, family+".*")
	}
	families = slices.Compact(families)
	if sameSubject := expandEvents(subject + ".*"); len(sameSubject) > 0 {
		return suggest(typed, sameSubject, "use "+joinOr(sameSubject))
	}
	return suggest(typed, append(EventNames(), families...), "use an event of "+joinOr(families))
}
