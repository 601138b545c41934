package engine

import (
	"context"
	"math"
	"time"
)

const (
	// minLinger is about one round trip to a plugin. If a commit is faster, waiting to avoid one gains nothing.
	minLinger = 250 * time.Microsecond
	// maxLinger limits how much lingering can delay a result or a command.
	maxLinger = 2 * time.Millisecond

	// largeBatch is the number of starts from which an iteration counts as large.
	largeBatch = 32
	// If an iteration takes less than costPerRun for each start, the commit's fixed cost is a small part of it.
	costPerRun = 100 * time.Microsecond
)

// pacing chooses the size of a busy loop's commits. A few short runs are best recorded
// together. Many are best recorded in two halves, so that one half runs while the other commits.
type pacing struct {
	// results, starts and took describe the last iteration.
	results, starts int
	took            time.Duration
	// inHalves limits each iteration to the results of half of the runs in progress.
	// It is set if the commit's fixed cost was a small part of the last large iteration.
	inHalves bool
}

func (p *pacing) observe(took time.Duration) {
	p.took = took
	if p.starts >= largeBatch {
		p.inHalves = took < time.Duration(p.starts)*costPerRun
	}
}

// maxResults returns how many results the next iteration may take.
func (l *loop) maxResults() int {
	if l.pacing.inHalves {
		return max((len(l.running)+1)/2, largeBatch)
	}
	return math.MaxInt
}

// linger waits for the runs that have just started to end, and reports whether it waited.
// Without it, the first result would get a commit of its own, and a pool of short runs would
// need twice as many commits. It waits no longer than the iteration took, which is the time
// that it can save, and never past a scheduled time.
func (l *loop) linger(ctx context.Context) bool {
	p := &l.pacing
	if p.starts < max(p.results, 1) || p.took < minLinger || l.stopping() {
		return false
	}
	deadline := l.Runtime.Now().Add(min(p.took, maxLinger, l.untilNextIteration()))
	want := min(l.inputs.resultCount()+p.starts, len(l.running), l.maxResults())
	for l.inputs.resultCount() < want {
		if !waitUntil(ctx, l.Runtime, deadline, l.inputs.arrived) {
			break
		}
	}
	return true
}
