package ics_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/ics"
)

func TestOneDayWrittenWithCommonErrors(t *testing.T) {
	for _, event := range []string{
		"DTSTART;VALUE=DATE:20270326T000000",
		"DTSTART;VALUE=DATE:20270326T000000Z",
		"DTSTART;VALUE=DATE:20270326T120000Z",
		"DTSTART;VALUE=DATE:20270325T230000Z",
		`DTSTART;value="date";TZID=Asia/Tokyo:20270326T000000`,
		"DTSTART;VALUE=DATE:20270326T000000 | DTEND;VALUE=DATE:20270326T000000",
		"DTSTART;VALUE=DATE:20270326T000000Z | DTEND;VALUE=DATE:20270327T000000Z",
		"DTSTART;VALUE=DATE:20270326T000000Z | DTEND;VALUE=DATE:20270326T235959Z",
		"DTSTART;VALUE=DATE:20270326 | DTEND;VALUE=DATE:20270326T235959.999",
		"DTSTART:20270326T000000",
		"DTSTART;TZID=America/New_York:20270326T000000 | DTEND;TZID=America/New_York:20270326T000000",
		"DTSTART:20270326T000000 | DTEND:20270326T235900",
		"DTSTART:20270326T000000 | DTEND:20270326T240000",
		"DTSTART:20270326T000000 | DTEND:20270326",
		"DTSTART;VALUE=DATE:2027-03-26",
		"DTSTART:20270326T",
		"DTSTART:20270326 | DTSTART:20270326",
		"DTSTART:20270326 | DTEND: | DURATION: | RRULE: | EXRULE: | RDATE: | EXDATE;TZID=Europe/Berlin: | RECURRENCE-ID: | STATUS:",
		"DTSTART:20270326 | DTEND;VALUE=DATE: | DURATION:P1D",
		"DTSTART:20270326 | DESCRIPTION:Closed. | See you on Monday; bring cake | Ends at noon",
	} {
		t.Run(event, func(t *testing.T) {
			expect(t, parse(t, calendar(event)), 2027, zone(t, "America/New_York"), "03-26/03-27")
		})
	}
}

func TestOneHourWrittenWithCommonErrors(t *testing.T) {
	for _, start := range []string{
		"DTSTART;VALUE=DATE:20270326T090000",
		"DTSTART:20270326T0900Z",
		"DTSTART:20270326T090000ZZ",
		"DTSTART:2027-03-26T09:00:00.000Z",
		"DTSTART:2027-03-26 09:00",
		"DTSTART;VALUE=DATE-TIME:2027-03-26T10:00:00+01:00",
		"DTSTART;TZID=Europe/Berlin:2027-03-26T10:00:00",
		"DTSTART;TZID=/mozilla.org/20050126_1/Europe/Berlin:20270326T100000",
		"DTSTART;TZID=GMT+01:00:20270326T100000",
		"DTSTART;TZID=UTC-0500:20270326T040000",
		"DTSTART;TZID=:20270326T090000",
	} {
		t.Run(start, func(t *testing.T) {
			expect(t, parse(t, calendar(start+" | DURATION:PT1H")), 2027, time.UTC, "03-26 09:00/03-26 10:00")
		})
	}
}

func TestTwoDaysRepeatedWithCommonErrors(t *testing.T) {
	for _, rest := range []string{
		"RRULE:FREQ=DAILY;INTERVAL=2;COUNT=2;UNTIL=;BYDAY=;",
		"RRULE:FREQ=DAILY;INTERVAL=2;COUNT=-1;UNTIL=20270604",
		"RRULE:RRULE:FREQ=DAILY;INTERVAL=2;COUNT=2;COUNT=2",
		`RRULE:FREQ=WEEKLY\;BYDAY=TU\,TH,\;COUNT=2`,
		"RRULE:FREQ=DAILY;COUNT=3 | EXDATE;VALUE=DATE:20270602T000000,",
		"RDATE;VALUE=DATE:20270603T000000Z,",
	} {
		t.Run(rest, func(t *testing.T) {
			expect(t, parse(t, calendar("DTSTART;VALUE=DATE:20270601T000000 | "+rest)), 2027, time.UTC, "06-01/06-02", "06-03/06-04")
		})
	}
}

func TestADateWithMidnightInATimedSeries(t *testing.T) {
	const series = "DTSTART:20270601T090000 | DURATION:PT1H | RRULE:FREQ=DAILY;COUNT=2"
	source := parse(t, calendar(series+" | EXDATE;VALUE=DATE:20270601T000000 | RDATE;VALUE=DATE:20270605T000000"))
	expect(t, source, 2027, time.UTC, "06-02 09:00/06-02 10:00", "06-05 09:00/06-05 10:00")
}

func TestRevisionsOfAnEvent(t *testing.T) {
	const old = "UID:a | SUMMARY:Closed | DTSTART:20270601"
	for name, c := range map[string]struct {
		other string
		want  []string
	}{
		"moved":                    {"UID:a | SEQUENCE:1 | SUMMARY:Closed | DTSTART:20270603", []string{"06-03/06-04"}},
		"cancelled":                {"UID:a | SEQUENCE:1 | DTSTART:20270601 | STATUS:CANCELED", nil},
		"one UID for all":          {"UID:a | SUMMARY:Closed | DTSTART:20270603", []string{"06-01/06-02", "06-03/06-04"}},
		"one UID, numbered events": {"UID:a | SEQUENCE:1 | SUMMARY:Other | DTSTART:20270603", []string{"06-01/06-02", "06-03/06-04"}},
	} {
		t.Run(name, func(t *testing.T) { expect(t, parse(t, calendar(c.other, old)), 2027, time.UTC, c.want...) })
	}
}

func TestTheZoneOfAFileAppliesToTimesButNotToDays(t *testing.T) {
	text := calendar("DTSTART:20270601T090000 | DTEND:20270601T100000", "DTSTART:20270603", "DTSTART:20270605T000000 | DTEND:20270606T000000")
	text = strings.Replace(text, "\n", "\nX-WR-TIMEZONE:Europe/Berlin\n", 1)
	expect(t, parse(t, text), 2027, time.UTC, "06-01 07:00/06-01 08:00", "06-03/06-04", "06-05/06-06")
}

func TestFilesAsServersWriteThem(t *testing.T) {
	clean := calendar("SUMMARY:Closed | RRULE:FREQ=YEARLY | DTSTART:20270601")
	want := parse(t, clean).Digest()
	for name, text := range map[string]string{
		"a comment after the end": clean + "\n<!-- Cached: 0.2 seconds -->\n\x00",
		"joined, with two marks":  "\ufeff" + calendar() + "\ufeff" + clean,
		"all indented":            "  " + strings.ReplaceAll(clean, "\n", "\n  "),
		"properties indented":     calendar("\tSUMMARY:Closed | \tRRULE:FREQ=YEARLY | \tDTSTART:20270601"),
	} {
		t.Run(name, func(t *testing.T) {
			if parse(t, text).Digest() != want {
				t.Error("it reads differently from the clean file")
			}
		})
	}
}

func TestNoDateIsSkippedAsText(t *testing.T) {
	for _, text := range []string{
		calendar() + "BEGIN:VEVENT\nDTSTART:20270601\nEND:VEVENT\n",
		calendar("DTSTART:20270601 | RDATE:20270602, | 20270603"),
		calendar("DTSTART:20270601 | SUMMARY:a | RRULE FREQ=DAILY"),
		calendar("SUMMARY:Closed | DTSTART:"),
	} {
		if _, err := ics.Parse([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestDescribe(t *testing.T) {
	for text, want := range map[string]string{
		calendar(): "nothing from a.ics, which has no events",
		calendar("DTSTART:20270601 | RRULE:FREQ=YEARLY", "DTSTART:20270701 | STATUS:CANCELLED"): "the 1 event in a.ics",
		calendar("DTSTART:20270601", "DTSTART:20270701T090000"):                                 "the 2 events in a.ics, up to 1 July 2027 (only one second for the 1 with no length)",
	} {
		source, err := ics.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := source.Describe("a.ics"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
