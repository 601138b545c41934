package schedule

import (
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/cron"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// minInterval is the smallest value that the every key accepts.
const minInterval = 10 * time.Millisecond

// Fields are a trigger's keys as the user wrote them. An empty field is not set.
type Fields struct {
	Cron, Every, From, At, Start, End, Between, OnExcluded string

	Days      []string
	Times     int64
	Zone      *time.Location // the trigger's, or the default that it inherits; never nil
	ZoneGiven bool           // the trigger names its zone, so a CRON_TZ= prefix must agree
	Seed      string         // the job's key, which chooses the values of H
	Exclude   *Calendar
}

// Parse validates a trigger. It returns either a Spec or all the problems.
func Parse(f Fields) (*Spec, []Problem) {
	p := parser{Fields: f, spec: &Spec{zone: f.Zone, calendar: f.Exclude, times: f.Times}}
	p.readSchedule()
	p.readWindow()
	p.readBounds()
	p.readOnExcluded()
	p.readFrom()
	if p.problems != nil {
		return nil, p.problems
	}
	p.spec.key = p.spec.makeKey()
	return p.spec, nil
}

type parser struct {
	Fields
	problems
	spec        *Spec
	kindUnknown bool // the schedule is invalid, so checks that depend on its kind are skipped
}

func (p *parser) readSchedule() {
	var given []string
	for _, key := range [...]struct {
		name, text string
		read       func(string) *Problem
	}{{"cron", p.Cron, p.readCron}, {"every", p.Every, p.readEvery}, {"at", p.At, p.readAt}} {
		if key.text != "" {
			given = append(given, key.name)
			p.add(key.name, 0, key.read(collapseSpaces(key.text)))
		}
	}
	switch {
	case len(given) == 0:
		p.addf("", "give it cron, every or at", "the trigger has no schedule")
	case len(given) > 1:
		p.addf(given[1], "keep one, or list several under triggers", "one trigger has %s", words.List(given))
	}
	p.kindUnknown = p.problems != nil
}

func (p *parser) readCron(text string) *Problem {
	p.spec.label = text
	text, problem := p.readZonePrefix(text)
	if problem != nil {
		return problem
	}
	switch name, rest, _ := strings.Cut(text, " "); {
	case strings.EqualFold(text, "@reboot"):
		p.spec.start = instant{kind: atStartup}
		return nil
	case strings.EqualFold(name, "@every"):
		return p.readInterval(rest)
	}
	parsed, cronProblem := cron.Parse(text, p.Seed)
	if cronProblem != nil {
		return &Problem{Cause: cronProblem.Cause, Remedy: cronProblem.Remedy}
	}
	p.spec.kind = kindCron
	p.spec.expr = parsed.Expr
	if len(parsed.Warnings) > 0 {
		p.spec.cronWarnings = new(parsed.Warnings)
	}
	return nil
}

func (p *parser) readZonePrefix(text string) (rest string, _ *Problem) {
	zone, rest, problem := cutZonePrefix(text)
	switch {
	case zone == nil || zoneKey(zone) == zoneKey(p.Zone) && p.Zone != UnknownZone:
		return rest, problem
	case p.ZoneGiven:
		return "", &Problem{Cause: "the expression names the zone " + zone.String() + ", but timezone is " + p.Zone.String(), Remedy: "keep one of them"}
	}
	p.spec.zone = zone
	return rest, nil
}

// cutZonePrefix removes a CRON_TZ= or TZ= prefix from an expression. The zone is nil if it has neither.
func cutZonePrefix(text string) (*time.Location, string, *Problem) {
	prefix, rest, _ := strings.Cut(text, " ")
	variable, name, assigns := strings.Cut(prefix, "=")
	if !assigns || !strings.EqualFold(variable, "CRON_TZ") && !strings.EqualFold(variable, "TZ") {
		return nil, text, nil
	}
	zone, err := LoadZone(strings.Trim(name, `"'`))
	if problem, ok := errors.AsType[Problem](err); ok {
		return nil, "", &problem
	}
	return zone, rest, nil
}

func (p *parser) readEvery(text string) *Problem {
	p.spec.label = "every " + text
	return p.readInterval(text)
}

func (p *parser) readInterval(text string) *Problem {
	l, problem := parseLength(text)
	if problem != nil && !strings.ContainsFunc(text, unicode.IsDigit) {
		if one, unitProblem := parseLength("1 " + text); unitProblem == nil { // A unit alone, as in "every: hour", means one of it.
			l = one
			problem = nil
		}
	}
	switch {
	case problem != nil:
		return problem
	case l.months > 0 && l.fixed > 0:
		return invalid(text, "mixes months with shorter units", "write it in months alone, or in days")
	case l.months > 0:
		p.spec.kind = kindMonths
		p.spec.step = l.months
	case l.fixed < minInterval:
		return invalid(text, "is less than the minimum of 10ms", "write 10ms or more")
	case l.fixed%time.Millisecond != 0:
		return invalid(text, "has a fraction of a millisecond", "write "+formatElapsed(l.fixed.Milliseconds()))
	case l.dayUnits && (l.clockUnits || l.fixed%day != 0):
		return invalid(text, "mixes calendar days, which follow the wall clock, with elapsed time",
			"write "+formatElapsed(l.fixed.Milliseconds())+", or whole days")
	case l.dayUnits:
		p.spec.kind = kindDays
		p.spec.step = int64(l.fixed / day)
	default:
		p.spec.kind = kindElapsed
		p.spec.step = l.fixed.Milliseconds()
	}
	return nil
}

func (p *parser) readAt(text string) (problem *Problem) {
	p.spec.label = "at " + text
	if strings.EqualFold(text, "startup") {
		p.spec.start = instant{kind: atStartup}
		return nil
	}
	p.spec.start, problem = parseInstant(text, p.spec.zone)
	return problem
}

func (p *parser) readWindow() {
	if p.Between == "" && len(p.Days) == 0 {
		return
	}
	s := p.spec
	w := &window{zone: s.zone, step: s.step, closes: lastSecond}
	key := "days"
	if p.Between != "" {
		key = "between"
		hours, problem := parseHours(p.Between)
		p.add(key, 0, problem)
		w.opens, w.closes = hours.from, hours.until
		s.label += " between " + collapseSpaces(p.Between)
	}
	for i, text := range p.Days {
		days, problem := parseWeekdays(text)
		p.add("days", i, problem)
		w.days |= days
	}
	if len(p.Days) == 0 {
		w.days = everyWeekday
	} else {
		s.label += " on " + collapseSpaces(strings.Join(p.Days, ","))
	}
	switch {
	case p.kindUnknown:
	case s.kind == kindCron:
		p.addf(key, "put the hours and weekdays in the expression, as in \"*/15 9-16 * * mon-fri\"", "%s can be used with every, but not with cron", key)
	case s.kind == kindOnce:
		p.addf(key, "remove it", "%s can be used with every, but not with a single time", key)
	case s.kind != kindElapsed || s.step > wall.Day:
		p.addf(key, "write every in hours or less, up to 24h, or use cron, as in \"0 9 * * mon,fri\"",
			"with %s the interval restarts each day, so it must be at most 24h and not in days", key)
	default:
		s.kind = kindWindow
		s.window = w
	}
}

func (p *parser) readBounds() {
	s := p.spec
	once := s.kind == kindOnce && !p.kindUnknown
	for _, bound := range [...]struct {
		key, text string
		into      *instant
	}{{"start", p.Start, &s.start}, {"end", p.End, &s.end}} {
		switch {
		case bound.text == "":
		case once:
			p.addf(bound.key, "remove it, or use every or cron", "%s has no meaning for a single time", bound.key)
		default:
			var problem *Problem
			*bound.into, problem = parseInstant(bound.text, s.zone)
			if !p.add(bound.key, 0, problem) {
				*bound.into = instant{}
			}
		}
	}
	if s.start.kind == s.end.kind && s.end.ms < s.start.ms {
		p.addf("end", "put end at or after start", "end (%s) is before start (%s)", collapseSpaces(p.End), collapseSpaces(p.Start))
	}
	switch {
	case p.Times < 0:
		p.addf("times", "write 1 or more, or leave it out for no limit", "times is %d", p.Times)
	case p.Times > 0 && once:
		p.addf("times", "remove it, or use every with start", "times has no meaning for a single time")
	}
}

func (p *parser) readOnExcluded() {
	switch strings.ToLower(collapseSpaces(p.OnExcluded)) {
	case "":
		return
	case "skip":
	case "earlier":
		p.spec.onExcluded = earlier
	case "later":
		p.spec.onExcluded = later
	default:
		p.add("on_excluded", 0, invalid(p.OnExcluded, "is not a valid value for on_excluded", "write skip, earlier or later"))
		return
	}
	if p.Exclude == nil {
		p.addf("on_excluded", "name a calendar with exclude, or remove it", "on_excluded has no effect without a calendar")
	}
}
