package yamltree

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// slip is a stretch of text that YAML would stop at or misread.
type slip struct {
	kind          slipKind
	at, end       int
	cause, remedy string
}

type slipKind int

const (
	slipTab      slipKind = iota // In indentation.
	slipSpace                    // A non-breaking space where a space was meant.
	slipReserved                 // A character that no unquoted value may start with.
	slipTag                      // The "!" of a shell command, which YAML would drop.
	slipFence                    // Of Markdown, pasted with the YAML.
	slipHarmless                 // Valid YAML that the library refuses. It is blanked out.
)

// silent reports whether the library may take the text, and get it wrong.
func (s slip) silent() bool { return s.kind == slipSpace || s.kind == slipTag }

func (s slip) problem(l *locator) data.Problem {
	return data.Problem{Pos: l.position(s.at), Cause: s.cause, Remedy: s.remedy}
}

// standIns is where the private-use characters start. One of them stands in for
// a reserved character while the text is parsed, which keeps columns true.
const standIns = 0xE000

// mend reports the slips, and parses the text as it was probably meant.
func (d *Document) mend(name string, text []byte, slips []slip) (root *yaml.Node, problem *data.Problem) {
	d.Guessed = map[int]bool{}
	where, lastLine := newLocator(name, text), 0
	for _, s := range slips {
		p := s.problem(where)
		if s.kind == slipHarmless || s.kind == slipSpace && p.Pos.Line == lastLine {
			continue
		}
		if s.kind == slipTab {
			d.Guessed[p.Pos.Line] = true
		}
		lastLine = p.Pos.Line
		d.with(p)
	}
	if len(d.Problems) == MaxProblems {
		return nil, nil
	}
	if !slices.ContainsFunc(slips, func(s slip) bool { return s.kind == slipTab }) {
		return parse(name, rewrite(text, slips, 1))
	}
	for _, tabWidth := range []int{2, 4, 8} {
		root, problem = parse(name, rewrite(text, slips, tabWidth))
		if root != nil {
			return root, problem
		}
	}
	return nil, nil // Whatever is still wrong may be the tabs' doing.
}

func rewrite(text []byte, slips []slip, tabWidth int) []byte {
	out, done := make([]byte, 0, len(text)), 0
	for _, s := range slips {
		out = append(out, text[done:s.at]...)
		switch s.kind {
		case slipReserved, slipTag:
			out = utf8.AppendRune(out, standIns+rune(text[s.at]))
		case slipTab:
			out = append(out, bytes.ReplaceAll(text[s.at:s.end], []byte("\t"), bytes.Repeat([]byte(" "), tabWidth))...)
		case slipSpace, slipFence, slipHarmless:
			out = append(out, bytes.Repeat([]byte(" "), utf8.RuneCount(text[s.at:s.end]))...)
		}
		done = s.end
	}
	return append(out, text[done:]...)
}

// restore undoes rewrite's change to a value.
func restore(value string) string {
	if r, size := utf8.DecodeRuneInString(value); r >= standIns && r < standIns+utf8.RuneSelf {
		return string(r-standIns) + value[size:]
	}
	return value
}
