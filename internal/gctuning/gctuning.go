// Package gctuning makes the garbage collector run more often while that keeps the heap small.
//
// By default, the heap grows to twice its live data before each collection. A cluster's recovery logs, or a large batch
// of triggers, are some tens of MiB of live data, and doubling that would dominate the process's memory.
package gctuning

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// heapGoal is the heap size to stay within, if a GOGC of at least minPercent allows that.
	heapGoal = 80 << 20
	// maxTunedHeap is the live heap from which the default applies again. Such a heap holds a very large config, and
	// frequent collections of it would cost much CPU time.
	maxTunedHeap = 100 << 20

	minPercent     = 25
	defaultPercent = 100
)

// Start adjusts the garbage collector after each collection, for the life of the process. It does nothing if the
// environment sets GOGC.
func Start() {
	if os.Getenv("GOGC") == "" {
		adjustAfterNextCollection(defaultPercent)
	}
}

func adjustAfterNextCollection(current int) {
	// The object has a pointer, so that the allocator does not combine it with other small objects.
	runtime.AddCleanup(new(*byte), adjust, current)
}

func adjust(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := percentFor(live[0].Value.Uint64())
	if percent != current {
		debug.SetGCPercent(percent)
	}
	adjustAfterNextCollection(percent)
}

// percentFor returns the GOGC for that many bytes of live data.
func percentFor(live uint64) int {
	if live <= heapGoal/2 || live >= maxTunedHeap {
		return defaultPercent
	}
	return max(int(heapGoal*100/live)-100, minPercent)
}
