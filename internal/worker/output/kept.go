package output

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// maxKeep is how many bytes are kept of each end of a run's output, rounded to whole lines.
const maxKeep = 256 << 10

// minKeep replaces maxKeep when the Budget is used up. It is enough for the longest line.
const minKeep = MaxLine/2 + 1<<10

// Line is one line of kept output. Text is as printed, so it may not be UTF-8.
type Line struct {
	Stream event.Stream
	Text   string
}

// Kept holds the first and last 256 KiB of a run's lines. The zero Kept is empty.
type Kept struct {
	// The head and the tail may each use minKeep bytes, plus extra bytes that were taken from Budget.
	Budget *Budget
	extra  int
	// head and tail are in the stored form. Sizes count bytes as printed.
	head, tail                 []byte
	headSize, tailSize         int
	omittedLines, omittedBytes int64
}

// Resume fills an empty Kept with stored output. Unfinished lines become finished ones.
func (k *Kept) Resume(stored []byte) {
	for e := range entries(stored) {
		if e.omittedLines > 0 {
			// With a smaller budget, the end of the stored head has gone into the tail. Count those lines as omitted.
			k.omittedBytes += e.omittedBytes + int64(k.tailSize)
			k.omittedLines += e.omittedLines + int64(bytes.Count(k.tail, []byte("\n")))
			k.tail = nil
			k.tailSize = 0
		} else {
			k.Add(e.stream, e.text)
		}
	}
}

// Release returns its memory to the Budget. Call it once no more lines will be added.
func (k *Kept) Release() {
	k.Budget.give(2 * k.extra)
	k.extra = 0
}

// limit returns how many bytes are kept of each end.
func (k *Kept) limit() int { return minKeep + k.extra }

// grow tries to raise the limit above size, within maxKeep and the Budget. It reports whether it succeeded.
func (k *Kept) grow(size int) bool {
	for size >= k.limit() {
		more := min(k.limit(), maxKeep-k.limit())
		if more == 0 || !k.Budget.take(2*more) {
			return false
		}
		k.extra += more
	}
	return true
}

// Add appends a line, which must not contain a newline.
func (k *Kept) Add(stream event.Stream, line []byte) {
	if k.tailSize == 0 && k.omittedLines == 0 && k.grow(k.headSize+len(line)/2) {
		k.head = appendLine(k.head, tagOf(stream), line)
		k.headSize += len(line) + 1
		return
	}
	k.tail = appendLine(k.tail, tagOf(stream), line)
	k.tailSize += len(line) + 1
	k.grow(k.tailSize - 1)
	for k.tailSize > k.limit() {
		oldest := bytes.IndexByte(k.tail, '\n') // This is its printed size, because its tag is as long as its newline.
		if k.tailSize-oldest/2 <= k.limit() {
			break
		}
		k.tail = k.tail[oldest+1:]
		k.tailSize -= oldest
		k.omittedLines++
		k.omittedBytes += int64(oldest)
	}
}

// Encode returns the stored form, or nil if there is no line. The unfinished
// lines in open follow those that were added.
func (k *Kept) Encode(open ...Line) []byte {
	if k.headSize == 0 && len(open) == 0 {
		return nil
	}
	var gap []byte
	if k.omittedLines > 0 {
		gap = appendLine(nil, tagGap, fmt.Appendf(nil, gapCounts, k.omittedBytes, k.omittedLines))
	}
	stored := slices.Concat([]byte{version}, k.head, gap, k.tail)
	for _, line := range open {
		stored = appendLine(stored, tagOf(line.Stream)&^endedBit, []byte(line.Text))
	}
	return stored
}
