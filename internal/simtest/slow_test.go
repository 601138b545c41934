package simtest

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Sizes and rates are about a thousandth of the real ones, which keeps the simulator fast.
const (
	batchBytes  = 1 << 10
	largeOutput = 8 << 10
	// slowLinkRate is in bytes a second.
	slowLinkRate = 10_000
	// heartbeatTimeout is the longest that one direction of a heartbeat may take.
	heartbeatTimeout = 3 * time.Second

	// burstRuns runs of burstJob end together with large output. They must all succeed within burstTime.
	burstJob  = "burst"
	burstRuns = 8
	burstTime = 45 * time.Second

	// recoveryTime is how soon after the last fault every job must have started again.
	recoveryTime = 5 * nodeTimeout
)

// slowness makes the store or the links slow.
type slowness struct {
	// Each commit takes commitDelay until slowCommitsUntil.
	commitDelay      time.Duration
	slowCommitsUntil time.Duration
	slowLinkUntil    [machines]time.Duration
	// callAge is how long ago the call that is being applied began. The store reads its clock as of then.
	callAge time.Duration
	// claimsReadClockLate makes heartbeats read the clock when they are applied instead. A real
	// heartbeat sees an offer only after the offer's slow commit has ended, so it must compare with that time.
	claimsReadClockLate bool
}

func (s *clusterScenario) slowDownCommits(d time.Duration) {
	s.commitDelay = 500*time.Millisecond + s.upTo(800*time.Millisecond)
	s.slowCommitsUntil = s.elapsed + d
	s.claimsReadClockLate = s.oneIn(2)
}

// waitForSlowCommit waits if commits are slow. It then returns an operation that has the timestamps of when the wait began.
func (l *link) waitForSlowCommit(ctx context.Context, apply operation) operation {
	s := l.node.scenario
	if s.slowCommitsUntil <= s.elapsed {
		return apply
	}
	delay := s.commitDelay
	s.counts.SlowCommits++
	s.impreciseTimes[l.node.name] = true
	l.node.sleep(ctx, delay)
	return func() (faultPoint, error) {
		s.callAge = delay
		defer func() { s.callAge = 0 }()
		return apply()
	}
}

// transfer waits for that many bytes to cross the link, and reports whether they did within the timeout.
func (l *link) transfer(ctx context.Context, bytes int, timeout time.Duration) bool {
	n := l.node
	s := n.scenario
	if bytes == 0 || s.slowLinkUntil[n.machine] <= s.elapsed {
		return true
	}
	s.counts.SlowTransfers++
	s.impreciseTimes[n.name] = true
	takes := time.Duration(bytes) * time.Second / slowLinkRate
	n.sleep(ctx, min(takes, timeout))
	return takes <= timeout && ctx.Err() == nil
}

func (l *link) transferHeartbeat(ctx context.Context, bytes int) bool {
	return l.transfer(ctx, bytes, heartbeatTimeout)
}

// transferDecision has no time limit.
func (l *link) transferDecision(ctx context.Context, d *store.Decision) {
	size := 0
	for _, message := range d.Messages {
		size += len(message.Body)
	}
	for _, output := range d.Outputs {
		size += len(output.Data)
	}
	l.transfer(ctx, size, never)
}

func viewSize(view *store.ClusterView) (size int) {
	for _, message := range view.Messages {
		size += len(message.Body)
	}
	for _, entry := range view.Inbox {
		size += len(entry.Body)
	}
	return size
}

// burstResult returns how long a run of burstJob takes, and its result.
func (s *clusterScenario) burstResult() (time.Duration, model.Result) {
	const endTogetherEvery = 2 * time.Second
	return endTogetherEvery - s.elapsed%endTogetherEvery, model.Result{Status: model.Succeeded, Output: make([]byte, largeOutput)}
}

// runSlowPhase checks that slow commits or slow links, with no other fault, delay a burst of runs but do not stop it.
func (s *clusterScenario) runSlowPhase() {
	s.faultsEnded = true
	s.runFor(time.Second)
	if s.oneIn(2) {
		s.slowDownCommits(burstTime)
		if s.oneIn(2) { // This is the hardest case for offers.
			s.commitDelay = 1200 * time.Millisecond
			s.claimsReadClockLate = true
		}
	} else {
		for i := range machines {
			s.slowLinkUntil[i] = s.elapsed + burstTime
		}
	}
	for i := range burstRuns {
		s.nodes[0].engine.Post(model.Command{Verb: model.DoTrigger, Job: burstJob, Inputs: map[string]string{"n": strconv.Itoa(i)}})
	}
	succeeded := func() int {
		records, _ := s.store.Runs(context.Background(), store.RunFilter{Job: burstJob, Status: model.Succeeded})
		return len(records)
	}
	if !s.runUntil(burstTime, func() bool { return succeeded() == burstRuns }) {
		s.fail("only %d of %d runs succeeded within %s while the store was slow", succeeded(), burstRuns, burstTime)
	}
	s.slowness = slowness{}
	s.faultsEnded = false
}

// checkLiveness is called once the faults have ended. Every scheduled job that is not paused must start again.
func (s *clusterScenario) checkLiveness() {
	jobs := slices.Concat(slices.Sorted(maps.Keys(periods())), s.nodePartitions())
	before := map[string]int{}
	for _, job := range jobs {
		before[job] = len(s.executions[job])
	}
	deadline := s.elapsed + recoveryTime
	s.runFor(catchUpTime)
	snapshot, _ := s.store.Load(context.Background())
	for _, job := range jobs {
		paused := slices.ContainsFunc(snapshot.Jobs, func(j model.JobRecord) bool { return j.Key == job && j.Paused })
		ranAgain := func() bool { return len(s.executions[job]) > before[job] }
		// A node may reject the latest config only now, and its partition then stops.
		mustRun := func() bool { return periods()[job] > 0 || slices.Contains(s.nodePartitions(), job) }
		if !paused && !s.runUntil(deadline-s.elapsed, func() bool { return ranAgain() || !mustRun() }) {
			s.fail("%s did not run again within %s of the last fault", job, recoveryTime)
		}
	}
}
