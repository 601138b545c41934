package cron

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// A Problem is an error or a warning about an expression, and what to write instead.
type Problem struct{ Cause, Remedy string }

// maxLength is several times the length of an expression that lists every value.
const maxLength = 8192

const fieldsRemedy = "write five fields (minute hour day month weekday), or six with seconds first, or seven with a year last"

// Parsed is an expression, with facts about how it was written.
type Parsed struct {
	Expr
	Warnings   []Problem // valid, but probably mistakes
	hasSeconds bool
}

// WholeMinutes returns the expression as a calendar uses it. If it has no seconds
// field, it matches every second of its minutes.
func (p *Parsed) WholeMinutes() Expr {
	e := p.Expr
	if !p.hasSeconds {
		e.seconds = allSixty
	}
	return e
}

// Parse reads five, six or seven fields, or a name such as @daily. The seed
// chooses the values of H.
func Parse(text, seed string) (Parsed, *Problem) {
	if len(text) > maxLength {
		return Parsed{}, &Problem{fmt.Sprintf("the expression is over the limit of %d characters", maxLength), "use ranges and steps"}
	}
	fields := strings.Fields(text)
	if len(fields) > 0 && fields[0][0] == '@' {
		expansion := shorthands[strings.ToLower(fields[0])]
		if expansion == "" || len(fields) > 1 {
			return Parsed{}, &Problem{
				words.Quote(text) + " is not a known schedule",
				"write @hourly, @daily, @weekly, @monthly, @yearly, @reboot or @every 5m",
			}
		}
		fields = strings.Fields(expansion)
	}
	p := parser{seed: seed}
	if problem := p.parse(fields); problem != nil {
		return Parsed{}, cmp.Or(explainPastedText(fields), problem)
	}
	return p.Parsed, nil
}

// explainPastedText explains an invalid expression that was pasted together with the text around
// it. It returns nil for any other expression.
func explainPastedText(fields []string) *Problem {
	if inner, ok := strings.CutPrefix(strings.Join(fields, " "), "cron("); ok {
		return &Problem{
			"cron(…) is AWS's form, which has no seconds",
			"write " + words.Quote("0 "+strings.TrimSuffix(inner, ")")),
		}
	}
	if len(fields) <= 5 || new(parser).parse(fields[:5]) != nil {
		return nil
	}
	// A step such as /2 may be a weekday, and anything else with a slash in front is a path.
	if extra := fields[5]; !strings.ContainsAny(extra[:1], "/.~#") || strings.Trim(extra, "/0123456789") == "" {
		return nil
	}
	return &Problem{
		words.Quote(strings.Join(fields[5:], " ")) + " is not part of a schedule",
		"write " + words.Quote(strings.Join(fields[:5], " ")) + ", and put the rest under command",
	}
}

var shorthands = map[string]string{
	"@hourly":   "0 * * * *",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@weekly":   "0 0 * * 0",
	"@monthly":  "0 0 1 * *",
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
}

type parser struct {
	Parsed
	seed           string
	sunday         int  // Sunday's number: 0 in crontab, 1 in Quartz
	numericWeekday bool // the weekday field depends on that number
}

func (p *parser) parse(fields []string) *Problem {
	for _, text := range fields {
		if text[0] == ',' || text[len(text)-1] == ',' {
			return &Problem{words.Quote(text) + " has a comma with no value next to it", "write a list with no spaces, as in 0,15,30"}
		}
	}
	var problem *Problem
	switch len(fields) {
	case 5:
		problem = p.parseCrontab(fields)
	case 6, 7:
		problem = p.parseQuartz(fields)
	default:
		return &Problem{"the expression has " + words.Count(int64(len(fields)), "field"), fieldsRemedy}
	}
	if problem != nil {
		return problem
	}
	p.simplify()
	if !p.matchesSomeDay() {
		return &Problem{"no date matches, so it can never fire " + p.describeDays(), "check the day against the month and year; L is the last day of any month"}
	}
	p.warnOfWildcards(fields)
	return nil
}

func (p *parser) parseCrontab(fields []string) *Problem {
	unrestricted := func(text string) bool { return text[0] == '*' || text == "?" }
	p.eitherDayField = !unrestricted(fields[2]) && !unrestricted(fields[4])
	if problem := p.read(append([]string{"0"}, fields...)); problem != nil {
		return problem
	}
	if fields[2] == "?" && p.numericWeekday {
		if quartz, differs := p.quartzWeekdays(fields[4]); differs {
			return p.weekdayConflict(fields, "crontab", quartz)
		}
	}
	if p.eitherDayField && !p.dates.all() && !p.weekdays.all() {
		p.warn("with both day fields given, a day that matches either one fires: "+p.describeDays(),
			"for the first Monday of a month write * and MON#1, or use two triggers if you mean both")
	}
	return nil
}

func (p *parser) parseQuartz(fields []string) *Problem {
	p.hasSeconds = true
	p.sunday = 1
	date, weekday := fields[3], fields[5]
	if len(fields) == 6 && (fields[2] == "?" || fields[4] == "?") && date != "?" && weekday != "?" {
		return &Problem{
			"this looks like an AWS expression, with the minute first and the year last, but six fields begin with seconds",
			"write " + words.Quote("0 "+strings.Join(fields, " ")),
		}
	}
	if date != "?" && weekday != "?" {
		p.sunday = 0 // Weekday numbers are rejected below, with both possible meanings.
	}
	if problem := p.read(fields); problem != nil {
		return problem
	}
	switch {
	case date == "?" && p.numericWeekday && !p.weekdays.all():
		p.warn(fmt.Sprintf("with ?, weekdays count from 1 for Sunday, so %s is %s, a day earlier than crontab reads it", weekday, p.weekdays.describe()),
			"write "+p.weekdays.format()+" if you mean that")
	case date == "?" || weekday == "?" || weekday == "*":
	case date != "*":
		return &Problem{
			fmt.Sprintf("both the day of the month (%s) and the weekday (%s) are given, which could mean either or both", date, weekday),
			"put ? in one of them; use two triggers for either, or a form such as MON#1 for a weekday of a given week",
		}
	case p.numericWeekday:
		return p.ambiguousWeekday(fields)
	}
	return nil
}

func (p *parser) ambiguousWeekday(fields []string) *Problem {
	if quartz, differs := p.quartzWeekdays(fields[5]); differs {
		return p.weekdayConflict(fields, "Spring and crontab", quartz)
	}
	return &Problem{
		fmt.Sprintf("weekday %s is unclear in six or seven fields without ?, as Spring and Quartz number the days differently", fields[5]),
		"write " + withWeekdays(fields, p.weekdays) + " if you mean that",
	}
}

// quartzWeekdays returns what a weekday field means in Quartz, and whether that differs from crontab.
func (p *parser) quartzWeekdays(text string) (_ weekdays, differs bool) {
	quartz := parser{seed: p.seed, sunday: 1}
	problem := readDayField(text, quartz.readWeekday)
	return quartz.weekdays, problem == nil && quartz.weekdays != p.weekdays
}

func (p *parser) weekdayConflict(fields []string, others string, quartz weekdays) *Problem {
	return &Problem{
		fmt.Sprintf("weekday %s is %s to %s, but %s to Quartz", fields[weekdayIndex(fields)], p.weekdays.describe(), others, quartz.describe()),
		"write " + withWeekdays(fields, p.weekdays) + " or " + withWeekdays(fields, quartz),
	}
}

func weekdayIndex(fields []string) int { return min(len(fields), 6) - 1 }

// withWeekdays quotes the expression with its weekdays named.
func withWeekdays(fields []string, w weekdays) string {
	named := slices.Clone(fields)
	named[weekdayIndex(fields)] = w.format()
	return words.Quote(strings.Join(named, " "))
}

// read fills the sets from six or seven fields, seconds first.
func (p *parser) read(fields []string) *Problem {
	if fields[3] == "?" && fields[5] == "?" {
		return &Problem{"both day fields are ?", "write * in one of them"}
	}
	var hours, months uint64
	for _, f := range [...]struct {
		field field
		text  string
		set   *uint64
	}{
		{field{second, 0, 59}, fields[0], &p.seconds},
		{field{minute, 0, 59}, fields[1], &p.minutes},
		{field{hour, 0, 23}, fields[2], &hours},
		{field{monthOfYear, 1, 12}, fields[4], &months},
	} {
		if problem := p.readList(f.field, f.text, func(v int) { *f.set |= 1 << v }); problem != nil {
			return problem
		}
	}
	p.hours = uint32(hours)
	p.months = uint16(months)
	if problem := readDayField(fields[3], p.readDate); problem != nil {
		return problem
	}
	if problem := readDayField(fields[5], p.readWeekday); problem != nil {
		return problem
	}
	if len(fields) == 6 || fields[6] == "*" {
		return nil
	}
	p.years = new(yearSet)
	return p.readList(field{year, firstYear, lastYear}, fields[6], p.years.add)
}

// simplify normalizes e, so that equivalent expressions have equal sets.
func (e *Expr) simplify() {
	if e.eitherDayField && (e.dates.all() || e.weekdays.all()) {
		e.eitherDayField = false
		e.dates.plain = allDates
		e.weekdays.plain = allWeekdays
	}
	if e.dates.all() {
		e.dates = dates{plain: allDates}
	}
	e.weekdays.last &^= e.weekdays.plain
	for k := range e.weekdays.nth {
		e.weekdays.nth[k] &^= e.weekdays.plain
	}
}

func (e *Expr) matchesSomeDay() bool {
	// Every combination of month length and first weekday occurs within 28 years.
	until := firstYear + 28
	if e.years != nil {
		until = lastYear
	}
	for m, _ := monthOf(wall.FromDate(firstYear, 1, 1)); m.year <= until; m = m.following() {
		if e.days(m) != 0 {
			return true
		}
	}
	return false
}

func (p *parser) warn(cause, remedy string) { p.Warnings = append(p.Warnings, Problem{cause, remedy}) }

// warnOfWildcards warns of a * in the seconds or minutes that was probably meant to be 0, as in "* 3 * * *".
func (p *parser) warnOfWildcards(fields []string) {
	meant := slices.Clone(fields)
	minutes := len(fields) / 6
	oneHour := !strings.ContainsAny(fields[minutes+1], "*-") || strings.Contains(fields[minutes+1], "/")
	if fields[minutes] == "*" && oneHour && !p.EveryHour() {
		meant[minutes] = "0"
	}
	if p.hasSeconds && fields[0] == "*" && meant[1] != "*" {
		meant[0] = "0"
	}
	if text := strings.Join(meant, " "); text != strings.Join(fields, " ") {
		p.warn("this fires "+p.describeClock(), "write "+words.Quote(text)+" to fire once at the start instead")
	}
}
