package importer

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// crontab is a crontab being read.
type crontab struct {
	*conversion
	format Format
	// env and values hold the variables in force, and size is what writing them takes.
	env    table
	values map[string]string
	size   int
	// heading holds the comments that start the file, and pending those that wait for the next job.
	heading, pending []string
}

var assignment = pattern(`^("[^"=]+"|'[^'=]+'|[^\s=]+)\s*=\s*(.*?)\s*$`)

func (c *conversion) readCrontab(format Format, text string) {
	t := &crontab{conversion: c, format: format, values: map[string]string{}}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	entries := map[int]*entry{}
	var commands []string
	for i := 0; i < len(lines) && len(c.problems) < maxProblems && c.spend(i+1, 0); i++ {
		lines[i] = strings.TrimLeft(lines[i], " \t")
		if e := t.firstPass(i+1, lines[i]); e != nil && c.spend(e.line, jobCost) {
			entries[i], commands = e, append(commands, e.command)
		}
	}
	if len(c.problems) > 0 {
		return
	}
	names := nameCommands(commands)
	for i, line := range lines {
		if e := entries[i]; e != nil && c.spend(e.line, t.size) {
			t.addJob(e, names[len(c.jobs)])
		} else if e == nil {
			t.secondPass(i+1, line)
		}
	}
	c.top.comments, c.top.footer = append(t.heading, c.top.comments...), trimBlank(t.pending)
	c.unlimited()
}

// firstPass reads a line if it is a job. Under supercronic it reads variables
// too, since they hold for the whole file.
func (t *crontab) firstPass(number int, line string) *entry {
	switch found := assignment().FindStringSubmatch(line); {
	case strings.TrimSpace(line) == "" || line[0] == '#':
	case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
		t.refuse(number, "this line is not UTF-8 text", "save the file as UTF-8")
	case found == nil:
		return t.readEntry(number, line)
	case t.format == Supercronic:
		t.assign(number, found[1], found[2])
	}
	return nil
}

// secondPass reads a line that is not a job.
func (t *crontab) secondPass(number int, line string) {
	switch {
	case strings.TrimSpace(line) == "":
		if len(t.pending) > 0 {
			t.pending = append(t.pending, "")
		}
		if len(t.jobs) == 0 { // What stands apart from the first job is about the file.
			t.heading, t.pending = append(t.heading, t.pending...), nil
		}
	case line[0] == '#':
		t.pending = append(t.pending, line)
	case t.format != Supercronic:
		found := assignment().FindStringSubmatch(line)
		t.assign(number, found[1], found[2])
	}
}

func trimBlank(lines []string) []string {
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

func unquote(s string) string {
	if len(s) > 1 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		return s[1 : len(s)-1]
	}
	return s
}

// assign sets a variable. Its name and value may be in quotes.
func (t *crontab) assign(line int, quotedName, quotedValue string) {
	name := unquote(quotedName)
	value := unquote(quotedValue)
	if name == "LOGNAME" && t.format != Supercronic {
		t.note(&t.top, line, "LOGNAME is left out, since cron does not let a crontab change it")
		return
	}
	if value == quotedValue && strings.IndexAny(value, `"'`) == 0 {
		t.note(&t.top, line, "the value of %s does not end with the quote that it starts with, so its quotes and any comment after them are part of it", name)
	}
	t.env.put(name, literal(value))
	if old, known := t.values[name]; known {
		t.size -= len(old)
	} else {
		t.size += len(name) + partCost
	}
	t.values[name] = value
	t.size += len(value)
	if value != "" {
		t.checkSetting(line, name, value)
	}
}

// checkSetting checks a variable that changes what cron itself does.
func (t *crontab) checkSetting(line int, name, value string) {
	switch name {
	case "CRON_TZ":
		t.zone(line, value)
	case "TZ":
		t.note(&t.top, line, "TZ is passed to the commands and does not change a schedule's zone; set timezone for that")
	}
	if t.format == Supercronic {
		return
	}
	switch name {
	case "CRON_TZ":
		t.noteOnce(line, "CRON_TZ is now timezone, as cronie reads it; Debian's and Ubuntu's cron ignore it, so remove timezone if yours did")
	case "MAILTO":
		t.todo(&t.top, line, "nothing is mailed to %s: output goes to the log and the history; for alerts, add a listener with plugin: mail", value)
	case "RANDOM_DELAY":
		if _, err := strconv.ParseUint(value, 10, 16); err != nil {
			t.refuse(line, fmt.Sprintf("RANDOM_DELAY is %.80q", value), "give it a number of minutes")
		}
		t.noteOnce(line, "RANDOM_DELAY is now jitter, which picks a delay for each run; cronie keeps one delay until it restarts, and other crons ignore it")
	case "MAILFROM", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING", "CRON_WITHIN", "MLS_LEVEL", "XDG_SESSION_CLASS":
		t.note(&t.top, line, "%s is passed to the commands, but does not have the effect that some crons give it", name)
	}
}

func (t *crontab) addJob(e *entry, name string) {
	job := t.newJob(e.line, "", name)
	job.comments = t.pending
	t.pending = nil
	t.schedule(job, e.line, e.timing)
	t.checkUserColumn(job, e)
	if zone := t.values["CRON_TZ"]; zone != "" {
		job.set("timezone", text(zone))
	}
	job.set("command", literal(e.command))
	// This is never moved to defaults, so that a job added later gets the default shell.
	job.set("shell", listOf(literal(cmp.Or(t.values["SHELL"], "/bin/sh")), text("-c")))
	job.set("misfire", word("skip"))
	if t.format == Supercronic || e.singleInstance {
		job.set("overlap", word("skip"))
	} else {
		job.set("overlap", word("allow"))
	}
	if t.format == Supercronic {
		t.noteOnce(e.line, "commands start in the config's folder, not in supercronic's; set dir if they rely on it")
	} else {
		t.asCron(job, e)
	}
	t.env.addTo(job, "env")
}

const needsRoot = "a job runs as its user only if the scheduler runs as that user or as root"

// asCron adds what cron does and supercronic does not.
func (t *crontab) asCron(job *node, e *entry) {
	if e.user != "" {
		job.set("user", text(e.user))
		t.noteOnce(e.line, needsRoot)
		t.noteOnce(e.line, "a job whose user is the scheduler's inherits the scheduler's environment, where cron gave it a minimal one")
	} else {
		t.noteOnce(e.line, "jobs run as the scheduler's user, and start in that user's home")
		t.noteOnce(e.line, "commands inherit the scheduler's environment, where cron gave them a minimal one")
	}
	if e.stdin != "" {
		job.set("stdin", literal(e.stdin))
	}
	job.set("dir", t.workingDir(e))
	minutes, _ := strconv.Atoi(t.values["RANDOM_DELAY"])
	if delay := time.Duration(minutes) * time.Minute; delay > 0 && delay < e.gap {
		job.set("jitter", word(elapsed(delay)))
	} else if delay > 0 {
		t.note(job, e.line, "RANDOM_DELAY is left out, since jitter must be less than the time between two runs")
	}
	if _, given := t.values["MAILTO"]; !given {
		t.noteOnce(e.line, "cron mailed output to the job's owner; here it goes to the log and the history")
	}
}
