package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// The value of an exclude key is kept as one string, because triggers are stored and matched by it. It is a calendar's
// name, or several names in sorted order with calendarSeparator between them.
const calendarSeparator = ", "

// excludeSetting is a calendar's name or a list of names. It may be "" or [], to undo an inherited value.
type excludeSetting struct {
	parsedValue[string]
	// items are the names, if they are given as a list.
	items []*data.Value
}

func (s *excludeSetting) parse(p *parser, e entry) bool {
	if e.Value.Kind == data.Quoted && e.Value.Text == "" {
		return true
	}
	var list listSetting
	if !list.parse(p, e) {
		return false
	}
	names := slices.Compact(slices.Sorted(slices.Values(list.get())))
	s.value = strings.Join(names, calendarSeparator)
	if e.Value.Kind == data.List {
		s.items = list.items
	}
	return true
}

func (*excludeSetting) schema(schemaContext) *data.EditorSchema {
	return anyOf(scalarMatching(""), &data.EditorSchema{Type: []string{"array"}, Items: scalarMatching(notBlank)})
}

// CalendarNames returns the names in a trigger's Calendar.
func (c *Config) CalendarNames(exclude string) []string {
	if exclude == "" {
		return nil
	}
	if _, defined := c.Calendars[exclude]; defined {
		return []string{exclude}
	}
	names := strings.Split(exclude, ",")
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	return names
}

// Calendar returns the union of the calendars in a trigger's Calendar. It returns nil if one of them is missing or
// invalid, or if they exclude everything.
func (c *Config) Calendar(exclude string) *schedule.Calendar {
	union, _ := c.unionOf(c.CalendarNames(exclude))
	return union
}

func (c *Config) unionOf(names []string) (*schedule.Calendar, []schedule.Problem) {
	var calendars []*schedule.Calendar
	for _, name := range names {
		calendars = append(calendars, c.Calendars[name])
	}
	switch {
	case len(calendars) == 0 || slices.Contains(calendars, nil):
		return nil, nil
	case len(calendars) == 1:
		return calendars[0], nil
	}
	return schedule.NewCalendar(schedule.CalendarFields{Name: joinOr(names), Include: calendars})
}

// lookUpCalendar returns the union of the calendars that an exclude key names. It returns nil if the key names none, or
// has a problem.
func (p *parser) lookUpCalendar(exclude *excludeSetting) *schedule.Calendar {
	if exclude.value == "" || !p.checkCalendarNames(exclude) {
		return nil
	}
	if union := p.unions[exclude.value]; union != nil {
		return union
	}
	union, problems := p.cfg.unionOf(p.cfg.CalendarNames(exclude.value))
	if problems != nil {
		p.report(exclude.pos(), "together, these calendars exclude every moment", fullyExcludedRemedy)
	}
	p.unions[exclude.value] = union
	return union
}

// checkCalendarNames reports whether every name of an exclude key is defined, and can be told apart from the others.
func (p *parser) checkCalendarNames(exclude *excludeSetting) bool {
	ok := true
	checkDefined := func(name string, pos data.Position) {
		if _, defined := p.cfg.Calendars[name]; !defined {
			p.reportUnknownCalendar(name, pos, maps.Keys(p.cfg.Calendars))
			ok = false
		}
	}
	names := p.cfg.CalendarNames(exclude.value)
	if exclude.items == nil {
		for _, name := range names {
			checkDefined(name, exclude.pos())
		}
	}
	for _, item := range exclude.items {
		name := strings.TrimSpace(item.Text)
		checkDefined(name, item.Pos)
		if ok && !slices.Contains(names, name) {
			p.report(item.Pos, "this list is ambiguous, because a calendar's name contains a comma", "rename that calendar")
			ok = false
		}
	}
	return ok
}
