package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Warnings lists what is legal but seldom meant, as of now.
func (c *Config) Warnings(now time.Time) Problems {
	var found Problems
	for _, job := range c.Jobs {
		job.eachData(func(v *data.Value, _ data.Position) { found = append(found, shellWarnings(job, v)...) })
		if l := job.Listener; l != nil && !l.Match.isZero() && !slices.ContainsFunc(c.Jobs, l.Match.fitsJob) {
			found = append(found, Problem{Pos: l.matchPos, Cause: "this match fits no job in the config", Remedy: "check its names: each of its keys must fit"})
		}
		for _, t := range job.Triggers {
			for _, w := range t.Schedule.Warnings(now) {
				found = append(found, Problem{Pos: t.placeOf(w.Key), Cause: w.Cause, Remedy: w.Remedy})
			}
			if t.Calendar != "" && t.Schedule.Blocked(now) {
				found = append(found, Problem{
					Pos:    t.placeOf("exclude"),
					Cause:  fmt.Sprintf("if %s is first loaded now, the calendar %s excludes all its times", quote(job.Key+":"+t.Label()), quote(t.Calendar)),
					Remedy: blockedRemedy,
				})
			}
		}
	}
	return found.Merge(c.doubts)
}

func (t *Trigger) placeOf(key string) data.Position {
	if i := slices.IndexFunc(t.places, func(p place) bool { return p.key == key }); i >= 0 {
		return t.places[i].pos
	}
	return t.Pos
}

// checkComment warns of a cron whose 6#3 was typed as 6 #3.
func (p *parser) checkComment(cron *data.Value) {
	if !inFile(cron.Pos) {
		return
	}
	if comment, ok := p.documents[cron.Pos.File].Comments[cron]; ok && (len(comment) == 2 || comment[2] == ' ') {
		p.warn(cron.Pos, fmt.Sprintf("YAML reads %q after a space as a comment, so this cron is %s", comment[:2], quote(cron.Text)),
			"if it is part of the cron, remove the space before it")
	}
}

// doubtQuotes is for data, where curly quotes may be meant as part of the text.
func (p *parser) doubtQuotes(v *data.Value) {
	if curlyQuoted(v) {
		p.warn(v.Pos, curlyCause+", so they are part of this value", curlyRemedy+", or around them")
	}
}

func shellWarnings(job *Job, v *data.Value) (found Problems) {
	line := shellCommand(job, v)
	if line == nil {
		return nil
	}
	bare, closed := unquoted(line.Text)
	if !closed && !strings.Contains(line.Text, "\n") { // A here-document may hold any quote.
		found = append(found, Problem{
			Pos:    line.Pos,
			Cause:  "a quote in this command is never closed",
			Remedy: "close it; if the rest was lost at a #, which YAML reads as a comment, put the whole command in quotes",
		})
	}
	if strings.Contains(strings.ReplaceAll(bare, "||", ""), "|") && !strings.Contains(bare, "pipefail") && !namesPipefail(v.Get("shell")) && !isCase(bare) {
		found = append(found, Problem{
			Pos:    line.Pos,
			Cause:  "a pipeline fails only if its last command does, so this one can hide a failure",
			Remedy: "join the steps with && and a file, or give the command as [bash, -eo, pipefail, -c, …]",
		})
	}
	if i := strings.IndexAny(bare, curlyQuotes+"\u00a0"); i >= 0 {
		found = append(found, Problem{
			Pos:    line.Pos,
			Cause:  fmt.Sprintf("the shell takes %q for neither a quote nor a space", string([]rune(bare[i:])[0])),
			Remedy: "if the command was pasted, type its quotes and spaces again",
		})
	}
	return found
}

func namesPipefail(shell *data.Value) bool {
	return shell != nil && (strings.Contains(shell.Text, "pipefail") || slices.ContainsFunc(shell.Items, namesPipefail))
}

// isCase reports a case statement, whose patterns are joined by a | too.
func isCase(script string) bool { return slices.Contains(strings.Fields(script), "esac") }

// unquoted drops from a script what is quoted, escaped or a comment.
func unquoted(script string) (_ string, closed bool) {
	var bare strings.Builder
	var closer byte // What ends the stretch that is being dropped.
	for i := 0; i < len(script); i++ {
		switch c := script[i]; {
		case c == '\\' && (closer == 0 || closer == '"'):
			i++
		case closer != 0:
			if c == closer {
				closer = 0
				bare.WriteByte(' ')
			}
		case c == '"' || c == '\'':
			closer = c
		case c == '#' && (i == 0 || script[i-1] <= ' '):
			closer = '\n'
		default:
			bare.WriteByte(c)
		}
	}
	return bare.String(), closer == 0 || closer == '\n'
}
