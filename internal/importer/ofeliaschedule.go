package importer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

func (r *ofeliaReader) convertSchedule(job *ofeliaJob) {
	source := r.required(job, "schedule")
	value, known := r.resolve(job.out, source)
	zone, fields, hasZone := cutZonePrefix(strings.Fields(value))
	if known && len(fields) > 0 {
		r.addSchedule(job.out, source.line, r.parseSchedule(job.out, source.line, fields))
	} else if source.value != "" {
		r.todo(job.out, source.line, "this job has no schedule, and runs only on request; set cron")
	}
	if cron := job.out.get("cron"); cron != nil {
		if name, whole := r.variables.wholeName(source.value); whole {
			cron.value = "${" + r.declareVar(name, cron.value) + "}"
		} else if interval, found := strings.CutPrefix(cron.value, "@every "); found {
			*cron = node{kind: bare, key: "every", value: interval}
		}
	}
	if r.isTrue(job.out, job.last("run-on-startup")) {
		triggers := job.out.ensure("triggers")
		triggers.kind = list
		startup := new(node)
		startup.set("at", bareWord("startup"))
		triggers.children = append(triggers.children, startup)
	}
	switch {
	case hasZone:
		r.checkZone(source.line, zone)
		job.out.set("timezone", text(zone))
	case r.zone != nil:
		job.out.set("timezone", text(r.zone.value))
		if !r.zoneKnown {
			r.noteOnce(source.line, "Ofelia's time zone is assumed to be UTC, as in its image; if you gave it TZ or /etc/localtime, change timezone")
		}
	}
}

var endsWithYear = lazyRegexp(`^\d{4}`)

func (r *ofeliaReader) parseSchedule(job *node, line int, fields []string) (t cronSchedule) {
	var problem *schedule.Problem
	switch name := fields[0]; {
	case len(fields) == 1 && slices.Contains([]string{"@triggered", "@manual", "@none"}, name):
	case len(fields) == 2 && name == "@every":
		problem = t.addInterval(fields[1])
		r.noteOnce(line, "an interval continues across restarts, but Ofelia began it again at each start")
	case name[0] == '@' && !strings.EqualFold(name, "@reboot"):
		problem = t.add(fields...)
	case len(fields) == 5:
		t, problem = r.parseFiveFields(job, line, fields)
	case len(fields) == 6 && !endsWithYear().MatchString(fields[5]):
		t, problem = parseOfeliaCron(slices.Concat(fields, []string{"*"}))
	case len(fields) == 6 || len(fields) == 7:
		if len(fields) == 6 {
			fields = slices.Concat([]string{"0"}, fields)
		}
		t, problem = parseOfeliaCron(fields)
		r.noteExtension(job, line, "a year")
	default:
		problem = &schedule.Problem{
			Cause:  fmt.Sprintf("%.80q is not a valid Ofelia schedule", strings.Join(fields, " ")),
			Remedy: "write six fields that start with seconds, or a name such as @daily or @every 5m",
		}
	}
	if problem != nil {
		r.reject(line, problem.Cause, problem.Remedy)
	}
	if fields[0][0] != '@' && slices.ContainsFunc(fields, quartzOnly().MatchString) {
		r.noteExtension(job, line, "L, W, # or H")
	}
	return t
}

func (r *ofeliaReader) noteExtension(job *node, line int, what string) {
	if r.OfeliaVersion != OfeliaNetresearch {
		r.note(job, line, "only netresearch's Ofelia accepts %s in a schedule; mcuadros's did not run this job", what)
	}
}

// addInterval adds the interval of @every, which Ofelia counts in whole seconds.
func (t *cronSchedule) addInterval(text string) *schedule.Problem {
	given, err := time.ParseDuration(text)
	if err != nil || given <= 0 {
		return &schedule.Problem{Cause: fmt.Sprintf("%.80q is not a valid interval for @every", text), Remedy: "write hours, minutes or seconds, such as 24h or 1h30m"}
	}
	interval := max(time.Second, given.Truncate(time.Second))
	if interval != given {
		t.notes = append(t.notes, fmt.Sprintf("the interval is %s, because Ofelia counts whole seconds", formatDuration(interval)))
	}
	return t.add("@every", formatDuration(interval))
}

// parseFiveFields chooses between two meanings. In Ofelia 0.3 the first field is the second, and
// there is no weekday. In later versions the fields are those of a crontab.
func (r *ofeliaReader) parseFiveFields(job *node, line int, fields []string) (cronSchedule, *schedule.Problem) {
	standard, standardProblem := parseOfeliaCron(slices.Concat([]string{"0"}, fields, []string{"*"}))
	old, oldProblem := parseOfeliaCron(slices.Concat(fields, []string{"*", "*"}))
	source := strings.Join(fields, " ")
	versionKnown := r.OfeliaVersion != "" && r.OfeliaVersion != ofeliaOriginal
	switch {
	case r.OfeliaVersion == Ofelia03 || !versionKnown && standardProblem != nil && oldProblem == nil:
		r.note(job, line, "%q is read as in Ofelia 0.3, with seconds first, so it %s; in later versions, it %s", source, old.describe(nil), standard.describe(standardProblem))
		return old, oldProblem
	case versionKnown || oldProblem != nil:
		r.note(job, line, "%q is read as in a crontab, so it %s; in Ofelia 0.3, which has seconds first, it %s", source, standard.describe(nil), old.describe(oldProblem))
	default:
		r.todo(job, line, "check your version of Ofelia: %q is read as in 0.4 and netresearch's, where it %s; in 0.3, which has seconds first, it %s, and --ofelia-version 0.3 keeps that",
			source, standard.describe(nil), old.describe(oldProblem))
	}
	return standard, standardProblem
}

// describe says when the schedule runs, starting with a verb.
func (t *cronSchedule) describe(problem *schedule.Problem) string {
	if problem != nil {
		return "is invalid"
	}
	if len(t.crons) == 0 {
		return "never runs"
	}
	var phrases []string
	for _, cron := range t.crons {
		spec, _ := schedule.Parse(schedule.Fields{Cron: cron, Zone: time.UTC}) // add has validated it.
		phrases = append(phrases, strings.TrimSuffix(spec.Describe(), " (UTC)"))
	}
	return "runs " + strings.Join(phrases, " and ")
}

// parseOfeliaCron converts seven fields, from the second to the year.
func parseOfeliaCron(fields []string) (cronSchedule, *schedule.Problem) {
	fields = strings.Fields(strings.ReplaceAll(strings.Join(fields, " "), "?", "*"))
	days, both := normalizeDayFields(fields[1:6], "*", "*/1")
	t, problem := parseExtendedCron(slices.Concat(fields[:1], days, fields[6:]))
	if both && !slices.Equal(days, fields[1:6]) {
		t.notes = append(t.notes, "this runs if the day or the weekday matches, as in Ofelia 0.4 and netresearch's; with a step after *, Ofelia 0.3 needed both to match")
	}
	return t, problem
}
