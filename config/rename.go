package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// seed returns the text that H in a cron expression is derived from. A renamed job keeps using its first key.
func (j *Job) seed() string {
	if len(j.RenamedFrom) > 0 {
		return j.RenamedFrom[0]
	}
	return j.Key
}

// readRenames validates renamed_from and sets job.RenamedFrom.
func (p *parser) readRenames(job *Job, k *nonEmptyListSetting) {
	job.RenamedFrom = k.get()
	for i, key := range job.RenamedFrom {
		pos := k.items[i].Pos
		earlier, taken := p.formerKeys[key]
		switch {
		case strings.Contains(key, ":") || strings.Count(key, "/") > 1:
			p.report(pos, quote(key)+" is not a valid job key", "write the name that the job had, or group/name")
		case taken:
			p.report(pos, fmt.Sprintf("%s is already in renamed_from at %s", quote(key), earlier.pos), "keep one of the two")
		default:
			p.formerKeys[key] = jobDefinition{job, pos}
		}
	}
}

// checkRenames checks the former keys against the current ones. It runs once every job is known.
func (p *parser) checkRenames() {
	p.cfg.renames = make(map[string]*Job, len(p.formerKeys))
	for key, renamed := range p.formerKeys {
		if p.cfg.Job(key) != nil {
			p.report(renamed.pos, fmt.Sprintf("renamed_from names %s, which is still defined at %s", quote(key), p.namePositions[key]),
				"give the key that this job had before, or remove renamed_from")
		}
		p.cfg.renames[key] = renamed.job
	}
	for _, job := range p.cfg.Jobs {
		if job.Listener != nil {
			p.checkMatchAfterRenames(job.Listener)
		}
	}
}

// checkMatchAfterRenames reports a match that still has a renamed job's former
// name or group. Its listener would stop alerting on the job, or stop vetoing it.
func (p *parser) checkMatchAfterRenames(l *Listener) {
	for _, key := range slices.Sorted(maps.Keys(p.formerKeys)) {
		job := p.formerKeys[key].job
		byKey := Matcher{Jobs: l.Match.Jobs, Groups: l.Match.Groups}
		if !byKey.matches(key, "") || byKey.matches(job.Key, "") {
			continue
		}
		// A name or group that another job still has may be meant for that job.
		var parts []Matcher
		for _, name := range byKey.Jobs {
			parts = append(parts, Matcher{Jobs: []string{name}, Groups: byKey.Groups})
		}
		for _, group := range byKey.Groups {
			parts = append(parts, Matcher{Jobs: byKey.Jobs, Groups: []string{group}})
		}
		isStale := func(m Matcher) bool { return m.matches(key, "") && !slices.ContainsFunc(p.cfg.Jobs, m.matchesJob) }
		if slices.ContainsFunc(parts, isStale) {
			p.report(l.matchPos, fmt.Sprintf("this match selects %s, which was renamed to %s", quote(key), quote(job.Key)),
				"write the new name or group here")
		}
	}
}

// Renamed returns the job that lists key under renamed_from, or nil.
func (c *Config) Renamed(key string) *Job { return c.renames[key] }

// Successor returns the job in c that continues the job with that key in active, or nil. It is the job with the same
// key, or the one that it was renamed to.
func (c *Config) Successor(active *Config, key string) *Job {
	if job := cmp.Or(c.Job(key), c.Renamed(key)); job != nil {
		return job
	}
	old := active.Job(key)
	if old == nil {
		return nil
	}
	// A rename can be reverted, or changed to yet another key.
	for _, former := range old.RenamedFrom {
		if job := cmp.Or(c.Job(former), c.Renamed(former)); job != nil {
			return job
		}
	}
	return nil
}

// Renames returns the former keys of each job that has any, by its current key.
func (c *Config) Renames() map[string][]string {
	renames := make(map[string][]string, len(c.renames))
	for _, job := range c.renames {
		renames[job.Key] = job.RenamedFrom
	}
	return renames
}

// MovedByRename reports each job that c renames a second time without listing its first key, if
// that would change the values of H in its schedule.
func (c *Config) MovedByRename(active *Config) (problems Problems) {
	for _, old := range active.Jobs {
		job := c.renames[old.Key]
		if job == nil || job.seed() == old.seed() {
			continue
		}
		moved := slices.ContainsFunc(job.Triggers, func(t *Trigger) bool {
			return slices.ContainsFunc(old.Triggers, func(was *Trigger) bool {
				return was.Schedule.String() == t.Schedule.String() && was.Schedule.Key() != t.Schedule.Key() &&
					strings.Contains(t.Schedule.String(), "H")
			})
		})
		if moved {
			keys := append(slices.Clone(old.RenamedFrom), old.Key)
			problems = append(problems, data.Problem{
				Pos:    job.Pos,
				Cause:  fmt.Sprintf("the H values in the schedule of %s are derived from the key %s, so this rename would change its times", quote(old.Key), quote(old.seed())),
				Remedy: "write renamed_from: [" + strings.Join(keys, ", ") + "]",
			})
		}
	}
	return problems
}
