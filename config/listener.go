package config

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// ListenerPool is the pool of all listeners. Jobs cannot use it, so a busy job never delays an alert.
const ListenerPool = "listeners"

// The defaults of a listener.
const (
	defaultBacklog          = 1000
	defaultListenerTimeout  = time.Minute
	defaultVetoTimeout      = 30 * time.Second
	defaultListenerAttempts = 5
)

// Listener holds the settings of a job that events trigger.
type Listener struct {
	// Events are full event names, with any globs expanded. A veto has none.
	Events []string
	// An empty Match selects every job. An empty Except excludes none.
	Match, Except Matcher
	// Veto means that the listener runs before each matching run, and can cancel it.
	Veto bool
	// Backlog is the maximum number of queued events.
	Backlog int
	// RemindEvery is how often an alert is repeated while its cause lasts, or 0 for never.
	RemindEvery time.Duration

	matchPos data.Position
}

// Matcher selects jobs and triggers by globs. In each list that is not empty, at least one glob must match.
type Matcher struct {
	Jobs, Groups, Triggers []string
}

// Matches reports whether the listener selects that job and trigger. An event with no job always matches.
func (l *Listener) Matches(job, trigger string) bool {
	return job == "" || l.Match.matches(job, trigger) && (l.Except.isZero() || !l.Except.matches(job, trigger))
}

func (m Matcher) isZero() bool { return len(m.Jobs)+len(m.Groups)+len(m.Triggers) == 0 }

// matchesJob reports whether m can match any run of the job.
func (m Matcher) matchesJob(j *Job) bool {
	return j.Listener == nil && (m.matches(j.Key, ManualTrigger) || m.matches(j.Key, TimerTrigger) ||
		slices.ContainsFunc(j.Triggers, func(t *Trigger) bool { return m.matches(j.Key, t.Label()) }) ||
		slices.ContainsFunc(j.RequestTriggers(), func(t *RequestTrigger) bool { return m.matches(j.Key, t.Label) }))
}

func (m Matcher) matches(job, trigger string) bool {
	group, name, grouped := strings.Cut(job, "/")
	if !grouped {
		group = ""
		name = job
	}
	return matchesAny(m.Jobs, job, name) && matchesAny(m.Groups, group) && matchesAny(m.Triggers, trigger, trigger[strings.Index(trigger, "/")+1:])
}

func matchesAny(globs []string, names ...string) bool {
	return len(globs) == 0 || slices.ContainsFunc(globs, func(glob string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return MatchGlob(glob, name) })
	})
}

// MatchGlob reports whether name equals glob or matches it. A * also matches the / after a group.
func MatchGlob(glob, name string) bool {
	if glob == name {
		return true
	}
	const slash = "\x00"
	matched, _ := path.Match(strings.ReplaceAll(glob, "/", slash), strings.ReplaceAll(name, "/", slash))
	return matched
}

// addListener builds a listener. The defaults section does not apply to listeners.
func (p *parser) addListener(k *listenerKeys, pos data.Position, allKnown bool) {
	l := &Listener{Match: k.match.table.matcher(), Except: k.except.table.matcher(), Veto: k.veto.value}
	if k.match.isSet() {
		l.matchPos = k.match.pos()
	}
	job := newDefaultJob()
	job.Key = k.job.name.value
	job.Pool = ListenerPool
	job.Overlap = cmp.Or(Overlap(k.overlap.value), OverlapWait)
	job.Recover = true
	job.Priority = defaultPriority
	job.Listener = l
	job.Pos = pos
	// Timeout and Retry get their defaults here. defineJob then applies the listener's own values.
	if l.Veto {
		job.Timeout = defaultVetoTimeout
		p.rejectKeys(keysNamed(k.keys(), "events", "remind_every", "backlog", "overlap", "retry"), "cannot be used with veto, which runs once before each matching run", "remove it, or remove veto")
	} else {
		l.Events = DefaultEvents()
		if k.events.isSet() {
			l.Events = expandEvents(k.events.get()...)
		}
		l.RemindEvery = k.remindEvery.value
		p.checkReminders(l, k)
		l.Backlog = k.backlog.valueOr(defaultBacklog)
		job.Timeout = defaultListenerTimeout
		job.Retry = new(retryKeys).build(defaultListenerAttempts)
	}
	p.defineJob(job, &k.job, &defaultKeys{}, allKnown)
	p.checkContainerJob(job)
	job.Digest = p.digestJob(job, &k.job)
}

// checkReminders reports a remind_every that would never repeat anything.
func (p *parser) checkReminders(l *Listener, k *listenerKeys) {
	lasts := func(name string) bool { return slices.Contains(LastingEvents(), name) }
	if l.RemindEvery > 0 && !k.events.invalid && !slices.ContainsFunc(l.Events, lasts) {
		p.report(k.remindEvery.pos(), "remind_every repeats none of this listener's events", "add "+joinOr(LastingEvents())+" to events, or remove remind_every")
	}
}

func (k *matcherKeys) matcher() Matcher {
	return Matcher{Jobs: k.job.get(), Groups: k.group.get(), Triggers: k.trigger.get()}
}
