package core

import (
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// runState is a stage of a run's lifecycle. The store keeps it as the record's Status, Session and Detail.Phase.
type runState uint8

const (
	// runNew: the run was just created from a scheduled time, a request or a node's report.
	// The state changes again in the same step.
	runNew runState = iota
	// runCheckingVetoes: the run is assigned to a node, which is running the veto listeners.
	runCheckingVetoes
	// runOffered: the run is assigned to another node, which has not claimed it yet.
	runOffered
	// runRunning: the run is assigned to a node, which has started the job.
	runRunning
	// runReturned: the run is no longer assigned to a node, and its result is being applied.
	// The state changes again in the same step.
	runReturned
	// runAwaitingRetry: the run waits for its next attempt. It has no node and no slot.
	runAwaitingRetry
	// runRequeued: the run never started, and has gone back to its job's queue as a request.
	runRequeued
	// runFinished: the run has an outcome.
	runFinished
)

// runStates lists each state's name, its stored phase, and the states that may follow it.
var runStates = [...]struct {
	name  string
	phase model.Phase
	next  []runState
}{
	runNew:            {"new", "", []runState{runCheckingVetoes, runOffered, runRunning, runFinished}},
	runCheckingVetoes: {"checking vetoes", model.PhaseVetoCheck, []runState{runOffered, runRunning, runReturned}},
	runOffered:        {"offered", model.PhaseOffered, []runState{runRunning, runReturned}},
	runRunning:        {"running", "", []runState{runReturned}},
	// runReturned goes back to runRunning if a node reports the run after a failover.
	runReturned:      {"returned", "", []runState{runAwaitingRetry, runRequeued, runFinished, runRunning}},
	runAwaitingRetry: {"awaiting retry", "", []runState{runCheckingVetoes, runOffered, runRunning, runFinished}},
	runRequeued:      {"requeued", "", nil},
	runFinished:      {"finished", "", nil},
}

func (s runState) String() string { return runStates[s].name }

// assigned reports whether a run in this state is assigned to a node.
func (s runState) assigned() bool {
	return s == runCheckingVetoes || s == runOffered || s == runRunning
}

// storedState returns the state of an unfinished run that was read from the store.
func storedState(r *run) runState {
	switch {
	case r.record.Session == 0:
		return runAwaitingRetry
	case r.detail.Phase == model.PhaseVetoCheck:
		return runCheckingVetoes
	case r.detail.Phase == model.PhaseOffered:
		return runOffered
	}
	return runRunning
}

// setState changes the run's state. All transitions must go through it. It panics on a transition that runStates does
// not list, because that is a bug in this package.
func (r *run) setState(to runState) {
	if !slices.Contains(runStates[r.state].next, to) {
		panic(fmt.Sprintf("core: run %s of %s cannot go from %q to %q", r.record.ID, r.record.Job, r.state, to))
	}
	switch {
	case to.assigned() && !r.assigned():
		r.job.assignedRuns++
	case !to.assigned() && r.assigned():
		r.job.assignedRuns--
	}
	r.state = to
	r.detail.Phase = runStates[to].phase
}
