package why

import (
	"context"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
)

// mayBePruned reports whether history can have lost the record of a trigger's time.
func (in *inquiry) mayBePruned(ctx context.Context, t *core.TriggerView, at time.Time) (bool, error) {
	if at.After(t.Previous) {
		return false, nil
	}
	if older, err := HasOlder(ctx, in.History, in.job.Key, t.ID, at); err != nil || !older {
		return true, err
	}
	// The oldest go first, though a long run outlasts those that began after it.
	until, err := PrunedUntil(ctx, in.History, &in.Answer)
	return !until.IsZero() && t.Calendar == "", err
}

// HasOlder reports whether history still has a final record of the trigger from before that time.
func HasOlder(ctx context.Context, history engine.History, job string, trigger core.TriggerID, at time.Time) (bool, error) {
	older, err := history.Runs(ctx, engine.RunFilter{Job: job, Until: at, Limit: recordsRead})
	return slices.ContainsFunc(older, func(r core.Run) bool { return r.TriggerID == trigger && r.Status.Final() && !isBackfill(&r) }), err
}

// PrunedUntil returns the time before which the answer's job may have had
// records that history has lost. It is zero if nothing can have been pruned.
func PrunedUntil(ctx context.Context, history engine.History, a *core.Answer) (time.Time, error) {
	job := &a.Jobs[0]
	final, oldest := 0, a.Now
	for filter := (engine.RunFilter{Job: job.Key, Limit: recordsRead}); ; {
		records, err := history.Runs(ctx, filter)
		if err != nil {
			return time.Time{}, err
		}
		for i := range records {
			if r := &records[i]; r.Status.Final() {
				final++
				// A backfill is newer than its time, and says nothing of its neighbours.
				if !isBackfill(r) && r.ScheduledAt.Before(oldest) {
					oldest = r.ScheduledAt
				}
			}
		}
		if len(records) < filter.Limit {
			break
		}
		filter.Before = records[len(records)-1].ID
	}
	aged := oldest.Before(a.Horizon) || slices.ContainsFunc(job.Triggers, func(t core.TriggerView) bool { return t.Timed && t.Loaded.Before(a.Horizon) })
	scheduled := slices.ContainsFunc(job.Triggers, func(t core.TriggerView) bool { return t.Timed })
	switch {
	case final >= a.MaxRuns:
		return oldest, nil
	case !aged && (scheduled || final == 0):
		return time.Time{}, nil
	case oldest.Before(a.Horizon):
		return oldest, nil
	}
	return a.Horizon, nil
}
