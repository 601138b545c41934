package schedule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// In Berlin, the clocks skip 02:00 to 03:00 at 01:00 UTC on 28 March 2027, and repeat that hour from 01:00 UTC on 31 October.
func TestPeriods(t *testing.T) {
	berlin := zone(t, "Europe/Berlin")
	for period, want := range map[string]string{
		"2027-03-01 02:00/2027-03-01 04:00":        "2027-03-01 01:00, 2027-03-01 03:00",
		"2027/03/01 2am / 2027/03/02 4am":          "2027-03-01 01:00, 2027-03-02 03:00",
		"2027-03-01T02:00Z/2027-03-01T09:00+05:00": "2027-03-01 02:00, 2027-03-01 04:00",
		"2027-03-01/2027-03-01":                    "2027-02-28 23:00, 2027-03-01 23:00",
		"2027-03-27/2027-03-28":                    "2027-03-26 23:00, 2027-03-28 22:00",
		"2027-12-31/2028-01-01 06:00":              "2027-12-30 23:00, 2028-01-01 05:00",
		"2027-03-28 01:00/2027-03-28 02:30":        "2027-03-28 00:00, 2027-03-28 01:00",
		"2027-03-28 02:30/2027-03-28 04:00":        "2027-03-28 01:00, 2027-03-28 02:00",
		"2027-10-31 01:00/2027-10-31 02:00":        "2027-10-30 23:00, 2027-10-31 00:00",
		"2027-10-31 02:10/2027-10-31 02:20":        "2027-10-31 00:10, 2027-10-31 01:20",
		"2027-10-31 02:00/2027-10-31 03:00":        "2027-10-31 00:00, 2027-10-31 02:00",
	} {
		s := parse(t, fields{Every: "1h", Zone: berlin, Exclude: calendar(t, rules{Periods: []string{period}})}).Bind(utc("2027-01-01"))
		from := utc("2027-01-01").Add(s.AllowedFor(utc("2027-01-01"), 10000*time.Hour))
		until, _ := s.Allowed(from)
		if got := list([]time.Time{from, until}); got != want {
			t.Errorf("%s excludes %s (UTC), want %s", period, got, want)
		}
	}
}

func TestPeriodsInTheCalendarsZoneDropOrMoveTimes(t *testing.T) {
	closed := calendar(t, rules{Zone: zone(t, "Asia/Tokyo"), Periods: []string{
		"2027-03-04 12:00/2027-03-04 13:00", "2027-03-02 11:00/2027-03-02 12:01", "2027-03-03 11:00/2027-03-03 12:00",
	}})
	for _, c := range []struct{ cron, onExcluded, want string }{
		{"0 3 * * *", "skip", "2027-03-01 03:00, 2027-03-03 03:00, 2027-03-05 03:00"},
		{"0 3 2 * *", "later", "2027-03-03 03:00, 2027-04-02 03:00, 2027-05-02 03:00"},
	} {
		s := parse(t, fields{Cron: c.cron, Exclude: closed, OnExcluded: c.onExcluded}).Bind(utc("2027-03-01"))
		if got := list(upcoming(s, utc("2027-03-01"), 3)); got != c.want {
			t.Errorf("%s with %s has %s, want %s", c.cron, c.onExcluded, got, c.want)
		}
	}
	if other := calendar(t, rules{Zone: zone(t, "Asia/Tokyo")}); other.Digest() == closed.Digest() {
		t.Error("the digest does not cover the periods")
	}
}

func TestPeriodProblems(t *testing.T) {
	for period, want := range map[string]string{
		"2027-03-01 02:00":                   "is not a period",
		"2027/03/01":                         "is not a period",
		"2027-03-01 02:00/04:00":             "has no date",
		"now/+2h":                            "has no date",
		"2027-03-01/":                        "has no date",
		"2027-02-30/2027-03-01":              "2027-02-30",
		"2027-03-01 02:00/2027-03-02":        "unclear whether that day is included",
		"2027-03-01 02:00Z/2027-03-01 04:00": "offset on only one side",
		"2027-03-01 02:00/2027-03-01 02:00":  "does not end after it starts",
		"2027-03-02/2027-03-01":              "does not end after it starts",
	} {
		_, problems := schedule.NewCalendar(rules{Periods: []string{period}})
		if len(problems) != 1 || problems[0].Key != "periods" || !strings.Contains(problems[0].Cause, want) {
			t.Errorf("%s has the problems %v, want %q", period, problems, want)
		}
	}
}
