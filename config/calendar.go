package config

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
	"github.com/sidereal-scheduler/sidereal/schedule/holidays"
	"github.com/sidereal-scheduler/sidereal/schedule/ics"
)

// calendarEntry is one entry of the calendars section. It is built when it is first needed.
type calendarEntry struct {
	namedItem[calendarKeys]
	started, done bool
	built         *schedule.Calendar // nil if it has a problem.
}

func (p *parser) buildCalendars() {
	for _, item := range p.file.calendars.items {
		p.calendars[item.name] = &calendarEntry{namedItem: item}
	}
	p.cfg.Calendars = make(map[string]*schedule.Calendar, len(p.calendars))
	p.cfg.calendarRefusals = map[string]Problems{}
	for _, item := range p.file.calendars.items {
		p.cfg.Calendars[item.name] = p.resolveCalendar(item.name, item.pos, nil)
	}
}

func (p *parser) reportUnknownCalendar(name string, pos data.Position, names iter.Seq[string]) {
	p.report(pos, "no calendar named "+quote(name), suggest(name, slices.Sorted(names), "define it under calendars"))
}

// resolveCalendar returns the calendar that is named at pos, or nil if it has a problem. path
// lists the calendars whose include keys led here.
func (p *parser) resolveCalendar(name string, pos data.Position, path []string) *schedule.Calendar {
	c := p.calendars[name]
	switch {
	case c == nil:
		p.reportUnknownCalendar(name, pos, maps.Keys(p.calendars))
		return nil
	case c.done:
	case c.started:
		cycle := slices.Concat(path[slices.Index(path, name):], []string{name})
		p.report(pos, "these calendars include each other in a cycle: "+quote(strings.Join(cycle, " > ")), "remove one of these includes")
	default:
		c.started = true
		c.built = p.buildCalendar(c, append(path, name))
		c.done = true
	}
	return c.built
}

func (p *parser) buildCalendar(c *calendarEntry, path []string) *schedule.Calendar {
	k := c.keys
	fields := schedule.CalendarFields{
		Name: c.name, Zone: k.timezone.value,
		Dates: k.dates.get(), Periods: k.periods.get(), Annual: k.annual.get(), Monthdays: k.monthdays.get(),
		Weekdays: k.weekdays.get(), Hours: k.hours.get(), Cron: k.cron.get(),
	}
	for i, name := range k.include.get() {
		if included := p.resolveCalendar(name, k.include.items[i].Pos, path); included != nil {
			fields.Include = append(fields.Include, included)
			p.refuseCalendar(c.name, p.cfg.calendarRefusals[name]...)
		} else {
			c.invalid = true
		}
	}
	for i, place := range k.holidays.get() {
		pos := k.holidays.items[i].Pos
		source, err := holidays.New(place)
		if limited, ok := source.(schedule.LimitedSource); ok {
			err = limited.CheckYear(p.cfg.readAt.Year())
		}
		if refused, ok := errors.AsType[*holidays.RefusedError](err); ok {
			// Build the calendar without these holidays, so that its triggers keep their stored positions.
			p.refuseCalendar(c.name, Problem{Pos: pos, Cause: refused.Cause, Remedy: refused.Remedy})
		} else if err != nil {
			p.reportError(pos, err)
			c.invalid = true
		} else {
			fields.Sources = append(fields.Sources, schedule.Described(source, holidays.Describe(place)))
		}
	}
	for i, name := range k.ics.get() {
		if source := p.parseICSFile(name, k.ics.items[i].Pos); source != nil {
			fields.Sources = append(fields.Sources, source)
		} else {
			c.invalid = true
		}
	}
	for _, cron := range k.cron.items {
		p.warnOfCronComment(cron)
	}

	built, problems := schedule.NewCalendar(fields)
	for _, problem := range problems {
		p.report(problemPosition(problem, k.keys(), c.pos), problem.Cause, problem.Remedy)
	}
	if c.invalid || len(problems) > 0 || anyInvalid(k.keys()) {
		return nil
	}
	return built
}

// refuseCalendar records errors that stop the jobs that use a calendar. They are reported even if no job uses it.
func (p *parser) refuseCalendar(name string, problems ...Problem) {
	for _, problem := range problems {
		p.refuse(nil, problem.Pos, problem.Cause, problem.Remedy)
		p.cfg.calendarRefusals[name] = p.cfg.calendarRefusals[name].Merge(Problems{problem})
	}
}

func (p *parser) parseICSFile(name string, pos data.Position) schedule.Source {
	if strings.Contains(name, "://") {
		p.report(pos, "ics takes a file, not a URL", "download it, for example with a job, and give the file's path")
		return nil
	}
	f := p.readICS(name)
	if f.Cause != "" {
		p.report(pos, fmt.Sprintf("%s: %s", quote(name), f.Cause), f.Remedy)
		return nil
	}
	source, err := ics.Parse(f.Content)
	if err == nil {
		return schedule.Described(source, source.Describe(name))
	}
	if bad, ok := errors.AsType[*ics.Error](err); ok {
		// Relative paths start at the folder of the YAML files.
		p.report(data.At(absolute(filepath.Dir(pos.File), name), bad.Line, 0), bad.Cause, bad.Remedy)
	} else {
		p.reportError(pos, err)
	}
	return nil
}

// problemPosition returns the position of the value that a problem from package schedule is about.
func problemPosition(problem schedule.Problem, keys []key, otherwise data.Position) data.Position {
	for _, k := range keys {
		if k.name != problem.Key || !k.setting.source().isSet() {
			continue
		}
		if list, ok := k.setting.(*listSetting); ok && problem.Index >= 0 && problem.Index < len(list.items) {
			return list.items[problem.Index].Pos
		}
		return k.setting.source().pos()
	}
	return otherwise
}

func anyInvalid(keys []key) bool {
	return slices.ContainsFunc(keys, func(k key) bool { return k.setting.source().invalid })
}
