package yamltree

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// syntaxHint marks text that the YAML library would reject or misread, and explains the error.
type syntaxHint struct {
	kind          hintKind
	start, end    int
	cause, remedy string
}

type hintKind int

const (
	hintTab      hintKind = iota // A tab in indentation.
	hintSpace                    // A non-breaking space where a space was meant.
	hintReserved                 // A character that no unquoted value may start with.
	hintTag                      // The "!" of a shell command, which YAML would drop.
	hintFence                    // A Markdown code fence that was pasted with the YAML.
	hintHarmless                 // Valid YAML that the library rejects. It is replaced with spaces.
)

// isMisreadSilently reports whether the library may accept the text and give it the wrong meaning.
func (s syntaxHint) isMisreadSilently() bool { return s.kind == hintSpace || s.kind == hintTag }

func (s syntaxHint) problem(l *locator) data.Problem {
	return data.Problem{Pos: l.position(s.start), Cause: s.cause, Remedy: s.remedy}
}

// placeholderBase is the first private-use character. During parsing, a private-use character
// replaces each reserved one, so that column numbers stay correct.
const placeholderBase = 0xE000

// parseRepaired reports each hint as a problem, and parses the text as it was probably meant.
func (d *Document) parseRepaired(name string, text []byte, hints []syntaxHint) (root *yaml.Node, problem *data.Problem) {
	d.Guessed = map[int]bool{}
	where := newLocator(name, text)
	lastLine := 0
	for _, s := range hints {
		p := s.problem(where)
		if s.kind == hintHarmless || s.kind == hintSpace && int(p.Pos.Line) == lastLine {
			continue
		}
		if s.kind == hintTab {
			d.Guessed[int(p.Pos.Line)] = true
		}
		lastLine = int(p.Pos.Line)
		d.addProblem(p)
	}
	if len(d.Problems) == MaxProblems {
		return nil, nil
	}
	if !slices.ContainsFunc(hints, func(s syntaxHint) bool { return s.kind == hintTab }) {
		return parse(name, repair(text, hints, 1))
	}
	for _, tabWidth := range []int{2, 4, 8} {
		root, problem = parse(name, repair(text, hints, tabWidth))
		if root != nil {
			return root, problem
		}
	}
	return nil, nil // The tabs may have caused any remaining error, so report no more.
}

func repair(text []byte, hints []syntaxHint, tabWidth int) []byte {
	out := make([]byte, 0, len(text))
	done := 0
	for _, s := range hints {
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

// restoreReserved replaces the placeholder that repair put at the start of a value.
func restoreReserved(value string) string {
	if r, size := utf8.DecodeRuneInString(value); r >= placeholderBase && r < placeholderBase+utf8.RuneSelf {
		return string(r-placeholderBase) + value[size:]
	}
	return value
}
