package ics_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/ics"
)

func TestMistakes(t *testing.T) {
	const start = "DTSTART:20270601T090000 | "
	for _, c := range []struct {
		text  string
		line  int
		cause string
	}{
		{"", 0, "empty"},
		{strings.Repeat(" ", ics.MaxSize+1), 0, "16 MiB"},
		{"<!DOCTYPE html>\n", 1, "expected BEGIN:VCALENDAR"},
		{"BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20270601\n", 2, "cut short"},
		{"BEGIN:VCALENDAR\nBEGIN:VEVENT\nEND:VCALENDAR\n", 3, "does not match"},
		{"BEGIN:VCALENDAR\n" + strings.Repeat("BEGIN:X\n", 100), 17, "before the END"},
		{calendar(start + "BEGIN:VEVENT"), 4, "before the END of line 2"},
		{calendar("SUMMARY:a\n b | DTSTART 20270601"), 5, "expected NAME:VALUE"},
		{calendar("SUMMARY:no start"), 2, "no DTSTART"},
		{calendar(start + "DTSTART:20270602"), 4, "appears twice"},
		{calendar("DTSTART:20270230"), 3, "not a date or time"},
		{calendar("DTSTART:01/06/2027"), 3, "not a date or time"},
		{calendar(start + "EXDATE:20270601,soon"), 4, `"soon"`},
		{calendar(start + "DTEND:20270531"), 4, "ends before it starts"},
		{calendar(start + "DURATION:-PT1H"), 4, "duration"},
		{calendar(start + "DURATION:P1M"), 4, "duration"},
		{calendar("DTSTART;TZID=Europe/Berln:20270601T090000"), 3, `"Europe/Berln" is unknown`},
		{calendar("DTSTART;TZID=Local:20270601T090000"), 3, "unknown"},
		{calendar(start + "RRULE:FREQ=SECONDLY"), 4, "more often than daily"},
		{calendar(start + "RRULE:FREQ=DAILY;BYHOUR=1,2,3,4,5;BYMINUTE=1,2,3,4,5;BYSECOND=1,2,3,4,5"), 4, "times a day"},
		{calendar(start + "RRULE:COUNT=3"), 4, "FREQ"},
		{calendar(start + "RRULE:FREQ=DAILY;INTERVAL=0"), 4, "INTERVAL"},
		{calendar(start + "RRULE:FREQ=DAILY;ENDS=20280101"), 4, "unknown part"},
		{calendar(start + "RRULE:FREQ=MONTHLY;BYMONTHDAY=0"), 4, "BYMONTHDAY"},
		{calendar(start + "RRULE:FREQ=WEEKLY;BYDAY=MON"), 4, "not a weekday"},
		{calendar(start + "RRULE:FREQ=WEEKLY;BYDAY=2MO"), 4, "numbers a weekday"},
		{calendar(start + "RRULE:FREQ=DAILY | DURATION:P400D"), 4, "over a year"},
		{calendar(start + "EXRULE:FREQ=DAILY"), 4, "not supported"},
		{calendar(start + "RECURRENCE-ID;RANGE=THISANDFUTURE:20270601"), 4, "RANGE"},
		{calendar(start + strings.Repeat("RRULE:FREQ=DAILY\n", 10_001)), 10_004, "limit of 10000"},
		{calendar(slices.Repeat([]string{start + "RRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30;COUNT=2"}, 20)...), 28, "days to search"},
	} {
		_, err := ics.Parse([]byte(c.text))
		var got *ics.Error
		if !errors.As(err, &got) || got.Line != c.line || !strings.Contains(got.Cause, c.cause) || got.Remedy == "" {
			t.Errorf("%.120q:\n got %v\nwant line %d: %s", c.text, err, c.line, c.cause)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	whole := strings.TrimSpace(sample(t, "google.ics"))
	for length := range len(whole) {
		if _, err := ics.Parse([]byte(whole[:length])); err == nil {
			t.Errorf("the first %d bytes were accepted", length)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f, "google.ics"))
	f.Add(sample(f, "outlook.ics"))
	f.Add(calendar("DTSTART:00010101 | RRULE:FREQ=WEEKLY;WKST=SU;BYWEEKNO=1,-1;BYYEARDAY=1,-1;BYSETPOS=1 | RDATE:20270101T000000Z/P1W"))
	f.Fuzz(func(t *testing.T, text string) {
		source, err := ics.Parse([]byte(text))
		if err != nil {
			return
		}
		var previous time.Time
		for _, p := range source.Periods(2027, time.UTC) {
			if !p.From.After(previous) || !p.Until.After(p.From) || p.From.UTC().Year() != 2027 {
				t.Fatalf("%v follows a period that ends at %v", p, previous)
			}
			previous = p.Until
		}
	})
}
