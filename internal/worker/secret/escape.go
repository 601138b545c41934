package secret

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapeStarts are the bytes that can start an escape sequence: %2F and + in a
// URL, and \" or \u002f in JSON and other quoted strings.
const escapeStarts = `%+\`

// maxEscape is the length of the longest escape sequence, a UTF-16 surrogate pair.
const maxEscape = len(`\ud83d\ude00`)

// escapeKinds is a set of the bytes in escapeStarts.
type escapeKinds uint8

var escapeKindOf = [256]escapeKinds{'%': 1, '+': 2, '\\': 4}

// unescape decodes the escape sequence at the start of text, and appends the
// result to buf. size is the sequence's length, or 0 if it is not valid.
func unescape(buf []byte, text string) (decoded []byte, size int) {
	switch {
	case text[0] == '+':
		return append(buf, ' '), 1
	case text[0] == '%':
		if b, ok := parseHex(text, "%", 2); ok {
			return append(buf, byte(b)), 3
		}
		return nil, 0
	case len(text) > 1 && strings.IndexByte(`"'/\`, text[1]) >= 0:
		return append(buf, text[1]), 2
	}
	if high, ok := parseHex(text, `\u`, 4); ok && utf16.IsSurrogate(high) {
		if low, ok := parseHex(text[maxEscape/2:], `\u`, 4); ok {
			return utf8.AppendRune(buf, utf16.DecodeRune(high, low)), maxEscape
		}
		return nil, 0
	}
	r, multibyte, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err != nil:
		return nil, 0
	case multibyte:
		return utf8.AppendRune(buf, r), len(text) - len(rest)
	}
	return append(buf, byte(r)), len(text) - len(rest)
}

// parseHex reads a prefix and a fixed number of hexadecimal digits from the start of text.
func parseHex(text, prefix string, digits int) (value rune, ok bool) {
	text, ok = strings.CutPrefix(text, prefix)
	if !ok || len(text) < digits {
		return 0, false
	}
	for i := range digits {
		digit := strings.IndexByte(hexDigits, text[i])
		if digit < 0 {
			return 0, false
		}
		if digit >= 16 {
			digit -= 6
		}
		value = value<<4 | rune(digit)
	}
	return value, true
}

const hexDigits = "0123456789abcdefABCDEF"

// isIncompleteEscape reports whether more bytes could make text a valid escape sequence.
func isIncompleteEscape(text string) bool {
	if text[0] == '%' {
		return len(text) < len("%2F") && strings.Trim(text[1:], hexDigits) == ""
	}
	return len(text) < maxEscape && strings.Trim(text, `\uUx`+hexDigits) == ""
}

// escapeFinder finds the bytes of escapeStarts in one text, from left to right.
// It remembers where each next occurs, so the text is searched once for each.
type escapeFinder struct {
	text string
	// after holds each byte's next index plus one, or 0 before the first search.
	after [len(escapeStarts)]int
}

// next returns the index of the first byte of escapeStarts at or after i, or the text's length if there is none.
func (f *escapeFinder) next(i int) int {
	for kind, after := range f.after {
		if after > i {
			continue
		}
		f.after[kind] = len(f.text) + 1
		if offset := strings.IndexByte(f.text[i:], escapeStarts[kind]); offset >= 0 {
			f.after[kind] = i + offset + 1
		}
	}
	return min(f.after[0], f.after[1], f.after[2]) - 1
}
