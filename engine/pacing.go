package engine

import (
	"context"
	"math"
	"time"
)

const (
	// minLinger is the shortest iteration after which linger waits for results. It is about one round
	// trip to a plugin. If commits are faster than that, waiting costs more than the commit that it saves.
	minLinger = 250 * time.Microsecond
	// maxLinger is the longest that linger waits. It limits the added delay of a result or a command.
	maxLinger = 2 * time.Millisecond

	// An iteration is large if it starts at least largeBatch runs.
	largeBatch = 32
	// If an iteration takes less than costPerRun per started run, the fixed cost of a commit
	// is only a small part of the iteration's duration.
	costPerRun = 100 * time.Microsecond
)

// pacing chooses the size of a busy loop's commits. With few short runs, it is fastest to commit all
// results together. With many, it is faster to split the runs in two halves, so that one
// half runs while the results of the other half are committed.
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

// linger waits briefly for the runs that have just started to end, and reports whether it waited.
// Without this wait, the first result would get a commit of its own, and a pool of short runs would
// need twice as many commits. The wait saves at most one iteration, so it is limited to the
// duration of the last iteration. It also ends when a scheduled time is due.
func (l *loop) linger(ctx context.Context) bool {
	p := &l.pacing
	if p.starts < max(p.results, 1) || p.took < minLinger || l.stopping() {
		return false
	}
	deadline := l.Runtime.Now().Add(min(p.took, maxLinger, l.untilNextIteration(l.role.UntilNextWork)))
	want := min(l.inputs.resultCount()+p.starts, len(l.running), l.maxResults())
	for l.inputs.resultCount() < want {
		if !waitUntil(ctx, l.Runtime, deadline, l.inputs.arrived) {
			break
		}
	}
	return true
}
