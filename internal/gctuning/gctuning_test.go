package gctuning

import "testing"

func TestOnlyAHeapNearTheGoalIsCollectedMoreOften(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 100, 40: 100, 50: 60, 64: 25, 99: 25, 100: 100, 4000: 100} {
		if got := percentFor(liveMiB << 20); got != want {
			t.Errorf("with %d MiB of live data, GOGC is %d, want %d", liveMiB, got, want)
		}
	}
}
