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
	*quartz
	job    *quartzJob
	source *element
	out    *node
	schedule.Fields
	zoneName string
}

func (q *quartz) readTrigger(e *element) {
	job, key := q.jobOf(e), q.keyOf(e, "")
	t := &quartzTrigger{quartz: q, job: job, source: e, out: &node{line: e.line}}
	t.out.comment(append(e.allComments(), prose(e.get("description").text)...)...)
	q.address(t.out, job.names, key.group, key.name)

	faults := len(q.problems)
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
	if fires && len(q.problems) == faults {
		t.check()
	}
	t.write()
	q.leftOut(t.out, e)
	if fires {
		job.triggers = append(job.triggers, t.out)
	} else {
		job.comment(t.out.comments...)
	}
}

func (t *quartzTrigger) readCron() {
	expression := t.required(t.source, "cron-expression")
	timing, problem := quartzCron(expression.text)
	if problem != nil && expression.text != "" {
		t.refuse(expression.line, problem.Cause, problem.Remedy)
	}
	for _, note := range timing.notes {
		t.note(t.out, expression.line, "%s", note)
	}
	t.Cron = cmp.Or(timing.crons...)
	if zone := t.source.get("time-zone"); zone.text != "" {
		t.zoneName = ianaName(zone.text)
		t.zone(zone.line, t.zoneName)
	}
}

// longest is the longest time that a duration holds.
const longest = time.Duration(math.MaxInt64)

func (t *quartzTrigger) readSimple() {
	repeats := t.integer(t.source.get("repeat-count"), 0, -1, math.MaxInt32-1)
	if repeats == 0 {
		if given := t.source.get("repeat-interval"); strings.Trim(given.text, "0") != "" {
			t.note(t.out, given.line, "repeat-interval is left out, since a trigger with no repeats fires once")
		}
		t.At = "startup"
		return
	}
	given := t.required(t.source, "repeat-interval")
	interval := time.Duration(t.integer(given, 1, 1, longest.Milliseconds())) * time.Millisecond
	if least := 10 * time.Millisecond; interval < least {
		t.note(t.out, given.line, "the interval of %v is raised to %v, the shortest there is", interval, least)
		interval = least
	}
	t.Every, t.Times = elapsed(interval), repeats+1
}

func (t *quartzTrigger) readCalendarInterval() {
	given, unit := t.required(t.source, "repeat-interval"), t.source.get("repeat-interval-unit")
	name := strings.ToLower(cmp.Or(unit.text, "day"))
	switch n := t.integer(given, 1, 1, math.MaxInt32); name {
	case "second", "minute", "hour":
		t.Every = fmt.Sprintf("%d%c", n, name[0])
	case "day", "week", "month", "year":
		t.Every = fmt.Sprintf("%d %s", n, name)
		if n > 1 {
			t.Every += "s"
		}
	default:
		t.refuse(unit.line, fmt.Sprintf("%s is %.80q", unit.name, unit.text), "write SECOND, MINUTE, HOUR, DAY, WEEK, MONTH or YEAR")
	}
}

func (t *quartzTrigger) readBounds() {
	t.Start, t.End = t.instant(t.source.get("start-time")), t.instant(t.source.get("end-time"))
	delay := t.source.get("start-time-seconds-in-future")
	if delay.text != "" && t.Start != "" {
		t.note(t.out, delay.line, "start-time is left out, since start-time-seconds-in-future overrides it")
		t.Start = ""
	}
	if seconds := t.integer(delay, 0, 0, math.MaxInt32); seconds > 0 {
		t.Start = "+" + elapsed(time.Duration(seconds)*time.Second)
	}
	if strings.HasPrefix(t.Start, "+") || t.Start == "" && t.Every != "" {
		t.note(t.out, delay.line, "this counts from the trigger's first load, where Quartz counts from each load")
	}
	switch {
	case t.At != "":
		if t.End != "" {
			t.note(t.out, t.source.line, "the end %s is left out, since a single time has none", t.End)
		}
		t.At, t.Start, t.End = cmp.Or(t.Start, t.At), "", ""
	case t.Every != "":
		t.Start = cmp.Or(t.Start, "now") // Quartz does not wait an interval first.
	}
}

// The layouts of an instant, with an offset and without.
const (
	withOffset = "2006-01-02T15:04:05.999Z07:00"
	localTime  = "2006-01-02T15:04:05.999"
)

// instant reads an xs:dateTime. One with no offset is in the machine's zone, whatever the trigger's.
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
		t.refuse(e.line, e.name+": "+problem.Cause, problem.Remedy)
	case err != nil || !startsWithDigit:
		t.refuse(e.line, fmt.Sprintf("%s is %.80q", e.name, e.text), "write a time such as 2027-03-01T09:00:00Z")
	case t.zoneName != "":
		t.note(t.out, e.line, "Quartz reads %s in its machine's zone, which is taken to be this machine's", e.text)
		return at.In(t.Local).Format(withOffset)
	}
	return at.In(t.Local).Format(localTime)
}

// check has the schedule judged, and makes an interval's end exclusive, as Quartz's is.
func (t *quartzTrigger) check() {
	t.Zone = t.Local
	if zone, err := schedule.LoadZone(t.zoneName); err == nil {
		t.Zone = zone
	}
	spec, problems := schedule.Parse(t.Fields)
	if problems != nil {
		t.refuse(t.source.line, problems[0].Cause, problems[0].Remedy)
		return
	}
	if start, _ := schedule.ParseTime(t.Start, t.Zone, t.Now); strings.Contains(t.Every, "month") && start.In(t.Zone).Day() > 28 {
		t.note(t.out, t.source.line, "after a short month this returns to its start's date, where Quartz stays on the earlier one")
	}
	times := spec.Bind(t.Now)
	if _, more := times.Next(t.Now.Add(-time.Millisecond)); !more {
		t.note(t.out, t.source.line, "all its times are past, and none from before its first load will run")
		return
	}
	if start, err := schedule.ParseTime(t.Start, t.Zone, t.Now); err == nil && start.Before(t.Now.Add(-time.Second)) {
		t.noteOnce(t.source.line, "a time from before a trigger's first load does not run, where Quartz treats it as a misfire")
	}
	if end, err := schedule.ParseTime(t.End, t.Zone, t.Now); err == nil && t.Every != "" && !spec.Relative() && t.End != t.Start {
		before := end.Add(-time.Millisecond)
		if _, fires := times.Next(before); fires {
			t.End = before.In(t.Zone).Format(withOffset)
		}
	}
}

// misfire gives the policy that does what the instruction did, or nothing where that is our default.
func (t *quartzTrigger) misfire() string {
	e := t.source.get("misfire-instruction")
	// Java's MISFIRE_INSTRUCTION_FIRE_NOW is .NET's FireNow.
	instruction := strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(e.text, "_", "")), "misfireinstruction")
	simple, policy := t.source.name == "simple", ""
	switch instruction {
	case "", "smartpolicy":
		if simple && t.Every != "" && t.Times == 0 {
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
		t.refuse(e.line, fmt.Sprintf("%.80q is not a misfire instruction", e.text), "write one of Quartz's, such as MISFIRE_INSTRUCTION_SMART_POLICY or SmartPolicy")
	}
	if strings.HasPrefix(policy, "now-") && (!simple || t.Every == "") {
		return "fire-once"
	}
	return policy
}

func (t *quartzTrigger) write() {
	for _, field := range [][2]string{{"cron", t.Cron}, {"every", t.Every}, {"at", t.At}, {"start", t.Start}, {"end", t.End}, {"timezone", t.zoneName}} {
		if key, value := field[0], field[1]; key == "every" && value != "" {
			t.out.set(key, word(value))
		} else if value != "" {
			t.out.set(key, text(value))
		}
	}
	if t.Times > 0 {
		t.out.set("times", number(t.Times))
	}
	if policy := t.misfire(); policy != "" {
		t.out.set("misfire", word(policy))
	}
	if priority := t.source.get("priority"); priority.text != "" {
		t.out.set("priority", number(t.integer(priority, 0, math.MinInt32, math.MaxInt32)))
	}
	if calendar := t.source.get("calendar-name"); calendar.text != "" {
		t.out.set("exclude", text(t.calendar(calendar)))
	}
	t.readData(t.out, t.source, t.job.dataKeys)
}
