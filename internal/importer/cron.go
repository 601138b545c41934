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

// The places of the fields in a crontab's five.
const (
	dayField     = 2
	weekdayField = 4
)

// bounds are the values that * stands for in a field.
type bounds struct{ low, high int }

// boundsOf gives those of a field of an expression of n fields. The year has none that matter.
func boundsOf(field, n int) bounds {
	all := []bounds{{0, 59}, {0, 59}, {0, 23}, {1, 31}, {1, 12}, {0, 6}, {0, 999}}
	if n == 5 {
		field++
	}
	return all[field]
}

// timing is a source's cron expression, as one or more of ours.
type timing struct {
	// crons is empty if no date matches.
	crons []string
	// gap is the least time between two runs, or 0.
	gap   time.Duration
	notes []string
}

var stepPattern = pattern(`/\d+`)

// add takes an expression in our dialect, but for the size of its steps.
func (t *timing) add(fields ...string) *schedule.Problem {
	source := strings.Join(fields, " ")
	if len(fields) >= 5 && len(fields) <= 7 {
		fields = t.shortenSteps(fields)
	}
	expression := strings.Join(fields, " ")
	spec, problems := schedule.Parse(schedule.Fields{Cron: expression, Zone: time.UTC})
	switch {
	case problems == nil:
		t.crons, t.gap = append(t.crons, expression), spec.MinGap()
	case strings.HasPrefix(problems[0].Cause, "no date matches"): // A common way to switch a job off.
		t.notes = append(t.notes, fmt.Sprintf("no date matches %q, so it is left out", source))
	default:
		return &problems[0]
	}
	return nil
}

// shortenSteps gives the meaning that others give to a step that is longer than its field.
func (t *timing) shortenSteps(fields []string) []string {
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
			t.notes = append(t.notes, fmt.Sprintf("the step of %s is longer than its field, so it has only ever matched its first value; for even gaps use every", field))
		}
	}
	return fields
}

// schedule gives a job its triggers.
func (c *conversion) schedule(job *node, line int, t timing) {
	for _, note := range t.notes {
		c.note(job, line, "%s", note)
	}
	switch {
	case len(t.crons) == 1 && strings.EqualFold(t.crons[0], "@reboot"):
		job.set("at", word("startup"))
		c.note(job, line, "this runs each time the scheduler starts, where @reboot ran only after the machine booted")
	case len(t.crons) == 1:
		job.set("cron", text(t.crons[0]))
	case len(t.crons) > 1:
		triggers := job.set("triggers", listOf())
		for i, expression := range t.crons {
			trigger := new(node)
			trigger.set("name", word([]string{"by-date", "by-weekday"}[i]))
			trigger.set("cron", text(expression))
			triggers.children = append(triggers.children, trigger)
		}
	}
}

var (
	randomPick = pattern(`(\w*)~(\w*)`)
	valueRange = pattern(`(\w+)-(\w+)`)
	// quartzOnly matches the items L, W, H and #, which neither cron nor Kubernetes has.
	quartzOnly = pattern(`(?i)#|(^|,)(H|L|LW|\d+[LW]|[a-z]{3}L)($|[,(/-])`)
	// notInVixie matches a ?, and a step with no range before it.
	notInVixie = pattern(`\?|(^|,)\w+/`)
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

// noteWrappedRanges notes each range that ends before it starts. Only Quartz reads one as we do.
func (t *timing) noteWrappedRanges(fields []string) {
	for _, found := range valueRange().FindAllStringSubmatch(strings.Join(fields, " "), -1) {
		from, fromOK := valueOf(found[1])
		to, toOK := valueOf(found[2])
		if fromOK && toOK && to < from {
			t.notes = append(t.notes, fmt.Sprintf("the range %s wraps round here, where most crons match nothing for it", found[0]))
		}
	}
}

func (t *timing) noteExtension(field string) {
	t.notes = append(t.notes, fmt.Sprintf("%s is not standard in this format, so the job may not have run at these times; check them with sidereal next", field))
}

// vixie reads the five fields of cron itself, which are ours but for cronie's random picks.
func vixie(fields []string) (t timing, _ *schedule.Problem) {
	fields = slices.Clone(fields)
	t.noteWrappedRanges(fields)
	for i, field := range fields {
		if i == weekdayField && strings.Contains(field, "#") {
			t.notes = append(t.notes, fmt.Sprintf("%s picks one week of the month here, where Debian's and Ubuntu's cron ignore the # and run the job every week", field))
		} else if quartzOnly().MatchString(field) || notInVixie().MatchString(field) {
			t.noteExtension(field)
		}
		b := boundsOf(i, 5)
		fields[i] = randomPick().ReplaceAllStringFunc(field, func(pick string) string {
			from, to, _ := strings.Cut(pick, "~")
			t.notes = append(t.notes, fmt.Sprintf("%s is now H, which picks its value from the job's name, not anew at each load", pick))
			return fmt.Sprintf("H(%s-%s)", cmp.Or(from, strconv.Itoa(b.low)), cmp.Or(to, strconv.Itoa(b.high)))
		})
	}
	problem := t.add(fields...)
	return t, problem
}

// eitherDay rewrites five fields from a dialect in which */2 restricts a day
// field, and only the given spellings leave it open. It reports whether both
// day fields are restricted, so that either may match.
func eitherDay(fields []string, open ...string) ([]string, bool) {
	fields, both := slices.Clone(fields), true
	for _, i := range []int{dayField, weekdayField} {
		if slices.ContainsFunc(strings.Split(fields[i], ","), func(item string) bool { return slices.Contains(open, item) }) {
			fields[i], both = "*", false
		}
	}
	if both {
		fields[dayField] = strings.Replace(fields[dayField], "*/", "1-31/", 1)
		fields[weekdayField] = strings.Replace(fields[weekdayField], "*/", "0-6/", 1)
	}
	return fields, both
}

// kubernetes reads a CronJob's schedule, less any zone.
func kubernetes(fields []string) (t timing, _ *schedule.Problem) {
	switch {
	case len(fields) > 0 && fields[0][0] == '@' && !strings.EqualFold(fields[0], "@reboot"):
	case len(fields) == 5:
		t.noteWrappedRanges(fields)
		for _, field := range fields {
			if quartzOnly().MatchString(field) {
				t.noteExtension(field)
			}
		}
		fields, _ = eitherDay(strings.Fields(strings.ReplaceAll(strings.Join(fields, " "), "?", "*")), "*", "*/1")
	default:
		return t, &schedule.Problem{Cause: fmt.Sprintf("%.80q is not a CronJob's schedule", strings.Join(fields, " ")), Remedy: "write five fields, or a name such as @daily"}
	}
	problem := t.add(fields...)
	return t, problem
}

// supercronic reads five fields, with a year after them, or with a second before them too.
func supercronic(fields []string) (t timing, _ *schedule.Problem) {
	t.noteWrappedRanges(fields)
	second, year := "0", "*"
	if len(fields) == 7 {
		second, fields = fields[0], fields[1:]
	}
	if len(fields) == 6 {
		year = fields[5]
	}
	fields, both := eitherDay(fields[:5], "*", "?")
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
	wholeWeek      = pattern(`\b0+-0*7\b`)
	weekdayNumbers = pattern(`[/#]?\d+`)
)

// nameWeekdays replaces crontab's numbers, which beside a ? would be read as Quartz's.
func nameWeekdays(field string) string {
	return weekdayNumbers().ReplaceAllStringFunc(wholeWeek().ReplaceAllString(field, "0-6"), func(item string) string {
		if n, err := strconv.Atoi(item); err == nil && n <= 7 {
			return strings.ToUpper(time.Weekday(n % 7).String()[:3])
		}
		return item
	})
}

var steppedName = pattern(`([A-Za-z]{3})/\d+`)

// quartzCron reads six or seven fields, seconds first.
func quartzCron(expression string) (t timing, _ *schedule.Problem) {
	if plain := steppedName().ReplaceAllString(expression, "$1"); plain != expression {
		t.notes = append(t.notes, fmt.Sprintf("Quartz for Java ignores a step after a name, so that of %q is left out", expression))
		expression = plain
	}
	fields := strings.Fields(expression)
	if len(fields) != 6 && len(fields) != 7 {
		return t, &schedule.Problem{Cause: fmt.Sprintf("%.80q is not a Quartz expression", expression), Remedy: "write six or seven fields, with the second first"}
	}
	problem := t.add(fields...)
	return t, problem
}

// zone checks a zone's IANA name.
func (c *conversion) zone(line int, name string) {
	_, err := schedule.LoadZone(name)
	if problem, ok := errors.AsType[schedule.Problem](err); ok {
		c.refuse(line, problem.Cause, problem.Remedy)
	}
}
