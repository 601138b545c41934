package schedule_test

import (
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

type timesCase struct {
	name string
	fields
	loaded string // in UTC, as are the times
	want   string // up to four times from then on
}

func checkTimes(t *testing.T, cases []timesCase) {
	t.Helper()
	for _, c := range cases {
		loaded := utc(c.loaded)
		s := parse(t, c.fields).Bind(loaded)
		if got := list(upcoming(s, loaded.Add(-time.Millisecond), 4)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestCronIsNotMisread(t *testing.T) {
	checkTimes(t, []timesCase{
		{"five fields begin at the minute", fields{Cron: "5 5 * * *"}, "2027-01-01", "2027-01-01 05:05, 2027-01-02 05:05, 2027-01-03 05:05, 2027-01-04 05:05"},
		{"6-7 is the weekend", fields{Cron: "0 4 * * 6-7"}, "2027-01-01", "2027-01-02 04:00, 2027-01-03 04:00, 2027-01-09 04:00, 2027-01-10 04:00"},
		{"a starred day needs both", fields{Cron: "0 0 */2 * 3"}, "2027-01-01", "2027-01-13 00:00, 2027-01-27 00:00, 2027-02-03 00:00, 2027-02-17 00:00"},
		{"1W stays in its month", fields{Cron: "0 0 0 1W * ?"}, "2027-05-01", "2027-05-03 00:00, 2027-06-01 00:00, 2027-07-01 00:00, 2027-08-02 00:00"},
		{"L after a long month", fields{Cron: "0 0 0 L * ?"}, "2028-01-31 01", "2028-02-29 00:00, 2028-03-31 00:00, 2028-04-30 00:00, 2028-05-31 00:00"},
		{"31W passes short months", fields{Cron: "0 0 0 31W * ?"}, "2027-01-01", "2027-01-29 00:00, 2027-03-31 00:00, 2027-05-31 00:00, 2027-07-30 00:00"},
		{"L and W in a list", fields{Cron: "0 0 1,15W,L * *"}, "2027-05-01", "2027-05-01 00:00, 2027-05-14 00:00, 2027-05-31 00:00, 2027-06-01 00:00"},
		{"# and L in a list", fields{Cron: "0 0 0 ? * MON#1,friL"}, "2027-01-01", "2027-01-04 00:00, 2027-01-29 00:00, 2027-02-01 00:00, 2027-02-26 00:00"},
		{"a rare date", fields{Cron: "0 0 0 ? 2 MON#5"}, "2027-01-01", "2044-02-29 00:00, 2072-02-29 00:00, 2112-02-29 00:00, 2140-02-29 00:00"},
		{"years that are over", fields{Cron: "0 0 * * * ? 2020", Zone: zone(t, "Europe/Berlin")}, "2027-01-01", ""},
		{"nothing after 9999", fields{Cron: "0 12 * * *"}, "9999-12-30", "9999-12-30 12:00, 9999-12-31 12:00"},
	})
}

func TestDaylightSaving(t *testing.T) {
	berlin, cairo, newYork := zone(t, "Europe/Berlin"), zone(t, "Africa/Cairo"), zone(t, "America/New_York")
	checkTimes(t, []timesCase{
		{"all hours follow real time", fields{Cron: "*/30 * * * *", Zone: berlin}, "2024-10-27", "2024-10-27 00:00, 2024-10-27 00:30, 2024-10-27 01:00, 2024-10-27 01:30"},
		{"a gap fires at its end", fields{Cron: "30 2 * * *", Zone: berlin}, "2024-03-30", "2024-03-30 01:30, 2024-03-31 01:00, 2024-04-01 00:30, 2024-04-02 00:30"},
		{"a repeat fires first", fields{Cron: "30 2 * * *", Zone: berlin}, "2024-10-26", "2024-10-26 00:30, 2024-10-27 00:30, 2024-10-28 01:30, 2024-10-29 01:30"},
		{"a skipped midnight", fields{Cron: "0 9 * * *", Zone: cairo}, "2024-04-25", "2024-04-25 07:00, 2024-04-26 06:00, 2024-04-27 06:00, 2024-04-28 06:00"},
		{"the end of a far leap year", fields{Cron: "0 * * * *", Zone: newYork}, "2040-12-31 22", "2040-12-31 22:00, 2040-12-31 23:00, 2041-01-01 00:00, 2041-01-01 01:00"},
		{
			"a repeat brings back a day", fields{Cron: "30 * 6 11 *", Zone: zone(t, "America/St_Johns")}, "2010-11-07 02:30:30",
			"2010-11-07 03:00, 2011-11-06 03:00, 2011-11-06 04:00, 2011-11-06 05:00",
		},
		{
			"a start in the second copy", fields{Every: "1 day", Start: "2024-10-27T02:30:00+01:00", Times: 3, Zone: berlin}, "2024-10-26",
			"2024-10-27 01:30, 2024-10-28 01:30, 2024-10-29 01:30",
		},
		{
			"a start in the second copy, moved", fields{
				Every: "1 day", Start: "2024-10-27T02:30:00+01:00", Times: 3, Zone: berlin,
				Exclude: calendar(t, rules{Weekdays: []string{"sun"}}), OnExcluded: "later",
			}, "2024-10-26", "2024-10-28 01:30, 2024-10-29 01:30",
		},
		{
			"a window steps in elapsed time", fields{Every: "1h", Between: "01:00-03:00", Zone: berlin}, "2024-10-26 22",
			"2024-10-26 23:00, 2024-10-27 00:00, 2024-10-27 01:00, 2024-10-27 02:00",
		},
		{
			"a day's window has both copies of its last hour", fields{Every: "30m", Days: []string{"sat"}, Zone: zone(t, "America/Santiago")}, "2024-04-07 02:30",
			"2024-04-07 02:30, 2024-04-07 03:00, 2024-04-07 03:30, 2024-04-13 04:00",
		},
	})
}

func TestFirstLoad(t *testing.T) {
	const loaded = "2027-01-31 10:20:30"
	checkTimes(t, []timesCase{
		{"now", fields{At: "now"}, loaded, loaded},
		{"startup", fields{Cron: "@reboot"}, loaded, loaded},
		{"next minute", fields{At: "next-minute"}, loaded, "2027-01-31 10:21"},
		{"next local hour", fields{At: "next-hour", Zone: zone(t, "Asia/Kolkata")}, loaded, "2027-01-31 10:30"},
		{"one interval on", fields{Every: "1h", Times: 2}, loaded, "2027-01-31 11:20:30, 2027-01-31 12:20:30"},
		{"relative bounds", fields{Every: "2s", Start: "+2s", End: "+6s"}, loaded, "2027-01-31 10:20:32, 2027-01-31 10:20:34, 2027-01-31 10:20:36"},
		{"months keep their day", fields{Every: "1 month", Times: 2}, loaded, "2027-02-28 10:20:30, 2027-03-31 10:20:30"},
		{"a window keeps its grid", fields{Every: "4h", Between: "9:00-17:00", Times: 3}, loaded, "2027-01-31 13:00, 2027-01-31 17:00, 2027-02-01 09:00"},
		{"times counts after the load", fields{Cron: "30 20 * * * ?", Times: 2}, loaded, loaded + ", 2027-01-31 11:20:30, 2027-01-31 12:20:30"},
		{"or from a start at it", fields{Cron: "30 20 * * * ?", Start: "now", Times: 2}, loaded, loaded + ", 2027-01-31 11:20:30"},
		{
			"a night belongs to the day it opens", fields{Every: "4h", Between: "22:00-06:00", Days: []string{"mon"}}, loaded,
			"2027-02-01 22:00, 2027-02-02 02:00, 2027-02-02 06:00, 2027-02-08 22:00",
		},
	})
}

func TestSpanOfAYear(t *testing.T) {
	const seconds = 24 * 60 * 60
	berlin := zone(t, "Europe/Berlin")
	weekends := calendar(t, rules{Weekdays: []string{"sat-sun"}})
	for _, c := range []struct {
		fields
		want int64
	}{
		{fields{Cron: "* * * * * ?"}, 365 * seconds},
		{fields{Cron: "* * 2 * * ?"}, 364*3600 + 1},
		{fields{Every: "10ms", Start: "now"}, 365 * seconds * 100},
		{fields{Cron: "* * * * * ?", Exclude: weekends}, 261 * seconds},
		{fields{Every: "10ms", Start: "now", Exclude: weekends, OnExcluded: "later"}, 261 * seconds * 100},
	} {
		c.Zone = berlin
		from := utc("2026-12-31 23")
		if n, _ := parse(t, c.fields).Bind(from).Span(from.Add(-time.Millisecond), from.Add(365*day-time.Millisecond)); n != c.want {
			t.Errorf("%+v: %d times, want %d", c.fields, n, c.want)
		}
	}
}

func TestABillionTimes(t *testing.T) {
	loaded := utc("2027-01-01")
	s := parse(t, fields{Cron: "* * * * * ?", Times: 1e9, Zone: zone(t, "Europe/Berlin")}).Bind(loaded)
	n, last := s.Span(loaded, utc("9999-01-01"))
	if want := loaded.Add(1e9 * time.Second); n != 1e9 || !last.Equal(want) {
		t.Errorf("%d times up to %v, want a billion up to %v", n, last, want)
	}
}

func TestExtremeArguments(t *testing.T) {
	extremes := []time.Time{{}, time.Unix(-1<<60, 0), time.Unix(1<<60, 0), utc("9999-12-31 23:59:59.999")}
	for _, c := range samples(t) {
		c.Times = 1<<63 - 1
		spec := parse(t, c.fields)
		for _, loaded := range extremes {
			for _, after := range extremes {
				s := spec.Bind(loaded)
				if next, ok := s.Resume(after, s.Moves(after)).Next(after); ok && (next.Year() > 9999 || next.Unix() < after.Unix()) {
					t.Errorf("%s: Next(%v) = %v", c.name, after, next)
				}
			}
		}
	}
}

func TestRestart(t *testing.T) {
	s := parse(t, fields{Every: "1h", Start: "2027-01-01", End: "2027-01-01 08:00", Times: 4}).Bind(utc("2027-01-01"))
	at := utc("2027-01-01 05:30")
	for _, c := range []struct {
		s     *schedule.Schedule
		after string
		left  int64
		times string
	}{
		{s, "2027-01-01 01:00", 2, "2027-01-01 02:00, 2027-01-01 03:00"},
		{s, "2027-01-01 09:00", 0, ""},
		{s.Restart(at, 2), "2027-01-01", 2, "2027-01-01 05:30, 2027-01-01 06:30"},
		{s.Restart(at, 9), "2027-01-01 05:30", 8, "2027-01-01 06:30, 2027-01-01 07:30"},
		{s.Restart(at, -1), "2027-01-01 06:30", -1, "2027-01-01 07:30"},
		{s.Restart(at, 0), "2027-01-01", 0, ""},
	} {
		after := utc(c.after)
		if left, times := c.s.Left(after), list(upcoming(c.s, after, 9)); left != c.left || times != c.times {
			t.Errorf("after %s: %d left, at %q; want %d, at %q", c.after, left, times, c.left, c.times)
		}
	}
}

func TestMinGapIsTheShortestGap(t *testing.T) {
	for _, f := range []fields{
		{Cron: "*/7 * * * *"}, {Cron: "5,50 * * * * ?"}, {Cron: "10,40 0,23 * * *"}, {Cron: "0 1,22 * * mon,wed"},
		{Cron: "0 0 1,L * *"}, {Cron: "@monthly"}, {Cron: "0 0 29 2 *"}, {Cron: "0 0 0 ? * 6#3"}, {Cron: "0 0 0 1 1 ? 2030"},
		{Every: "90s"}, {Every: "2 weeks"}, {Every: "1 month"}, {Every: "1 year"}, {Every: "1h", Times: 1}, {At: "+1h"},
		{Every: "7h", Days: []string{"mon-tue"}}, {Every: "7h", Days: []string{"mon"}}, {Every: "9h", Between: "09:00-17:00", Days: []string{"sat,mon"}},
	} {
		spec, loaded := parse(t, f), utc("2027-01-01")
		var want time.Duration
		times := upcoming(spec.Bind(loaded), loaded, 500)
		for i := 1; i < len(times); i++ {
			if gap := times[i].Sub(times[i-1]); want == 0 || gap < want {
				want = gap
			}
		}
		if got := spec.MinGap(); got != want {
			t.Errorf("%v: MinGap is %v, want %v", spec, got, want)
		}
	}
}

func TestTimeAtTheLoadIsNotCounted(t *testing.T) {
	loaded := utc("2027-01-01")
	for _, f := range []fields{{Cron: "@hourly"}, {Cron: "@daily"}, {Every: "1h", Between: "00:00-12:00"}, {Every: "1h"}, {Every: "1 day"}} {
		f.Times = 3
		spec := parse(t, f)
		if n, _ := spec.Bind(loaded).Span(loaded, loaded.AddDate(1, 0, 0)); n != 3 {
			t.Errorf("%s has %d times after the load, want 3", spec, n)
		}
	}
}
