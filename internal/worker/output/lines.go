// Package output cuts what a run prints into lines, and keeps its first and
// last part for history.
package output

import (
	"bytes"
	"unicode/utf8"
)

// MaxLine is the longest line, in bytes. A longer one becomes several.
const MaxLine = 64 << 10

// Splitter cuts the chunks of one stream into lines, with no line ending. A
// line is valid only during the call that gets it. The zero Splitter is ready.
type Splitter struct {
	partial []byte
}

// Write emits the lines that chunk completes.
func (s *Splitter) Write(chunk []byte, emit func(line []byte)) {
	for {
		line, rest, ended := bytes.Cut(chunk, []byte("\n"))
		if len(s.partial) > 0 {
			s.partial = append(s.partial, line...)
			line = s.partial
		}
		if !ended {
			// One byte over may yet prove to be the CR of a CRLF.
			if open := cutDown(line, MaxLine+1, emit); len(open) < len(line) || len(s.partial) == 0 {
				s.partial = append(s.partial[:0], open...)
			}
			return
		}
		endLine(line, emit)
		s.partial, chunk = s.partial[:0], rest
	}
}

// Flush emits the last line, if it has no newline.
func (s *Splitter) Flush(emit func(line []byte)) {
	s.Peek(emit)
	s.partial = s.partial[:0]
}

// Peek emits what Flush would, and leaves the line open.
func (s *Splitter) Peek(emit func(line []byte)) {
	if len(s.partial) > 0 {
		endLine(s.partial, emit)
	}
}

func endLine(line []byte, emit func([]byte)) {
	emit(cutDown(bytes.TrimSuffix(line, []byte("\r")), MaxLine, emit))
}

// cutDown emits the start of text until no more than limit bytes are left.
func cutDown(text []byte, limit int, emit func([]byte)) []byte {
	for len(text) > limit {
		n := MaxLine
		for n > MaxLine-utf8.UTFMax+1 && !utf8.RuneStart(text[n]) {
			n--
		}
		emit(text[:n])
		text = text[n:]
	}
	return text
}
