package leader

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// While one step's commit is in progress, the leader can decide the next step ahead of time. That step has only
// results as its inputs. It is committed by the next call of Step, unless the earlier commit returns an error.
// In that case the step is discarded, even if that commit was applied, and its results are given to the core again.

// CanDecideAhead reports whether DecideAhead may be called with these arguments, or with some of these results.
// It may be called only from within Options.Commit, once the batch's changes have been encoded.
func (l *Leader) CanDecideAhead(now time.Time, elapsed time.Duration, results []model.Result) bool {
	// A reply may describe the state, which must not include a later step.
	hasRequests := len(l.pending.requests) > 0
	in := core.Inputs{Elapsed: elapsed, Results: results}
	return !hasRequests && l.state.CanStepBeforeCommit() && !needsReads(l.state, &in, now)
}

// DecideAhead decides the next step, and returns its batch. The batch that was passed to Options.Commit is no longer valid.
func (l *Leader) DecideAhead(now time.Time, elapsed time.Duration, results []model.Result) *core.Batch {
	l.committing = copyForActing(l.committing)
	in := core.Inputs{Elapsed: elapsed, Results: results}
	l.Add(&in)
	l.ahead = l.state.Step(now, in)
	return l.ahead
}

// HasDecidedAhead reports whether the next call of Step will commit a step that is already decided.
func (l *Leader) HasDecidedAhead() bool { return l.ahead != nil && l.unconfirmed == nil }

// copyForActing returns a copy of a batch that stays valid after the next step. It has all that is needed to act on
// the batch, and leaves out the records that are only committed.
func copyForActing(batch *core.Batch) *core.Batch {
	kept := *batch
	kept.Changes = model.Changes{Ledger: batch.Changes.Ledger, Outputs: batch.Changes.Outputs}
	kept.Starts = slices.Clone(batch.Starts)
	kept.Events = slices.Clone(batch.Events)
	return &kept
}
