package yamltree

import (
	"bytes"
	"fmt"
	"strings"
)

// prescanner scans YAML before the library parses it, and builds no tree. It has two purposes. It
// rejects a file with too many nodes, because the library needs about 200 bytes for each. It also
// finds common syntax errors, because the library stops at the first one and does not explain it.
type prescanner struct {
	text         []byte
	offset       int
	lineStart    int
	keyStart     int // The offset of the text that may turn out to be a key, or -1.
	parentColumn int // The column of the innermost key or dash.
	lineHasKey   bool
	lineHasTab   bool   // If so, the line's depth is unknown.
	brackets     []byte // The brackets that are open.
	atEntryStart bool   // Inside brackets, the next token starts an entry.
	blocks       []int  // The columns of the open lists and maps outside of brackets.
	budget       int

	hints    []syntaxHint
	exceeded *syntaxHint
	// hasExplicitKey is true if a key is written as "? key".
	hasExplicitKey bool
}

const nbsp = "\u00a0"

func prescan(text []byte, budget int) *prescanner {
	s := &prescanner{text: text, budget: budget, parentColumn: -1, keyStart: -1}
	s.scanIndentation()
	for s.offset < len(text) && s.exceeded == nil {
		s.step()
		switch {
		case s.budget < 0:
			s.exceeded = &syntaxHint{start: s.offset, cause: tooManyNodes, remedy: tooManyNodesRemedy}
		case len(s.brackets)+len(s.blocks) > MaxDepth:
			s.exceeded = &syntaxHint{start: s.offset - 1, cause: tooDeep, remedy: tooDeepRemedy}
		}
	}
	return s
}

func (s *prescanner) step() {
	switch c := s.text[s.offset]; {
	case c == ' ' || c == '\t':
		s.offset++
	case c == '\n':
		s.offset++
		s.lineStart = s.offset
		s.lineHasKey = false
		s.lineHasTab = false
		if len(s.brackets) == 0 {
			s.keyStart = -1
		}
		s.scanIndentation()
	case c == '#':
		s.offset = s.lineEnd(s.offset)
	case s.hasPrefixAt(s.offset, nbsp):
		s.scanNonBreakingSpaces()
	case len(s.brackets) > 0:
		s.scanFlow(c)
	default:
		s.scanBlock(c)
	}
}

func (s *prescanner) scanBlock(c byte) {
	first := s.offset == s.lineStart
	switch {
	case first && c == '%':
		if s.hasPrefixAt(s.offset, "%YAML 1.2") {
			s.addHint(syntaxHint{kind: hintHarmless, start: s.offset, end: s.lineEnd(s.offset)})
		}
		s.offset = s.lineEnd(s.offset)
	case first && s.hasPrefixAt(s.offset, "```"):
		s.addHint(syntaxHint{kind: hintFence, start: s.offset, end: s.lineEnd(s.offset), cause: "this is a Markdown fence, not YAML", remedy: "remove the line"})
		s.offset = s.lineEnd(s.offset)
	case first && (s.hasPrefixAt(s.offset, "---") || s.hasPrefixAt(s.offset, "...")) && s.isBlankAt(s.offset+3):
		s.offset += 3
		s.parentColumn = -1
		s.blocks = nil
	case (c == '-' || c == '?') && s.isBlankAt(s.offset+1):
		s.hasExplicitKey = s.hasExplicitKey || c == '?'
		s.openBlock(s.offset, 1)
		s.scanIndentation()
	case c == ':' && s.isBlankAt(s.offset+1):
		if s.keyStart < 0 {
			s.openBlock(s.offset, 1) // The value of a "? key".
		} else {
			s.openBlock(s.keyStart, 2)
		}
		s.lineHasKey = true
	case c == '|' || c == '>':
		s.offset = s.lineEnd(s.offset)
		s.skipDeeperLines()
	default:
		if s.keyStart < 0 {
			s.keyStart = s.offset
		}
		s.scanValue(c)
	}
}

// openBlock skips the dash or colon of an entry that starts at the given offset.
func (s *prescanner) openBlock(start, nodes int) {
	s.budget -= nodes
	s.parentColumn = start - s.lineStart
	for len(s.blocks) > 0 && s.blocks[len(s.blocks)-1] >= s.parentColumn {
		s.blocks = s.blocks[:len(s.blocks)-1]
	}
	s.blocks = append(s.blocks, s.parentColumn)
	s.keyStart = -1
	s.offset++
}

func (s *prescanner) scanFlow(c byte) {
	inMap := s.brackets[len(s.brackets)-1] == '{'
	switch c {
	case ']', '}':
		s.brackets = s.brackets[:len(s.brackets)-1]
		s.atEntryStart = false
		s.offset++
		return
	case ',':
		s.atEntryStart = true
		s.offset++
		return
	}
	if s.atEntryStart {
		s.atEntryStart = false
		s.budget--
		if inMap {
			s.budget--
		}
	}
	if c != ':' {
		s.scanValue(c)
		return
	}
	s.offset++
	if !inMap {
		s.budget -= 2 // [a: b] holds a map.
	}
}

func (s *prescanner) scanValue(c byte) {
	switch {
	case c == '[' || c == '{':
		s.brackets = append(s.brackets, c)
		s.atEntryStart = true
		s.offset++
	case c == '"' || c == '\'':
		s.scanQuoted(c)
	case c == '!' && s.isBlankAt(s.offset+1):
		s.scanMissingQuotes(hintTag, "YAML would drop the ! that starts this value")
	case c == '*' && (s.offset+1 == len(s.text) || !isAnchorByte(s.text[s.offset+1])):
		s.scanMissingQuotes(hintReserved, "YAML reads an unquoted * as an alias")
	case c == '@' || c == '`' || c == '%':
		s.scanMissingQuotes(hintReserved, fmt.Sprintf("YAML does not let an unquoted value start with %c", c))
	case c == '&' || c == '*' || c == '!':
		s.offset++
		for !s.isBlankAt(s.offset) && !s.endsEntry(s.text[s.offset]) && s.text[s.offset] != ':' {
			s.offset++
		}
	default:
		s.scanPlain()
	}
}

func (s *prescanner) scanQuoted(quote byte) {
	for s.offset++; s.offset < len(s.text) && s.text[s.offset] != quote; s.offset++ {
		if quote == '"' && s.text[s.offset] == '\\' {
			s.offset++
		}
	}
	s.offset = min(s.offset+1, len(s.text))
}

func (s *prescanner) scanPlain() {
	for s.offset++; s.offset < len(s.text); s.offset++ {
		switch c := s.text[s.offset]; {
		case c == '\n' && len(s.brackets) == 0:
			if !s.lineHasTab {
				s.skipDeeperLines()
			}
			return
		case c == ':' && s.isBlankAt(s.offset+1) && (!s.lineHasKey || len(s.brackets) > 0 || !s.hasPrefixAt(s.offset+1, nbsp)),
			c == '#' && s.text[s.offset-1] <= ' ',
			s.endsEntry(c):
			return
		}
	}
}

// scanMissingQuotes skips a value that needs quotes, and adds a hint for it.
func (s *prescanner) scanMissingQuotes(kind hintKind, cause string) {
	start := s.offset
	s.scanPlain()
	value, _, _ := bytes.Cut(s.text[start:min(s.offset, start+61)], []byte("\n"))
	remedy := "put the value in quotes"
	if len(value) <= 60 {
		remedy = fmt.Sprintf("put it in quotes: %q", bytes.TrimSpace(value))
	}
	s.addHint(syntaxHint{kind: kind, start: start, end: start + 1, cause: cause, remedy: remedy})
}

func (s *prescanner) scanNonBreakingSpaces() {
	start := s.offset
	for s.hasPrefixAt(s.offset, nbsp) {
		s.offset += len(nbsp)
		s.lineStart++ // Two bytes, one column.
	}
	s.addHint(syntaxHint{
		kind: hintSpace, start: start, end: s.offset,
		cause:  "this is a non-breaking space, which YAML does not treat as a space",
		remedy: "type the line's spaces again",
	})
}

// scanIndentation skips the blanks at the start of a line or after a dash.
func (s *prescanner) scanIndentation() {
	tab := -1
	for ; s.offset < len(s.text) && (s.text[s.offset] == ' ' || s.text[s.offset] == '\t'); s.offset++ {
		if tab < 0 && s.text[s.offset] == '\t' {
			tab = s.offset
		}
	}
	switch {
	case tab < 0 || len(s.brackets) > 0:
	case s.offset == len(s.text) || s.text[s.offset] == '\n' || s.text[s.offset] == '#':
		s.addHint(syntaxHint{kind: hintHarmless, start: tab, end: s.offset})
	default:
		s.lineHasTab = true
		s.addHint(syntaxHint{kind: hintTab, start: tab, end: s.offset, cause: "YAML does not allow a tab in indentation", remedy: "indent with spaces"})
	}
}

// skipDeeperLines starts at the end of a line, and skips the remaining lines of a multi-line scalar.
func (s *prescanner) skipDeeperLines() {
	for s.offset < len(s.text) {
		next := s.offset + 1
		for next < len(s.text) && s.text[next] == ' ' {
			next++
		}
		if next < len(s.text) && s.text[next] != '\n' && next-s.offset-1 <= s.parentColumn {
			return
		}
		s.offset = s.lineEnd(next)
	}
}

// maxHints limits memory use. It is far above MaxProblems, because not every hint becomes a problem.
const maxHints = 100 * MaxProblems

func (s *prescanner) addHint(found syntaxHint) {
	if len(s.hints) < maxHints {
		s.hints = append(s.hints, found)
	}
}

func (s *prescanner) hasPrefixAt(at int, prefix string) bool {
	return len(s.text)-at >= len(prefix) && string(s.text[at:at+len(prefix)]) == prefix
}

func (s *prescanner) isBlankAt(at int) bool {
	return at >= len(s.text) || s.text[at] <= ' ' || s.hasPrefixAt(at, nbsp)
}

func (s *prescanner) endsEntry(c byte) bool {
	return len(s.brackets) > 0 && strings.IndexByte(",[]{}", c) >= 0
}

func (s *prescanner) lineEnd(from int) int {
	if i := bytes.IndexByte(s.text[from:], '\n'); i >= 0 {
		return from + i
	}
	return len(s.text)
}

func isAnchorByte(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c == '_' || c == '-'
}
