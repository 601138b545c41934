package ics

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	ical "github.com/arran4/golang-ical"
)

const (
	// The years for which a file's own zone has its changes worked out.
	firstZoneYear, lastZoneYear = 1970, 2400

	maxZones       = 1000
	maxZoneParams  = 1024
	maxZoneOffsets = 255
)

// zoneKey makes a zone's name the same as a parameter, which is quoted, and
// as a value, which is escaped.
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
		return nil, p.fail(fmt.Sprintf("is past the limit of %d time zones", maxZones), exportAgain)
	}
	// The zone database knows more history than a file's definition. But an
	// abbreviation, such as EST, may mean something else there than in the file.
	definition := rd.definitions[id]
	zone = ical.WindowsTimezoneToIANA(id)
	if zone == nil && id != "Local" && (definition == nil || strings.Contains(id, "/")) {
		zone, _ = time.LoadLocation(id) // An unknown one is reported below.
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

// change is a moment at which a zone's offset from UTC changes.
type change struct {
	at       wall // In UTC.
	from, to wall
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

func (rd *reader) onsets(observance *component, before *time.Location) ([]wall, error) {
	start, err := observance.require("DTSTART")
	if err != nil {
		return nil, err
	}
	var onsets []wall
	for _, p := range append([]property{start}, observance.all("RDATE")...) {
		for item := range strings.SplitSeq(p.value, ",") {
			s, ok := parseStamp(item)
			if !ok {
				return nil, p.fail("is no date or time", stampRemedy)
			}
			onsets = append(onsets, s.on(before))
		}
	}
	for _, p := range observance.all("RRULE") {
		r, err := rd.rule(p, stamp{wall: onsets[0], zone: before})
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

func offset(observance *component, name string) (wall, error) {
	p, err := observance.require(name)
	if err != nil {
		return 0, err
	}
	for _, layout := range []string{"-0700", "-070000"} {
		if t, err := time.Parse(layout, p.value); err == nil {
			_, seconds := t.Zone()
			return wall(seconds), nil
		}
	}
	return 0, p.fail("is no offset from UTC", "write it as +0100 or -0530")
}

// location builds a zone by way of the TZif format (RFC 8536), the only way
// that package time offers. It is named by its content, for the digest.
func location(changes []change) (*time.Location, bool) {
	if len(changes) == 0 {
		return nil, false
	}
	offsets := []wall{changes[0].from}
	var times, kinds []byte
	for _, c := range changes {
		if !slices.Contains(offsets, c.to) {
			offsets = append(offsets, c.to)
		}
		if len(offsets) > maxZoneOffsets {
			return nil, false
		}
		times = binary.BigEndian.AppendUint64(times, uint64(c.at-unixEpoch))
		kinds = append(kinds, byte(slices.Index(offsets, c.to)))
	}
	data := slices.Concat(tzifHeader(0, 0, 0), tzifHeader(len(changes), len(offsets), 1), times, kinds)
	for _, offset := range offsets {
		data = append(binary.BigEndian.AppendUint32(data, uint32(offset)), 0, 0)
	}
	data = append(data, 0) // The one abbreviation, which is empty.

	zone, err := time.LoadLocationFromTZData(fmt.Sprintf("%x", digestOf(data)), data)
	return zone, err == nil
}

func tzifHeader(changes, offsets, abbreviationBytes int) []byte {
	header := append([]byte("TZif2"), make([]byte, 15)...)
	for _, count := range []int{0, 0, 0, changes, offsets, abbreviationBytes} {
		header = binary.BigEndian.AppendUint32(header, uint32(count))
	}
	return header
}
