// Package output splits a run's output into lines, and keeps its beginning and
// its end for the history.
package output

import (
	"bytes"
	"unicode/utf8"
)

// MaxLine is the longest line, in bytes. A longer one becomes several.
const MaxLine = 64 << 10

// Splitter splits the chunks of one stream into lines, without their line endings. A
// line is valid only during the call to emit. The zero Splitter is ready.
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
			// Allow one extra byte, which may turn out to be the CR of a CRLF.
			if open := splitLong(line, MaxLine+1, emit); len(open) < len(line) || len(s.partial) == 0 {
				s.partial = append(s.partial[:0], open...)
			}
			return
		}
		endLine(line, emit)
		s.partial = s.partial[:0]
		chunk = rest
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
	emit(splitLong(bytes.TrimSuffix(line, []byte("\r")), MaxLine, emit))
}

// splitLong emits lines of up to MaxLine bytes from text until at most limit bytes remain, and returns those.
func splitLong(text []byte, limit int, emit func([]byte)) []byte {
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
