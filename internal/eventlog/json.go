package eventlog

import (
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const hexDigits = "0123456789abcdef"

// AppendJSON appends the event as one JSON object, and a newline.
func AppendJSON(b []byte, e *event.Event) []byte {
	b = event.AppendTime(append(b, `{"time":"`...), e.Time)
	b = append(append(b, `","level":"`...), e.Level()...)
	b = append(append(b, `","event":"`...), e.Kind...)
	b = append(b, `","summary":"`...)
	start := len(b)
	b = e.AppendSummary(b)
	start += plainLength(b[start:])
	if start < len(b) {
		b = replaceFrom(start, len(b), appendEscaped(b, b[start:]))
	}
	b = append(b, '"')
	b = appendField(b, `,"job":"`, e.Job)
	b = appendField(b, `,"partition":"`, e.Partition)
	b = appendField(b, `,"trigger":"`, e.Trigger)
	if e.Run != 0 {
		b = append(e.Run.Append(append(b, `,"run":"`...)), '"')
	}
	if !e.ScheduledAt.IsZero() {
		b = append(event.AppendTime(append(b, `,"scheduled_at":"`...), e.ScheduledAt), '"')
	}
	if e.Attempt != 0 {
		b = strconv.AppendInt(append(b, `,"attempt":`...), int64(e.Attempt), 10)
	}
	b = appendField(b, `,"node":"`, e.Node)
	b = appendField(b, `,"plugin":"`, e.Plugin)
	b = appendField(b, `,"reason":"`, string(e.Reason))
	b = appendField(b, `,"error":"`, e.Error)
	if e.Count != 0 {
		b = strconv.AppendInt(append(b, `,"count":`...), e.Count, 10)
	}
	switch {
	case e.Kind == event.RunRetrying:
		b = strconv.AppendInt(append(b, `,"retry_in_ms":`...), e.Took.Milliseconds(), 10)
	case e.Took != 0 || e.Kind == event.RunSucceeded || e.Kind == event.RunSkipped || e.Kind == event.RunFailed:
		// The duration of a run that a crash interrupted is not known.
		b = strconv.AppendInt(append(b, `,"took_ms":`...), e.Took.Milliseconds(), 10)
	}
	b = appendField(b, `,"stream":"`, string(e.Stream))
	if e.Kind == event.RunOutput {
		b = append(appendEscaped(append(b, `,"line":"`...), e.Line), '"')
	}
	b = appendAlertFields(b, e)
	b = appendField(b, `,"key":"`, e.Key)
	b = appendInputs(b, e.Inputs)
	b = appendField(b, `,"output":"`, e.Output)
	return append(b, '}', '\n')
}

func appendAlertFields(b []byte, e *event.Event) []byte {
	if prefix, name := e.AlertKeyParts(); prefix != "" {
		b = append(append(b, `,"alert_key":"`...), prefix...)
		b = append(appendEscaped(b, name), '"')
	}
	if !e.Since.IsZero() {
		b = append(event.AppendTime(append(b, `,"since":"`...), e.Since), '"')
	}
	if e.Reminder {
		b = append(b, `,"reminder":true`...)
	}
	b = appendList(b, `,"jobs":[`, e.Jobs)
	return appendList(b, `,"partitions":[`, e.Partitions)
}

func appendList(b []byte, opening string, items []string) []byte {
	if len(items) == 0 {
		return b
	}
	b = append(b, opening...)
	for _, item := range items {
		b = append(appendString(b, item), ',')
	}
	return append(b[:len(b)-1], ']')
}

func appendInputs(b []byte, inputs map[string]string) []byte {
	if len(inputs) == 0 {
		return b
	}
	b = append(b, `,"inputs":{`...)
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		b = append(appendString(b, name), ':')
		if value := inputs[name]; input.IsJSON(value) {
			b = appendJSONValue(b, input.Text(value))
		} else {
			b = appendString(b, value)
		}
		b = append(b, ',')
	}
	return append(b[:len(b)-1], '}')
}

// appendJSONValue appends valid JSON. It escapes the non-ASCII characters of its strings as appendString would.
func appendJSONValue(b []byte, encoded string) []byte {
	for _, r := range encoded {
		if r <= '~' {
			b = append(b, byte(r))
		} else {
			b = appendEscaped(b, string(r))
		}
	}
	return b
}

func appendString(b []byte, text string) []byte {
	return append(appendEscaped(append(b, '"'), text), '"')
}

// replaceFrom moves b[end:] over b[start:end]. It lets text be escaped with no
// second buffer: append the escaped form, then drop the original.
func replaceFrom(start, end int, b []byte) []byte { return append(b[:start], b[end:]...) }

func appendField(b []byte, opening, value string) []byte {
	if value == "" {
		return b
	}
	return append(appendEscaped(append(b, opening...), value), '"')
}

// isPlain is true for the bytes that are printable ASCII, and need no escape in JSON.
var isPlain = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// plainLength counts the plain bytes at the start of s.
func plainLength[T string | []byte](s T) int {
	for i := range len(s) {
		if !isPlain[s[i]] {
			return i
		}
	}
	return len(s)
}

func firstRune[T string | []byte](s T) (rune, int) {
	return utf8.DecodeRuneInString(string(s[:min(len(s), utf8.UTFMax)]))
}

// appendEscaped appends the inside of a JSON string. A byte that is not UTF-8 becomes U+FFFD.
func appendEscaped[T string | []byte](b []byte, s T) []byte {
	for {
		n := plainLength(s)
		b = append(b, s[:n]...)
		if n == len(s) {
			return b
		}
		r, size := firstRune(s[n:])
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r == '\n':
			b = append(b, `\n`...)
		case r == '\t':
			b = append(b, `\t`...)
		case event.IsUnsafeRune(r):
			b = appendUnicodeEscape(b, r)
		default:
			b = utf8.AppendRune(b, r)
		}
		s = s[n+size:]
	}
}

func appendUnicodeEscape(b []byte, r rune) []byte {
	return append(b, '\\', 'u', hexDigits[r>>12&15], hexDigits[r>>8&15], hexDigits[r>>4&15], hexDigits[r&15])
}
