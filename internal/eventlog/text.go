package eventlog

import (
	"bytes"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// The columns are the time, the level, the event and its text.
const (
	levelWidth = len("ERROR ")
	kindWidth  = len(event.SchedulerStarted) + 1
	spaces     = "                  "
)

// Terminal colours.
const (
	faint  = "\x1b[2m"
	red    = "\x1b[31m"
	green  = "\x1b[32m"
	yellow = "\x1b[33m"
	cyan   = "\x1b[36m"
	reset  = "\x1b[0m"
)

// Text formats events for people to read.
type Text struct {
	// Zone is the time zone of the timestamps. nil means the machine's.
	Zone   *time.Location
	Colour bool
}

// Append appends the event as one line, with the rest of its error indented below.
func (t Text) Append(b []byte, e *event.Event) []byte {
	b = t.paint(b, faint)
	b = t.appendTime(b, e.Time)
	b = t.paint(b, reset)
	level, colour := "INFO", ""
	switch {
	case e.Level() == event.LevelError:
		level, colour = "ERROR", red
	case e.Level() == event.LevelWarn:
		level, colour = "WARN", yellow
	case e.Kind == event.RunSucceeded || e.Kind == event.JobHealthy:
		colour = green
	case e.Kind == event.RunOutput:
		colour = faint
	}
	b = t.paint(append(b, ' '), colour)
	b = appendPadded(b, level, levelWidth)
	b = appendPadded(b, string(e.Kind), kindWidth)
	b = t.paint(b, reset)
	if e.Kind == event.RunOutput {
		return t.appendOutput(b, e)
	}

	start := len(b)
	b = e.AppendSummary(b)
	below := strings.TrimSpace(e.Error)
	// The summary usually ends with the error's first line, which is then not repeated.
	first, rest, _ := strings.Cut(below, "\n")
	if bytes.HasSuffix(b[start:], []byte(strings.TrimSpace(first))) {
		below = rest
	}
	b = replaceFrom(start, len(b), appendVisible(b, b[start:]))
	b = append(t.appendRun(b, e), '\n')
	for line := range strings.Lines(below) {
		b = append(appendVisible(append(b, spaces[:4]...), strings.TrimRight(line, "\r\n")), '\n')
	}
	return b
}

func (t Text) appendTime(b []byte, at time.Time) []byte {
	at = at.Local()
	if t.Zone != nil {
		at = at.In(t.Zone)
	}
	// RFC 3339 is formatted several times faster than any other layout.
	start := len(b)
	b = at.AppendFormat(b, time.RFC3339)
	clock := start + bytes.IndexByte(b[start:], 'T')
	b[clock] = ' '
	ms := at.Nanosecond() / int(time.Millisecond)
	return append(b[:clock+1+len(time.TimeOnly)], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10))
}

// appendOutput appends "job | line", with ! for stderr and : for a plugin's logger.
func (t Text) appendOutput(b []byte, e *event.Event) []byte {
	b = t.paint(b, cyan)
	if e.Job == "" {
		b = appendVisible(append(b, "plugin "...), e.Plugin)
	}
	separator := " | "
	switch e.Stream {
	case event.Stderr:
		separator = " ! "
	case event.Log:
		separator = " : "
	}
	b = t.paint(append(appendVisible(b, event.Subject(e.Job, e.Partition)), separator...), reset)
	return append(appendVisible(b, e.Line), '\n')
}

// appendRun adds the id that "sidereal logs" takes, and what started the run.
func (t Text) appendRun(b []byte, e *event.Event) []byte {
	if e.Run == 0 {
		return b
	}
	b = e.Run.Append(append(t.paint(b, faint), "  (run "...))
	if e.Kind == event.RunStarted && e.Trigger != "" {
		b = appendVisible(append(b, ", "...), e.Trigger)
	}
	return t.paint(append(b, ')'), reset)
}

func (t Text) paint(b []byte, colour string) []byte {
	if !t.Colour {
		return b
	}
	return append(b, colour...)
}

func appendPadded(b []byte, word string, width int) []byte {
	return append(append(b, word...), spaces[:max(1, width-len(word))]...)
}

// appendVisible escapes the characters that a terminal would interpret.
func appendVisible[T string | []byte](b []byte, s T) []byte {
	for {
		n := plainLength(s)
		b = append(b, s[:n]...)
		if n == len(s) {
			return b
		}
		r, size := firstRune(s[n:])
		c := s[n]
		switch {
		case r == '\n':
			b = append(b, `\n`...)
		case r == '\r':
			b = append(b, `\r`...)
		case r == '\t' || !event.IsUnsafeRune(r) && (r != utf8.RuneError || size > 1):
			b = append(b, s[n:n+size]...)
		case size == 1:
			b = append(b, '\\', 'x', hexDigits[c>>4], hexDigits[c&15])
		default:
			b = appendUnicodeEscape(b, r)
		}
		s = s[n+size:]
	}
}
