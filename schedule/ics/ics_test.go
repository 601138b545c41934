package ics_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"golang.org/x/text/encoding/unicode"

	"github.com/sidereal-scheduler/sidereal/schedule"
	"github.com/sidereal-scheduler/sidereal/schedule/ics"
)

func sample(tb testing.TB, name string) string {
	tb.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(content)
}

// calendar makes a file of events, whose lines are given apart by " | ". The first is on line 3.
func calendar(events ...string) string {
	text := "BEGIN:VCALENDAR\n"
	for _, event := range events {
		text += "BEGIN:VEVENT\n" + strings.ReplaceAll(event, " | ", "\n") + "\nEND:VEVENT\n"
	}
	return text + "END:VCALENDAR\n"
}

func parse(t *testing.T, text string) schedule.Source {
	t.Helper()
	source, err := ics.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

// expect checks a year's periods, shown on the zone's clock with any midnight left out.
func expect(t *testing.T, source schedule.Source, year int, zone *time.Location, want ...string) {
	t.Helper()
	show := func(at time.Time) string {
		return strings.TrimSuffix(strings.TrimSuffix(at.In(zone).Format("01-02 15:04:05"), ":00"), " 00:00")
	}
	var got []string
	for _, p := range source.Periods(year, zone) {
		got = append(got, show(p.From)+"/"+show(p.Until))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%d in %v:\n got %q\nwant %q", year, zone, got, want)
	}
}

func TestGoogleExport(t *testing.T) {
	source := parse(t, sample(t, "google.ics"))
	expect(t, source, 2026, time.UTC)
	expect(t, source, 2027, time.UTC, "03-02 14:00/03-02 15:30", "03-16 13:00/03-16 14:30", "03-24 18:00/03-24 19:00",
		"04-06 13:00/04-06 14:30", "06-01 22:00/06-02 02:00", "12-24/01-01")
	expect(t, source, 2028, zone(t, "Asia/Tokyo"), "01-01/01-03")
}

func TestOutlookExport(t *testing.T) {
	expect(t, parse(t, sample(t, "outlook.ics")), 2027, time.UTC, "02-26 17:00/02-26 19:00", "03-31 16:00/03-31 18:00",
		"04-30 16:00/04-30 18:00", "05-07/05-08", "07-12 16:00/07-12 17:00")
}

func TestEvents(t *testing.T) {
	const (
		allDay = " | X-MICROSOFT-CDO-ALLDAYEVENT:TRUE"
		daily  = "UID:a | DTSTART;TZID=Europe/Berlin:20270601T090000 | DURATION:PT1H | RRULE:FREQ=DAILY;"
	)
	first, second := "06-01 09:00/06-01 10:00", "06-02 09:00/06-02 10:00"
	for name, c := range map[string]struct{ events, want []string }{
		"a day with no end":         {[]string{"DTSTART;VALUE=DATE:20270328"}, []string{"03-28/03-29"}},
		"a day that ends on itself": {[]string{"DTSTART:20270601 | DTEND:20270601"}, []string{"06-01/06-02"}},
		"a time with no end":        {[]string{"DTSTART:20270601T090000"}, []string{"06-01 09:00/06-01 09:00:01"}},
		"days follow the clock":     {[]string{"DTSTART:20270327T120000 | DURATION:P1D"}, []string{"03-27 12:00/03-28 12:00"}},
		"hours elapse":              {[]string{"DTSTART:20270327T120000 | DURATION:PT24H"}, []string{"03-27 12:00/03-28 13:00"}},
		"two zones": {
			[]string{"DTSTART;TZID=Asia/Tokyo:20270601T160000 | DTEND;TZID=Europe/London:20270601T090000"}, []string{first}},
		"overlaps merge": {
			[]string{"DTSTART:20270603", "DTSTART:20270601 | DURATION:P2D", "DTSTART:20270601T090000 | DURATION:PT1H"},
			[]string{"06-01/06-04"}},
		"another zone's old year": {
			[]string{"DTSTART;TZID=Pacific/Honolulu:20261231T200000 | DURATION:PT1H"}, []string{"01-01 07:00/01-01 08:00"}},
		"a night keeps both its ends": {
			[]string{"DTSTART:20270320T220000 | DTEND:20270321T060000 | RRULE:FREQ=WEEKLY;COUNT=2"},
			[]string{"03-20 22:00/03-21 06:00", "03-27 22:00/03-28 06:00"}},
		"a repeat over new year": {
			[]string{"DTSTART:19991224 | DTEND:20000103 | RRULE:FREQ=YEARLY"}, []string{"01-01/01-03", "12-24/01-01"}},
		"the start counts, though off the rule": {
			[]string{"DTSTART:20270601 | RRULE:FREQ=WEEKLY;BYDAY=FR;COUNT=2"}, []string{"06-01/06-02", "06-04/06-05"}},
		"a rule that never matches": {
			[]string{"DTSTART:20270601 | RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30;COUNT=5"}, []string{"06-01/06-02"}},
		"until the last start":      {[]string{daily + "UNTIL=20270602T070000Z"}, []string{first, second}},
		"until just before it":      {[]string{daily + "UNTIL=20270602T065959Z"}, []string{first}},
		"until a date":              {[]string{daily + "UNTIL=20270602"}, []string{first, second}},
		"until an eastern midnight": {[]string{"DTSTART:20270601 | RRULE:FREQ=DAILY;UNTIL=20270602T220000Z"}, []string{"06-01/06-04"}},
		"until a western day's end": {[]string{"DTSTART:20270601 | RRULE:FREQ=DAILY;UNTIL=20270604T035959Z"}, []string{"06-01/06-04"}},
		"exceptions use up the count": {
			[]string{daily + "COUNT=4 | EXDATE:20270601T070000Z,20270603T070000Z | EXDATE;VALUE=DATE:20270604"}, []string{second}},
		"added dates": {
			[]string{daily + "COUNT=1 | RDATE;VALUE=DATE:20270602 | RDATE;VALUE=PERIOD:20270701T100000Z/PT2H,20270702T100000Z/20270702T103000Z"},
			[]string{first, second, "07-01 12:00/07-01 14:00", "07-02 12:00/07-02 12:30"}},
		"an override before its series, named by midnight": {
			[]string{"UID:a | RECURRENCE-ID;TZID=Europe/Berlin:20270602T000000 | DTSTART:20270701", daily + "COUNT=2"},
			[]string{first, "07-01/07-02"}},
		"a cancelled series takes its overrides": {
			[]string{daily + "COUNT=2 | STATUS:CANCELLED", "UID:a | RECURRENCE-ID:20270602T070000Z | DTSTART:20270701"}, nil},
		"all day, in UTC from the east": {[]string{"DTSTART:20270531T120000Z | DTEND:20270602T120000Z" + allDay}, []string{"06-01/06-03"}},
		"all day, in UTC from the west": {[]string{"DTSTART:20270601T070000Z | DTEND:20270602T070000Z" + allDay}, []string{"06-01/06-02"}},
		"all day, to its last second":   {[]string{"DTSTART:20270601T000000 | DTEND:20270602T235959" + allDay}, []string{"06-01/06-03"}},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, parse(t, calendar(c.events...)), 2027, zone(t, "Europe/Berlin"), c.want...)
		})
	}
}

func TestADayWithNoMidnight(t *testing.T) {
	expect(t, parse(t, calendar("DTSTART:20181104")), 2018, zone(t, "America/Sao_Paulo"), "11-04 01:00/11-05")
}

func TestADefinedZoneAgreesWithTheDatabase(t *testing.T) {
	const event = "DTSTART;TZID=%s:20270101T023000 | DURATION:PT1H | RRULE:FREQ=DAILY"
	definition, _, _ := strings.Cut(sample(t, "outlook.ics"), "BEGIN:VEVENT")
	want := parse(t, calendar(fmt.Sprintf(event, "Europe/Berlin")))
	for id, param := range map[string]string{
		`Customized Time Zone`:         `Customized Time Zone`,
		`EST`:                          `EST`,
		`(UTC+01:00) Amsterdam\, Wien`: `(UTC+01:00) Amsterdam, Wien`,
		`(UTC+01:00) Amsterdam\; Wien`: `"(UTC+01:00) Amsterdam; Wien"`,
		`tzone://Microsoft/Custom`:     `"tzone://Microsoft/Custom"`,
	} {
		got := parse(t, strings.Replace(definition, "Customized Time Zone", id, 1)+
			strings.TrimPrefix(calendar(fmt.Sprintf(event, param)), "BEGIN:VCALENDAR\n"))
		for _, year := range []int{2027, 2100} {
			if !slices.EqualFunc(got.Periods(year, time.UTC), want.Periods(year, time.UTC), func(a, b schedule.Period) bool {
				return a.From.Equal(b.From) && a.Until.Equal(b.Until)
			}) {
				t.Errorf("%s differs from Berlin in %d", id, year)
			}
		}
	}
}

func TestLast(t *testing.T) {
	for event, want := range map[string]string{
		"DTSTART:20271224 | DTEND:20271227":                             "2027-12-26",
		"DTSTART:20271224T230000 | DURATION:PT2H":                       "2027-12-25",
		"DTSTART:20270601 | RRULE:FREQ=YEARLY;COUNT=3":                  "2029-06-01",
		"DTSTART:20270601 | RRULE:FREQ=MONTHLY;UNTIL=20270920":          "2027-09-01",
		"DTSTART:20270601 | RRULE:FREQ=DAILY;COUNT=3 | EXDATE:20270603": "2027-06-02",
		"DTSTART:20270601 | RRULE:FREQ=YEARLY":                          "never",
	} {
		got := "never"
		if last, ok := parse(t, calendar("DTSTART:20200101", event)).Last(); ok {
			got = last.Format(time.DateOnly)
		}
		if got != want {
			t.Errorf("%s runs out on %s, want %s", event, got, want)
		}
	}
}

func TestDigestFollowsMeaning(t *testing.T) {
	const a, b = "DTSTART:20270601", "DTSTART;TZID=Europe/Berlin:20270701T090000 | DURATION:PT1H | RRULE:FREQ=WEEKLY;BYDAY=MO,TH"
	digest := parse(t, calendar(a, b)).Digest()
	if parse(t, calendar(b+" | SUMMARY:renamed", a+" | DTSTAMP:20270101T000000Z")).Digest() != digest {
		t.Error("order, titles or stamps changed the digest")
	}
	for old, changed := range map[string]string{
		"0601": "0602", "Berlin": "London", "PT1H": "PT2H", "MO,TH": "MO", "WEEKLY": "WEEKLY;COUNT=9", ",TH": ",TH\nEXDATE:20270705",
	} {
		if parse(t, strings.Replace(calendar(a, b), old, changed, 1)).Digest() == digest {
			t.Errorf("changing %q to %q left the digest as it was", old, changed)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := sample(t, "outlook.ics")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := parse(t, clean).Digest()
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"blank lines":     "\n" + strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"trailing spaces": strings.ReplaceAll(clean, "\n", " \n"),
		"no last newline": strings.TrimSpace(clean),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16,
		"Latin-1":         strings.ReplaceAll(clean, "ü", "\xfc"),
		"folded anywhere": strings.ReplaceAll(clean, "T", "T\n "),
		"lower case":      strings.NewReplacer("DTSTART", "dtstart", "VEVENT", "vevent", "MONTHLY", "monthly", "TZID", "tzid").Replace(clean),
		"two calendars":   calendar() + clean,
	} {
		t.Run(name, func(t *testing.T) {
			if parse(t, text).Digest() != want {
				t.Error("it reads differently from the clean file")
			}
		})
	}
}
