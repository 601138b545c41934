package core

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// obstacle is the first thing that keeps a due waiter from starting.
type obstacle uint8

const (
	noObstacle obstacle = iota
	// jobSuspended means that the job is removed or paused, or that the engine is stopping. The waiter is left out of
	// all queues until editor.rearm is called for its job.
	jobSuspended
	// triggerPaused means that the trigger or its job is paused, so the trigger's due times are skipped.
	triggerPaused
	// jobBusy means that the job has an unfinished run and does not allow overlap. The waiter is in job.blocked.
	jobBusy
	// limitFull means that one of the job's limits has no room for the waiter. The waiter is in that limit's queue.
	limitFull
	// noSlot means that the waiter stays in its pool's queue, until it is first and a node that can run it has a free
	// slot.
	noSlot
	// stepFull means that this step has used up its budget of StepBytes, so a large start must wait for the next step.
	// That step is due at once.
	stepFull
)

// admit decides whether a due waiter may start. It returns the node to start it on, or the obstacle. Add any new
// condition for starting a run here, with a queue for the waiters that the condition blocks.
//
// admit is called when the waiter becomes due, and again with hasTurn set when the waiter is first in its pool's queue.
// Only the second call checks the limits and can return a node, so that slots are given out by priority. If it returns a node, the caller
// must start the waiter.
func (d *dispatcher) admit(w *waiter, hasTurn bool) (*model.Member, obstacle) {
	switch {
	case d.suspended(w):
		return nil, jobSuspended
	case w.kind == forTrigger && w.trigger.paused():
		return nil, triggerPaused
	case wouldOverlap(w):
		return nil, jobBusy
	case !hasTurn:
		return nil, noSlot
	case d.limits.blocking(w) != nil:
		return nil, limitFull
	}
	node := d.pools.place(w.job, d.listeners.pendingVetoes(w))
	if node == nil {
		return nil, noSlot
	}
	if !d.reserveStart(w, node) {
		return nil, stepFull
	}
	return node, noObstacle
}

func (d *dispatcher) suspended(w *waiter) bool {
	j := w.job
	if !j.active() || d.halted || d.stopping && !j.IsListener {
		return true
	}
	if !j.Paused || w.kind == forTrigger {
		return false
	}
	_, detail := w.record()
	return !detail.Forced
}

// wouldOverlap reports whether the job has a run that the waiter may not overlap. A run that awaits a retry blocks new
// runs, but does not block the retries of other runs.
func wouldOverlap(w *waiter) bool {
	j := w.job
	switch {
	case j.def.Overlap == config.OverlapAllow:
		return false
	case w.kind == forRetry:
		return j.assignedRuns > 0
	case j.Paused:
		// Retries that wait for the pause to end must not block a manual run.
		return slices.ContainsFunc(j.runs, func(r *run) bool { return r.assigned() || r.detail.Forced })
	}
	return len(j.runs) > 0
}

// reserveStart reserves part of the step's byte budget for the run's inputs and the job's state, which a cluster's
// leader must send to start the run. It reports false if the budget is used up. This spreads a burst of large starts
// over several commits. Small starts are always allowed.
func (d *dispatcher) reserveStart(w *waiter, node *model.Member) bool {
	const alwaysFits = 16 << 10
	if d.Epoch == 0 {
		return true
	}
	size := 0
	if node.Session != d.Session {
		size = len(w.job.extra().userState)
	}
	if w.kind == forTrigger {
		size += model.InputsSize(w.trigger.inputs())
	} else {
		record, _ := w.record()
		size += record.StoredSize()
	}
	return size <= alwaysFits || d.reserveBytes(size)
}
