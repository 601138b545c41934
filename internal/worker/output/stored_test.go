package output

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

func TestAPositionStaysValidWhenTheMiddleIsDropped(t *testing.T) {
	const total = 20_000
	lostLines := regexp.MustCompile(`(\d+) lines`)
	for _, step := range []int{1500, 9000, total} {
		var kept Kept
		var piece Piece
		told := 0
		for printed := 0; printed < total; {
			for end := min(printed+step, total); printed < end; printed++ {
				kept.Add(event.Stdout, fmt.Appendf(nil, "%050d", printed))
			}
			piece = Read(kept.Encode(), piece.Next, false)
			for _, line := range piece.Lines {
				if mark := lostLines.FindStringSubmatch(line.Text); mark != nil && step > 1500 {
					lost, _ := strconv.Atoi(mark[1])
					told += lost
					continue
				}
				if line.Text != fmt.Sprintf("%050d", told) {
					t.Fatalf("step %d: line %d is %s", step, told, line.Text)
				}
				told++
			}
		}
		if told != total || piece.Next != total {
			t.Errorf("step %d: %d lines are accounted for, and the place is %d", step, told, piece.Next)
		}
	}
}

func TestALineIsGivenOnceAndWhole(t *testing.T) {
	var kept Kept
	var piece Piece
	expect := func(stored []byte, final bool, want string) {
		t.Helper()
		piece = Read(stored, piece.Next, final)
		if got := fmt.Sprint(piece.Lines, piece.Open); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	early := kept.Encode(Line{event.Stdout, "copy"})
	expect(early, false, "[] [{stdout copy}]")
	kept.Add(event.Stderr, []byte("slow disk"))
	expect(kept.Encode(Line{event.Stdout, "copying"}), false, "[{stderr slow disk}] [{stdout copying}]")
	kept.Add(event.Stdout, []byte("copying: done"))
	expect(kept.Encode(), false, "[{stdout copying: done}] []")
	expect(early, false, "[] []")

	// A crash ends an open line, whether the run is recovered or not.
	earlier := kept.Encode(Line{event.Stdout, "cut"})
	kept = Kept{}
	kept.Resume(earlier)
	kept.Add(event.Log, []byte("[... 9 bytes left out, in 5 lines ...]"))
	expect(kept.Encode(), false, "[{stdout cut} {log [... 9 bytes left out, in 5 lines ...]}] []")
	expect(kept.Encode(Line{event.Stderr, "last"}), true, "[{stderr last}] []")
	if piece.Next != 5 {
		t.Errorf("after 5 lines, one of them like a gap, the place is %d", piece.Next)
	}
}
