package schedule_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

func checkRefused(t *testing.T, text string, err error, says string) {
	t.Helper()
	if _, ok := errors.AsType[schedule.Problem](err); !ok || !strings.Contains(err.Error(), says) {
		t.Errorf("%q gives %v, want a Problem that says %q", text, err, says)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0s", "90s": "1m30s", "1h30m": "1h30m", "1.5h": "1h30m", " 1h 30m ": "1h30m", "250ms": "250ms", "500us": "500µs",
		"48H": "2d", "30d": "30d", "2w": "14d", "5 minutes": "5m", "1 Day 2 hrs": "1d2h", ".5 sec": "500ms",
	} {
		if d, err := schedule.ParseDuration(text); err != nil || schedule.FormatDuration(d) != want {
			t.Errorf("%q gives %s, %v; want %s", text, schedule.FormatDuration(d), err, want)
		}
	}
	for text, says := range map[string]string{
		"": "not a duration", "30": "write 30s for seconds", "-5s": "negative", "1h30": "no known unit", "5 parsecs": "no known unit", "1..5s": "not a duration",
		"1 month": "no fixed length", "1.5y": "fraction of a month", "5M": "minutes or in months", "999999w": "limit of 290 years", "999y": "limit of 290 years",
	} {
		_, err := schedule.ParseDuration(text)
		checkRefused(t, text, err, says)
	}
}

func TestTimes(t *testing.T) {
	berlin, now := zone(t, "Europe/Berlin"), utc("2027-01-01 10:20")
	for text, want := range map[string]string{
		"2027-03-01":                  "2027-02-28 23:00",
		"2027-3-1  9:00":              "2027-03-01 08:00",
		"2027-03-01T09:00":            "2027-03-01 08:00",
		"20270301T090000Z":            "2027-03-01 09:00",
		"2027-03-01t09:00:00z":        "2027-03-01 09:00",
		"2027-03-01 09:00 UTC":        "2027-03-01 09:00",
		"2027-03-01T09:00:01.2349-05": "2027-03-01 14:00:01.234",
		"2027-03-01 09:00:00 +0530":   "2027-03-01 03:30",
		"2027-03-28 02:30":            "2027-03-28 01:00",
		"2027-10-31 02:30":            "2027-10-31 00:30",
		"2027-10-31T02:30:00+01:00":   "2027-10-31 01:30",
		"now":                         "2027-01-01 10:20",
		"+1h 30m":                     "2027-01-01 11:50",
		"-1d":                         "2026-12-31 10:20",
		"next-minute":                 "2027-01-01 10:21",
		"next hour":                   "2027-01-01 11:00",
	} {
		if got, err := schedule.ParseTime(text, berlin, now); err != nil || got != utc(want) {
			t.Errorf("%q gives %v, %v; want %s", text, got, err, want)
		}
	}
	for text, says := range map[string]string{
		"": "empty", "tomorrow": "not a time", "01/03/2027": "ambiguous", "2027-02-30": "not a valid date", "2027-03-01 25:00": "not a valid date",
		"+5": "no unit", "9am": "no date", "9999-12-31T23:00:00-05:00": "years 1 to 9999",
	} {
		_, err := schedule.ParseTime(text, berlin, now)
		checkRefused(t, text, err, says)
	}
}

func TestZoneSuggestions(t *testing.T) {
	for name, says := range map[string]string{
		"Europe/Berln": `"Europe/Berlin"?`, "europe/berlin": `"Europe/Berlin"?`, "Berlin": `"Europe/Berlin"?`, "CEST": `"Europe/Berlin"?`,
		"new york": `"America/New_York"?`, "Asia/Sydney": `"Australia/Sydney"?`, "PST": `"America/Los_Angeles"?`, "utc": `"UTC"?`,
		"UTC+2": `"Etc/GMT-2"?`, "-05:00": `"Etc/GMT+5"?`, "GMT+5:30": `"Asia/Kolkata"?`,
		"": "an IANA name", "Local": "an IANA name", "Mars/Olympus_Mons": "an IANA name", "../etc/passwd": "an IANA name",
	} {
		_, err := schedule.LoadZone(name)
		checkRefused(t, name, err, says)
	}
}
