package config

import (
	"path"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// ListenerPool serves the listeners, and nothing else.
const ListenerPool = "listeners"

// Listener makes a job one that events trigger.
type Listener struct {
	// Events are whole event names, with any globs expanded. A veto has none.
	Events []string
	// Match is zero to match every job, and Except to leave none out.
	Match, Except Matcher
	// Veto has it asked before each matching run.
	Veto bool
	// Backlog is how many events may wait for it.
	Backlog int

	matchPos data.Position
}

// Matcher picks jobs and triggers by globs. Each list that is given must have one that fits.
type Matcher struct {
	Jobs, Groups, Triggers []string
}

// Matches reports whether the listener follows that job and trigger. It hears
// every event that has no job.
func (l *Listener) Matches(job, trigger string) bool {
	return job == "" || l.Match.matches(job, trigger) && (l.Except.isZero() || !l.Except.matches(job, trigger))
}

func (m Matcher) isZero() bool { return len(m.Jobs)+len(m.Groups)+len(m.Triggers) == 0 }

// matchesJob reports whether m fits any run of the job.
func (m Matcher) matchesJob(j *Job) bool {
	return j.Listener == nil && (m.matches(j.Key, ManualTrigger) ||
		slices.ContainsFunc(j.Triggers, func(t *Trigger) bool { return m.matches(j.Key, t.Label()) }) ||
		slices.ContainsFunc(j.RequestTriggers(), func(c *RequestTrigger) bool { return m.matches(j.Key, c.Label) }))
}

func (m Matcher) matches(job, trigger string) bool {
	group, name, grouped := strings.Cut(job, "/")
	if !grouped {
		group, name = "", job
	}
	return matchesAny(m.Jobs, job, name) && matchesAny(m.Groups, group) && matchesAny(m.Triggers, trigger, trigger[strings.Index(trigger, "/")+1:])
}

func matchesAny(globs []string, names ...string) bool {
	return len(globs) == 0 || slices.ContainsFunc(globs, func(glob string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return MatchGlob(glob, name) })
	})
}

// MatchGlob reports whether name is glob, or matches it. A * matches across the / after a group.
func MatchGlob(glob, name string) bool {
	if glob == name {
		return true
	}
	const slash = "\x00"
	fits, _ := path.Match(strings.ReplaceAll(glob, "/", slash), strings.ReplaceAll(name, "/", slash))
	return fits
}
