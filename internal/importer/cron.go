package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// The indexes of the day fields in a five-field expression.
const (
	dayField     = 2
	weekdayField = 4
)

// bounds is the range that * means in a field.
type bounds struct{ low, high int }

// boundsOf returns the range of a field in an expression of n fields. The year's range is arbitrary.
func boundsOf(field, n int) bounds {
	all := []bounds{{0, 59}, {0, 59}, {0, 23}, {1, 31}, {1, 12}, {0, 6}, {0, 999}}
	if n == 5 {
		field++
	}
	return all[field]
}

// cronSchedule is a cron expression from the source, converted to one or more Sidereal expressions.
type cronSchedule struct {
	// crons is empty if no date matches.
	crons []string
	// minGap is the shortest time between two runs, or 0.
	minGap time.Duration
	notes  []string
}

var stepPattern = lazyRegexp(`/\d+`)

// add validates and adds an expression in Sidereal's dialect. It first shortens steps that are too large.
func (t *cronSchedule) add(fields ...string) *schedule.Problem {
	source := strings.Join(fields, " ")
	if len(fields) >= 5 && len(fields) <= 7 {
		fields = t.shortenSteps(fields)
	}
	expression := strings.Join(fields, " ")
	spec, problems := schedule.Parse(schedule.Fields{Cron: expression, Zone: time.UTC})
	switch {
	case problems == nil:
		t.crons = append(t.crons, expression)
		t.minGap = spec.MinGap()
	case strings.HasPrefix(problems[0].Cause, "no date matches"): // A common way to switch a job off.
		t.notes = append(t.notes, fmt.Sprintf("no date matches %q, so it is left out", source))
	default:
		return &problems[0]
	}
	return nil
}

// shortenSteps caps each step at the size of its field. Other crons accept a larger step, and
// match only the first value.
func (t *cronSchedule) shortenSteps(fields []string) []string {
	fields = slices.Clone(fields)
	for i, field := range fields {
		b := boundsOf(i, len(fields))
		span := b.high - b.low + 1
		fields[i] = stepPattern().ReplaceAllStringFunc(field, func(step string) string {
			if n, _ := strconv.Atoi(step[1:]); n > span {
				return "/" + strconv.Itoa(span)
			}
			return step
		})
		if fields[i] != field {
			t.notes = append(t.notes, fmt.Sprintf("the step of %s is larger than the field's range, so it matches only the first value; for a fixed interval, use every", field))
		}
	}
	return fields
}

// addSchedule adds the schedule's triggers and notes to a job.
func (c *conversion) addSchedule(job *node, line int, t cronSchedule) {
	for _, note := range t.notes {
		c.note(job, line, "%s", note)
	}
	switch {
	case len(t.crons) == 1 && strings.EqualFold(t.crons[0], "@reboot"):
		job.set("at", bareWord("startup"))
		c.note(job, line, "this runs each time the scheduler starts, but @reboot ran only after the machine booted")
	case len(t.crons) == 1:
		job.set("cron", text(t.crons[0]))
	case len(t.crons) > 1:
		triggers := job.set("triggers", listOf())
		for i, expression := range t.crons {
			trigger := new(node)
			trigger.set("name", bareWord([]string{"by-date", "by-weekday"}[i]))
			trigger.set("cron", text(expression))
			triggers.children = append(triggers.children, trigger)
		}
	}
}

var (
	randomPick = lazyRegexp(`(\w*)~(\w*)`)
	valueRange = lazyRegexp(`(\w+)-(\w+)`)
	// quartzOnly matches the items L, W, H and #, which neither cron nor Kubernetes has.
	quartzOnly = lazyRegexp(`(?i)#|(^|,)(H|L|LW|\d+[LW]|[a-z]{3}L)($|[,(/-])`)
	// notInVixie matches a ?, and a step with no range before it.
	notInVixie = lazyRegexp(`\?|(^|,)\w+/`)
)

// valueOf reads a number, or the name of a month or a weekday.
func valueOf(item string) (int, bool) {
	if n, err := strconv.Atoi(item); err == nil {
		return n, true
	}
	name := strings.ToLower(item[:min(3, len(item))])
	if i := slices.Index(strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec"), name); i >= 0 {
		return i + 1, true
	}
	i := slices.Index(strings.Fields("sun mon tue wed thu fri sat"), name)
	return i, i >= 0
}

// noteWrappedRanges adds a note for each range that ends before it starts. Only Quartz and
// Sidereal wrap such a range around.
func (t *cronSchedule) noteWrappedRanges(fields []string) {
	for _, found := range valueRange().FindAllStringSubmatch(strings.Join(fields, " "), -1) {
		from, fromOK := valueOf(found[1])
		to, toOK := valueOf(found[2])
		if fromOK && toOK && to < from {
			t.notes = append(t.notes, fmt.Sprintf("the range %s wraps around in Sidereal, but matches nothing in most crons", found[0]))
		}
	}
}

func (t *cronSchedule) noteExtension(field string) {
	t.notes = append(t.notes, fmt.Sprintf("%s is not standard in this format, so the job may not have run at these times; check them with sidereal next", field))
}

// parseVixieCron converts a standard five-field expression. Only cronie's random ranges, such as
// 0~30, need rewriting.
func parseVixieCron(fields []string) (t cronSchedule, _ *schedule.Problem) {
	fields = slices.Clone(fields)
	t.noteWrappedRanges(fields)
	for i, field := range fields {
		if i == weekdayField && strings.Contains(field, "#") {
			t.notes = append(t.notes, fmt.Sprintf("%s selects one week of the month in Sidereal, but Debian's and Ubuntu's cron ignore the # and run the job every week", field))
		} else if quartzOnly().MatchString(field) || notInVixie().MatchString(field) {
			t.noteExtension(field)
		}
		b := boundsOf(i, 5)
		fields[i] = randomPick().ReplaceAllStringFunc(field, func(pick string) string {
			from, to, _ := strings.Cut(pick, "~")
			t.notes = append(t.notes, fmt.Sprintf("%s is now H, which derives a fixed value from the job's name instead of a random one at each load", pick))
			return fmt.Sprintf("H(%s-%s)", cmp.Or(from, strconv.Itoa(b.low)), cmp.Or(to, strconv.Itoa(b.high)))
		})
	}
	problem := t.add(fields...)
	return t, problem
}

// normalizeDayFields rewrites five fields from a dialect in which */2 counts as restricting a day
// field. Only the spellings in wildcards leave a field unrestricted. It reports whether both day
// fields are restricted, in which case a day matches if either field does.
func normalizeDayFields(fields []string, wildcards ...string) ([]string, bool) {
	fields = slices.Clone(fields)
	both := true
	for _, i := range []int{dayField, weekdayField} {
		if slices.ContainsFunc(strings.Split(fields[i], ","), func(item string) bool { return slices.Contains(wildcards, item) }) {
			fields[i] = "*"
			both = false
		}
	}
	if both {
		fields[dayField] = strings.Replace(fields[dayField], "*/", "1-31/", 1)
		fields[weekdayField] = strings.Replace(fields[weekdayField], "*/", "0-6/", 1)
	}
	return fields, both
}

// parseKubernetesCron converts a CronJob's schedule, without its zone prefix.
func parseKubernetesCron(fields []string) (t cronSchedule, _ *schedule.Problem) {
	switch {
	case len(fields) > 0 && fields[0][0] == '@' && !strings.EqualFold(fields[0], "@reboot"):
	case len(fields) == 5:
		t.noteWrappedRanges(fields)
		for _, field := range fields {
			if quartzOnly().MatchString(field) {
				t.noteExtension(field)
			}
		}
		fields, _ = normalizeDayFields(strings.Fields(strings.ReplaceAll(strings.Join(fields, " "), "?", "*")), "*", "*/1")
	default:
		return t, &schedule.Problem{Cause: fmt.Sprintf("%.80q is not a valid CronJob schedule", strings.Join(fields, " ")), Remedy: "write five fields, or a name such as @daily"}
	}
	problem := t.add(fields...)
	return t, problem
}

// parseExtendedCron converts five fields, six with a year at the end, or seven with seconds at the start as well.
func parseExtendedCron(fields []string) (t cronSchedule, _ *schedule.Problem) {
	t.noteWrappedRanges(fields)
	second := "0"
	year := "*"
	if len(fields) == 7 {
		second, fields = fields[0], fields[1:]
	}
	if len(fields) == 6 {
		year = fields[5]
	}
	fields, both := normalizeDayFields(fields[:5], "*", "?")
	if second == "0" && year == "*" {
		problem := t.add(fields...)
		return t, problem
	}
	add := func(day, weekday string) *schedule.Problem {
		long := []string{second, fields[0], fields[1], day, fields[3], weekday}
		if year != "*" {
			long = append(long, year)
		}
		return t.add(long...)
	}
	var byDate, byWeekday *schedule.Problem
	if both || fields[weekdayField] == "*" {
		byDate = add(fields[dayField], "?")
	}
	if fields[weekdayField] != "*" {
		byWeekday = add("?", nameWeekdays(fields[weekdayField]))
	}
	return t, cmp.Or(byDate, byWeekday)
}

var (
	wholeWeek      = lazyRegexp(`\b0+-0*7\b`)
	weekdayNumbers = lazyRegexp(`[/#]?\d+`)
)

// nameWeekdays replaces weekday numbers with names. In an expression with a ?, the numbers would
// be read as Quartz's, which start at 1.
func nameWeekdays(field string) string {
	return weekdayNumbers().ReplaceAllStringFunc(wholeWeek().ReplaceAllString(field, "0-6"), func(item string) string {
		if n, err := strconv.Atoi(item); err == nil && n <= 7 {
			return strings.ToUpper(time.Weekday(n % 7).String()[:3])
		}
		return item
	})
}

var steppedName = lazyRegexp(`([A-Za-z]{3})/\d+`)

// parseQuartzCron reads six or seven fields, seconds first.
func parseQuartzCron(expression string) (t cronSchedule, _ *schedule.Problem) {
	if plain := steppedName().ReplaceAllString(expression, "$1"); plain != expression {
		t.notes = append(t.notes, fmt.Sprintf("Quartz for Java ignores a step after a name, so the step in %q is left out", expression))
		expression = plain
	}
	fields := strings.Fields(expression)
	if len(fields) != 6 && len(fields) != 7 {
		return t, &schedule.Problem{Cause: fmt.Sprintf("%.80q is not a Quartz expression", expression), Remedy: "write six or seven fields, starting with seconds"}
	}
	problem := t.add(fields...)
	return t, problem
}

// cutZonePrefix splits a TZ= or CRON_TZ= prefix from a schedule's fields.
func cutZonePrefix(fields []string) (zone string, rest []string, found bool) {
	if len(fields) == 0 || !strings.HasPrefix(fields[0], "TZ=") && !strings.HasPrefix(fields[0], "CRON_TZ=") {
		return "", fields, false
	}
	_, zone, _ = strings.Cut(fields[0], "=")
	return zone, fields[1:], true
}

// checkZone checks a zone's IANA name.
func (c *conversion) checkZone(line int, name string) {
	_, err := schedule.LoadZone(name)
	if problem, ok := errors.AsType[schedule.Problem](err); ok {
		c.reject(line, problem.Cause, problem.Remedy)
	}
}
