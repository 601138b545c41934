// Package holidays makes a calendar of the public holidays of a country or region.
package holidays

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/yearly"
)

// lastDigestYear is the last year that a digest covers.
const lastDigestYear = 2060

const useICS = "list the holidays in an iCalendar file and name it under ics, or list them under dates"

type source struct {
	*yearly.Cache
	place
	code   string
	digest uint64
}

// New returns the public holidays of a country (DE) or a region (DE-BY), with
// their substitute days. The name is not case-sensitive.
//
// The error is a [*RefusedError] for a place whose holidays cannot be computed,
// and otherwise a [schedule.Problem].
//
// The source is a [schedule.LimitedSource], since the rules hold only for some years.
func New(name string) (schedule.Source, error) {
	code := normalize(name)
	if reason, refused := refusalReasons[code]; refused {
		return nil, &RefusedError{Cause: fmt.Sprintf("the holidays of %s cannot be computed, because %s", code, reason), Remedy: useICS}
	}
	all := places()
	p, known := all[code]
	if !known {
		return nil, schedule.Problem{Key: "holidays", Cause: fmt.Sprintf("no holidays are known for %q", name), Remedy: remedy(code, all)}
	}
	s := &source{place: p, code: code}
	s.Cache = yearly.New(s.find)
	hash := fnv.New64a()
	for year := firstYear; year <= lastDigestYear; year++ {
		_, _ = fmt.Fprint(hash, s.days(year))
	}
	s.digest = hash.Sum64()
	return s, nil
}

// Describe names the days that [New] returns for a place, in words that can
// follow "excludes". It returns "" for a place that New does not accept.
func Describe(name string) string { return places()[normalize(name)].description }

func normalize(name string) string {
	return strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(name), "_", "-"))
}

// Last reports that the source has no last entry. CheckYear reports where its rules end.
func (s *source) Last() (time.Time, bool) { return time.Time{}, false }

// Digest is computed from the dates, so correcting a rule changes it.
func (s *source) Digest() uint64 { return s.digest }

// CheckYear returns a [*RefusedError] for a year whose holidays are not known.
func (s *source) CheckYear(year int) error {
	switch {
	case year < firstYear:
		return &RefusedError{Cause: fmt.Sprintf("the holidays of %s are not known before %d", s.code, firstYear), Remedy: useICS}
	case s.lastYear != 0 && year > s.lastYear:
		return &RefusedError{Cause: fmt.Sprintf("the holidays of %s are not known after %d", s.code, s.lastYear), Remedy: "upgrade Sidereal, or " + useICS}
	}
	return nil
}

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

// remedy says what to write in place of an unknown code.
func remedy(code string, all map[string]place) string {
	const otherwise = ", or list the days under dates or in an ics file"
	aliases := map[string]string{"UK": "GB", "USA": "US", "EL": "GR", "EU": "ECB", "TARGET": "ECB"}
	if meant, ok := aliases[code]; ok {
		return fmt.Sprintf("did you mean %q, %s?", meant, all[meant].description)
	}
	country, _, _ := strings.Cut(code, "-")
	var countryCodes, regionCodes []string
	for _, known := range slices.Sorted(maps.Keys(all)) {
		if strings.HasPrefix(known, country+"-") {
			regionCodes = append(regionCodes, known)
		} else if !strings.Contains(known, "-") {
			countryCodes = append(countryCodes, known)
		}
	}
	if len(regionCodes) > 0 {
		return fmt.Sprintf("use %s or one of %s", country, strings.Join(regionCodes, ", "))
	}
	if p, ok := all[country]; ok {
		return fmt.Sprintf("%s has no regions: use %[1]s for %s%s", country, p.description, otherwise)
	}
	return "use one of " + strings.Join(countryCodes, ", ") + otherwise
}
