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
	// slowRate is a slow link's, in bytes a second. A heartbeat fails if it needs more than syncTimeout.
	slowRate    = 10_000
	syncTimeout = 3 * time.Second

	// burstRuns of burstJob end together with large output. They must all have an outcome within burstTime.
	burstJob  = "burst"
	burstRuns = 8
	burstTime = 45 * time.Second

	// recoveryTime is how soon after the last fault every job must have started again.
	recoveryTime = 5 * nodeTimeout
)

// slowness is what makes the store or the links slow.
type slowness struct {
	// Each commit takes commitDelay until slowCommitsUntil.
	commitDelay      time.Duration
	slowCommitsUntil time.Time
	slowLinkUntil    [machines]time.Time
	// callAge is how long ago the call that is taking effect began. The store's clock is read as of then.
	callAge time.Duration
}

func (w *world) slowCommits(d time.Duration) {
	w.commitDelay = 500*time.Millisecond + w.upTo(800*time.Millisecond)
	w.slowCommitsUntil = w.now.Add(d)
}

// committing waits for a slow commit, and returns do as that commit would apply
// it: it becomes visible now, with the timestamps of when it began.
func (l *link) committing(do func() (moment, error)) func() (moment, error) {
	p := l.p
	if !p.slowCommitsUntil.After(p.now) {
		return do
	}
	delay := p.commitDelay
	p.tally.SlowCommits++
	p.disturbed[p.name] = true
	p.wait(delay)
	return func() (moment, error) {
		p.callAge = delay
		defer func() { p.callAge = 0 }()
		return do()
	}
}

// transferTime returns how long that many bytes take on the link.
func (l *link) transferTime(bytes int) time.Duration {
	p := l.p
	if bytes == 0 || !p.slowLinkUntil[p.machine].After(p.now) {
		return 0
	}
	p.tally.SlowTransfers++
	p.disturbed[p.name] = true
	return time.Duration(bytes) * time.Second / slowRate
}

// carry waits for one direction of a heartbeat, and reports whether it passed in time.
func (l *link) carry(bytes int) bool {
	takes := l.transferTime(bytes)
	if takes > 0 {
		l.p.wait(min(takes, syncTimeout))
	}
	return takes <= syncTimeout
}

func viewSize(view *store.ClusterView) (size int) {
	for _, message := range view.Messages {
		size += len(message.Body)
	}
	for _, letter := range view.Inbox {
		size += len(letter.Body)
	}
	return size
}

// upload waits for a decision to be sent. That has no time limit, and the leader's heartbeats go on beside it.
func (l *link) upload(ctx context.Context, d *store.Decision) {
	const tick = 200 * time.Millisecond
	size := 0
	for _, message := range d.Messages {
		size += len(message.Body)
	}
	for _, output := range d.Changes.Outputs {
		size += len(output.Data)
	}
	for left := l.transferTime(size); left > 0 && !l.p.dead; left -= tick {
		l.p.wait(min(left, tick))
		l.p.node.KeepAlive(ctx)
	}
}

// burstResult returns how long a run of burstJob takes, and its result.
func (w *world) burstResult() (time.Duration, model.Result) {
	const together = 2 * time.Second
	return w.now.Add(together).Truncate(together).Sub(w.now), model.Result{Status: model.Succeeded, Output: make([]byte, largeOutput)}
}

// playSlowPhase checks that slow commits or slow links, with no other fault, delay a burst of runs and do not stop it.
func (w *world) playSlowPhase() {
	w.calm = true
	w.pass(time.Second)
	if w.oneIn(2) {
		w.slowCommits(burstTime)
	} else {
		for i := range machines {
			w.slowLinkUntil[i] = w.now.Add(burstTime)
		}
	}
	for i := range burstRuns {
		w.processes[0].node.Do(model.Command{Verb: model.DoTrigger, Job: burstJob, Inputs: map[string]string{"n": strconv.Itoa(i)}})
	}
	succeeded := func() int {
		records, _ := w.store.Runs(w.ctx, store.RunFilter{Job: burstJob, Status: model.Succeeded})
		return len(records)
	}
	if !w.passUntil(w.now.Add(burstTime), func() bool { return succeeded() == burstRuns }) {
		w.fail("only %d of %d runs succeeded within %s while the store was slow", succeeded(), burstRuns, burstTime)
	}
	w.slowness = slowness{}
	w.calm = false
}

// passUntil lets time go by until done, and reports whether that was before the deadline.
func (w *world) passUntil(deadline time.Time, done func() bool) bool {
	for !done() {
		if w.verdict != nil || !w.now.Before(deadline) {
			return false
		}
		w.pass(time.Second)
	}
	return true
}

// checkLiveness is for when the faults have ended. Every scheduled job that is not paused must start again.
func (w *world) checkLiveness() {
	jobs, before := slices.Sorted(maps.Keys(periods())), map[string]int{}
	for _, job := range jobs {
		before[job] = len(w.executions[job])
	}
	deadline := w.now.Add(recoveryTime)
	w.pass(calmFor)
	snapshot, _ := w.store.Load(w.ctx)
	for _, job := range jobs {
		paused := slices.ContainsFunc(snapshot.Jobs, func(state model.JobRecord) bool { return state.Key == job && state.Paused })
		if !paused && !w.passUntil(deadline, func() bool { return len(w.executions[job]) > before[job] }) {
			w.fail("%s did not run again within %s of the last fault", job, recoveryTime)
		}
	}
}
