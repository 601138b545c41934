package core

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAHeapStaysOrderedThroughMovesAndRemovals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var h heap[int]
	handles := make([]handle[int], 100)
	ranks := map[int]rank{}
	for range 2000 {
		i := random.IntN(len(handles))
		handles[i].item = i
		if random.IntN(3) == 0 {
			handles[i].remove()
			delete(ranks, i)
		} else {
			ranks[i] = rank{priority: random.IntN(3), at: random.Int64N(10), tieBreak: int64(i)}
			h.put(&handles[i], ranks[i])
		}
		want := slices.SortedFunc(maps.Keys(ranks), func(a, b int) int {
			return cmp.Or(cmp.Compare(ranks[b].priority, ranks[a].priority), cmp.Compare(ranks[a].at, ranks[b].at), cmp.Compare(a, b))
		})
		n := random.IntN(len(want) + 1)
		if got := h.first(n); !slices.Equal(got, want[:n]) || h.len() != len(want) {
			t.Fatalf("the first of %d are %v, want %v", h.len(), got, want[:n])
		}
	}
}
