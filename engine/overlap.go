package engine

import (
	"context"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// overlapCommit calls commit, and returns when it has returned. If the runs that the previous iteration started end
// before then, overlapCommit passes their results to decideAhead while commit continues on another goroutine.
func (l *loop) overlapCommit(commit func(), decideAhead func([]model.Result)) {
	want := l.resultsForNextStep()
	if want == 0 {
		commit()
		return
	}
	var committed atomic.Bool
	l.Runtime.Go(func() {
		commit()
		committed.Store(true)
		l.inputs.arrived.send()
	})
	// These waits may take a signal that was meant for the loop.
	defer l.inputs.arrived.send()
	wait := func() { l.Runtime.Wait(context.Background(), forever, l.inputs.arrived) }

	for !committed.Load() && l.inputs.resultCount() < want {
		wait()
	}
	if !committed.Load() {
		l.takeResultsAhead(decideAhead)
	}
	for !committed.Load() {
		wait()
	}
}

// takeResultsAhead passes the waiting results to decideAhead, unless a more urgent input waits too.
func (l *loop) takeResultsAhead(decideAhead func([]model.Result)) {
	results := l.inputs.tryTakeResults(l.spareResults, l.maxResults(l.pacing.results))
	if len(results) == 0 {
		return
	}
	l.pacing.resultsAhead = len(results)
	l.forgetRuns(results)
	decideAhead(results)
	l.reuseResults(results)
}
