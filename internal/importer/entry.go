package importer

import (
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// entry is a crontab's line for a job.
type entry struct {
	line int
	timing
	user, command, stdin string
}

var userName = pattern(`^\w[\w.@-]*\$?(:\w[\w.-]*)?$`)

// readEntry returns nil if the line is malformed.
func (t *crontab) readEntry(number int, line string) *entry {
	e := &entry{line: number}
	var problem *schedule.Problem
	if t.format == Supercronic {
		problem = e.readSupercronic(line)
	} else {
		problem = e.readCron(line, t.format == SystemCrontab)
	}
	// Only a backslash gives a last blank a meaning.
	if trimmed := strings.TrimRight(e.command, " \t"); !strings.HasSuffix(trimmed, `\`) {
		e.command = trimmed
	}
	switch {
	case problem != nil:
		t.refuse(number, problem.Cause, problem.Remedy)
	case strings.TrimSpace(e.command) == "" && t.format == SystemCrontab:
		t.refuse(number, "this line has no command after its user", "add one, or use import crontab for a file with no user column")
	case strings.TrimSpace(e.command) == "":
		t.refuse(number, "this line has no command", "add one after the schedule")
	default:
		return e
	}
	return nil
}

// cutFields takes up to n fields off a line.
func cutFields(line string, n int) (fields []string, rest string) {
	for rest = line; len(fields) < n && rest != ""; {
		end := strings.IndexAny(rest+" ", " \t")
		fields, rest = append(fields, rest[:end]), strings.TrimLeft(rest[end:], " \t")
	}
	return fields, rest
}

// cutSchedule takes a name such as @daily off a line, or else n fields.
func cutSchedule(line string, n int) (fields []string, rest string, _ *schedule.Problem) {
	if strings.HasPrefix(line, "@") {
		n = 1
	}
	if fields, rest = cutFields(line, n); len(fields) < n {
		return nil, "", &schedule.Problem{
			Cause:  "this line is not a job, a variable or a comment",
			Remedy: "write five fields and a command, or NAME=value, or start it with #",
		}
	}
	return fields, rest, nil
}

func (e *entry) readCron(line string, hasUser bool) *schedule.Problem {
	line, unlogged := strings.CutPrefix(line, "-")
	fields, rest, problem := cutSchedule(strings.TrimLeft(line, " \t"), 5)
	if problem != nil {
		return problem
	}
	if e.timing, problem = vixie(fields); problem != nil {
		return problem
	}
	if unlogged {
		e.notes = append(e.notes, "the - that kept this job out of cron's log is left out: every run is on record")
	}
	switch next, after := cutFields(rest, 1); {
	case len(next) == 0:
	case rest[0] == '*' || next[0] == "?":
		return &schedule.Problem{Cause: "the schedule has more than five fields", Remedy: "remove one, or use import supercronic if the file is for that"}
	case hasUser && !userName().MatchString(next[0]):
		return &schedule.Problem{Cause: fmt.Sprintf("%.80q is not a user's name", next[0]), Remedy: "add one, or use import crontab for a file with no user column"}
	case hasUser:
		e.user, rest = next[0], after
	case next[0] == "root":
		e.notes = append(e.notes, "this command starts with root; if that is its user, use import system-crontab")
	}
	if option, after := cutFields(rest, 1); len(option) > 0 && option[0] == "-n" {
		rest, e.notes = after, append(e.notes, "-n, which mails output only on failure, is left out; a listener on run.failed does that")
	}
	e.command, e.stdin = splitInput(rest)
	return nil
}

// splitInput ends a command at its first unescaped %. The rest is its input, with a line break for each later one.
func splitInput(line string) (command, input string) {
	var parts []string
	var part strings.Builder
	for i := 0; i < len(line); i++ {
		switch {
		case line[i] == '%':
			parts = append(parts, part.String())
			part.Reset()
			continue
		case strings.HasPrefix(line[i:], `\%`):
			i++
		case strings.HasPrefix(line[i:], `\\`):
			part.WriteByte('\\')
			i++
		}
		part.WriteByte(line[i])
	}
	parts = append(parts, part.String())
	if input = strings.Join(parts[1:], "\n"); input != "" && !strings.HasSuffix(input, "\n") {
		input += "\n"
	}
	return parts[0], input
}

// readSupercronic takes the longest schedule that the line starts with, as supercronic does.
func (e *entry) readSupercronic(line string) (problem *schedule.Problem) {
	if strings.HasPrefix(line, "@reboot") {
		return &schedule.Problem{Cause: "supercronic has no @reboot", Remedy: "use import crontab if the file is for cron"}
	}
	for n := 7; n >= 5; n-- {
		var fields []string
		switch fields, e.command, problem = cutSchedule(line, n); {
		case problem != nil:
		case len(fields) == 1:
			return e.add(fields...)
		default:
			if e.timing, problem = supercronic(fields); problem == nil {
				return nil
			}
		}
	}
	return problem
}
