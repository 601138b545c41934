package schedule_test

import (
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

func newCalendar(t *testing.T, f schedule.CalendarFields) *schedule.Calendar {
	t.Helper()
	c, problems := schedule.NewCalendar(f)
	if problems != nil {
		t.Fatalf("%+v: %v", f, problems)
	}
	return c
}

func TestSpellingsOfADate(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2027-03-01": {
			"2027/03/01", "2027.3.1", "20270301", "1 Mar 2027", "01-MAR-2027", "1. March 2027", "March 1, 2027", "Mar. 1st 2027",
			"2027-Mar-01", "Mon, 1 Mar 2027", "Monday 2027-03-01", "1\u00a0Mar\u00a02027", "2027–03–01",
		},
		"2027-12-24": {"24/12/2027", "12/24/2027", "24.12.2027", "24-12-2027"},
		"2027-05-05": {"5/5/2027"},
	} {
		digest := newCalendar(t, schedule.CalendarFields{Dates: []string{want}}).Digest()
		for _, date := range spellings {
			for suffix, clock := range map[string]string{"": " 00:00", " 9:30": " 09:30", ", 9:30 pm": " 21:30", " at 12am": " 00:00", " 09:00:00 +0100": " 08:00"} {
				if got, err := schedule.ParseTime(date+suffix, time.UTC, time.Time{}); err != nil || got != utc(want+clock) {
					t.Errorf("%q gives %v, %v; want %s", date+suffix, got, err, want+clock)
				}
			}
			if newCalendar(t, schedule.CalendarFields{Dates: []string{date, date + " 00:00:00"}}).Digest() != digest {
				t.Errorf("in a calendar, %q is not %s", date, want)
			}
		}
	}
}

func TestRefusedDatesNameTheCause(t *testing.T) {
	for text, says := range map[string]string{
		"01/03/2027":     "could be 1 March or 3 January; write 2027-03-01 or 2027-01-03",
		"1.3.2027":       "is ambiguous",
		"24/12/27":       "no four-digit year",
		"1 Mar 27":       "no four-digit year",
		"1 Mar":          "has no year",
		"March 2027":     "is not a date",
		"2027-24-12":     "not a valid date",
		"29 Feb 2027":    "not a valid date",
		"0/3/2027":       "not a valid date",
		"Tue 1 Mar 2027": "is a Monday, not a Tuesday",
	} {
		_, err := schedule.ParseTime(text, time.UTC, time.Time{})
		checkRefused(t, text, err, says)
		_, problems := schedule.NewCalendar(schedule.CalendarFields{Dates: []string{text}})
		if len(problems) != 1 {
			t.Fatalf("%q gives %v", text, problems)
		}
		checkRefused(t, text, problems[0], says)
	}
}

func TestSpellingsOfAnAnnualDate(t *testing.T) {
	want := newCalendar(t, schedule.CalendarFields{Annual: []string{"12-24"}}).Digest()
	for _, text := range []string{"24 Dec", "December 24th", "12/24", "24/12", "24.12."} {
		if newCalendar(t, schedule.CalendarFields{Annual: []string{text}}).Digest() != want {
			t.Errorf("%q is not 12-24", text)
		}
	}
	// Whoever writes 24-12 also writes 01-05 for 1 May, so that is refused.
	for text, says := range map[string]string{"1/5": "1 May or 5 January; write month-day: 05-01 or 01-05", "24-12": "month-day", "30 Feb": "not a day"} {
		_, problems := schedule.NewCalendar(schedule.CalendarFields{Annual: []string{text}})
		if len(problems) != 1 {
			t.Fatalf("%q gives %v", text, problems)
		}
		checkRefused(t, text, problems[0], says)
	}
}

func TestDescribeCalendar(t *testing.T) {
	night := newCalendar(t, schedule.CalendarFields{Hours: []string{"22:00-06:00", "12:00-13:00"}, Zone: zone(t, "Asia/Tokyo")})
	got := newCalendar(t, schedule.CalendarFields{
		Weekdays: []string{"sat", "sun"}, Dates: []string{"2027-03-01", "2027-03-02", "2027-05-01"}, Annual: []string{"12-24", "01-01"},
		Monthdays: []string{"1-3", "last"}, Cron: []string{"30 9 * * mon"}, Include: []*schedule.Calendar{night},
	}).Describe()
	want := []string{
		"all day on Saturday and Sunday",
		"all day on 1 March 2027 to 2 March 2027 and 1 May 2027",
		"all day on 1 January and 24 December of every year",
		"all day on the 1st to the 3rd and the last day of every month",
		`each minute that "30 9 * * mon" matches (at 09:30 on Monday)`,
		"12:00 to 13:00 and 22:00 to 06:00 on every day (Asia/Tokyo)",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
