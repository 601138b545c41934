package schedule

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

const everyWeekday = 1<<7 - 1

// clockTime captures hours, minutes, seconds, and am or pm.
var clockTime = regexp.MustCompile(`^(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)? ?([ap]m)?$`)

// parseClock reads a time of day, up to 24:00, as milliseconds.
func parseClock(text string) (int64, bool) {
	parts := clockTime.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0, false
	}
	part := func(i int) int64 {
		n, _ := strconv.ParseInt(parts[i], 10, 64) // An absent part is 0.
		return n
	}
	hour := part(1)
	if half := parts[4]; half != "" {
		if hour < 1 || hour > 12 {
			return 0, false
		}
		hour %= 12
		if half == "pm" {
			hour += 12
		}
	}
	ms := hour*wall.Hour + part(2)*wall.Minute + part(3)*wall.Second
	return ms, ms <= wall.Day
}

// cutRange splits "a-b", also with an en dash or the word to.
func cutRange(text string) (from, to string, ranged bool) {
	for _, separator := range [...]string{"-", "–", " to "} {
		from, to, ranged = strings.Cut(text, separator)
		if ranged {
			break
		}
	}
	return strings.TrimSpace(from), strings.TrimSpace(to), ranged
}

// parseHours reads 09:00-17:00. If the range wraps midnight, it ends past [wall.Day].
func parseHours(text string) (span, *Problem) {
	fromText, untilText, _ := cutRange(text)
	from, fromOK := parseClock(fromText)
	until, untilOK := parseClock(untilText)
	switch {
	case !fromOK || !untilOK || from == wall.Day:
		return span{}, invalid(text, "is not a range of times of day", "write it as 09:00-17:00")
	case from == until:
		return span{}, invalid(text, "could mean one moment or the whole day", "write two different times, or 00:00-24:00")
	case until < from && !strings.ContainsAny(untilText, ":mM") && from <= 12*wall.Hour:
		return span{}, invalid(text, "could end in the afternoon or the next morning",
			"write "+words.Clock(from)+"-"+words.Clock(until+12*wall.Hour)+" or "+words.Clock(from)+"-"+words.Clock(until))
	case until < from:
		until += wall.Day
	}
	return span{from, until}, nil
}

// parseWeekdays parses text such as "sat", "mon-fri" or "mon, wed" into a bit set. Bit 0 is Sunday.
func parseWeekdays(text string) (uint8, *Problem) {
	var set uint8
	for item := range strings.SplitSeq(text, ",") {
		fromText, toText, ranged := cutRange(item)
		if !ranged {
			toText = fromText
		}
		from, fromOK := words.Weekday(fromText)
		to, toOK := words.Weekday(toText)
		if !fromOK || !toOK {
			return 0, invalid(text, "is not a day of the week", "write a name such as mon, or a range such as mon-fri")
		}
		set |= 1 << to
		for ; from != to; from = (from + 1) % 7 {
			set |= 1 << from
		}
	}
	return set, nil
}
