package holidays

import (
	"errors"
	"strings"
	"sync"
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

func TestHolidays(t *testing.T) {
	zone, err := time.LoadLocation("Pacific/Auckland")
	if err != nil {
		t.Fatal(err)
	}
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
		// Only what all cantons share.
		{"CH", 2027, "01-01 05-06 08-01 12-25"},
	} {
		var days []string
		for _, p := range mustNew(t, c.code).Periods(c.year, zone) {
			for day := p.From.In(zone); day.Before(p.Until); day = day.AddDate(0, 0, 1) {
				days = append(days, strings.TrimSuffix(day.Format("01-02 15:04"), " 00:00"))
			}
		}
		if got := strings.Join(days, " "); got != c.want {
			t.Errorf("%s in %d:\n got %s\nwant %s", c.code, c.year, got, c.want)
		}
	}
}

func TestEveryPlaceHasTidyYears(t *testing.T) {
	var wg sync.WaitGroup
	for code := range places() {
		country, _, _ := strings.Cut(code, "-")
		for _, source := range []schedule.Source{mustNew(t, code), mustNew(t, country)} {
			wg.Go(func() {
				for _, year := range []int{2027, 2053, 2200} {
					periods := source.Periods(year, time.UTC)
					if len(periods) < 4 || periods[0].From.Year() != year || periods[len(periods)-1].From.Year() != year {
						t.Errorf("%s in %d has %v", code, year, periods)
					}
				}
			})
		}
	}
	wg.Wait()
}

func TestDigestFollowsTheDays(t *testing.T) {
	if de := mustNew(t, "DE").Digest(); de != mustNew(t, "de").Digest() || de == mustNew(t, "DE-BY").Digest() {
		t.Error("DE must have the digest of de, and not that of DE-BY")
	}
}

func TestUnknownCodes(t *testing.T) {
	for code, want := range map[string]string{
		"uk": `did you mean "GB"?`, "DE-XX": "DE-BW, DE-BY", "US-CA": "US has no regions", "Germany": "AR, AT, AU, BE", "": "AR, AT",
	} {
		var problem schedule.Problem
		if _, err := New(code); !errors.As(err, &problem) || !strings.Contains(problem.Remedy, want) {
			t.Errorf("%q: got %v, want a remedy with %q", code, err, want)
		}
	}
}
