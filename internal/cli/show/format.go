package show

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/shell"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Span formats a duration more coarsely than Duration: 45s, 3m20s, 25m, 2h5m, 3d.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	unit := time.Second
	switch {
	case d < time.Second:
		return "0s"
	case d >= 7*day:
		unit = day
	case d >= day:
		unit = time.Hour
	case d >= 10*time.Minute:
		unit = time.Minute
	}
	return schedule.FormatDuration(d.Round(unit))
}

// Relative returns "3m ago", "in 2h5m" or "now". It is empty for the zero time.
func Relative(t, now time.Time) string {
	switch {
	case t.IsZero():
		return ""
	case t.Year()-now.Year() > 100: // A time.Duration overflows at 292 years.
		return "in " + Count(t.Year()-now.Year(), "year")
	case t.Sub(now) >= time.Second:
		return "in " + Span(t.Sub(now))
	case now.Sub(t) >= time.Second:
		return Span(now.Sub(t)) + " ago"
	}
	return "now"
}

// Brief shortens text to the start of its first line, for a table cell.
func Brief(text string) string {
	const maxRunes = 100
	line, _, truncated := strings.Cut(strings.TrimSpace(text), "\n")
	if runes := []rune(line); len(runes) > maxRunes {
		line = string(runes[:maxRunes])
		truncated = true
	}
	if truncated {
		line += " …"
	}
	return line
}

var plainWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\pL\pN_@%+:,./-]+$`)
})

// Word quotes text if necessary, so that a shell reads it as one word.
func Word(text string) string {
	if plainWord().MatchString(text) {
		return text
	}
	return shell.SingleQuote(text)
}
