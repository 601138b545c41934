// Package holidays makes a calendar of the public holidays of a country or region.
package holidays

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rickar/cal/v2"

	"github.com/sidereal-scheduler/sidereal/schedule"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/yearly"
)

// The library works in the host's zone, where a midnight that daylight saving
// skips would move a holiday to the day before.
func init() { cal.DefaultLoc = time.UTC }

// The years that a digest covers.
const firstDigested, lastDigested = 2020, 2060

type source struct {
	*yearly.Cache
	// A day is a holiday if it is one in each of these.
	regions [][]*cal.Holiday
	digest  uint64
}

// New returns the public holidays of a country (DE) or a region (DE-BY), in
// either case, with the days on which they are observed. A country has only
// the holidays that hold in all of it. The error is a [schedule.Problem].
func New(country string) (schedule.Source, error) {
	code := strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(country), "_", "-"))
	all := places()
	s := &source{}
	if list, ok := all[code]; ok {
		s.regions = append(s.regions, list)
	} else {
		for _, region := range regionsOf(code, all) {
			s.regions = append(s.regions, all[region])
		}
	}
	if len(s.regions) == 0 {
		return nil, schedule.Problem{
			Key:    "holidays",
			Cause:  fmt.Sprintf("no holidays are known for %q", country),
			Remedy: remedy(code, all),
		}
	}
	s.Cache = yearly.New(s.find)
	hash := fnv.New64a()
	for year := firstDigested; year <= lastDigested; year++ {
		_, _ = fmt.Fprint(hash, s.days(year))
	}
	s.digest = hash.Sum64()
	return s, nil
}

// Last reports that rules never run out.
func (s *source) Last() (time.Time, bool) { return time.Time{}, false }

// Digest follows the days themselves, so a corrected rule changes it.
func (s *source) Digest() uint64 { return s.digest }

func (s *source) find(year int, zone *time.Location) []schedule.Period {
	var periods []schedule.Period
	for _, day := range s.days(year) {
		periods = append(periods, schedule.Period{From: midnight(year, day, zone), Until: midnight(year, day+1, zone)})
	}
	return periods
}

func midnight(year, yearDay int, zone *time.Location) time.Time {
	return schedule.WallTime(year, time.January, yearDay, 0, 0, 0, zone)
}

// days returns the holidays as days of the year, in order.
func (s *source) days(year int) []int {
	days := daysOf(s.regions[0], year)
	for _, region := range s.regions[1:] {
		others := daysOf(region, year)
		days = slices.DeleteFunc(days, func(day int) bool { return !slices.Contains(others, day) })
	}
	return days
}

func daysOf(list []*cal.Holiday, year int) []int {
	var days []int
	for _, shared := range list {
		if shared.Type == cal.ObservanceOther {
			continue
		}
		holiday := *shared // Some rules write to their holiday.
		// A holiday can be observed in the year next to its own.
		for y := year - 1; y <= year+1; y++ {
			actual, observed := holiday.Calc(y)
			for _, day := range []time.Time{actual, observed} {
				if !actual.IsZero() && day.Year() == year {
					days = append(days, day.YearDay())
				}
			}
		}
	}
	slices.Sort(days)
	return slices.Compact(days)
}

func regionsOf(country string, all map[string][]*cal.Holiday) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(code string) bool {
		return !strings.HasPrefix(code, country+"-")
	})
}

func remedy(code string, all map[string][]*cal.Holiday) string {
	const otherwise = ", or list the days under dates or in an ics file"
	country, _, _ := strings.Cut(code, "-")
	if regions := regionsOf(country, all); len(regions) > 0 {
		return fmt.Sprintf("use %s or one of %s", country, strings.Join(regions, ", "))
	}
	if _, ok := all[country]; ok {
		return fmt.Sprintf("%s has no regions: use %[1]s%s", country, otherwise)
	}
	aliases := map[string]string{"UK": "GB", "USA": "US", "EL": "GR", "EU": "ECB", "TARGET": "ECB"}
	if meant, ok := aliases[code]; ok {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	var countries []string
	for _, place := range slices.Sorted(maps.Keys(all)) {
		country, _, _ := strings.Cut(place, "-")
		countries = append(countries, country)
	}
	return "use one of " + strings.Join(slices.Compact(countries), ", ") + otherwise
}
