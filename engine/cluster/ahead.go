package cluster

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// decideAhead queues results that have arrived while the leader's commit is in progress. If they are all that the next
// step has to handle, it also decides and encodes that step. The database and the leader then work at the same time.
func (n *Node) decideAhead(results []model.Result) {
	for i := range results {
		n.Done(results[i])
	}
	if n.needsFullStep() {
		return
	}
	t := n.term
	clock := n.opts.Clock()
	now := n.clock.at(clock)
	elapsed := clock.Uptime - t.steppedAt
	if !t.leader.CanDecideAhead(now, elapsed, n.unsent.results) {
		return
	}
	results = n.unsent.takeResults(n.opts.BatchBytes)
	// If this is a repeat of a failed step, that step's next results have become part of it.
	t.step.own.results = append(t.step.own.results, t.step.nextResults...)
	t.step.nextResults = results
	t.steppedAt = clock.Uptime
	batch := t.leader.DecideAhead(now, elapsed, results)
	// Omitted inputs are read from the store just before the commit, so such a batch cannot be encoded yet.
	if batch.NeedsCommit && !slices.ContainsFunc(batch.Changes.Runs, func(r model.Run) bool { return r.InputsOmitted() }) {
		t.encodedAhead = n.encode(batch)
	}
}

// needsFullStep reports whether the leader has anything to do besides recording results.
func (n *Node) needsFullStep() bool {
	t, u := n.term, &n.unsent
	hasOtherItems := len(u.started)+len(u.progress)+len(u.notices)+len(u.requests) > 0
	isUpToDate := t.established && !t.behind && t.cfg == n.current.cfg && n.untilHeartbeat() > 0
	return hasOtherItems || !isUpToDate || n.stopping
}
