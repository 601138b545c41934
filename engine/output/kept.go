package output

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// keep is how much of each end of a run's output stays, to the nearest line.
const keep = 256 << 10

// The stored form is the version byte, then for each line its stream's tag,
// its bytes and a newline.
const (
	version   = 1
	tagStdout = 'o'
	tagStderr = 'e'
	tagLog    = 'l'
)

// gapMark stands where lines were left out.
const gapMark = "[... %d bytes left out, in %d lines ...]"

// Line is one line of kept output. Text is as printed, so it may not be UTF-8.
type Line struct {
	Stream event.Stream
	Text   string
}

// Kept holds the first and last 256 KiB of a run's lines. The zero Kept is empty.
type Kept struct {
	// head and tail are in the stored form. Sizes count bytes as printed.
	head, tail           []byte
	headSize, tailSize   int
	lostLines, lostBytes int64
}

// Resume returns a Kept that goes on from a stored one.
func Resume(stored []byte) (k Kept) {
	for _, line := range Decode(stored) {
		if line.Stream == event.Log && k.tailSize == 0 && k.lostLines == 0 && k.headSize > keep-MaxLine {
			var size, lines int64
			if _, err := fmt.Sscanf(line.Text, gapMark, &size, &lines); err == nil {
				k.lostBytes, k.lostLines = size, lines
				continue
			}
		}
		k.Add(line.Stream, []byte(line.Text))
	}
	return k
}

// Add takes a line, which holds no newline.
func (k *Kept) Add(stream event.Stream, line []byte) {
	if k.tailSize == 0 && k.lostLines == 0 && k.headSize+len(line)/2 < keep {
		k.head = appendLine(k.head, stream, line)
		k.headSize += len(line) + 1
		return
	}
	k.tail = appendLine(k.tail, stream, line)
	k.tailSize += len(line) + 1
	for k.tailSize > keep {
		oldest := bytes.IndexByte(k.tail, '\n') // Its tag stands in for its newline.
		if k.tailSize-oldest/2 <= keep {
			break
		}
		k.tail = k.tail[oldest+1:]
		k.tailSize -= oldest
		k.lostLines++
		k.lostBytes += int64(oldest)
	}
}

// Encode returns the stored form, or nil if there is no line. The lines that
// are still open follow those that were added.
func (k *Kept) Encode(open ...Line) []byte {
	if k.headSize == 0 && len(open) == 0 {
		return nil
	}
	var mark []byte
	if k.lostLines > 0 {
		mark = appendLine(nil, event.Log, fmt.Appendf(nil, gapMark, k.lostBytes, k.lostLines))
	}
	stored := slices.Concat([]byte{version}, k.head, mark, k.tail)
	for _, line := range open {
		stored = appendLine(stored, line.Stream, []byte(line.Text))
	}
	return stored
}

func appendLine(b []byte, stream event.Stream, line []byte) []byte {
	tag := byte(tagLog)
	switch stream {
	case event.Stdout:
		tag = tagStdout
	case event.Stderr:
		tag = tagStderr
	}
	return append(append(append(b, tag), line...), '\n')
}

// Decode reads the stored form. Where output was left out, a line of the Log
// stream says how much.
func Decode(stored []byte) []Line {
	if len(stored) == 0 {
		return nil
	}
	if stored[0] != version {
		return []Line{{event.Log, fmt.Sprintf("[this output is stored in format %d, which needs a newer sidereal]", stored[0])}}
	}
	var lines []Line
	for record := range bytes.Lines(stored[1:]) {
		line := Line{event.Log, string(bytes.TrimSuffix(record[1:], []byte("\n")))}
		switch record[0] {
		case tagStdout:
			line.Stream = event.Stdout
		case tagStderr:
			line.Stream = event.Stderr
		}
		lines = append(lines, line)
	}
	return lines
}
