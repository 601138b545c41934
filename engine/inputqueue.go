package engine

import (
	"sync"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/leader"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// inputQueue collects the loop's inputs from other goroutines. It never makes those goroutines wait for a commit.
type inputQueue struct {
	arrived signal

	mu      sync.Mutex
	pending inputs
}

// inputs is what has arrived since the loop's last iteration.
type inputs struct {
	core.Inputs
	requests []*leader.Request
	// stopCalls counts all calls of Engine.Stop so far.
	stopCalls int

	// The fields below are used only in a cluster.
	publications  []publication
	revision      *preparedRevision
	retryRevision bool
	hints         map[store.Hint]bool
}

func (q *inputQueue) add(change func(*inputs)) {
	q.mu.Lock()
	change(&q.pending)
	q.mu.Unlock()
	q.arrived.send()
}

// take removes and returns the pending inputs, with at most maxResults results.
// spare must be an empty slice. The queue reuses it to collect the next results.
func (q *inputQueue) take(spare []model.Result, maxResults int) inputs {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.pending
	taken.Results = q.takeResultsLocked(spare, maxResults)
	q.pending = inputs{Inputs: core.Inputs{Results: q.pending.Results}, stopCalls: taken.stopCalls}
	return taken
}

// tryTakeResults is like take for the results alone. It takes none if a caller or a shutdown waits for the loop.
// It also takes none if a run's partial output waits, because that must be committed before the run's result.
func (q *inputQueue) tryTakeResults(spare []model.Result, maxResults int) []model.Result {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.pending.requests)+len(q.pending.Progress)+q.pending.stopCalls > 0 {
		return nil
	}
	return q.takeResultsLocked(spare, maxResults)
}

func (q *inputQueue) takeResultsLocked(spare []model.Result, maxResults int) []model.Result {
	taken := q.pending.Results
	if len(taken) > maxResults {
		spare = append(spare, taken[maxResults:]...)
		clear(taken[maxResults:])
		taken = taken[:maxResults]
		q.arrived.send()
	}
	q.pending.Results = spare
	return taken
}

func (q *inputQueue) resultCount() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.pending.Results)
}

// Done implements Reporter.
func (q *inputQueue) Done(result model.Result) {
	q.add(func(in *inputs) { in.Results = append(in.Results, result) })
}

// Progress implements Reporter.
func (q *inputQueue) Progress(output model.Output) {
	q.add(func(in *inputs) { in.Progress = leader.AppendProgress(in.Progress, output) })
}

func (q *inputQueue) addRequest(r *leader.Request) {
	q.add(func(in *inputs) { in.requests = append(in.requests, r) })
}

func (q *inputQueue) addNotices(events ...event.Event) {
	q.add(func(in *inputs) { in.ExternalEvents = leader.AppendNotices(in.ExternalEvents, events) })
}

func (q *inputQueue) addHint(h store.Hint) {
	q.add(func(in *inputs) {
		if in.hints == nil {
			in.hints = map[store.Hint]bool{}
		}
		in.hints[h] = true
	})
}
