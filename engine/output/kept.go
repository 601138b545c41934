package output

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// keep is how much of each end of a run's output stays, to the nearest line.
const keep = 256 << 10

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

// Resume returns a Kept that goes on from a stored one, whose open lines it ends.
func Resume(stored []byte) (k Kept) {
	for e := range entries(stored) {
		if e.lostLines > 0 {
			k.lostBytes, k.lostLines = e.lostBytes, e.lostLines
		} else {
			k.Add(e.stream, e.text)
		}
	}
	return k
}

// Add takes a line, which holds no newline.
func (k *Kept) Add(stream event.Stream, line []byte) {
	if k.tailSize == 0 && k.lostLines == 0 && k.headSize+len(line)/2 < keep {
		k.head = appendLine(k.head, tagOf(stream), line)
		k.headSize += len(line) + 1
		return
	}
	k.tail = appendLine(k.tail, tagOf(stream), line)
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
		mark = appendLine(nil, tagGap, fmt.Appendf(nil, gapCounts, k.lostBytes, k.lostLines))
	}
	stored := slices.Concat([]byte{version}, k.head, mark, k.tail)
	for _, line := range open {
		stored = appendLine(stored, tagOf(line.Stream)&^ended, []byte(line.Text))
	}
	return stored
}
