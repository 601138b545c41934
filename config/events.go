package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// What holds for a listener until the file says otherwise.
const (
	defaultBacklog          = 1000
	defaultListenerTimeout  = time.Minute
	defaultVetoTimeout      = 30 * time.Second
	defaultListenerAttempts = 5
)

// outputEvent would queue a run for each line of output.
const outputEvent = "run.output"

// EventNames lists the events that a listener can hear.
func EventNames() []string {
	return []string{
		"scheduler.started", "scheduler.leading", "scheduler.standby", "scheduler.resumed", "scheduler.stopped", "scheduler.warning", "scheduler.error",
		"config.loaded", "config.rejected",
		"plugin.loaded", "plugin.rejected", "plugin.crashed",
		"job.added", "job.changed", "job.removed", "job.paused", "job.resumed", "job.overdue", "job.failing", "job.healthy",
		"trigger.added", "trigger.removed", "trigger.finished",
		"run.started", "run.retrying", "run.succeeded", "run.failed", "run.cancelled", "run.interrupted",
		"fire.missed", "fire.skipped",
	}
}

// eventListSetting are the names of events, or globs of them.
type eventListSetting struct{ globListSetting }

func (l *eventListSetting) parse(p *parser, e entry) bool {
	return l.globListSetting.parse(p, e) && l.all(func(item *data.Value, glob string) bool {
		switch {
		case len(expandEvents(glob)) > 0:
			return true
		case MatchGlob(glob, outputEvent):
			p.report(item.Pos, "a listener cannot hear "+outputEvent, "read it from the log, or with sidereal logs")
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
	// The right word may follow the wrong subject, or the other way round, as in job.failed.
	const stem = 4
	likely := slices.DeleteFunc(EventNames(), func(name string) bool {
		return !strings.HasSuffix(name, "."+word) && (len(word) < stem || !strings.HasPrefix(name, subject+"."+word[:stem]))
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
	if kin := expandEvents(subject + ".*"); len(kin) > 0 {
		return suggest(typed, kin, "use "+joinOr(kin))
	}
	return suggest(typed, append(EventNames(), families...), "use an event of "+joinOr(families))
}

// addListener builds a listener, which takes nothing from defaults.
func (p *parser) addListener(k *listenerKeys, pos data.Position, known bool) {
	l := &Listener{Match: k.match.table.matcher(), Except: k.except.table.matcher(), Veto: k.veto.value}
	if k.match.isSet() {
		l.matchPos = k.match.pos()
	}
	job := new(*builtInDefaults())
	job.Key = k.job.name.value
	job.Pool = ListenerPool
	job.Overlap = cmp.Or(Overlap(k.overlap.value), OverlapWait)
	job.Recover = true
	job.Priority = defaultPriority
	job.Listener = l
	job.Pos = pos
	// Timeout and Retry get their defaults here. defineJob then applies the listener's own values.
	switch {
	case l.Veto:
		job.Timeout = defaultVetoTimeout
		p.rejectKeys(keysNamed(k.keys(), "events", "backlog", "overlap", "retry"), "is not for a veto, which is asked once before each run", "remove it, or remove veto")
	case k.events.isSet():
		l.Events = expandEvents(k.events.get()...)
		l.Backlog = k.backlog.valueOr(defaultBacklog)
		job.Timeout = defaultListenerTimeout
		job.Retry = new(retryKeys).build(defaultListenerAttempts)
	case known && !k.veto.invalid:
		p.report(pos, "this listener has no events", "list them, such as events: [job.failing], or write veto: true")
	}
	p.defineJob(job, &k.job, &defaultKeys{}, known)
	job.Digest = p.digestJob(job, &k.job)
}

func (k *matcherKeys) matcher() Matcher {
	return Matcher{Jobs: k.job.get(), Groups: k.group.get(), Triggers: k.trigger.get()}
}
