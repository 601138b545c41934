package schedule

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/tzif"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// UnknownZone replaces a machine's zone that cannot be loaded. It behaves as UTC in keys and when
// times are shown. [ParseTime] rejects a local time in it, and [Spec.NeedsUnknownZone] reports a
// trigger that depends on it.
var UnknownZone = buildZone("unknown", tzif.Zone{Abbreviation: "UTC"})

func buildZone(name string, content tzif.Zone) *time.Location {
	data, _ := content.Encode()                        // Encode fails only if there are many offsets.
	zone, _ := time.LoadLocationFromTZData(name, data) // Encode's result always loads.
	return zone
}

// ZoneNamed is the inverse of the String method of any zone that a schedule can
// have: an IANA name, a POSIX TZ string, "Local" or the name of [UnknownZone].
func ZoneNamed(name string) (*time.Location, error) {
	if name == UnknownZone.String() {
		return UnknownZone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil && posixZone.MatchString(name) {
		return loadPOSIXZone(name)
	}
	return zone, err
}

// ParseTZ reads a value of the variable TZ that is not a path: an IANA name, or
// a POSIX TZ string such as JST-9. The error is a [Problem].
func ParseTZ(value string) (*time.Location, error) {
	value = strings.TrimSpace(value)
	zone, err := LoadZone(value)
	switch {
	case err == nil:
		return zone, nil
	case slices.Contains([]string{"", "z", "utc", "gmt", "etc/utc", "etc/gmt"}, strings.ToLower(value)):
		return time.UTC, nil
	case posixZone.MatchString(value):
		return loadPOSIXZone(value)
	}
	return nil, err
}

// posixZone captures the standard name and offset, the daylight saving name, and the rules.
var posixZone = func() *regexp.Regexp {
	const (
		name   = `[A-Za-z]{3,}|<[A-Za-z0-9+-]{3,}>`
		offset = `[+-]?(?:[01]?\d|2[0-4])(?::\d\d?){0,2}`
		rule   = `,[JM]?[\d.]+(?:/[+-]?[\d:]+)?`
	)
	return regexp.MustCompile(`^(` + name + `)(` + offset + `)(?:(` + name + `)(?:` + offset + `)?(` + rule + rule + `)?)?$`)
}()

// loadPOSIXZone loads a text that posixZone matches. The zone has the text as its name.
func loadPOSIXZone(text string) (*time.Location, error) {
	parts := posixZone.FindStringSubmatch(text)
	standard := strings.ToUpper(parts[1])
	offset := parts[2]
	daylight := parts[3]
	rules := parts[4]
	fail := func(cause, remedy string) (*time.Location, error) {
		return nil, Problem{Key: "timezone", Cause: words.Quote(text) + " " + cause, Remedy: remedy}
	}
	switch {
	case daylight == "" && strings.Trim(offset, "+-0:") == "":
		return time.UTC, nil
	case daylight == "" && (standard == "UTC" || standard == "GMT"):
		return fail("is ambiguous, because POSIX reads + as west of UTC and most people mean east", zoneRemedy)
	case daylight != "" && rules == "":
		return fail("does not say when daylight saving starts and ends", zoneRemedy)
	}
	// Package time ignores a rule that it cannot read, and then shows the zone's own abbreviation.
	const ruleIgnored = "?"
	zone := buildZone(text, tzif.Zone{Abbreviation: ruleIgnored, Rule: text})
	if abbreviation, _ := time.Unix(0, 0).In(zone).Zone(); abbreviation == ruleIgnored {
		return fail("is not a valid POSIX time zone", zoneRemedy)
	}
	return zone, nil
}

// NeedsUnknownZone reports whether the trigger's zone is [UnknownZone], and its
// times would be different in another zone.
func (s *Spec) NeedsUnknownZone() bool {
	if s.zone != UnknownZone {
		return false
	}
	return s.zoneMatters() || s.start.local || s.end.local || s.onExcluded != skip || s.calendar.usesTriggerZone()
}

func (c *Calendar) usesTriggerZone() bool {
	return c != nil && slices.ContainsFunc(c.layers, func(l layer) bool { return l.zone == nil && !l.empty() })
}
