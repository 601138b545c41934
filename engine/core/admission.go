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
	// jobSuspended means that the job is removed or paused, or that the engine is stopping.
	// The waiter is in no queue until editor.rearm is called for its job.
	jobSuspended
	// triggerPaused means that the trigger's due times are skipped.
	triggerPaused
	// jobBusy means that the job has a run that this one may not overlap. The waiter is in job.blocked.
	jobBusy
	// noSlot means that the waiter is in its pool's queue, for its turn or for a node that can run it.
	noSlot
	// stepFull means that the start is too large for what is left of this step. The next step is due at once.
	stepFull
)

// admit decides whether a due waiter may start. It returns the node to start it on, or the obstacle.
// A new condition for starting a run belongs here, with a queue for those that wait for it.
//
// It is called when the waiter becomes due, and again with hasTurn when it is first in its pool's
// queue. Only then can it succeed, so that slots are given out by priority. The caller must then start it.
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

// wouldOverlap reports whether the job has a run that the waiter may not overlap.
// A run that awaits a retry counts, except against another retry.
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

// reserveStart reports whether this step has room for the inputs and state that a cluster's leader must send
// for the start. This spreads a burst of large starts over several commits, and does not delay small ones.
func (d *dispatcher) reserveStart(w *waiter, node *model.Member) bool {
	const alwaysFits = 16 << 10
	if d.Epoch == 0 {
		return true
	}
	size := 0
	if node.Session != d.Session {
		size = len(w.job.userState)
	}
	if w.kind == forTrigger {
		size += model.InputsSize(w.trigger.inputs())
	} else {
		record, _ := w.record()
		size += record.StoredSize()
	}
	return size <= alwaysFits || d.reserveBytes(size)
}
