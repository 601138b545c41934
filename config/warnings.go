package config

import (
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Warnings lists the settings that are valid but are probably mistakes, at the time now.
func (c *Config) Warnings(now time.Time) Problems {
	found := c.tokenWarnings()
	for _, job := range c.Jobs {
		if job.RunsCommand() {
			job.eachData(func(v *data.Value, _ data.Position) {
				found = append(found, shellWarnings(v, !job.inContainer)...)
				found = append(found, dataKeyWarnings(job, v)...)
				if !job.inContainer && len(job.EnvFiles) == 0 {
					found = append(found, loginEnvWarnings(v)...)
				}
			})
		}
		if l := job.Listener; l != nil && !l.Match.isZero() && !slices.ContainsFunc(c.Jobs, l.Match.matchesJob) {
			found = append(found, Problem{Pos: l.matchPos, Cause: "this match selects no job in the config", Remedy: "check the names; a job must match every key"})
		}
		for _, t := range job.Triggers {
			for _, w := range t.Schedule.Warnings(now) {
				found = append(found, Problem{Pos: t.positionOf(w.Key), Cause: w.Cause, Remedy: w.Remedy})
			}
			if t.Calendar != "" && t.Schedule.Blocked(now) {
				found = append(found, Problem{
					Pos:    t.positionOf("exclude"),
					Cause:  fmt.Sprintf("if %s is first loaded now, the calendar %s excludes all its times", quote(job.Key+":"+t.Label()), quote(t.Calendar)),
					Remedy: fullyExcludedRemedy,
				})
			}
		}
	}
	return found.Merge(c.warnings)
}

func (t *Trigger) positionOf(key string) data.Position {
	if i := slices.IndexFunc(t.keyPositions, func(p keyPosition) bool { return p.key == key }); i >= 0 {
		return t.keyPositions[i].pos
	}
	return t.Pos
}

// warnOfCronComment warns if the 6#3 of a cron expression was typed as 6 #3, which starts a YAML comment.
func (p *parser) warnOfCronComment(cron *data.Value) {
	if !inFile(cron.Pos) {
		return
	}
	if comment, ok := p.documents[cron.Pos.File].Comments[cron]; ok && (len(comment) == 2 || comment[2] == ' ') {
		p.warn(cron.Pos, fmt.Sprintf("YAML reads %q after a space as a comment, so this cron is %s", comment[:2], quote(cron.Text)),
			"if it is part of the cron, remove the space before it")
	}
}

// warnOfCurlyQuotes warns about a data value that starts with a curly quote. In data it may be
// intended, so it is not an error.
func (p *parser) warnOfCurlyQuotes(v *data.Value) {
	if startsWithCurlyQuote(v) {
		p.warn(v.Pos, curlyCause+", so they are part of this value", curlyRemedy+`, or put " around the whole value`)
	}
}
