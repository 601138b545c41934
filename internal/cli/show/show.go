// Package show is how commands print: text that is safe on a terminal, times,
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

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Terminal reports whether w is one.
func Terminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && isatty.IsTerminal(f.Fd())
}

// Coloured reports whether what is written to w should be in colour.
func Coloured(w io.Writer) bool {
	return Terminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Text spells out, as Go would, whatever could steer a terminal, break the
// line or reorder it. Tabs stay.
func Text(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if steers(r) || r == utf8.RuneError && size == 1 {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(s[:size]), `"`))
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

func steers(r rune) bool {
	return r != '\t' && unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Time is for people: Fri 2027-01-15 10:18:00 CET. The zone's abbreviation
// tells the two copies of a repeated hour apart.
func Time(t time.Time, zone *time.Location) string {
	if t.Nanosecond() != 0 {
		return t.In(zone).Format("Mon 2006-01-02 15:04:05.000 MST")
	}
	return t.In(zone).Format("Mon 2006-01-02 15:04:05 MST")
}

// Count reads "1 job" or "2 jobs".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun
}

// Instant is a time in JSON, written as events write theirs.
type Instant time.Time

// MarshalText gives RFC 3339 in UTC.
func (t Instant) MarshalText() ([]byte, error) { return event.AppendTime(nil, time.Time(t)), nil }

// IsZero serves omitzero.
func (t Instant) IsZero() bool { return time.Time(t).IsZero() }

// Instants is never nil, so that JSON has [] and not null.
func Instants(times []time.Time) []Instant {
	list := make([]Instant, len(times))
	for i, t := range times {
		list[i] = Instant(t)
	}
	return list
}

// JSON writes one object on a line.
func JSON(w io.Writer, object any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(object)
}

// Duration gives about three figures: 12ms, 1.25s, 3m20s, 2d3h.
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
