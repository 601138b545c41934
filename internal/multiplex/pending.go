package multiplex

import "sync"

// maxPendingWait is the largest number of runs that a waiter waits for. The receiver can then work on
// one batch while the next one is filled.
const maxPendingWait = 32

// PendingRuns counts the runs whose goroutines are ready, but have not been scheduled yet. Such a run
// is likely to produce a message or a result within microseconds, so a batch of those waits for it.
// The batch never waits for the run's work. The zero value is ready to use.
type PendingRuns struct {
	mu      sync.Mutex
	pending int
	// scheduled counts the calls of Done since the waiters were last woken.
	scheduled int
	waiters   []chan<- struct{}
}

// Add counts a run. Call it just before starting or waking the run's goroutine.
func (p *PendingRuns) Add() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending++
}

// Done undoes Add. The run's goroutine must call it before anything that can block.
func (p *PendingRuns) Done() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending--
	p.scheduled++
	if p.pending > 0 && p.scheduled < maxPendingWait {
		return
	}
	p.scheduled = 0
	for _, wake := range p.waiters {
		notify(wake)
	}
	clear(p.waiters)
	p.waiters = p.waiters[:0]
}

// Wait returns when the pending runs have been scheduled.
func (p *PendingRuns) Wait() {
	wake := make(chan struct{}, 1)
	p.notifyAfter(wake)
	<-wake
}

// notifyAfter notifies a channel when the pending runs have been scheduled. If there are none, it does so at once.
func (p *PendingRuns) notifyAfter(wake chan<- struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pending == 0 {
		notify(wake)
	} else {
		p.waiters = append(p.waiters, wake)
	}
}
