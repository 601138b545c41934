package schedule

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

const (
	day = 24 * time.Hour

	durationRemedy = "write a number and a unit, as in 90s, 15m, 1h30m, 30d or 2w"
)

// ParseDuration parses a duration such as 90s, 1h30m, 1.5h, 30d, 2w or "5 minutes". A day is 24
// hours. Every value except 0 needs a unit. The error is a [Problem].
func ParseDuration(s string) (time.Duration, error) {
	d, p := parseDuration(s)
	if p != nil {
		return 0, *p
	}
	return d, nil
}

func parseDuration(text string) (time.Duration, *Problem) {
	l, p := parseLength(text)
	switch {
	case p != nil:
		return 0, p
	case l.months != 0:
		return 0, invalid(text, "has no fixed length", "write it in days, as in 30d or 365d")
	}
	return l.fixed, nil
}

// FormatDuration returns the shortest text that [ParseDuration] parses as d, such as 1h30m, 2d or 250ms.
func FormatDuration(d time.Duration) string { return formatDuration(d, true) }

// formatElapsed uses hours or smaller units, because "every" would read days as calendar days.
func formatElapsed(ms int64) string { return formatDuration(toDuration(ms), false) }

type durationUnit struct {
	size         time.Duration
	symbol, name string
}

func durationUnits() []durationUnit {
	return []durationUnit{
		{day, "d", "day"}, {time.Hour, "h", "hour"}, {time.Minute, "m", "minute"},
		{time.Second, "s", "second"}, {time.Millisecond, "ms", "millisecond"},
	}
}

func formatDuration(d time.Duration, days bool) string {
	if d.Abs() < time.Millisecond {
		return d.String()
	}
	var text []byte
	if d < 0 {
		text = append(text, '-')
		d = d.Abs()
	}
	for _, unit := range durationUnits() {
		if d >= unit.size && (days || unit.size != day) {
			text = append(strconv.AppendInt(text, int64(d/unit.size), 10), unit.symbol...)
			d %= unit.size
		}
	}
	return string(text)
}

// describeElapsed returns "1 hour 30 minutes".
func describeElapsed(ms int64) string {
	var parts []string
	d := toDuration(ms)
	for _, unit := range durationUnits()[1:] {
		if d >= unit.size {
			parts = append(parts, words.Count(int64(d/unit.size), unit.name))
			d %= unit.size
		}
	}
	return strings.Join(parts, " ")
}

func toDuration(ms int64) time.Duration {
	return time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// A length is a sum of terms such as 1h and 30m.
type length struct {
	fixed      time.Duration // the sum of the terms in weeks or smaller units
	months     int64
	dayUnits   bool // a term is in days or weeks
	clockUnits bool // a term is in hours or less
}

func parseLength(text string) (length, *Problem) {
	var l length
	rest := strings.TrimSpace(text)
	switch {
	case rest == "0":
		return l, nil
	case strings.HasPrefix(rest, "-"):
		return l, invalid(text, "is negative", "leave out the minus sign")
	}
	for first := true; first || rest != ""; first = false {
		var number, unit string
		number, rest = cutWhile(rest, func(r rune) bool { return r >= '0' && r <= '9' || r == '.' })
		unit, rest = cutWhile(rest, unicode.IsLetter)
		if _, err := time.ParseDuration(number + "ns"); err != nil {
			return l, invalid(text, "is not a duration", durationRemedy)
		}
		if unit == "" && first && rest == "" {
			return l, invalid(text, "has no unit", "write "+number+"s for seconds, "+number+"m for minutes or "+number+"h for hours")
		}
		if p := l.add(text, number, unit); p != nil {
			return l, p
		}
	}
	return l, nil
}

// cutWhile splits text after its leading characters that match, and trims the spaces from the rest.
func cutWhile(text string, match func(rune) bool) (head, rest string) {
	rest = strings.TrimLeftFunc(text, match)
	return text[:len(text)-len(rest)], strings.TrimSpace(rest)
}

func (l *length) add(text, number, unit string) *Problem {
	if unit == "M" {
		return invalid(text, "could be in minutes or in months", "write "+number+"m or "+number+" months")
	}
	tooLong := func() *Problem { return invalid(text, "is over the limit of 290 years", "write a shorter time") }
	symbol, scale, months := unitNamed(strings.ToLower(unit))
	switch {
	case scale == 0:
		return invalid(text, "has no known unit", durationRemedy)
	case months:
		n, err := strconv.ParseInt(number, 10, 64)
		if err != nil {
			return invalid(text, "has a fraction of a month or year", "write whole months, weeks or days")
		}
		l.months += min(n, math.MaxInt32) * scale
		if l.months > 290*12 {
			return tooLong()
		}
		return nil
	}
	d, err := time.ParseDuration(number + symbol)
	if err != nil || int64(d) > int64(290*365*day-l.fixed)/scale {
		return tooLong()
	}
	l.fixed += time.Duration(int64(d) * scale)
	l.dayUnits = l.dayUnits || scale > 1
	l.clockUnits = l.clockUnits || scale == 1
	return nil
}

// unitNamed returns a unit as a multiple of one of Go's duration units, or of a month. scale is 0
// for an unknown unit.
func unitNamed(name string) (symbol string, scale int64, months bool) {
	switch name {
	case "ns", "us", "µs", "ms", "s", "m", "h":
		return name, 1, false
	}
	switch strings.TrimSuffix(name, "s") {
	case "msec", "milli", "millisecond":
		return "ms", 1, false
	case "sec", "second":
		return "s", 1, false
	case "min", "minute":
		return "m", 1, false
	case "hr", "hour":
		return "h", 1, false
	case "d", "day":
		return "h", 24, false
	case "w", "wk", "week":
		return "h", 7 * 24, false
	case "mo", "month":
		return "", 1, true
	case "y", "yr", "year":
		return "", 12, true
	}
	return "", 0, false
}
