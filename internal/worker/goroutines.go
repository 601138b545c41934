package worker

import (
	"slices"
	"sync"
	"time"
)

// trimInterval is how often a goroutinePool ends the goroutines that it has not needed.
const trimInterval = 100 * time.Millisecond

// goroutinePool runs each function at once, on an idle goroutine or on a new one. A new goroutine
// must grow its stack several times, which is a noticeable part of the CPU time of a short run.
type goroutinePool struct {
	mu sync.Mutex
	// idle has the channel of each idle goroutine. The one that has waited longest is first.
	idle []chan func()
	// unused is how many of the first idle goroutines have had no work since the last trim.
	unused        int
	trimScheduled bool
}

func (p *goroutinePool) start(f func()) {
	if tasks := p.takeIdle(); tasks != nil {
		tasks <- f
	} else {
		go p.work(f)
	}
}

func (p *goroutinePool) work(f func()) {
	tasks := make(chan func(), 1)
	for ; f != nil; f = <-tasks {
		f()
		p.addIdle(tasks)
	}
}

// takeIdle returns nil if no goroutine is idle.
func (p *goroutinePool) takeIdle() chan func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	tasks := p.idle[last]
	p.idle = p.idle[:last]
	p.unused = min(p.unused, last)
	return tasks
}

func (p *goroutinePool) addIdle(tasks chan func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, tasks)
	if !p.trimScheduled {
		p.trimScheduled = true
		time.AfterFunc(trimInterval, p.trim)
	}
}

func (p *goroutinePool) trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, tasks := range p.idle[:p.unused] {
		close(tasks)
	}
	p.idle = slices.Delete(p.idle, 0, p.unused)
	p.unused = len(p.idle)
	p.trimScheduled = len(p.idle) > 0
	if p.trimScheduled {
		time.AfterFunc(trimInterval, p.trim)
	}
}
