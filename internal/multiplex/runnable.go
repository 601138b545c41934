package multiplex

import (
	"sync"
	"time"
)

const (
	// maxAwaitedGoroutines is the largest number of goroutines that a waiter waits for. The receiver can then
	// work on one batch while the next one is filled.
	maxAwaitedGoroutines = 32
	// longWait is how long a waiter must have waited for the next call of Done to wake it. It is shorter than
	// the Go scheduler's time slice of 10 ms.
	longWait = 5 * time.Millisecond
)

// RunnableGoroutines counts the goroutines of runs that have been started or woken, but are not running yet.
// Such a goroutine is likely to produce a message or a result within microseconds, so a batch waits for it.
//
// The batch waits only until the goroutines begin to run. However, CPU-bound jobs can delay that by
// their time slices, so the wait also ends at the first call of Done after longWait.
//
// The zero value is ready to use.
type RunnableGoroutines struct {
	mu    sync.Mutex
	count int
	// started counts the calls of Done since the waiters were last woken.
	started int
	waiters []chan<- struct{}
	// waitingSince is when the first of the waiters was added.
	waitingSince time.Time
}

// Add counts a goroutine. Call it just before starting or waking the goroutine.
func (g *RunnableGoroutines) Add() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.count++
}

// Done undoes Add. The goroutine must call it before anything that can block.
func (g *RunnableGoroutines) Done() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.count--
	g.started++
	hasWaitedLong := len(g.waiters) > 0 && time.Since(g.waitingSince) >= longWait
	if g.count > 0 && g.started < maxAwaitedGoroutines && !hasWaitedLong {
		return
	}
	g.started = 0
	for _, wake := range g.waiters {
		notify(wake)
	}
	clear(g.waiters)
	g.waiters = g.waiters[:0]
}

// Wait returns when the counted goroutines have begun to run, or the wait has reached one of its limits.
func (g *RunnableGoroutines) Wait() {
	wake := make(chan struct{}, 1)
	g.notifyAfter(wake)
	<-wake
}

// notifyAfter notifies a channel when Wait would return. It does not block.
func (g *RunnableGoroutines) notifyAfter(wake chan<- struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.count == 0 {
		notify(wake)
		return
	}
	if len(g.waiters) == 0 {
		g.waitingSince = time.Now()
	}
	g.waiters = append(g.waiters, wake)
}
