// Package show formats the CLI's output: text that is safe on a terminal, times,
// tables and JSON.
package show

import (
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-isatty"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Terminal reports whether w is a terminal.
func Terminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && isatty.IsTerminal(f.Fd())
}

// Coloured reports whether what is written to w should be in colour.
func Coloured(w io.Writer) bool {
	return Terminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Text escapes, in Go syntax, the characters that could control a terminal, break
// the line or reorder it. Tabs are kept.
func Text(s string) string {
	if isPrintableASCII(s) {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if needsEscape(r) || (r == utf8.RuneError && size == 1) {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(s[:size]), `"`))
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

func needsEscape(r rune) bool {
	if r > unicode.MaxLatin1 {
		return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	}
	return r != '\t' && unicode.IsControl(r)
}

// Time formats a time as Fri 2027-01-15 10:18:00 CET. The zone's abbreviation
// distinguishes the two occurrences of a repeated hour.
func Time(t time.Time, zone *time.Location) string {
	if t.Nanosecond() != 0 {
		return t.In(zone).Format("Mon 2006-01-02 15:04:05.000 MST")
	}
	return t.In(zone).Format("Mon 2006-01-02 15:04:05 MST")
}

// Count returns "1 job" or "2 jobs".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun
}

// JSON writes one object on a line.
func JSON(w io.Writer, object any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(object)
}

// Duration rounds to about three significant digits: 12ms, 1.25s, 3m20s, 2d3h.
func Duration(d time.Duration) string {
	switch {
	case d >= time.Hour:
		return schedule.FormatDuration(d.Round(time.Minute))
	case d >= time.Minute:
		return schedule.FormatDuration(d.Round(time.Second))
	case d >= time.Second:
		d = d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Millisecond).String()
}
