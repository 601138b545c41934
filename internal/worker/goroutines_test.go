package worker

import (
	"testing"
	"testing/synctest"
	"time"
)

// The test uses a virtual clock. It also fails if a goroutine is left at its end.
func TestThePoolKeepsOnlyTheGoroutinesThatItNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool goroutinePool
		runAtOnce := func(count int) {
			release := make(chan struct{})
			for range count {
				pool.start(func() { <-release })
			}
			close(release)
			time.Sleep(trimInterval / 3)
		}
		wantIdle := func(want int) {
			t.Helper()
			pool.mu.Lock()
			defer pool.mu.Unlock()
			if len(pool.idle) != want {
				t.Errorf("%d goroutines are idle, want %d", len(pool.idle), want)
			}
		}
		runAtOnce(10)
		runAtOnce(10)
		wantIdle(10)
		for range 10 {
			runAtOnce(3)
		}
		wantIdle(3)
		time.Sleep(3 * trimInterval)
		wantIdle(0)
	})
}
