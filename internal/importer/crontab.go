package importer

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// crontabReader converts a crontab.
type crontabReader struct {
	*conversion
	format Format
	// env and values hold the variables that are currently set. size is their approximate size in the output.
	env    orderedMap
	values map[string]string
	size   int
	// heading holds the comments at the start of the file. pending holds the comments for the next job.
	heading, pending []string
}

var assignment = lazyRegexp(`^("[^"=]+"|'[^'=]+'|[^\s=]+)\s*=\s*(.*?)\s*$`)

func (c *conversion) readCrontab(format Format, text string) {
	t := &crontabReader{conversion: c, format: format, values: map[string]string{}}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	entries := map[int]*entry{}
	var commands []string
	for i := 0; i < len(lines) && len(c.problems) < maxProblems && c.addSize(i+1, 0); i++ {
		lines[i] = strings.TrimLeft(lines[i], " \t")
		if e := t.firstPass(i+1, lines[i]); e != nil && c.addSize(e.line, jobCost) {
			entries[i] = e
			commands = append(commands, e.command)
		}
	}
	if len(c.problems) > 0 {
		return
	}
	names := nameCommands(commands)
	for i, line := range lines {
		if e := entries[i]; e != nil && c.addSize(e.line, t.size) {
			t.addJob(e, names[len(c.jobs)])
		} else if e == nil {
			t.secondPass(i+1, line)
		}
	}
	c.root.comments = append(t.heading, c.root.comments...)
	c.root.footer = trimBlank(t.pending)
	c.setLargePool()
}

// firstPass parses a line if it is a job. For supercronic it also reads variables, because they
// apply to the whole file.
func (t *crontabReader) firstPass(number int, line string) *entry {
	switch found := assignment().FindStringSubmatch(line); {
	case strings.TrimSpace(line) == "" || line[0] == '#':
	case t.rejectBinary(number, line):
	case found == nil:
		return t.readEntry(number, line)
	case t.format == Supercronic:
		t.assign(number, found[1], found[2])
	}
	return nil
}

// secondPass reads a line that is not a job.
func (t *crontabReader) secondPass(number int, line string) {
	switch {
	case strings.TrimSpace(line) == "":
		if len(t.pending) > 0 {
			t.pending = append(t.pending, "")
		}
		if len(t.jobs) == 0 { // Comments that a blank line separates from the first job describe the file.
			t.heading = append(t.heading, t.pending...)
			t.pending = nil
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
func (t *crontabReader) assign(line int, quotedName, quotedValue string) {
	name := unquote(quotedName)
	value := unquote(quotedValue)
	if name == "LOGNAME" && t.format != Supercronic {
		t.note(&t.root, line, "LOGNAME is left out, because cron does not let a crontab change it")
		return
	}
	if value == quotedValue && strings.IndexAny(value, `"'`) == 0 {
		t.note(&t.root, line, "the value of %s does not end with the quote that it starts with, so its quotes and any comment after them are part of it", name)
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
func (t *crontabReader) checkSetting(line int, name, value string) {
	switch name {
	case "CRON_TZ":
		t.checkZone(line, value)
	case "TZ":
		t.note(&t.root, line, "TZ is passed to the commands and does not change a schedule's zone; set timezone for that")
	}
	if t.format == Supercronic {
		return
	}
	switch name {
	case "CRON_TZ":
		t.noteOnce(line, "CRON_TZ is now timezone, as cronie reads it; Debian's and Ubuntu's cron ignore it, so remove timezone if you used one of those")
	case "MAILTO":
		t.todo(&t.root, line, "nothing is mailed to %s: output goes to the log and the history; for alerts, add a listener with plugin: mail", value)
	case "RANDOM_DELAY":
		if _, err := strconv.ParseUint(value, 10, 16); err != nil {
			t.reject(line, fmt.Sprintf("RANDOM_DELAY is %.80q", value), "give it a number of minutes")
		}
		t.noteOnce(line, "RANDOM_DELAY is now jitter, which picks a delay for each run; cronie keeps one delay until it restarts, and other crons ignore it")
	case "MAILFROM", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING", "CRON_WITHIN", "MLS_LEVEL", "XDG_SESSION_CLASS":
		t.note(&t.root, line, "%s is passed to the commands, but does not have the effect that some crons give it", name)
	}
}

func (t *crontabReader) addJob(e *entry, name string) {
	job := t.newJob(e.line, "", name)
	job.comments = t.pending
	t.pending = nil
	t.addSchedule(job, e.line, e.cronSchedule)
	t.checkUserColumn(job, e)
	if zone := t.values["CRON_TZ"]; zone != "" {
		job.set("timezone", text(zone))
	}
	job.set("command", literal(e.command))
	// This is never moved to defaults, so that a job added later gets the default shell.
	job.set("shell", listOf(literal(cmp.Or(t.values["SHELL"], "/bin/sh")), text("-c")))
	job.set("misfire", bareWord("skip"))
	if t.format == Supercronic || e.singleInstance {
		job.set("overlap", bareWord("skip"))
	} else {
		job.set("overlap", bareWord("allow"))
	}
	if t.format == Supercronic {
		t.noteOnce(e.line, "commands start in the config's folder, not in supercronic's; set dir if they rely on it")
	} else {
		t.addCronBehaviour(job, e)
	}
	t.env.addTo(job, "env")
}

const needsRoot = "to run a job as another user, the scheduler must run as root"

// addCronBehaviour adds the settings that match cron's behaviour and do not apply to supercronic.
func (t *crontabReader) addCronBehaviour(job *node, e *entry) {
	if e.user != "" {
		job.set("user", text(e.user))
		t.noteOnce(e.line, needsRoot)
		t.noteOnce(e.line, "a job whose user is the scheduler's inherits the scheduler's environment, but cron gave it a minimal one")
	} else {
		t.noteOnce(e.line, "jobs run as the scheduler's user, and start in that user's home")
		t.noteOnce(e.line, "commands inherit the scheduler's environment, but cron gave them a minimal one")
	}
	if e.stdin != "" {
		job.set("stdin", literal(e.stdin))
	}
	job.set("dir", t.workingDir(e))
	minutes, _ := strconv.Atoi(t.values["RANDOM_DELAY"])
	if delay := time.Duration(minutes) * time.Minute; delay > 0 && delay < e.minGap {
		job.set("jitter", bareWord(formatDuration(delay)))
	} else if delay > 0 {
		t.note(job, e.line, "RANDOM_DELAY is left out, because jitter must be less than the time between two runs")
	}
	if _, given := t.values["MAILTO"]; !given {
		t.noteOnce(e.line, "cron mailed output to the job's owner; here it goes to the log and the history")
	}
}
