package ics

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	ical "github.com/arran4/golang-ical"

	"github.com/sidereal-scheduler/sidereal/schedule"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/tzif"
)

const (
	// The years for which the transitions of a zone that the file defines are computed.
	firstZoneYear, lastZoneYear = 1970, 2400

	maxZones      = 1000
	maxZoneParams = 1024
)

// zoneKey normalizes a zone's name, which is quoted in a parameter and escaped in a value.
func zoneKey(id string) string { return strings.Trim(strings.ReplaceAll(id, `\`, ""), `" `) }

// zone returns the zone that p's TZID names, or nil if it has none.
func (rd *reader) zone(p property) (*time.Location, error) {
	if len(p.params) > maxZoneParams {
		return nil, p.fail(fmt.Sprintf("has over %d bytes of parameters", maxZoneParams), exportAgain)
	}
	id := zoneKey(p.param("TZID"))
	zone, known := rd.zones[id]
	if known || id == "" {
		return zone, nil
	}
	if len(rd.zones) == maxZones {
		return nil, p.fail(fmt.Sprintf("exceeds the limit of %d time zones", maxZones), exportAgain)
	}
	// The zone database knows more history than a file's definition. But an
	// abbreviation, such as EST, may mean something else there than in the file.
	definition := rd.definitions[id]
	zone = ical.WindowsTimezoneToIANA(id)
	if zone == nil && id != "Local" && (definition == nil || strings.Contains(id, "/")) {
		zone, _ = time.LoadLocation(id) // An unknown one is reported below.
	}
	if zone == nil && definition == nil {
		zone = undefinedZone(id)
	}
	if zone == nil && definition == nil {
		return nil, &Error{p.line, fmt.Sprintf("the time zone %.80q is unknown, and the file does not define it", id), "use a name such as Europe/Berlin"}
	}
	var err error
	if zone == nil {
		zone, err = rd.defineZone(definition)
	}
	rd.zones[id] = zone
	return zone, err
}

// undefinedZone resolves a name that the file uses but does not define: an offset such as
// GMT+0100, or an IANA name after a prefix. It returns nil for any other name.
func undefinedZone(id string) *time.Location {
	if strings.HasPrefix(id, "GMT") || strings.HasPrefix(id, "UTC") {
		return fixedZone(id[len("GMT"):])
	}
	if !strings.HasPrefix(id, "/") {
		return nil
	}
	for more := true; more; {
		_, id, more = strings.Cut(id, "/")
		if zone, err := schedule.LoadZone(id); err == nil {
			return zone
		}
	}
	return nil
}

// fixedZone returns the zone of an offset such as +01:00, or nil.
func fixedZone(text string) *time.Location {
	seconds, ok := parseOffset(text)
	if !ok {
		return nil
	}
	return time.FixedZone(fmt.Sprint(seconds), int(seconds)) // The digest uses the name.
}

// change is a moment at which a zone's offset from UTC changes.
type change struct {
	at       wallTime // In UTC.
	from, to wallTime
}

func (rd *reader) defineZone(definition *component) (*time.Location, error) {
	var changes []change
	for _, observance := range definition.children {
		if observance.name != "STANDARD" && observance.name != "DAYLIGHT" {
			continue
		}
		found, err := rd.changes(observance)
		if err != nil {
			return nil, err
		}
		changes = append(changes, found...)
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	zone, ok := location(changes)
	if !ok {
		return nil, &Error{definition.line, "this VTIMEZONE has no STANDARD or DAYLIGHT part, or too many", exportAgain}
	}
	return zone, nil
}

// changes returns the onsets of a STANDARD or DAYLIGHT part.
func (rd *reader) changes(observance *component) ([]change, error) {
	from, err := offset(observance, "TZOFFSETFROM")
	if err != nil {
		return nil, err
	}
	to, err := offset(observance, "TZOFFSETTO")
	if err != nil {
		return nil, err
	}
	onsets, err := rd.onsets(observance, time.FixedZone("", int(from)))
	changes := make([]change, len(onsets))
	for i, onset := range onsets {
		changes[i] = change{onset - from, from, to}
	}
	return changes, err
}

func (rd *reader) onsets(observance *component, before *time.Location) ([]wallTime, error) {
	start, err := observance.require("DTSTART")
	if err != nil {
		return nil, err
	}
	var onsets []wallTime
	for _, p := range append([]property{start}, observance.all("RDATE")...) {
		for item := range listItems(p.value) {
			s, ok := parseTimestamp(item)
			if !ok {
				return nil, p.fail("is not a date or time", timestampRemedy)
			}
			onsets = append(onsets, s.wallIn(before))
		}
	}
	if len(onsets) == 0 {
		return nil, start.fail("is not a date or time", timestampRemedy)
	}
	for _, p := range observance.all("RRULE") {
		r, err := rd.rule(p, timestamp{wall: onsets[0], zone: before})
		if err != nil {
			return nil, err
		}
		for year := max(firstZoneYear, r.start.utc().Year()); year <= min(lastZoneYear, r.last.utc().Year()); year++ {
			times, err := rd.expandYear(r, year, p)
			if err != nil {
				return nil, err
			}
			if len(times) > 12 {
				return nil, p.fail("changes the clock more often than monthly", exportAgain)
			}
			onsets = append(onsets, times...)
		}
	}
	return onsets, nil
}

func offset(observance *component, name string) (wallTime, error) {
	p, err := observance.require(name)
	if err != nil {
		return 0, err
	}
	seconds, ok := parseOffset(p.value)
	if !ok {
		return 0, p.fail("is not an offset from UTC", "write it as +0100 or -0530")
	}
	return seconds, nil
}

func parseOffset(text string) (wallTime, bool) {
	for _, layout := range []string{"-0700", "-070000", "-07:00", "-07"} {
		if t, err := time.Parse(layout, text); err == nil {
			_, seconds := t.Zone()
			return wallTime(seconds), true
		}
	}
	return 0, false
}

// location builds a zone that is named by its content, for the digest.
func location(changes []change) (*time.Location, bool) {
	if len(changes) == 0 {
		return nil, false
	}
	content := tzif.Zone{Offset: int64(changes[0].from)}
	for _, c := range changes {
		content.Transitions = append(content.Transitions, tzif.Transition{At: int64(c.at - unixEpoch), Offset: int64(c.to)})
	}
	data, ok := content.Encode()
	if !ok {
		return nil, false
	}
	zone, err := time.LoadLocationFromTZData(fmt.Sprintf("%x", digestOf(data)), data)
	return zone, err == nil
}
