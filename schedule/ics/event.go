package ics

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	timestampRemedy = "write it as 20271224, 20271224T090000 or 20271224T090000Z"
	// maxRepeatedLength is the longest that a repeating event may last. It limits how far before a
	// year the search for occurrences starts.
	maxRepeatedLength = 366 * day
	maxTimestamps     = 500_000
)

// reader turns the components of one file into entries.
type reader struct {
	definitions map[string]*component // The VTIMEZONE components, by zoneKey.
	zones       map[string]*time.Location

	rules, searchSteps, timestamps int // The totals so far. Each has a limit.
}

func newReader(components []*component) *reader {
	rd := &reader{definitions: map[string]*component{}, zones: map[string]*time.Location{}}
	for _, c := range components {
		if id, ok := c.first("TZID"); ok && c.name == "VTIMEZONE" {
			rd.definitions[zoneKey(id.value)] = c
		}
	}
	return rd
}

// event is a VEVENT whose first occurrence has been read.
type event struct {
	start  timestamp
	length length
	except exceptions
}

func (rd *reader) event(c *component, s series) ([]entry, error) {
	if err := checkEvent(c); err != nil {
		return nil, err
	}
	_, overrides := c.first("RECURRENCE-ID")
	if c.cancelled() || overrides && s.cancelled {
		return nil, nil
	}
	e, err := rd.firstOccurrence(c)
	if err != nil {
		return nil, err
	}
	if overrides {
		// An override is a single occurrence, even if it repeats the rule of its series.
		return e.appendOnce(nil, e.start, e.length), nil
	}
	e.except, err = rd.exceptions(append(c.all("EXDATE"), s.replaced...), e.start)
	if err != nil {
		return nil, err
	}
	entries := e.appendOnce(nil, e.start, e.length)
	for _, p := range c.all("RDATE") {
		entries, err = rd.appendDates(entries, e, p)
		if err != nil {
			return nil, err
		}
	}
	for _, p := range c.all("RRULE") {
		if e.length.nominal() > maxRepeatedLength {
			return nil, p.fail("repeats an event that lasts over a year", "give the end of the first occurrence in DTEND, and that of the last in UNTIL")
		}
		r, err := rd.rule(p, e.start)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{e.start.wall, e.start.zone, e.length, r, e.except})
	}
	return entries, nil
}

// checkEvent rejects the features that would otherwise be misread.
func checkEvent(c *component) error {
	for _, name := range []string{"DTSTART", "DTEND", "DURATION", "RECURRENCE-ID"} {
		all := c.all(name)
		for _, p := range all {
			if p.value != all[0].value || p.params != all[0].params {
				return p.fail("appears twice in this event", "give each event its own BEGIN:VEVENT and END:VEVENT")
			}
		}
	}
	if p, ok := c.first("EXRULE"); ok {
		return p.fail("is not supported", "list the exceptions in EXDATE")
	}
	if p, _ := c.first("RECURRENCE-ID"); p.param("RANGE") != "" {
		return p.fail("has a RANGE, which is not supported", "end the series there, and start a new one")
	}
	return nil
}

func (rd *reader) firstOccurrence(c *component) (event, error) {
	p, err := c.require("DTSTART")
	if err != nil {
		return event{}, err
	}
	var e event
	declaredDate := strings.EqualFold(p.param("VALUE"), "DATE")
	e.start, err = rd.timestamp(p, p.value)
	if err != nil {
		return e, err
	}
	if p, ok := c.first("DTEND"); ok {
		e.length, err = rd.lengthUntil(p, p.value, e.start)
	} else if p, ok := c.first("DURATION"); ok {
		e.length, err = lengthOf(p, p.value)
	}
	markedAllDay := slices.ContainsFunc(allDayProperties, func(name string) bool { return c.is(name, "TRUE") })
	e.normalize(declaredDate, markedAllDay)
	if e.start.zone == nil && !e.wholeDays() {
		e.start.zone = c.defaultZone
	}
	return e, err
}

// allDayProperties mark an event as all-day, whatever times it has.
var allDayProperties = []string{"X-MICROSOFT-CDO-ALLDAYEVENT", "X-MICROSOFT-MSNCALENDAR-ALLDAYEVENT"}

// normalize recognises an all-day event that is written with times, and
// gives a length to an event that has none.
func (e *event) normalize(declaredDate, markedAllDay bool) {
	nominal := e.length.nominal()
	fromMidnight := e.start.wall%day == 0
	if fromMidnight && nominal%day >= day-minute { // It ends at 23:59.
		nominal = nominal.midnight() + day
		e.length = length{clock: nominal}
	}
	switch {
	case markedAllDay:
		e.start = timestamp{wall: e.start.date(), isDate: true}
		e.length = length{clock: (nominal + day/2).midnight()}
	case declaredDate && (nominal == 0 || fromMidnight && nominal%day == 0):
		e.start = timestamp{wall: e.start.declaredDate(), isDate: true}
		e.length = length{clock: nominal}
	}
	switch {
	case e.length.nominal() > 0:
	case e.start.wall%day == 0 && e.start.zone != time.UTC: // Midnight in UTC is an ordinary time in most places.
		e.length.clock = day
	default:
		e.length.elapsed = 1
	}
}

func (e event) wholeDays() bool {
	return e.start.isDate || e.start.wall%day == 0 && e.length.nominal()%day == 0
}

func (rd *reader) lengthUntil(p property, text string, start timestamp) (length, error) {
	end, err := rd.timestamp(p, text)
	if err != nil {
		return length{}, err
	}
	if end.isDate && !start.isDate && end.wall == start.wall.midnight() {
		end.wall += day // An end that is only the date of the start means the end of that day.
	}
	l := lengthBetween(start, end)
	if l.nominal() < 0 {
		return l, p.fail("ends before it starts", "correct the start or the end")
	}
	return l, nil
}

func lengthOf(p property, text string) (length, error) {
	l, ok := parseLength(text)
	if !ok {
		return l, p.fail("has no valid duration", "write it as P2D or PT1H30M")
	}
	return l, nil
}

// appendDates appends the occurrences that an RDATE lists.
func (rd *reader) appendDates(entries []entry, e event, p property) ([]entry, error) {
	for item := range listItems(p.value) {
		from, until, isPeriod := strings.Cut(item, "/")
		start, err := rd.timestamp(p, from)
		if err != nil {
			return nil, err
		}
		l := e.length
		switch {
		case isPeriod && strings.ContainsAny(until, "Pp"):
			l, err = lengthOf(p, until)
		case isPeriod:
			l, err = rd.lengthUntil(p, until, start)
		case e.start.isDate:
			start = timestamp{wall: start.date(), isDate: true}
		case start.isDate || p.declaresDate(start):
			start = timestamp{wall: start.wall + e.start.wall%day, zone: e.start.zone}
		}
		if err != nil {
			return nil, err
		}
		if start.zone == nil {
			start.zone = e.start.zone
		}
		entries = e.appendOnce(entries, start, l)
	}
	return entries, nil
}

func (e event) appendOnce(entries []entry, start timestamp, l length) []entry {
	if e.except.has(start.wallIn(e.start.zone)) {
		return entries
	}
	return append(entries, entry{start: start.wall, zone: start.zone, length: l})
}

// exceptions are the occurrences that are removed from a series, as wall times in the series' zone.
type exceptions struct {
	times, days map[wallTime]bool
	digest      uint64
}

func (x exceptions) has(start wallTime) bool { return x.times[start] || x.days[start.midnight()] }

func (rd *reader) exceptions(lists []property, start timestamp) (exceptions, error) {
	if len(lists) == 0 {
		return exceptions{}, nil
	}
	x := exceptions{times: map[wallTime]bool{}, days: map[wallTime]bool{}}
	for _, p := range lists {
		for item := range listItems(p.value) {
			s, err := rd.timestamp(p, item)
			if err != nil {
				return x, err
			}
			switch at := s.wallIn(start.zone); {
			case s.isDate || start.isDate || p.declaresDate(s):
				x.days[s.date()] = true
			case p.name == "RECURRENCE-ID" && at%day == 0 && start.wall%day != 0:
				x.days[at] = true // Outlook sometimes identifies an occurrence by its day's midnight.
			default:
				x.times[at] = true
			}
		}
	}
	x.digest = digestOf(fmt.Appendln(nil, x.times, x.days))
	return x, nil
}

// timestamp reads one of the dates or times in p.
func (rd *reader) timestamp(p property, text string) (timestamp, error) {
	rd.timestamps++
	if rd.timestamps > maxTimestamps {
		return timestamp{}, p.fail(fmt.Sprintf("exceeds the limit of %d dates and times", maxTimestamps), "export a shorter range of dates")
	}
	s, ok := parseTimestamp(text)
	if !ok {
		p.value = text
		return s, p.fail("is not a date or time", timestampRemedy)
	}
	if s.isDate || s.zone != nil {
		return s, nil
	}
	var err error
	s.zone, err = rd.zone(p)
	return s, err
}

// declaresDate reports whether s is a midnight that p declares to be a date.
func (p property) declaresDate(s timestamp) bool {
	return s.wall%day == 0 && strings.EqualFold(p.param("VALUE"), "DATE")
}
