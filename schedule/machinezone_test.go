package schedule_test

import (
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

func TestPOSIXZonesAgreeWithTheDatabase(t *testing.T) {
	for tz, name := range map[string]string{
		"JST-9": "Asia/Tokyo", "<+0545>-5:45": "Asia/Kathmandu", "UTC0": "UTC", "utc": "UTC", "UTC+00:00": "UTC",
		"CET-1CEST,M3.5.0,M10.5.0/3": "Europe/Berlin", "AEST-10AEDT,M10.1.0,M4.1.0/3": "Australia/Sydney",
		"EST5EDT4,M3.2.0/2:00:00,M11.1.0/2:00:00": "America/New_York",
	} {
		posix, err := schedule.ParseTZ(tz)
		if err != nil {
			t.Fatal(err)
		}
		spec, _ := schedule.Parse(schedule.Fields{Cron: "30 2 * * *", Zone: posix})
		stored, err := schedule.ParseKey(spec.Key(), nil)
		if err != nil {
			t.Fatal(err)
		}
		named, _ := schedule.Parse(schedule.Fields{Cron: "30 2 * * *", Zone: zone(t, name)})
		at := utc("2027-01-01 00:00")
		got, want := stored.Bind(at), named.Bind(at)
		for range 800 {
			next, _ := got.Next(at)
			at, _ = want.Next(at)
			if next != at {
				t.Fatalf("TZ=%s gives %v, want %v", tz, next, at)
			}
		}
	}
}

func TestRefusedTZ(t *testing.T) {
	for tz, says := range map[string]string{
		"Europe/Stokholm": `"Europe/Stockholm"?`, "JST": `"Asia/Tokyo"?`, "UTC+2": "ambiguous", "CET-1CEST": "when daylight saving",
		"CET-1CEST,M13.5.0,M10.5.0": "not a valid", "JST-9:75": "not a valid", "JST-99": "no time zone", "unknown": "no time zone",
	} {
		_, err := schedule.ParseTZ(tz)
		checkRefused(t, tz, err, says)
	}
}

func TestWhichTriggersNeedTheZone(t *testing.T) {
	sunday := newCalendar(t, schedule.CalendarFields{Weekdays: []string{"sun"}})
	sundayInUTC := newCalendar(t, schedule.CalendarFields{Weekdays: []string{"sun"}, Zone: time.UTC})
	including := newCalendar(t, schedule.CalendarFields{Include: []*schedule.Calendar{sundayInUTC}})
	for want, triggers := range map[bool][]schedule.Fields{
		true: {
			{Cron: "0 7 * * *"}, {Every: "1 day"}, {Every: "1h", Days: []string{"mon"}}, {At: "2027-03-01 09:00"}, {At: "next-hour"},
			{Every: "1h", End: "2027-03-01"}, {Every: "1h", Exclude: sunday}, {Every: "1h", Exclude: sundayInUTC, OnExcluded: "later"},
		},
		false: {
			{Cron: "*/5 * * * *"}, {Cron: "CRON_TZ=UTC 0 7 * * *"}, {Every: "1h"}, {At: "2027-03-01T09:00:00Z"}, {At: "startup"},
			{At: "+5m"}, {Every: "1h", Exclude: including},
		},
	} {
		for _, f := range triggers {
			f.Zone = schedule.UnknownZone
			spec, problems := schedule.Parse(f)
			if problems != nil || spec.NeedsUnknownZone() != want {
				t.Fatalf("%+v: want %v, with problems %v", f, want, problems)
			}
			// A position that was stored for UTC must still match.
			f.Zone = time.UTC
			if inUTC, _ := schedule.Parse(f); inUTC.Key() != spec.Key() {
				t.Errorf("the key is %s, want %s", spec.Key(), inUTC.Key())
			}
		}
	}
}
