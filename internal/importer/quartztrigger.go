package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// quartzTrigger is a trigger being read.
type quartzTrigger struct {
	*quartzReader
	job    *quartzJob
	source *element
	out    *node
	schedule.Fields
	zoneName string
}

func (q *quartzReader) readTrigger(e *element) {
	job := q.jobOf(e)
	key := q.keyOf(e, "")
	t := &quartzTrigger{quartzReader: q, job: job, source: e, out: &node{line: e.line}}
	t.out.comment(append(e.allComments(), commentLines(e.get("description").text)...)...)
	q.setName(t.out, job.names, key.group, key.name)

	problemsBefore := len(q.problems)
	switch e.name {
	case "cron":
		t.readCron()
	case "simple":
		t.readSimple()
	default:
		t.readCalendarInterval()
	}
	t.readBounds()
	fires := t.Cron != "" || t.Every != "" || t.At != ""
	if fires && len(q.problems) == problemsBefore {
		t.check()
	}
	t.write()
	q.noteUnread(t.out, e)
	if fires {
		job.triggers = append(job.triggers, t.out)
	} else {
		job.comment(t.out.comments...)
	}
}

func (t *quartzTrigger) readCron() {
	expression := t.required(t.source, "cron-expression")
	timing, problem := parseQuartzCron(expression.text)
	if problem != nil && expression.text != "" {
		t.reject(expression.line, problem.Cause, problem.Remedy)
	}
	for _, note := range timing.notes {
		t.note(t.out, expression.line, "%s", note)
	}
	t.Cron = cmp.Or(timing.crons...)
	if zone := t.source.get("time-zone"); zone.text != "" {
		t.zoneName = ianaName(zone.text)
		t.checkZone(zone.line, t.zoneName)
	}
}

// maxDuration is the largest time.Duration.
const maxDuration = time.Duration(math.MaxInt64)

func (t *quartzTrigger) readSimple() {
	repeats := t.integer(t.source.get("repeat-count"), 0, -1, math.MaxInt32-1)
	if repeats == 0 {
		if given := t.source.get("repeat-interval"); strings.Trim(given.text, "0") != "" {
			t.note(t.out, given.line, "repeat-interval is left out, because a trigger with no repeats fires once")
		}
		t.At = "startup"
		return
	}
	given := t.required(t.source, "repeat-interval")
	every, note := simpleInterval(t.integer(given, 1, 1, maxDuration.Milliseconds()))
	if note != "" {
		t.note(t.out, given.line, "%s", note)
	}
	t.Every = every
	t.Times = repeats + 1
}

// simpleInterval returns the every key of a simple trigger, and a note if it differs from the given interval.
func simpleInterval(milliseconds int64) (every, note string) {
	const least = 10 * time.Millisecond
	interval := time.Duration(milliseconds) * time.Millisecond
	if interval < least {
		note = fmt.Sprintf("the interval of %v is raised to the minimum of %v", interval, least)
	}
	return formatDuration(max(interval, least)), note
}

func (t *quartzTrigger) readCalendarInterval() {
	given := t.required(t.source, "repeat-interval")
	unit := t.source.get("repeat-interval-unit")
	t.Every = calendarInterval(t.integer(given, 1, 1, math.MaxInt32), cmp.Or(unit.text, "day"))
	if t.Every == "" {
		t.reject(unit.line, fmt.Sprintf("%s is %.80q", unit.name, unit.text), "write SECOND, MINUTE, HOUR, DAY, WEEK, MONTH or YEAR")
	}
}

// calendarInterval returns the every key for n of a unit, or "" if the unit is unknown.
func calendarInterval(n int64, unit string) string {
	switch name := strings.ToLower(unit); name {
	case "second", "minute", "hour":
		return fmt.Sprintf("%d%c", n, name[0])
	case "day", "week", "month", "year":
		if n > 1 {
			name += "s"
		}
		return fmt.Sprintf("%d %s", n, name)
	}
	return ""
}

const shortMonthNote = "after a short month, this returns to the start's day of the month, but Quartz stays on the earlier day"

func (t *quartzTrigger) readBounds() {
	t.Start = t.instant(t.source.get("start-time"))
	t.End = t.instant(t.source.get("end-time"))
	delay := t.source.get("start-time-seconds-in-future")
	if delay.text != "" && t.Start != "" {
		t.note(t.out, delay.line, "start-time is left out, because start-time-seconds-in-future overrides it")
		t.Start = ""
	}
	if seconds := t.integer(delay, 0, 0, math.MaxInt32); seconds > 0 {
		t.Start = "+" + formatDuration(time.Duration(seconds)*time.Second)
	}
	if strings.HasPrefix(t.Start, "+") || t.Start == "" && t.Every != "" {
		t.note(t.out, delay.line, "this counts from the trigger's first load, but Quartz counts from each load")
	}
	switch {
	case t.At != "":
		if t.End != "" {
			t.note(t.out, t.source.line, "the end %s is left out, because the trigger fires only once", t.End)
		}
		t.At = cmp.Or(t.Start, t.At)
		t.Start = ""
		t.End = ""
	case t.Every != "":
		t.Start = cmp.Or(t.Start, "now") // Quartz does not wait an interval first.
	}
}

// The layouts of an instant, with an offset and without.
const (
	withOffset = "2006-01-02T15:04:05.999Z07:00"
	localTime  = "2006-01-02T15:04:05.999"
)

// instant parses an xs:dateTime. A time with no offset is in the machine's zone, not the trigger's.
func (t *quartzTrigger) instant(e *element) string {
	if e.text == "" {
		return ""
	}
	if at, err := time.Parse(withOffset, e.text); err == nil {
		return at.Format(withOffset)
	}
	at, err := schedule.ParseTime(e.text, t.Local, t.Now)
	problem, explained := errors.AsType[schedule.Problem](err)
	switch startsWithDigit := '0' <= e.text[0] && e.text[0] <= '9'; {
	case explained && startsWithDigit:
		t.reject(e.line, e.name+": "+problem.Cause, problem.Remedy)
	case err != nil || !startsWithDigit:
		t.reject(e.line, fmt.Sprintf("%s is %.80q", e.name, e.text), "write a time such as 2027-03-01T09:00:00Z")
	case t.zoneName != "":
		t.note(t.out, e.line, "Quartz reads %s in its machine's time zone, which is assumed to be the same as this machine's", e.text)
		return at.In(t.Local).Format(withOffset)
	}
	return at.In(t.Local).Format(localTime)
}

// check validates the schedule and adds notes about it. It also makes an interval's end exclusive,
// as it is in Quartz.
func (t *quartzTrigger) check() {
	t.Zone = t.Local
	if zone, err := schedule.LoadZone(t.zoneName); err == nil {
		t.Zone = zone
	}
	spec, problems := schedule.Parse(t.Fields)
	if problems != nil {
		t.reject(t.source.line, problems[0].Cause, problems[0].Remedy)
		return
	}
	if start, _ := schedule.ParseTime(t.Start, t.Zone, t.Now); strings.Contains(t.Every, "month") && start.In(t.Zone).Day() > 28 {
		t.note(t.out, t.source.line, shortMonthNote)
	}
	times := spec.Bind(t.Now)
	if _, more := times.Next(t.Now.Add(-time.Millisecond)); !more {
		t.note(t.out, t.source.line, "all of this trigger's times are in the past, so it will not run")
		return
	}
	if start, err := schedule.ParseTime(t.Start, t.Zone, t.Now); err == nil && start.Before(t.Now.Add(-time.Second)) {
		t.noteOnce(t.source.line, "scheduled times before a trigger's first load do not run, but Quartz treats them as misfires")
	}
	if end, err := schedule.ParseTime(t.End, t.Zone, t.Now); err == nil && t.Every != "" && !spec.Relative() && t.End != t.Start {
		before := end.Add(-time.Millisecond)
		if _, fires := times.Next(before); fires {
			t.End = before.In(t.Zone).Format(withOffset)
		}
	}
}

// misfire returns the policy that matches the misfire instruction, or "" for the default.
func (t *quartzTrigger) misfire() string {
	e := t.source.get("misfire-instruction")
	repeats := t.source.name == "simple" && t.Every != ""
	policy, known := misfirePolicy(e.text, repeats, t.Times)
	if !known {
		t.reject(e.line, fmt.Sprintf("%.80q is not a misfire instruction", e.text), "write a Quartz instruction, such as MISFIRE_INSTRUCTION_SMART_POLICY or SmartPolicy")
	}
	return policy
}

// misfirePolicy returns the policy that matches a misfire instruction, or "" for the default.
// repeats is true for a simple trigger that repeats, and times is then its times key.
func misfirePolicy(instruction string, repeats bool, times int64) (policy string, known bool) {
	// Java's MISFIRE_INSTRUCTION_FIRE_NOW is .NET's FireNow.
	switch strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(instruction, "_", "")), "misfireinstruction") {
	case "", "smartpolicy":
		if repeats && times == 0 {
			policy = "skip"
		}
	case "ignoremisfirepolicy":
		policy = "fire-all"
	case "donothing", "reschedulenextwithexistingcount", "reschedulenextwithremainingcount":
		policy = "skip"
	case "fireoncenow":
		policy = "fire-once"
	case "firenow", "reschedulenowwithremainingrepeatcount":
		policy = "now-remaining-count"
	case "reschedulenowwithexistingrepeatcount":
		policy = "now-existing-count"
	default:
		return "", false
	}
	if strings.HasPrefix(policy, "now-") && !repeats {
		return "fire-once", true
	}
	return policy, true
}

func (t *quartzTrigger) write() {
	for _, field := range [][2]string{{"cron", t.Cron}, {"every", t.Every}, {"at", t.At}, {"start", t.Start}, {"end", t.End}, {"timezone", t.zoneName}} {
		if key, value := field[0], field[1]; key == "every" && value != "" {
			t.out.set(key, bareWord(value))
		} else if value != "" {
			t.out.set(key, text(value))
		}
	}
	if t.Times > 0 {
		t.out.set("times", number(t.Times))
	}
	if policy := t.misfire(); policy != "" {
		t.out.set("misfire", bareWord(policy))
	}
	if priority := t.source.get("priority"); priority.text != "" {
		t.out.set("priority", number(t.integer(priority, 0, math.MinInt32, math.MaxInt32)))
	}
	if calendar := t.source.get("calendar-name"); calendar.text != "" {
		t.out.set("exclude", text(t.calendar(calendar)))
	}
	t.readData(t.out, t.source, t.job.dataKeys)
}
