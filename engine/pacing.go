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

	// minResultsToOverlap is the fewest results that are worth a commit of their own while other runs are in progress.
	minResultsToOverlap = 16
	// lingerRetryDelay is how long after linger has timed out the loop tries again to commit all results together.
	lingerRetryDelay = 100 * time.Millisecond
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
	// canOverlap is true in a cluster. A single engine does nothing else during a commit.
	canOverlap bool
	// lingerTimedOutAt is when the runs of a busy loop last took longer than linger could wait.
	lingerTimedOutAt time.Time
	// previousStarts is how many runs the iteration before the last one started.
	previousStarts int
	// resultsAhead is how many results the last iteration took for the next one.
	resultsAhead int
}

// begin is called at the start of an iteration.
func (p *pacing) begin(results int) {
	p.results = results + p.resultsAhead
	p.resultsAhead = 0
	p.previousStarts = p.starts
	p.starts = 0
}

func (p *pacing) observe(took time.Duration) {
	p.took = took
	if p.starts >= largeBatch {
		p.inHalves = took < time.Duration(p.starts)*costPerRun
	}
}

// maxResults returns how many results the next step may take. committing is the number of results in the commit that is
// in progress, whose slots are about to be filled again.
func (l *loop) maxResults(committing int) int {
	if l.pacing.inHalves {
		return max((len(l.running)+committing+1)/2, largeBatch)
	}
	return math.MaxInt
}

// shouldOverlap reports whether the results of some runs should be committed while the other runs are in progress.
func (l *loop) shouldOverlap() bool {
	p := &l.pacing
	return p.canOverlap && (p.inHalves || l.now.Sub(p.lingerTimedOutAt) < lingerRetryDelay)
}

// resultsForNextStep returns how many results must arrive during a commit for the next step to be decided ahead.
// It returns 0 if deciding ahead would not help.
func (l *loop) resultsForNextStep() int {
	if l.AlwaysOverlap {
		return min(len(l.running), 1)
	}
	want := min(l.pacing.previousStarts, len(l.running), l.maxResults(l.pacing.results))
	if want < minResultsToOverlap || !l.shouldOverlap() {
		return 0
	}
	return want
}

// linger waits briefly for the runs that have just started to end, and reports whether it waited.
// Without this wait, the first result would get a commit of its own, and a pool of short runs would
// need twice as many commits. The wait saves at most one iteration, so it is limited to the
// duration of the last iteration. It also ends when a scheduled time is due.
func (l *loop) linger(ctx context.Context) bool {
	p := &l.pacing
	if p.starts < max(p.results, 1) || p.took < minLinger || l.stopping() || p.resultsAhead > 0 {
		return false
	}
	if !p.inHalves && l.shouldOverlap() && l.inputs.resultCount() >= minResultsToOverlap {
		return false // The wait would probably time out again, and there are enough results for a commit.
	}
	deadline := l.Runtime.Now().Add(min(p.took, maxLinger, l.untilNextIteration(l.role.UntilNextWork)))
	want := min(l.inputs.resultCount()+p.starts, len(l.running), l.maxResults(0))
	for l.inputs.resultCount() < want {
		if !waitUntil(ctx, l.Runtime, deadline, l.inputs.arrived) {
			p.lingerTimedOutAt = deadline
			break
		}
	}
	return true
}
