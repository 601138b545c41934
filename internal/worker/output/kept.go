package output

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// keep is how much of each end of a run's output stays, to the nearest line.
const keep = 256 << 10

// minKeep replaces keep when the Budget is used up. It is enough for the longest line.
const minKeep = MaxLine/2 + 1<<10

// Line is one line of kept output. Text is as printed, so it may not be UTF-8.
type Line struct {
	Stream event.Stream
	Text   string
}

// Kept holds the first and last 256 KiB of a run's lines. The zero Kept is empty.
type Kept struct {
	// Budget gives the room for more than minKeep at each end, and extra is how much more each has.
	Budget *Budget
	extra  int
	// head and tail are in the stored form. Sizes count bytes as printed.
	head, tail           []byte
	headSize, tailSize   int
	lostLines, lostBytes int64
}

// Resume has an empty Kept go on from a stored one, whose open lines it ends.
func (k *Kept) Resume(stored []byte) {
	for e := range entries(stored) {
		if e.lostLines > 0 {
			// If the head is shorter than it was, its remainder is in the tail, and joins the gap.
			k.lostBytes += e.lostBytes + int64(k.tailSize)
			k.lostLines += e.lostLines + int64(bytes.Count(k.tail, []byte("\n")))
			k.tail = nil
			k.tailSize = 0
		} else {
			k.Add(e.stream, e.text)
		}
	}
}

// Release gives its room back to the Budget. Call it once no more lines will be added.
func (k *Kept) Release() {
	k.Budget.give(2 * k.extra)
	k.extra = 0
}

// limit is how much of each end stays.
func (k *Kept) limit() int { return minKeep + k.extra }

// grow raises the limit until it is over size, as far as keep and the Budget allow. It reports whether it is.
func (k *Kept) grow(size int) bool {
	for size >= k.limit() {
		more := min(k.limit(), keep-k.limit())
		if more == 0 || !k.Budget.take(2*more) {
			return false
		}
		k.extra += more
	}
	return true
}

// Add takes a line, which holds no newline.
func (k *Kept) Add(stream event.Stream, line []byte) {
	if k.tailSize == 0 && k.lostLines == 0 && k.grow(k.headSize+len(line)/2) {
		k.head = appendLine(k.head, tagOf(stream), line)
		k.headSize += len(line) + 1
		return
	}
	k.tail = appendLine(k.tail, tagOf(stream), line)
	k.tailSize += len(line) + 1
	k.grow(k.tailSize - 1)
	for k.tailSize > k.limit() {
		oldest := bytes.IndexByte(k.tail, '\n') // Its tag stands in for its newline.
		if k.tailSize-oldest/2 <= k.limit() {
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
