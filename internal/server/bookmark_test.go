package server

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/output"
)

func TestBookmarkHoldsWhileTheMiddleIsDropped(t *testing.T) {
	const total = 20_000
	lostLines := regexp.MustCompile(`(\d+) lines`)
	for _, step := range []int{1500, 9000, total} {
		var kept output.Kept
		var place bookmark
		told := 0
		for printed := 0; printed < total; {
			for end := min(printed+step, total); printed < end; printed++ {
				kept.Add(event.Stdout, fmt.Appendf(nil, "%050d", printed))
			}
			resumed := bookmark{next: place.next}
			lines := place.advance(kept.Encode())
			if again := resumed.advance(kept.Encode()); fmt.Sprint(again) != fmt.Sprint(lines) {
				t.Fatalf("step %d: a reader that comes back gets other lines", step)
			}
			for _, line := range lines {
				if mark := lostLines.FindStringSubmatch(line.Line); mark != nil && step > 1500 {
					lost, _ := strconv.Atoi(mark[1])
					told += lost
				} else if told++; line.Line != fmt.Sprintf("%050d", told-1) {
					t.Fatalf("step %d: line %d is %s", step, told-1, line.Line)
				}
			}
		}
		if told != total || place.next != total {
			t.Errorf("step %d: %d lines are accounted for, and the place is %d", step, told, place.next)
		}
	}
}

func TestBookmarkNeitherLosesNorRepeatsAnOpenLine(t *testing.T) {
	var kept output.Kept
	var place bookmark
	expect := func(stored []byte, want string) {
		t.Helper()
		if got := fmt.Sprint(place.advance(stored)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	early := kept.Encode(output.Line{Stream: event.Stdout, Text: "copy"})
	expect(early, "[{stdout copy}]")
	expect(kept.Encode(output.Line{Stream: event.Stdout, Text: "copying"}), "[{stdout ing}]")
	expect(early, "[]")
	kept.Add(event.Stderr, []byte("slow disk"))
	expect(kept.Encode(output.Line{Stream: event.Stdout, Text: "copying"}), "[{stderr slow disk}]")
	kept.Add(event.Stdout, []byte("copying: done"))
	kept.Add(event.Stdout, nil)
	expect(kept.Encode(), "[{stdout : done} {stdout }]")
	expect(early, "[]")
}
