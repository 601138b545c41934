package server

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/output"
	"github.com/sidereal-scheduler/sidereal/internal/api"
)

// mostOpen is how many of a run's last lines may have no end yet: one for each stream.
const mostOpen = 3

// bookmark is a reader's place in a run's output. Lines are numbered as they
// were printed, so a place holds while the middle of a long output is dropped.
type bookmark struct {
	next int64
	// recent are the lines just before next, which may since have grown.
	recent []output.Line
}

// advance returns what is new in the kept output. The rest of a line that was
// told before it ended comes as a line of its own.
func (b *bookmark) advance(stored []byte) []api.Line {
	lines, fresh := output.Decode(stored), []api.Line{}
	from, recent := b.next-int64(len(b.recent)), slices.Clone(b.recent)
	gap, lost := findGap(lines)
	end := int64(len(lines)) + max(lost-1, 0)
	if end < b.next {
		return fresh // The store is behind what was read live.
	}
	var number int64
	for i, line := range lines {
		if i == gap {
			if number += lost; number > b.next {
				fresh, recent = append(fresh, leftOut(line, lost, number-b.next)), nil
			}
			continue
		}
		if number++; number <= from {
			continue
		}
		if j := slices.IndexFunc(recent, func(told output.Line) bool { return told.Stream == line.Stream }); j >= 0 {
			told := recent[j].Text
			if recent = slices.Delete(recent, j, j+1); strings.HasPrefix(told, line.Text) {
				lines[i].Text = told
				continue
			}
			line.Text = strings.TrimPrefix(line.Text, told)
		}
		fresh = append(fresh, api.Line{Stream: line.Stream, Line: line.Text})
	}
	b.next, b.recent = end, slices.Clone(lines[max(len(lines)-mostOpen, gap+1):])
	return fresh
}

// findGap returns the place of the line that stands for those left out, or -1, and how many they are.
func findGap(lines []output.Line) (at int, lost int64) {
	at = slices.IndexFunc(lines, func(line output.Line) bool {
		if line.Stream != event.Log || !strings.HasPrefix(line.Text, "[... ") {
			return false
		}
		_, err := fmt.Sscanf(line.Text, "[... %d bytes left out, in %d lines ...]", new(int64), &lost)
		return err == nil && lost > 0
	})
	if at < 0 {
		return at, 0
	}
	return at, lost
}

func leftOut(mark output.Line, lost, unread int64) api.Line {
	if unread < lost {
		mark.Text = fmt.Sprintf("[... %d lines left out ...]", unread)
	}
	return api.Line{Stream: mark.Stream, Line: mark.Text}
}
