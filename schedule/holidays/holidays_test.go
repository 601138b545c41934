package holidays

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

func mustNew(t *testing.T, code string) schedule.Source {
	t.Helper()
	source, err := New(code)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func mustLoadZone(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

// holidaysOf returns the start of each day that a place excludes, in a zone far from UTC.
func holidaysOf(t *testing.T, code string, year int) (days []time.Time) {
	t.Helper()
	zone := mustLoadZone(t, "Pacific/Auckland")
	for _, p := range mustNew(t, code).Periods(year, zone) {
		for day := p.From.In(zone); day.Before(p.Until); day = day.AddDate(0, 0, 1) {
			days = append(days, day)
		}
	}
	return days
}

func monthDays(days []time.Time) (texts []string) {
	for _, day := range days {
		texts = append(texts, strings.TrimSuffix(day.Format("01-02 15:04"), " 00:00"))
	}
	return texts
}

func TestWholeYears(t *testing.T) {
	for _, c := range []struct {
		code string
		year int
		want string
	}{
		{"DE", 2027, "01-01 03-26 03-29 05-01 05-06 05-17 10-03 12-25 12-26"},
		{" de_be", 2027, "01-01 03-08 03-26 03-29 05-01 05-06 05-17 10-03 12-25 12-26"},
		// Weekend holidays are observed too, the next new year's on this year's last day.
		{"us", 2027, "01-01 01-18 02-15 05-31 06-18 06-19 07-04 07-05 09-06 10-11 11-11 11-25 12-24 12-25 12-31"},
		{"GB", 2027, "01-01 03-26 03-29 05-03 05-31 08-30 12-25 12-26 12-27 12-28"},
		{"GB", 2022, "01-01 01-03 04-15 04-18 05-02 06-02 06-03 08-29 09-19 12-25 12-26 12-27"},
		{"CH", 2027, "01-01 05-06 08-01 12-25"},
		{"ECB", 2027, "01-01 03-26 03-29 05-01 12-25 12-26"},
		{"JP", 2021, "01-01 01-11 02-11 02-23 03-20 04-29 05-03 05-04 05-05 07-22 07-23 08-08 08-09 09-20 09-23 11-03 11-23"},
		{"SE", 2027, "01-01 01-06 03-26 03-28 03-29 05-01 05-06 05-16 06-06 06-26 11-06 12-25 12-26"},
	} {
		if got := strings.Join(monthDays(holidaysOf(t, c.code, c.year)), " "); got != c.want {
			t.Errorf("%s in %d:\n got %s\nwant %s", c.code, c.year, got, c.want)
		}
	}
}

// The reference covers two years. These are the cases that do not occur in them.
func TestRulesInOtherYears(t *testing.T) {
	for _, c := range []struct {
		what, code        string
		year              int
		holidays, working string
	}{
		{"Anzac Day on a Saturday", "AU-NT", 2037, "04-25", "04-27"},
		{"Anzac Day on Easter Sunday", "AU-QLD", 2038, "04-25 04-26", "04-27"},
		{"Christmas on a Sunday", "AU-SA", 2033, "12-25 12-26 12-27", "12-28"},
		{"Christmas Eve on a Saturday", "BG", 2033, "12-24 12-25 12-26 12-27 12-28", "12-29"},
		{"May Day on Good Friday", "BG", 2043, "05-01 05-04", "05-05"},
		{"Christmas on a Friday", "CH-AR", 2026, "12-25", "12-26"},
		{"the first Thursday of April in Holy Week", "CH-GL", 2026, "04-09", "04-02"},
		{"New Year and Christmas on a Sunday", "CH-NE", 2034, "01-02", "12-26"},
		{"before Women's Day", "DE-MV", 2022, "", "03-08"},
		{"the first Women's Day", "DE-MV", 2023, "03-08", ""},
		{"22 November on a Wednesday", "DE-SN", 2034, "11-22", "11-15"},
		{"the last Great Prayer Day", "DK", 2023, "05-05", "06-05"},
		{"after Great Prayer Day", "DK", 2024, "", "04-26"},
		{"May Day in Holy Week", "GR", 2024, "05-07", "05-01"},
		{"May Day on a Sunday", "GR", 2022, "05-01 05-02", "04-26"},
		{"1 February on a Friday", "IE", 2030, "02-01", "02-04"},
		{"a day between two holidays", "JP", 2032, "09-20 09-21 09-22", "09-23"},
		{"a day between two holidays", "JP", 2037, "09-21 09-22 09-23", "09-24"},
		{"Constitution Day on a Sunday", "JP", 2026, "05-03 05-04 05-05 05-06", "05-07"},
		{"the earliest spring equinox", "JP", 2092, "03-19", "03-20"},
		{"an inauguration", "MX", 2030, "10-01", "12-01"},
		{"no inauguration", "MX", 2031, "", "10-01"},
		{"King's Day on a Sunday", "NL", 2031, "04-26", "04-27 04-28"},
		{"the last listed Matariki", "NZ", 2052, "06-21", ""},
		{"Anzac Day on Easter Sunday", "NZ", 2038, "04-25 04-26", "04-27"},
		{"Statehood Day on a Sunday", "RS", 2026, "02-15 02-16 02-17", "02-18"},
		{"two holidays suspended for a year", "SK", 2026, "", "05-08 09-15 11-17"},
		{"Christmas on a Sunday", "ZA", 2033, "12-25 12-26", "12-27"},
	} {
		got := monthDays(holidaysOf(t, c.code, c.year))
		if missing := subtract(strings.Fields(c.holidays), got); missing != "" {
			t.Errorf("%s in %d, %s: %s must be a holiday", c.code, c.year, c.what, missing)
		}
		for day := range strings.FieldsSeq(c.working) {
			if slices.Contains(got, day) {
				t.Errorf("%s in %d, %s: %s must not be a holiday", c.code, c.year, c.what, day)
			}
		}
	}
}

func TestEaster(t *testing.T) {
	// 2049 and 2076 are the exceptions to Gauss's first formula. The calendars drift apart by a day in 2100.
	for year, want := range map[int]string{
		2038: "04-25 04-25", 2049: "04-18 04-25", 2076: "04-19 04-26", 2100: "03-28 05-02", 2199: "04-14 04-21", 2285: "03-22 04-26",
	} {
		if got := strings.Join(monthDays([]time.Time{gregorianEaster(year), julianEaster(year)}), " "); got != want {
			t.Errorf("Western and Orthodox Easter of %d: got %s, want %s", year, got, want)
		}
	}
}

func TestMatarikiIsAlwaysAFriday(t *testing.T) {
	for year := firstMatarikiYear; year <= lastMatarikiYear; year++ {
		if day := matariki(year); day.Weekday() != time.Friday || day.Year() != year {
			t.Errorf("Matariki of %d is %s", year, day.Format(time.RFC1123))
		}
	}
}

func TestRegionsHaveTheHolidaysOfTheirCountry(t *testing.T) {
	all := places()
	for code, region := range all {
		country, _, _ := strings.Cut(code, "-")
		for year := firstYear; year <= lastDigestYear; year++ {
			days := region.days(year)
			if slices.ContainsFunc(all[country].days(year), func(day int) bool { return !slices.Contains(days, day) }) {
				t.Errorf("%s lacks a holiday of %s in %d", code, country, year)
			}
		}
	}
}

func TestYearsThatAreNotKnown(t *testing.T) {
	zone := mustLoadZone(t, "Pacific/Auckland")
	for _, c := range []struct {
		code string
		year int
		want string
	}{
		{"DE", 2019, "the holidays of DE are not known before 2020"}, {"DE", 2020, ""}, {"DE", 2199, ""},
		{"LV", 2032, ""}, {"LV", 2033, "the holidays of LV are not known after 2032"},
		{"NZ", 2052, ""}, {"NZ", 2053, "the holidays of NZ are not known after 2052"},
		{"JP", 2099, ""}, {"JP", 2100, "the holidays of JP are not known after 2099"},
	} {
		inner, problems := schedule.NewCalendar(schedule.CalendarFields{Name: "inner", Sources: []schedule.Source{mustNew(t, c.code)}})
		if problems != nil {
			t.Fatal(problems)
		}
		outer, problems := schedule.NewCalendar(schedule.CalendarFields{Name: "outer", Include: []*schedule.Calendar{inner}})
		if problems != nil {
			t.Fatal(problems)
		}
		// In UTC, this instant is still in the year before.
		newYear := time.Date(c.year, time.January, 1, 0, 0, 0, 0, zone).UTC()
		got := ""
		if refused, ok := errors.AsType[*RefusedError](outer.CheckKnown(newYear, zone)); ok {
			got = refused.Cause
		}
		if got != c.want {
			t.Errorf("%s in %d: got %q, want %q", c.code, c.year, got, c.want)
		}
	}
}

func TestDigestFollowsTheDays(t *testing.T) {
	if de := mustNew(t, "DE").Digest(); de != mustNew(t, "de").Digest() || de == mustNew(t, "DE-BY").Digest() {
		t.Error("DE must have the digest of de, and not that of DE-BY")
	}
}

func TestRefusedPlaces(t *testing.T) {
	for _, code := range []string{"AR", "au_vic", "AU-WA", "BJ", "KE", "MW", "ru", "TH", "UA"} {
		_, err := New(code)
		refused, ok := errors.AsType[*RefusedError](err)
		if !ok || !strings.Contains(refused.Cause, "because") || !strings.Contains(refused.Remedy, "ics") {
			t.Errorf("%s: got %v, want a refusal that gives a reason and points to ics", code, err)
		}
	}
}

func TestUnknownCodes(t *testing.T) {
	for code, want := range map[string]string{
		"uk":      `did you mean "GB", the bank holidays of England and Wales?`,
		"GB-SCT":  "use GB for the bank holidays of England and Wales",
		"CA-ON":   "use CA for the federal holidays of Canada",
		"DE-XX":   "DE-BW, DE-BY",
		"Germany": "AT, AU, BE",
		"":        "AT, AU, BE",
	} {
		var problem schedule.Problem
		if _, err := New(code); !errors.As(err, &problem) || !strings.Contains(problem.Remedy, want) {
			t.Errorf("%q: got %v, want a remedy with %q", code, err, want)
		}
	}
}

func TestManualListsEveryPlace(t *testing.T) {
	manual, err := os.ReadFile("../../docs/holidays.md")
	if err != nil {
		t.Fatal(err)
	}
	accepted, refused, _ := strings.Cut(string(manual), "## Unsupported places")
	for code := range places() {
		if !strings.Contains(accepted, "`"+code+"`") {
			t.Errorf("the manual does not list %s", code)
		}
	}
	for code, reason := range refusalReasons {
		if row := "| `" + code + "` | " + reason + ". |"; !strings.Contains(refused, row) {
			t.Errorf("the manual lacks the row %s", row)
		}
	}
}
