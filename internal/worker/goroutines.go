package worker

import "time"

// maxGoroutineIdleTime is how long a goroutine waits for another run.
const maxGoroutineIdleTime = 100 * time.Millisecond

// goroutinePool runs each function at once, on a goroutine that has just become idle or on a new one. A new goroutine
// must grow its stack several times, which is a noticeable part of the CPU time of a short run.
type goroutinePool chan func()

func (p goroutinePool) start(f func()) {
	select {
	case p <- f:
	default:
		go p.work(f)
	}
}

func (p goroutinePool) work(f func()) {
	idle := time.NewTimer(maxGoroutineIdleTime)
	for {
		f()
		idle.Reset(maxGoroutineIdleTime)
		select {
		case f = <-p:
		case <-idle.C:
			return
		}
	}
}
