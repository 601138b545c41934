package yamltree

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// syntaxHint is a stretch of text that YAML would stop at or misread.
type syntaxHint struct {
	kind          hintKind
	start, end    int
	cause, remedy string
}

type hintKind int

const (
	hintTab      hintKind = iota // In indentation.
	hintSpace                    // A non-breaking space where a space was meant.
	hintReserved                 // A character that no unquoted value may start with.
	hintTag                      // The "!" of a shell command, which YAML would drop.
	hintFence                    // Of Markdown, pasted with the YAML.
	hintHarmless                 // Valid YAML that the library refuses. It is blanked out.
)

// isMisreadSilently reports whether the library may take the text, and get it wrong.
func (s syntaxHint) isMisreadSilently() bool { return s.kind == hintSpace || s.kind == hintTag }

func (s syntaxHint) problem(l *locator) data.Problem {
	return data.Problem{Pos: l.position(s.start), Cause: s.cause, Remedy: s.remedy}
}

// placeholderBase is where the private-use characters start. One of them stands in for
// a reserved character while the text is parsed, which keeps columns true.
const placeholderBase = 0xE000

// parseRepaired reports the slips, and parses the text as it was probably meant.
func (d *Document) parseRepaired(name string, text []byte, slips []syntaxHint) (root *yaml.Node, problem *data.Problem) {
	d.Guessed = map[int]bool{}
	where, lastLine := newLocator(name, text), 0
	for _, s := range slips {
		p := s.problem(where)
		if s.kind == hintHarmless || s.kind == hintSpace && p.Pos.Line == lastLine {
			continue
		}
		if s.kind == hintTab {
			d.Guessed[p.Pos.Line] = true
		}
		lastLine = p.Pos.Line
		d.addProblem(p)
	}
	if len(d.Problems) == MaxProblems {
		return nil, nil
	}
	if !slices.ContainsFunc(slips, func(s syntaxHint) bool { return s.kind == hintTab }) {
		return parse(name, repair(text, slips, 1))
	}
	for _, tabWidth := range []int{2, 4, 8} {
		root, problem = parse(name, repair(text, slips, tabWidth))
		if root != nil {
			return root, problem
		}
	}
	return nil, nil // Whatever is still wrong may be the tabs' doing.
}

func repair(text []byte, slips []syntaxHint, tabWidth int) []byte {
	out, done := make([]byte, 0, len(text)), 0
	for _, s := range slips {
		out = append(out, text[done:s.start]...)
		switch s.kind {
		case hintReserved, hintTag:
			out = utf8.AppendRune(out, placeholderBase+rune(text[s.start]))
		case hintTab:
			out = append(out, bytes.ReplaceAll(text[s.start:s.end], []byte("\t"), bytes.Repeat([]byte(" "), tabWidth))...)
		case hintSpace, hintFence, hintHarmless:
			out = append(out, bytes.Repeat([]byte(" "), utf8.RuneCount(text[s.start:s.end]))...)
		}
		done = s.end
	}
	return append(out, text[done:]...)
}

// restoreReserved undoes rewrite's change to a value.
func restoreReserved(value string) string {
	if r, size := utf8.DecodeRuneInString(value); r >= placeholderBase && r < placeholderBase+utf8.RuneSelf {
		return string(r-placeholderBase) + value[size:]
	}
	return value
}
