// Package ics builds a calendar source from the events in an iCalendar file (RFC 5545).
//
// Every event that is not cancelled excludes its time, whether it is marked busy or free. An event
// with no end covers its whole day if it is all-day or starts at local midnight. Otherwise it
// covers one second. A repeating event keeps its wall-clock times across daylight saving changes.
package ics

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/yearly"
)

// MaxSize is the size of the largest file, in bytes.
const MaxSize = 16 << 20

// Error is an error in an iCalendar file. Line counts from 1; 0 means the whole file.
type Error struct {
	Line          int
	Cause, Remedy string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Cause + "; " + e.Remedy
	}
	return fmt.Sprintf("line %d: %s; %s", e.Line, e.Cause, e.Remedy)
}

// Parse reads a file's content. The error is an [*Error].
func Parse(content []byte) (*Source, error) {
	if len(content) > MaxSize {
		return nil, &Error{0, fmt.Sprintf("the calendar is over the limit of %d MiB", MaxSize>>20), "export a shorter range of dates"}
	}
	components, err := readComponents(content)
	if err != nil {
		return nil, err
	}
	rd := newReader(components)
	events := currentEvents(components)
	byUID := seriesByUID(events)
	s := &Source{}
	for _, c := range events {
		entries, err := rd.event(c, byUID[c.value("UID")])
		if err != nil {
			return nil, err
		}
		if len(entries) == 0 {
			continue
		}
		s.entries = append(s.entries, entries...)
		s.events++
		if entries[0].length.nominal() == 1 {
			s.instantEvents++
		}
	}
	s.Cache = yearly.New(s.find)
	for _, e := range s.entries {
		s.digest += e.digest() // A sum, so that the order of events does not matter.
		s.last = max(s.last, e.end())
	}
	return s, nil
}

// Source is the events of one file, as a [schedule.Source].
type Source struct {
	*yearly.Cache
	entries []entry
	last    wallTime
	digest  uint64

	events        int // The number of events that exclude any time.
	instantEvents int // How many of those have no length.
}

// Describe describes in English what the file excludes, given its name.
func (s *Source) Describe(name string) string {
	if s.events == 0 {
		return "nothing from " + name + ", which has no events"
	}
	text := "the " + words.Count(int64(s.events), "event") + " in " + name
	if last, ends := s.Last(); ends {
		text += ", up to " + last.Format("2 January 2006")
	}
	if s.instantEvents > 0 {
		text += fmt.Sprintf(" (only one second for the %d with no length)", s.instantEvents)
	}
	return text
}

// Last returns the last day that an event touches, as its midnight in UTC.
func (s *Source) Last() (time.Time, bool) {
	if len(s.entries) == 0 || s.last >= forever {
		return time.Time{}, false
	}
	return (s.last - 1).midnight().utc(), true
}

// Digest ignores the properties that do not affect the excluded times, such as titles.
func (s *Source) Digest() uint64 { return s.digest }

func (s *Source) find(year int, zone *time.Location) []schedule.Period {
	// The offsets of any two zones differ by less than two days.
	from := dateOf(year, time.January, 1) - 2*day
	until := dateOf(year+1, time.January, 1) + 2*day
	var periods []schedule.Period
	for _, e := range s.entries {
		from := from - e.length.nominal()
		if e.rule == nil {
			if from <= e.start && e.start < until {
				periods = append(periods, e.period(e.start, zone))
			}
			continue
		}
		for start := range e.rule.between(from, until) {
			if !e.except.has(start) {
				periods = append(periods, e.period(start, zone))
			}
		}
	}
	return periods
}

// entry is one occurrence of an event, or all those that a rule adds after start.
type entry struct {
	start  wallTime
	zone   *time.Location // nil means the calendar's zone.
	length length
	rule   *rule
	except exceptions
}

func (e entry) period(start wallTime, zone *time.Location) schedule.Period {
	if e.zone != nil {
		zone = e.zone
	}
	return schedule.Period{From: start.in(zone), Until: e.length.after(start, zone)}
}

// end returns when the last occurrence ends.
func (e entry) end() wallTime {
	if e.rule == nil {
		return e.start + e.length.nominal()
	}
	if e.rule.last >= forever {
		return forever
	}
	last := e.start
	for start := range e.rule.between(e.rule.last-maxRepeatedLength, e.rule.last+1) {
		if !e.except.has(start) {
			last = start
		}
	}
	if last == e.start && e.rule.last-maxRepeatedLength > last {
		last = e.rule.last // It repeats less than yearly, so UNTIL is a close enough estimate.
	}
	return last + e.length.nominal()
}

func (e entry) digest() uint64 {
	text := fmt.Appendln(nil, e.start, e.length, e.zone == nil, e.zone.String())
	if e.rule != nil {
		text = fmt.Appendln(text, *e.rule, e.except.digest)
	}
	return digestOf(text)
}

func digestOf(data []byte) uint64 {
	sum := sha256.Sum256(data)
	return binary.BigEndian.Uint64(sum[:])
}
