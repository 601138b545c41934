package event

import (
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"
)

const (
	// MaxBytes is the limit on the JSON of an event that Shorten has been called on.
	MaxBytes = 32 << 10
	// MaxOutputLines is how many of a run's last lines an event has.
	MaxOutputLines = 20
	// MaxOutputBytes limits Event.Output, as it is encoded in JSON.
	MaxOutputBytes = 10 << 10
)

// These limits are in bytes of JSON. The summary repeats the note or the names, and the first line of the error. The
// limits leave 5 KiB of MaxBytes for the names and the fields of fixed size.
const (
	maxErrorBytes  = 4608
	maxNoteBytes   = 2 << 10
	maxInputsBytes = 4 << 10
	maxKeyBytes    = 2 << 10
	// maxEscapeBytes is the length of the longest escape, such as \u001b.
	maxEscapeBytes = 6
	// inputOverhead is the punctuation of one input in JSON.
	inputOverhead = len(`"":"",`)
	ellipsis      = "..."
)

// Size returns the bytes of text in the event's fields that can be long.
func (e *Event) Size() int {
	size := len(e.Error) + len(e.Line) + len(e.Note) + len(e.Output) + len(e.Key) + len(e.Partition)
	for name, value := range e.Inputs {
		size += len(name) + len(value)
	}
	for _, job := range e.Jobs {
		size += len(job)
	}
	for _, partition := range e.Partitions {
		size += len(partition)
	}
	return size
}

// Shorten makes the event's JSON smaller than MaxBytes. Output, Error and Note must already be masked. Inputs and Key
// need not be: a value is either kept or left out as a whole, because a part of a secret could not be masked later.
func (e *Event) Shorten() {
	// The partitions' names are kept whole, and reduce the room for output.
	outputLimit := max(MaxOutputBytes-e.partitionBytes(), 0)
	e.Output = KeepEnd(e.Output, outputLimit)
	if e.Size()*maxEscapeBytes < maxKeyBytes && len(e.Inputs)*inputOverhead < maxKeyBytes {
		return
	}
	e.Note = KeepStart(e.Note, maxNoteBytes)
	e.Inputs = shortenInputs(e.Inputs)
	if encodedSize(e.Key, maxKeyBytes) > maxKeyBytes {
		e.Key = leftOut(e.Key)
	}
	// An event that is not about a run has no output, which leaves more room for the error.
	limit := maxErrorBytes
	if e.Run == 0 {
		limit += outputLimit / 2
	}
	e.Error = KeepStart(e.Error, limit)
}

// shortenInputs returns inputs that fit in maxInputsBytes. It leaves out the longest values first. It does not modify
// its argument.
func shortenInputs(inputs map[string]string) map[string]string {
	sizeOf := func(name, value string) int {
		return inputOverhead + encodedSize(name, maxInputsBytes) + encodedSize(value, maxInputsBytes)
	}
	total := 0
	for name, value := range inputs {
		total += sizeOf(name, value)
	}
	if total <= maxInputsBytes {
		return inputs
	}
	names := slices.Sorted(maps.Keys(inputs))
	slices.SortStableFunc(names, func(a, b string) int { return len(inputs[a]) - len(inputs[b]) })
	kept := map[string]string{}
	room := maxInputsBytes
	for _, name := range names {
		value := inputs[name]
		if sizeOf(name, value) > room {
			value = leftOut(value)
		}
		if size := sizeOf(name, value); size <= room {
			kept[name] = value
			room -= size
		}
	}
	return kept
}

func leftOut(text string) string { return fmt.Sprintf("[%d bytes left out]", len(text)) }

// KeepStart cuts the end off a text that takes more than limit bytes in JSON.
func KeepStart(text string, limit int) string {
	if encodedSize(text, limit) <= limit {
		return text
	}
	size := len(ellipsis)
	for i, r := range text {
		size += runeSize(r)
		if size > limit {
			return text[:i] + ellipsis
		}
	}
	return text
}

// KeepEnd cuts the start off a text that takes more than limit bytes in JSON.
func KeepEnd(text string, limit int) string {
	if encodedSize(text, limit) <= limit {
		return text
	}
	size := len(ellipsis)
	for start := len(text); start > 0; {
		r, width := utf8.DecodeLastRuneInString(text[:start])
		size += runeSize(r)
		if size > limit {
			return ellipsis + text[start:]
		}
		start -= width
	}
	return text
}

// encodedSize returns the size of a text inside a JSON string. It stops counting once the size exceeds limit.
func encodedSize(text string, limit int) (size int) {
	for _, r := range text {
		size += runeSize(r)
		if size > limit {
			break
		}
	}
	return size
}

func runeSize(r rune) int {
	switch {
	case r == '"' || r == '\\' || r == '\n' || r == '\t':
		return 2
	case IsUnsafeRune(r):
		return maxEscapeBytes
	}
	return utf8.RuneLen(r)
}

// IsUnsafeRune reports whether r could control a terminal, break a line, or reorder the text around it. The log
// escapes such characters.
func IsUnsafeRune(r rune) bool {
	return r < ' ' || 0x7f <= r && r <= 0x9f || 0x2028 <= r && r <= 0x202e || 0x2066 <= r && r <= 0x2069
}
