package schedule

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/cron"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// CalendarFields are a calendar's keys as the user wrote them. The calendar excludes their union.
type CalendarFields struct {
	Name string
	Zone *time.Location // nil means the trigger's zone

	Dates, Periods, Annual, Monthdays, Weekdays, Hours, Cron []string

	Include []*Calendar // each read in its own zone, or else this one's, or else the trigger's
	Sources []Source
}

// NewCalendar validates a calendar. It returns either the calendar or all its problems. A calendar
// that excludes everything is a problem.
func NewCalendar(f CalendarFields) (*Calendar, []Problem) {
	own := &rules{name: f.Name, sources: slices.Clone(f.Sources)}
	c := &Calendar{name: f.Name, layers: []layer{{own, f.Zone}}}
	var ps problems
	for _, key := range [...]struct {
		name  string
		items []string
		read  func(string) *Problem
	}{
		{"dates", f.Dates, own.readDate},
		{"periods", f.Periods, own.readPeriod},
		{"annual", f.Annual, own.readAnnual},
		{"monthdays", f.Monthdays, own.readMonthdays},
		{"weekdays", f.Weekdays, own.readWeekdays},
		{"hours", f.Hours, own.readHours},
		{"cron", f.Cron, c.readCron},
	} {
		for i, text := range key.items {
			ps.add(key.name, i, key.read(collapseSpaces(text)))
		}
	}
	if ps != nil {
		return nil, ps
	}
	own.dates = merge(own.dates)
	own.localPeriods = merge(own.localPeriods)
	own.fixedPeriods = merge(own.fixedPeriods)
	own.hours = merge(own.hours)
	for _, included := range f.Include {
		c.include(included, f.Zone)
	}
	if c.excludesEverything() {
		ps.addf("", "a calendar lists the times not to run, so list only those", "calendar %q excludes every moment", f.Name)
		return nil, ps
	}
	c.digest = c.makeDigest()
	return c, nil
}

func (c *Calendar) include(other *Calendar, zone *time.Location) {
	for _, l := range other.layers {
		if l.zone == nil {
			l.zone = zone
		}
		// Skip duplicates. Otherwise shared includes could double the layers at each level.
		if !slices.Contains(c.layers, l) {
			c.layers = append(c.layers, l)
		}
	}
}

// excludesEverything considers only the recurring rules. Dates, periods and sources depend on today's
// date, so [Spec.Blocked] checks those.
func (c *Calendar) excludesEverything() bool {
	var recurring Calendar
	for _, l := range c.layers {
		r := *l.rules
		r.dates = nil
		r.localPeriods = nil
		r.fixedPeriods = nil
		r.sources = nil
		recurring.layers = append(recurring.layers, layer{&r, l.zone})
	}
	return recurring.allowed(wall.FromDate(2000, time.January, 1), time.UTC) == wall.Never
}

func (c *Calendar) makeDigest() uint64 {
	h := fnv.New64a()
	for _, l := range c.layers {
		if l.zone != nil {
			fmt.Fprint(h, zoneKey(l.zone))
		}
		fmt.Fprintln(h, l.dates, l.annual, l.monthdays, l.weekdays, l.hours)
		// Stored digests must not change for a calendar that has no periods.
		if len(l.localPeriods)+len(l.fixedPeriods) > 0 {
			fmt.Fprintln(h, l.localPeriods, l.fixedPeriods)
		}
		for _, expr := range l.crons {
			fmt.Fprintln(h, expr.Canonical())
		}
		for _, source := range l.sources {
			fmt.Fprintln(h, source.Digest())
		}
	}
	return max(h.Sum64(), 1)
}

func (r *rules) readDate(text string) *Problem {
	date, clock, offset := splitDateTime(text)
	// Spreadsheets write a date with the time 00:00.
	if ms, ok := parseClock(clock); clock != "" && (!ok || ms != 0 || offset != "") {
		return invalid(text, "has a time of day, but dates excludes whole days", "write the date alone, or list the period under periods")
	}
	midnight, problem := parseDate(date)
	if problem == nil {
		r.dates = append(r.dates, span{midnight, midnight + wall.Day})
	} else if _, _, annualProblem := parseAnnualDate(text); annualProblem == nil {
		problem.Remedy += "; a date of every year goes under annual"
	}
	return problem
}

func (r *rules) readAnnual(text string) *Problem {
	month, day, problem := parseAnnualDate(text)
	if problem == nil {
		r.annual[month] |= 1 << day
	}
	return problem
}

func (r *rules) readMonthdays(text string) *Problem {
	if strings.EqualFold(text, "last") || strings.EqualFold(text, "L") {
		r.monthdays |= 1
		return nil
	}
	fromText, toText, ranged := cutRange(text)
	if !ranged {
		toText = fromText
	}
	from, fromErr := strconv.Atoi(fromText)
	to, toErr := strconv.Atoi(toText)
	if fromErr != nil || toErr != nil || min(from, to) < 1 || max(from, to) > 31 {
		return invalid(text, "is not a day of the month", "write 1 to 31, a range such as 1-5, or last")
	}
	r.monthdays |= 1 << to
	for ; from != to; from = from%31 + 1 {
		r.monthdays |= 1 << from
	}
	return nil
}

func (r *rules) readWeekdays(text string) *Problem {
	days, problem := parseWeekdays(text)
	r.weekdays |= days
	return problem
}

func (r *rules) readHours(text string) *Problem {
	hours, problem := parseHours(text)
	r.hours = append(r.hours, span{hours.from, min(hours.until, wall.Day)}, span{0, hours.until - wall.Day})
	return problem
}

// readCron adds a cron expression. One with a zone prefix gets its own layer.
func (c *Calendar) readCron(text string) *Problem {
	zone, text, problem := cutZonePrefix(text)
	if problem != nil {
		return problem
	}
	parsed, cronProblem := cron.Parse(text, "")
	if cronProblem != nil {
		return &Problem{Cause: cronProblem.Cause, Remedy: cronProblem.Remedy}
	}
	into := c.layers[0].rules
	if zone != nil {
		into = &rules{name: c.name}
		c.layers = append(c.layers, layer{into, zone})
	}
	into.crons = append(into.crons, parsed.WholeMinutes())
	into.cronDescriptions = append(into.cronDescriptions, describeCron(text, parsed.Describe()))
	return nil
}
