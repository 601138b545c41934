package yamltree

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// decodeText returns content as UTF-8 with LF line ends. It checks for invalid characters itself,
// because the YAML library does not report their position.
func decodeText(name string, content []byte) ([]byte, *data.Problem) {
	const remedy = "save the file as UTF-8"
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, &data.Problem{Pos: data.Position{File: name}, Cause: err.Error(), Remedy: remedy}
	}
	text = normalizeLineEnds(text)
	for i := 0; i < len(text); {
		if c := text[i]; c >= ' ' && c <= '~' || c == '\n' || c == '\t' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		bad := syntaxHint{start: i}
		switch {
		case r == utf8.RuneError && size == 1:
			bad.cause = fmt.Sprintf("the byte 0x%02X is not UTF-8", text[i])
			bad.remedy = remedy
		case r < 0xA0 && r != 0x85, r == 0xFFFE, r == 0xFFFF:
			bad.cause = fmt.Sprintf("YAML does not allow the control character %U", r)
			bad.remedy = "remove it, and " + remedy
		default:
			i += size
			continue
		}
		return nil, new(bad.problem(newLocator(name, text)))
	}
	return text, nil
}

// normalizeLineEnds converts CR and CRLF to LF. It works in place, to avoid copying a large file.
func normalizeLineEnds(text []byte) []byte {
	first := bytes.IndexByte(text, '\r')
	if first < 0 {
		return text
	}
	out := text[:first]
	afterCR := false
	for _, c := range text[first:] {
		switch {
		case c == '\r':
			out = append(out, '\n')
		case c != '\n' || !afterCR:
			out = append(out, c)
		}
		afterCR = c == '\r'
	}
	return out
}

// locator converts byte offsets to positions. The offsets must be in increasing order.
type locator struct {
	text   []byte
	offset int
	pos    data.Position
}

func newLocator(name string, text []byte) *locator {
	return &locator{text: text, pos: data.Position{File: name, Line: 1, Column: 1}}
}

func (l *locator) position(offset int) data.Position {
	passed := l.text[l.offset:offset]
	if i := bytes.LastIndexByte(passed, '\n'); i >= 0 {
		l.pos.Line += int32(bytes.Count(passed, []byte("\n")))
		l.pos.Column = 1
		passed = passed[i+1:]
	}
	l.pos.Column += int32(utf8.RuneCount(passed))
	l.offset = offset
	return l.pos
}
