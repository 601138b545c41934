package importer

import (
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// entry is a crontab's line for a job.
type entry struct {
	line int
	cronSchedule
	user, command, stdin string
	// singleInstance is set by the -s flag.
	singleInstance bool
}

var userName = lazyRegexp(`^\w[\w.@-]*\$?(:\w[\w.-]*)?$`)

// readEntry returns nil if the line is malformed.
func (t *crontabReader) readEntry(number int, line string) *entry {
	e := &entry{line: number}
	var problem *schedule.Problem
	if t.format == Supercronic {
		problem = e.readSupercronic(line)
	} else {
		problem = e.readCron(line, t.format == SystemCrontab)
	}
	// Trailing blanks matter only after a backslash.
	if trimmed := strings.TrimRight(e.command, " \t"); !strings.HasSuffix(trimmed, `\`) {
		e.command = trimmed
	}
	switch {
	case problem != nil:
		t.reject(number, problem.Cause, problem.Remedy)
	case strings.TrimSpace(e.command) == "" && t.format == SystemCrontab:
		t.reject(number, "this line has no command after its user", "add one, or "+useUserFormat)
	case strings.TrimSpace(e.command) == "":
		t.reject(number, "this line has no command", "add one after the schedule")
	default:
		return e
	}
	return nil
}

// cutFields splits up to n fields from the start of a line.
func cutFields(line string, n int) (fields []string, rest string) {
	for rest = line; len(fields) < n && rest != ""; {
		var field string
		field, rest = cutField(rest)
		fields = append(fields, field)
	}
	return fields, rest
}

func cutField(line string) (field, rest string) {
	end := strings.IndexAny(line, " \t")
	if end < 0 {
		return line, ""
	}
	return line[:end], strings.TrimLeft(line[end:], " \t")
}

// cutSchedule splits a name such as @daily, or else n fields, from the start of a line.
func cutSchedule(line string, n int) (fields []string, rest string, _ *schedule.Problem) {
	if strings.HasPrefix(line, "@") {
		n = 1
	}
	fields, rest = cutFields(line, n)
	switch taken := line[:len(line)-len(rest)]; {
	case strings.Contains(taken, "\x1b"):
		return nil, "", &schedule.Problem{Cause: "this line has a terminal's colour codes", Remedy: "import the file itself, or the output of crontab -l"}
	case strings.Contains(taken, "\u00a0"):
		return nil, "", &schedule.Problem{Cause: "this schedule has a non-breaking space, which cron does not treat as a space", Remedy: "type its spaces again"}
	case len(fields) < n:
		return nil, "", &schedule.Problem{
			Cause:  "this line is not a job, a variable or a comment",
			Remedy: "write five fields and a command, or NAME=value, or start it with #",
		}
	}
	return fields, rest, nil
}

// scheduleField matches text that starts with a weekday or year field.
var scheduleField = lazyRegexp(`^(\*|(?i:\?|\d|sun|mon|tue|wed|thu|fri|sat)(?i:[\d,/#L-]|sun|mon|tue|wed|thu|fri|sat)*([ \t]|$))`)

func (e *entry) readCron(line string, hasUser bool) *schedule.Problem {
	line, unlogged := strings.CutPrefix(line, "-")
	fields, rest, problem := cutSchedule(strings.TrimLeft(line, " \t"), 5)
	if problem != nil {
		return problem
	}
	e.cronSchedule, problem = parseVixieCron(fields)
	if problem != nil {
		return problem
	}
	if unlogged {
		e.notes = append(e.notes, "the - that kept this job out of cron's log is left out: every run is recorded")
	}
	if scheduleField().MatchString(rest) {
		return &schedule.Problem{Cause: "the schedule has more than five fields", Remedy: "remove one, or use import supercronic if this is a supercronic file"}
	}
	if hasUser && rest != "" {
		e.user, rest = cutField(rest)
		if !userName().MatchString(e.user) {
			return &schedule.Problem{Cause: fmt.Sprintf("%.80q is not a valid user name", e.user), Remedy: "add one, or " + useUserFormat}
		}
	}
	rest, problem = e.cutFlags(rest)
	if problem != nil {
		return problem
	}
	if option := dcronOption().FindString(rest); option != "" {
		e.notes = append(e.notes, fmt.Sprintf("%.80q only sets a variable here; if it was an option for dcron, rewrite it as the job's name, an every trigger or an after trigger", option))
	}
	e.readCommand(rest)
	return nil
}

var dcronOption = lazyRegexp(`^(ID|FREQ|AFTER)=\S+`)

// cutFlags reads the flags that cronie and the BSD crons allow before a command.
func (e *entry) cutFlags(line string) (rest string, _ *schedule.Problem) {
	var given []string
	for strings.HasPrefix(line, "-") {
		var field string
		field, line = cutField(line)
		if field == "-" || strings.Trim(field[1:], "nqs") != "" {
			remedy := "remove it: the flags before a command are -n, -q and -s"
			if e.user != "" {
				remedy += "; or " + useUserFormat
			}
			return "", &schedule.Problem{Cause: fmt.Sprintf("%.80q is not one of cron's flags", field), Remedy: remedy}
		}
		given = append(given, field)
	}
	flags := strings.Join(given, "")
	if strings.Contains(flags, "n") {
		e.notes = append(e.notes, "-n, which mails output only on failure, is left out; a listener on run.failed does that")
	}
	if strings.Contains(flags, "q") {
		e.notes = append(e.notes, "-q, which keeps this job out of cron's log, is left out: every run is recorded")
	}
	if strings.Contains(flags, "s") {
		e.singleInstance = true
		e.notes = append(e.notes, "-s, which allows one run at a time, is now overlap: skip")
	}
	return line, nil
}

// readCommand splits the rest of a line at its first unescaped %, as Debian's
// cron does. The command and its standard input have different escapes.
func (e *entry) readCommand(line string) {
	command := beforeInput().FindString(line)
	e.command = strings.NewReplacer(`\\`, `\`, `\%`, "%").Replace(command)
	if strings.Contains(command, `\\`) {
		e.notes = append(e.notes, `each \\ in this command is now \, as Debian's and Ubuntu's cron read it; other crons, such as cronie, keep both, so restore it if you used one of those`)
	}
	input := strings.TrimPrefix(line[len(command):], "%")
	e.stdin = strings.NewReplacer(`\%`, "%", "%", "\n").Replace(input)
	if e.stdin != "" && !strings.HasSuffix(e.stdin, "\n") {
		e.stdin += "\n"
	}
	if len(command) < len(line) {
		e.notes = append(e.notes, `cron ends a command at its first % and sends the rest as input, and so does this job; a plain % is written \% in a crontab`)
	}
}

var beforeInput = lazyRegexp(`^(\\.|[^%])*`)

// readSupercronic parses the longest schedule that the line starts with, as supercronic does.
func (e *entry) readSupercronic(line string) *schedule.Problem {
	if strings.HasPrefix(line, "@reboot") {
		return &schedule.Problem{Cause: "supercronic has no @reboot", Remedy: "use import crontab if the file is for cron"}
	}
	var problem *schedule.Problem
	for n := 7; n >= 5; n-- {
		fields, command, cutProblem := cutSchedule(line, n)
		if cutProblem != nil {
			problem = cutProblem
			continue
		}
		// A longer schedule had a mistake. Its last field must not become the command.
		if problem != nil && len(fields) > 1 && scheduleField().MatchString(command) {
			return problem
		}
		e.command = command
		if len(fields) == 1 {
			return e.add(fields...)
		}
		e.cronSchedule, problem = parseExtendedCron(fields)
		if problem == nil {
			return nil
		}
	}
	return problem
}
