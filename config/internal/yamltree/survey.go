package yamltree

import (
	"bytes"
	"fmt"
	"strings"
)

// surveyor skims YAML without building anything. The library needs about 200
// bytes a node, so a file of too many must be caught before it gets there; and
// it stops at the first slip, without saying what or where it is.
type surveyor struct {
	text      []byte
	at        int
	lineStart int
	token     int    // Where what may prove to be a key started, or -1.
	parent    int    // The column of the innermost key or dash.
	keyed     bool   // This line has had its key.
	tabbed    bool   // This line has a tab, so its depth is unknown.
	brackets  []byte // The open ones.
	entry     bool   // Within brackets, what comes next starts an entry.
	blocks    []int  // The columns of the open lists and maps outside of brackets.
	budget    int

	slips []slip
	limit *slip
}

const nbsp = "\u00a0"

func survey(text []byte, budget int) *surveyor {
	s := &surveyor{text: text, budget: budget, parent: -1, token: -1}
	s.indentation()
	for s.at < len(text) && s.limit == nil {
		s.step()
		switch {
		case s.budget < 0:
			s.limit = &slip{at: s.at, cause: tooManyNodes, remedy: tooManyNodesRemedy}
		case len(s.brackets)+len(s.blocks) > MaxDepth:
			s.limit = &slip{at: s.at - 1, cause: tooDeep, remedy: tooDeepRemedy}
		}
	}
	return s
}

func (s *surveyor) step() {
	switch c := s.text[s.at]; {
	case c == ' ' || c == '\t':
		s.at++
	case c == '\n':
		s.at++
		s.lineStart, s.keyed, s.tabbed = s.at, false, false
		if len(s.brackets) == 0 {
			s.token = -1
		}
		s.indentation()
	case c == '#':
		s.at = s.lineEnd(s.at)
	case s.has(s.at, nbsp):
		s.space()
	case len(s.brackets) > 0:
		s.inBrackets(c)
	default:
		s.inBlock(c)
	}
}

func (s *surveyor) inBlock(c byte) {
	first := s.at == s.lineStart
	switch {
	case first && c == '%':
		if s.has(s.at, "%YAML 1.2") {
			s.note(slip{kind: slipHarmless, at: s.at, end: s.lineEnd(s.at)})
		}
		s.at = s.lineEnd(s.at)
	case first && s.has(s.at, "```"):
		s.note(slip{kind: slipFence, at: s.at, end: s.lineEnd(s.at), cause: "this is a Markdown fence, not YAML", remedy: "remove the line"})
		s.at = s.lineEnd(s.at)
	case first && (s.has(s.at, "---") || s.has(s.at, "...")) && s.blank(s.at+3):
		s.at += 3
		s.parent, s.blocks = -1, nil
	case (c == '-' || c == '?') && s.blank(s.at+1):
		s.open(s.at, 1)
		s.indentation()
	case c == ':' && s.blank(s.at+1):
		if s.token < 0 {
			s.open(s.at, 1) // The value of a "? key".
		} else {
			s.open(s.token, 2)
		}
		s.keyed = true
	case c == '|' || c == '>':
		s.at = s.lineEnd(s.at)
		s.skipDeeperLines()
	default:
		if s.token < 0 {
			s.token = s.at
		}
		s.value(c)
	}
}

// open passes the dash or colon of an entry that starts at the given offset.
func (s *surveyor) open(start, nodes int) {
	s.budget -= nodes
	s.parent = start - s.lineStart
	for len(s.blocks) > 0 && s.blocks[len(s.blocks)-1] >= s.parent {
		s.blocks = s.blocks[:len(s.blocks)-1]
	}
	s.blocks, s.token = append(s.blocks, s.parent), -1
	s.at++
}

func (s *surveyor) inBrackets(c byte) {
	inMap := s.brackets[len(s.brackets)-1] == '{'
	switch c {
	case ']', '}':
		s.brackets, s.entry = s.brackets[:len(s.brackets)-1], false
		s.at++
		return
	case ',':
		s.entry = true
		s.at++
		return
	}
	if s.entry {
		s.entry = false
		s.budget--
		if inMap {
			s.budget--
		}
	}
	if c != ':' {
		s.value(c)
		return
	}
	s.at++
	if !inMap {
		s.budget -= 2 // [a: b] holds a map.
	}
}

func (s *surveyor) value(c byte) {
	switch {
	case c == '[' || c == '{':
		s.brackets, s.entry = append(s.brackets, c), true
		s.at++
	case c == '"' || c == '\'':
		s.quoted(c)
	case c == '!' && s.blank(s.at+1):
		s.unquoted(slipTag, "YAML would drop the ! that starts this value")
	case c == '*' && (s.at+1 == len(s.text) || !isAnchorByte(s.text[s.at+1])):
		s.unquoted(slipReserved, "YAML reads an unquoted * as an alias")
	case c == '@' || c == '`' || c == '%':
		s.unquoted(slipReserved, fmt.Sprintf("YAML does not let an unquoted value start with %c", c))
	case c == '&' || c == '*' || c == '!':
		for s.at++; !s.blank(s.at) && !s.endsEntry(s.text[s.at]) && s.text[s.at] != ':'; {
			s.at++
		}
	default:
		s.plain()
	}
}

func (s *surveyor) quoted(quote byte) {
	for s.at++; s.at < len(s.text) && s.text[s.at] != quote; s.at++ {
		if quote == '"' && s.text[s.at] == '\\' {
			s.at++
		}
	}
	s.at = min(s.at+1, len(s.text))
}

func (s *surveyor) plain() {
	for s.at++; s.at < len(s.text); s.at++ {
		switch c := s.text[s.at]; {
		case c == '\n' && len(s.brackets) == 0:
			if !s.tabbed {
				s.skipDeeperLines()
			}
			return
		case c == ':' && s.blank(s.at+1) && (!s.keyed || len(s.brackets) > 0 || !s.has(s.at+1, nbsp)),
			c == '#' && s.text[s.at-1] <= ' ',
			s.endsEntry(c):
			return
		}
	}
}

// unquoted passes a value that needs quotes.
func (s *surveyor) unquoted(kind slipKind, cause string) {
	start := s.at
	s.plain()
	value, _, _ := bytes.Cut(s.text[start:min(s.at, start+61)], []byte("\n"))
	remedy := "put the value in quotes"
	if len(value) <= 60 {
		remedy = fmt.Sprintf("put it in quotes: %q", bytes.TrimSpace(value))
	}
	s.note(slip{kind: kind, at: start, end: start + 1, cause: cause, remedy: remedy})
}

func (s *surveyor) space() {
	start := s.at
	for s.has(s.at, nbsp) {
		s.at += len(nbsp)
		s.lineStart++ // Two bytes, one column.
	}
	s.note(slip{
		kind: slipSpace, at: start, end: s.at,
		cause:  "this is a non-breaking space, which YAML does not take for a space",
		remedy: "type the line's spaces again",
	})
}

// indentation passes the blanks that start a line or follow a dash.
func (s *surveyor) indentation() {
	tab := -1
	for ; s.at < len(s.text) && (s.text[s.at] == ' ' || s.text[s.at] == '\t'); s.at++ {
		if tab < 0 && s.text[s.at] == '\t' {
			tab = s.at
		}
	}
	switch {
	case tab < 0 || len(s.brackets) > 0:
	case s.at == len(s.text) || s.text[s.at] == '\n' || s.text[s.at] == '#':
		s.note(slip{kind: slipHarmless, at: tab, end: s.at})
	default:
		s.tabbed = true
		s.note(slip{kind: slipTab, at: tab, end: s.at, cause: "YAML does not allow a tab in indentation", remedy: "indent with spaces"})
	}
}

// skipDeeperLines goes from the end of a line past the rest of a scalar.
func (s *surveyor) skipDeeperLines() {
	for s.at < len(s.text) {
		next := s.at + 1
		for next < len(s.text) && s.text[next] == ' ' {
			next++
		}
		if next < len(s.text) && s.text[next] != '\n' && next-s.at-1 <= s.parent {
			return
		}
		s.at = s.lineEnd(next)
	}
}

// maxSlips bounds memory. It is well over MaxProblems, as not every slip is one.
const maxSlips = 100 * MaxProblems

func (s *surveyor) note(found slip) {
	if len(s.slips) < maxSlips {
		s.slips = append(s.slips, found)
	}
}

func (s *surveyor) has(at int, prefix string) bool {
	return len(s.text)-at >= len(prefix) && string(s.text[at:at+len(prefix)]) == prefix
}

func (s *surveyor) blank(at int) bool {
	return at >= len(s.text) || s.text[at] <= ' ' || s.has(at, nbsp)
}

func (s *surveyor) endsEntry(c byte) bool {
	return len(s.brackets) > 0 && strings.IndexByte(",[]{}", c) >= 0
}

func (s *surveyor) lineEnd(from int) int {
	if i := bytes.IndexByte(s.text[from:], '\n'); i >= 0 {
		return from + i
	}
	return len(s.text)
}

func isAnchorByte(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c == '_' || c == '-'
}
