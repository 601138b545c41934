package alert

import (
	"strings"
	"unicode"
)

const ellipsis = "…"

// clean replaces the characters that could control a display or reorder text. It does not
// drop them, because that could join the parts of a secret that masking did not recognise.
func clean(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || r >= ' ' && r <= '~':
			return r
		case unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control):
			return ' '
		}
		return r
	}, text)
	return strings.TrimLeft(strings.TrimRightFunc(text, unicode.IsSpace), "\n")
}

func oneLine(text string) string { return strings.Join(strings.Fields(clean(text)), " ") }

// Excerpt returns the start of any text as one line of at most size bytes.
func Excerpt(text string, size int) string { return cut(oneLine(cut(text, 4*size)), size) }

// cut keeps the start of a text, within size bytes.
func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:max(size-len(ellipsis), 0)], "") + ellipsis
}

// lastLines keeps the last lines of a text, within about size bytes. It cuts long lines
// first, so that one of them cannot displace the others.
func lastLines(text string, size int) string {
	lines := strings.Split(text, "\n")
	first := len(lines)
	for left := size; first > 0 && len(lines)-first < maxOutputLines; first-- {
		if len(text) > size {
			lines[first-1] = cut(lines[first-1], size/2)
		}
		left -= len(lines[first-1]) + 1
		if left < -1 {
			break
		}
	}
	kept := strings.Join(lines[first:], "\n")
	if first > 0 {
		return ellipsis + "\n" + kept
	}
	return kept
}
