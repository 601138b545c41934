package output

import (
	"bytes"
	"fmt"
	"iter"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// The stored form is the version byte, then for each line its stream's tag,
// its bytes and a newline. A line with tagGap counts the lines that were left out.
const (
	version   = 1
	tagStdout = 'o'
	tagStderr = 'e'
	tagLog    = 'l'
	tagGap    = 'g'
	gapCounts = "%d %d"
	// endedBit makes a tag lower case. An open line, which has no newline yet, has an upper-case tag.
	endedBit = 'a' - 'A'
)

func tagOf(stream event.Stream) byte {
	switch stream {
	case event.Stdout:
		return tagStdout
	case event.Stderr:
		return tagStderr
	}
	return tagLog
}

func appendLine(b []byte, tag byte, line []byte) []byte {
	return append(append(append(b, tag), line...), '\n')
}

// entry is a stored line or, if omittedLines is set, a gap.
type entry struct {
	stream                     event.Stream
	text                       []byte
	open                       bool
	omittedLines, omittedBytes int64
}

func entries(stored []byte) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		if len(stored) == 0 {
			return
		}
		if stored[0] != version {
			yield(entry{stream: event.Log, text: fmt.Appendf(nil, "[this output is stored in format %d, which needs a newer sidereal]", stored[0])})
			return
		}
		for record := range bytes.Lines(stored[1:]) {
			e := entry{stream: event.Log, text: bytes.TrimSuffix(record[1:], []byte("\n")), open: record[0]&endedBit == 0}
			switch record[0] | endedBit {
			case tagStdout:
				e.stream = event.Stdout
			case tagStderr:
				e.stream = event.Stderr
			case tagGap:
				_, _ = fmt.Sscanf(string(e.text), gapCounts, &e.omittedBytes, &e.omittedLines) // A damaged gap is shown as a line.
			}
			if !yield(e) {
				return
			}
		}
	}
}

// Piece is the part of a run's output that a reader has not seen yet.
type Piece struct {
	// Lines are the complete lines. Where some were left out, a line of the Log stream says how many.
	Lines []Line
	// Omitted is the number of lines that were left out. If it is not 0, Lines[GapIndex] says so.
	Omitted  int64
	GapIndex int
	// Open are the lines that have no newline yet. They appear in Lines once they are complete.
	Open []Line
	// Next is the position after Lines.
	Next int64
}

// Read returns the stored lines from a position on. A position counts lines as they were
// printed, so it stays valid when the middle of a long output is dropped. If final is
// set, the run has ended, and open lines count as complete.
func Read(stored []byte, from int64, final bool) (p Piece) {
	for e := range entries(stored) {
		if e.open && !final {
			if p.Next >= from { // Otherwise this is older than what the reader has seen.
				p.Open = append(p.Open, Line{e.stream, string(e.text)})
			}
			continue
		}
		p.Next += max(e.omittedLines, 1)
		unread := p.Next - from
		if unread > 0 && e.omittedLines > 0 {
			p.Omitted = min(unread, e.omittedLines)
			p.GapIndex = len(p.Lines)
		}
		switch {
		case unread <= 0:
		case e.omittedLines == 0:
			p.Lines = append(p.Lines, Line{e.stream, string(e.text)})
		case unread < e.omittedLines:
			p.Lines = append(p.Lines, Line{event.Log, fmt.Sprintf("[... %d lines left out ...]", unread)})
		default:
			p.Lines = append(p.Lines, Line{event.Log, fmt.Sprintf("[... %d bytes left out, in %d lines ...]", e.omittedBytes, e.omittedLines)})
		}
	}
	p.Next = max(p.Next, from)
	return p
}

// Decode returns all the stored lines, the open ones included.
func Decode(stored []byte) []Line { return Read(stored, 0, true).Lines }

// Last returns the last n stored lines, the open ones included. It does not read the lines before them.
func Last(stored []byte, n int) []Line {
	if len(stored) == 0 {
		return nil
	}
	records := stored[1:]
	start := len(records)
	for ; n > 0 && start > 0; n-- {
		start = bytes.LastIndexByte(records[:start-1], '\n') + 1
	}
	return Decode(append(stored[:1:1], records[start:]...))
}
