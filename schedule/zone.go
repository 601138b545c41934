package schedule

import (
	_ "embed" // for zoneNames
	"fmt"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/editdistance"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// zoneNames lists the IANA names, one on each line. It is used only to detect typing errors, so a
// zone that is newer than the list still loads.
//
//go:embed zones.txt
var zoneNames string

const zoneRemedy = "write an IANA name such as Europe/Berlin, America/New_York or UTC"

// LoadZone finds a zone by its IANA name. It rejects "" and "Local", which mean
// different things on different machines. The error is a [Problem].
func LoadZone(name string) (*time.Location, error) {
	name = strings.TrimSpace(name)
	if name != "" && name != "Local" && name != "localtime" && !hasWrongCase(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	remedy := zoneRemedy
	if near := nearestZone(name); near != "" {
		remedy = fmt.Sprintf("did you mean %q?", near)
	}
	return nil, Problem{Key: "timezone", Cause: "there is no time zone named " + words.Quote(name), Remedy: remedy}
}

// hasWrongCase reports whether a name would load only on a file system that ignores case.
func hasWrongCase(name string) bool {
	for known := range strings.FieldsSeq(zoneNames) {
		if len(known) == len(name) && strings.EqualFold(known, name) {
			return known != name
		}
	}
	return false
}

// WallTime returns the instant at which a zone's clocks first reach the given time. That is the
// end of the gap for a skipped time, and the first occurrence of a repeated time. Values out of
// range are normalized, as in [time.Date].
func WallTime(year int, month time.Month, day, hour, minute, second int, zone *time.Location) time.Time {
	wallTime := time.Date(year, month, day, hour, minute, second, 0, time.UTC).UnixMilli()
	return toTime(wall.ToInstant(zone, wallTime))
}

// zoneKey returns a zone's name in keys and digests.
func zoneKey(zone *time.Location) string {
	if name := zone.String(); name != "Etc/UTC" && zone != UnknownZone {
		return name
	}
	return "UTC"
}

// nearestZone returns the zone that the user probably meant, or "".
func nearestZone(typed string) string {
	const maxLength = 64
	if len(typed) > maxLength {
		return ""
	}
	typed = strings.ToLower(strings.ReplaceAll(typed, " ", "_"))
	if zone := zoneAbbreviations[typed]; zone != "" {
		return zone
	}
	if zone := zoneOfOffset(typed); zone != "" {
		return zone
	}
	best := ""
	bestDistance := len(city(typed))/4 + 1
	for name := range strings.FieldsSeq(zoneNames) {
		lower := strings.ToLower(name)
		if lower == typed {
			return name
		}
		if d := editdistance.Between([]rune(city(typed)), []rune(city(lower))); d < bestDistance {
			best = name
			bestDistance = d
		}
	}
	return best
}

func city(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// zoneAbbreviations is used only for suggestions, because many abbreviations are ambiguous.
var zoneAbbreviations = map[string]string{
	"z": "UTC", "utc": "UTC", "gmt": "UTC",
	"cet": "Europe/Berlin", "cest": "Europe/Berlin", "mez": "Europe/Berlin", "mesz": "Europe/Berlin",
	"eest": "Europe/Athens",
	"bst":  "Europe/London",
	"msk":  "Europe/Moscow",
	"et":   "America/New_York", "est": "America/New_York", "edt": "America/New_York",
	"ct": "America/Chicago", "cst": "America/Chicago", "cdt": "America/Chicago",
	"mt": "America/Denver", "mdt": "America/Denver",
	"pt": "America/Los_Angeles", "pst": "America/Los_Angeles", "pdt": "America/Los_Angeles",
	"ist":  "Asia/Kolkata",
	"jst":  "Asia/Tokyo",
	"aest": "Australia/Sydney", "aedt": "Australia/Sydney",
}

// zoneOfOffset returns the zone for an offset such as UTC+2 or -05:00, or "".
func zoneOfOffset(typed string) string {
	offset := strings.TrimPrefix(strings.TrimPrefix(typed, "utc"), "gmt")
	var hours, minutes int
	if n, _ := fmt.Sscanf(offset, "%d:%d", &hours, &minutes); n == 0 || hours < -12 || hours > 14 {
		return ""
	}
	switch {
	case hours == 5 && minutes == 30:
		return "Asia/Kolkata"
	case minutes != 0:
		return ""
	case hours == 0:
		return "UTC"
	}
	return fmt.Sprintf("Etc/GMT%+d", -hours) // These names have their signs reversed.
}
