package schedule

import (
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// ParseTime parses an instant. It accepts RFC 3339, a local time in zone (2027-03-01 09:00,
// 2027/03/01, 1 Mar 2027), or a time relative to now (now, +2s, -1h, next-minute, next-hour). The
// error is a [Problem].
func ParseTime(s string, zone *time.Location, now time.Time) (time.Time, error) {
	i, p := parseInstant(s, zone)
	if p != nil {
		return time.Time{}, *p
	}
	if zone == UnknownZone && (i.local || i.kind == nextHour) {
		return time.Time{}, *invalid(s, "depends on the time zone, and the one in TZ or /etc/localtime cannot be loaded",
			"correct that, or give an offset, as in 2027-03-01T09:00:00+01:00")
	}
	return toTime(i.resolve(toMillis(now), zone)), nil
}

func toTime(ms int64) time.Time { return time.UnixMilli(ms).UTC() }

// toMillis rounds t down to milliseconds, and clamps it to the years 1 to 9999.
func toMillis(t time.Time) int64 {
	switch seconds := t.Unix(); {
	case seconds < wall.First/wall.Second:
		return wall.First
	case seconds >= wall.End/wall.Second:
		return wall.End
	}
	return t.UnixMilli()
}

type instantKind uint8

const (
	unset instantKind = iota
	absolute
	afterLoad
	nextMinute
	nextHour
	atStartup
)

// An instant is the value of at, start or end.
type instant struct {
	ms       int64 // since the epoch if absolute, since the load if afterLoad
	kind     instantKind
	dateOnly bool // written with no time of day
	local    bool // written with no offset from UTC
	skipped  bool // written as a local time that daylight saving skips
}

func (i instant) isSet() bool    { return i.kind != unset }
func (i instant) relative() bool { return i.kind > absolute }

func (i instant) resolve(loaded int64, zone *time.Location) int64 {
	unit := wall.Minute
	switch i.kind {
	case absolute:
		return i.ms
	case nextHour:
		unit = wall.Hour
		fallthrough
	case nextMinute:
		wallTime := wall.FromInstant(zone, loaded)
		return loaded + wall.Floor(wallTime, unit) + unit - wallTime
	default:
		return loaded + i.ms
	}
}

// key returns the instant's form in a stored schedule key.
func (i instant) key() string {
	switch {
	case i.kind == absolute:
		return toTime(i.ms).Format("2006-01-02T15:04:05.999Z")
	case i.kind == nextMinute:
		return "next-minute"
	case i.kind == nextHour:
		return "next-hour"
	case i.kind == atStartup:
		return "startup"
	case i.ms > 0:
		return "+" + formatElapsed(i.ms)
	case i.ms < 0:
		return formatElapsed(i.ms)
	}
	return "now"
}

const instantRemedy = "write 2027-03-01 09:00, 2027-03-01, 2027-03-01T09:00:00Z, now, +2s, next-minute or next-hour"

func parseInstant(text string, zone *time.Location) (instant, *Problem) {
	text = collapseSpaces(text)
	switch strings.ToLower(text) {
	case "":
		return instant{}, &Problem{Cause: "the time is empty", Remedy: instantRemedy}
	case "now":
		return instant{kind: afterLoad}, nil
	case "next-minute", "next minute":
		return instant{kind: nextMinute}, nil
	case "next-hour", "next hour":
		return instant{kind: nextHour}, nil
	}
	if text[0] != '+' && text[0] != '-' {
		return parseDateTime(text, zone)
	}
	d, p := parseDuration(text[1:])
	if text[0] == '-' {
		d = -d
	}
	return instant{kind: afterLoad, ms: d.Milliseconds()}, p
}

func parseDateTime(text string, zone *time.Location) (instant, *Problem) {
	if _, ok := parseClock(text); ok {
		return instant{}, invalid(text, "has no date", "write one, as in 2027-03-01 09:00, or use cron for a daily time")
	}
	if !LooksLikeDate(text) {
		return instant{}, invalid(text, "is not a time", instantRemedy)
	}
	date, clock, offset := splitDateTime(text)
	midnight, problem := parseDate(date)
	if problem != nil {
		return instant{}, problem
	}
	sinceMidnight, ok := parseClockAndOffset(clock, offset)
	if !ok {
		return instant{}, invalid(text, "is not a valid date and time", "write it as year-month-day hour:minute")
	}
	i := instant{kind: absolute, ms: midnight + sinceMidnight, dateOnly: clock == "", local: offset == ""}
	if i.local {
		occurrence := wall.Locate(zone, i.ms)
		i.ms = occurrence.At
		i.skipped = occurrence.Skipped && !i.dateOnly
	}
	if i.ms < wall.First || i.ms >= wall.End {
		return instant{}, invalid(text, "is outside the years 1 to 9999", "write a time in that range")
	}
	return i, nil
}

// parseClockAndOffset returns a time of day minus its offset from UTC, in milliseconds.
func parseClockAndOffset(clock, offset string) (int64, bool) {
	if clock == "" {
		return 0, true
	}
	numeric := "+0000"
	if strings.ContainsAny(offset, "+-") {
		numeric = (strings.ReplaceAll(offset, ":", "") + "00")[:5]
	}
	for _, layout := range []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM", "3PM"} {
		if t, err := time.Parse("2006 "+layout+" -0700", "1970 "+clock+" "+numeric); err == nil {
			return t.UnixMilli(), true
		}
	}
	return 0, false
}

// collapseSpaces trims text, and leaves single spaces between its words. It returns text itself if nothing changes,
// so that a Spec does not keep a second copy of it.
func collapseSpaces(text string) string {
	if collapsed := strings.Join(strings.Fields(text), " "); collapsed != text {
		return collapsed
	}
	return text
}
