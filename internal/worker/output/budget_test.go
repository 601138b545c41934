package output

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const floodLines = 20_000

func floodLine(n int) string { return fmt.Sprintf("%099d", n) }

func flooded(budget *Budget) *Kept {
	k := &Kept{Budget: budget}
	for n := range floodLines {
		k.Add(event.Stdout, []byte(floodLine(n)))
	}
	return k
}

// checkEnds checks that the first and the last line are kept, and that the rest are counted.
func checkEnds(t *testing.T, stored []byte) {
	t.Helper()
	piece := Read(stored, 0, true)
	if first, last := piece.Lines[0].Text, piece.Lines[len(piece.Lines)-1].Text; first != floodLine(0) || last != floodLine(floodLines-1) {
		t.Errorf("it runs from %q to %q", first, last)
	}
	if piece.Next != floodLines {
		t.Errorf("it accounts for %d lines of %d", piece.Next, floodLines)
	}
}

func TestRunsShareABudget(t *testing.T) {
	const runs, shared = 20, 2 << 20
	budget := NewBudget(shared)
	whole := flooded(nil).Encode()
	var all []*Kept
	total := 0
	for range runs {
		k := flooded(budget)
		checkEnds(t, k.Encode())
		total += len(k.Encode())
		all = append(all, k)
	}
	if !bytes.Equal(all[0].Encode(), whole) {
		t.Error("the first run kept less than it would with no budget")
	}
	if limit := (shared + runs*2*minKeep) * 21 / 20; total > limit {
		t.Errorf("the runs keep %d bytes, want at most %d", total, limit)
	}

	resumed := Kept{Budget: budget}
	resumed.Resume(whole)
	checkEnds(t, resumed.Encode())

	for _, k := range append(all, &resumed) {
		k.Release()
		k.Release()
	}
	if free := budget.free.Load(); free != shared {
		t.Errorf("%d bytes are free after every release, want %d", free, shared)
	}
}

func TestTheLongestLastLineIsKeptWithNoBudgetLeft(t *testing.T) {
	k := flooded(NewBudget(0))
	k.Add(event.Stdout, bytes.Repeat([]byte("x"), MaxLine))
	if lines := Decode(k.Encode()); len(lines[len(lines)-1].Text) != MaxLine {
		t.Error("the last line is missing")
	}
}
