package why

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
)

// explainRange explains a scheduled time in the range. The result has no Cause if there is no such time.
func (e *explainer) explainRange(ctx context.Context) (client.Why, error) {
	why, err := e.explainFromHistory(ctx)
	if err != nil || why.Cause != "" {
		return why, err
	}
	for i := range e.job.Triggers {
		t := &e.job.Triggers[i]
		if len(t.Times) == 0 || !wasActive(t, t.Times[0]) {
			continue
		}
		at := t.Times[0]
		switch {
		case t.Next.IsZero() || at.Before(t.Next):
			return e.explainMissingRecord(ctx, t, at)
		case !t.RemovedAt.IsZero():
			return e.explainRemoved(t, at), nil
		case at.After(e.scheduler.Now):
			return e.explainUpcoming(t, at), nil
		default:
			return e.explainWaiting(t, at), nil
		}
	}
	return client.Why{}, nil
}

// wasActive reports whether the trigger was in the config, and not stopped, at that time.
func wasActive(t *model.TriggerView, at time.Time) bool {
	return !at.Before(t.LoadedAt) && (t.RemovedAt.IsZero() || at.Before(t.RemovedAt)) && (!t.Stopped || !at.After(t.Previous))
}

// explainMissingRecord is for a scheduled time that the trigger has passed, but that has no record.
func (e *explainer) explainMissingRecord(ctx context.Context, t *model.TriggerView, at time.Time) (client.Why, error) {
	if at.Equal(t.LoadedAt) && !t.Before.IsZero() {
		return client.Why{}, nil // A schedule that started earlier does not run at the instant when it is loaded.
	}
	pruned, err := e.mayBePruned(ctx, at, at.Add(time.Millisecond))
	if err != nil || (pruned && !at.After(t.Previous)) {
		return e.explainPruned(at), err
	}
	// Every scheduled time gets a record, so the calendar must have been different then.
	return e.answer(client.CauseExcluded, at, "was not scheduled at %s: the calendar of its trigger %q excluded that time, and has since been changed", e.format(at), t.Label), nil
}

// mayBePruned reports whether a record for a time in [from, until) may have been pruned.
func (e *explainer) mayBePruned(ctx context.Context, from, until time.Time) (bool, error) {
	pruned, err := e.History.Pruned(ctx, model.PartitionKey(e.job.Key, e.partition))
	return pruned.Any.Overlaps(from, until), err
}

func (e *explainer) explainPruned(at time.Time) client.Why {
	return e.answer(client.CausePruned, at, "has no record for %s: history from that time has been pruned by history.keep, history.max_runs or history.max_size", e.format(at))
}

func (e *explainer) explainRemoved(t *model.TriggerView, at time.Time) client.Why {
	if t.Stopped {
		return e.answer(client.CauseRemoved, at, "was not due at %s: a run stopped its trigger %q; `sidereal resume` starts it again", e.format(at), t.Label)
	}
	return e.answer(client.CauseRemoved, at, "has no run for %s: its trigger %q was removed at %s", e.format(at), t.Label, e.format(t.RemovedAt))
}

// explainEmptyRange says why the range has no scheduled time.
func (e *explainer) explainEmptyRange(ctx context.Context) (client.Why, error) {
	if why := e.explainInactiveTime(); why.Cause != "" {
		return why, nil
	}
	if why := e.explainUnknownTime(); why.Cause != "" {
		return why, nil
	}
	if e.Rejected.affects(e.job) && e.Rejected.Since.Before(e.until) {
		return e.answer(client.CauseRejected, e.from, "is not scheduled at %s in the active config, and its edit was not applied: %s", e.format(e.from), e.describeRejection()), nil
	}
	timed := slices.DeleteFunc(slices.Clone(e.job.Triggers), func(t model.TriggerView) bool { return !t.HasSchedule })
	if len(timed) > 0 {
		first := slices.MinFunc(timed, func(a, b model.TriggerView) int { return a.LoadedAt.Compare(b.LoadedAt) })
		if !first.LoadedAt.Before(e.until) {
			return e.explainAddedLater(&first, e.from), nil
		}
	}
	// If the schedule for the range is not known, only history can show that nothing ran.
	restartedSince := slices.ContainsFunc(timed, func(t model.TriggerView) bool { return e.from.Before(t.RestartedAt) })
	if e.from.Before(e.scheduler.Now) && (len(timed) == 0 || restartedSince) {
		pruned, err := e.mayBePruned(ctx, e.from, e.until)
		if err != nil || pruned {
			return e.explainPruned(e.from), err
		}
	}
	if unread := e.job.PagedTriggers(); unread > 0 {
		const text = "has no record for %s, and none of its added triggers is next due then. The later times of %d of them were not checked; ask about one trigger or partition"
		return e.answer(client.CauseNotDue, e.from, text, e.format(e.from), unread), nil
	}
	return e.explainNotDue(ctx)
}

// explainInactiveTime is for a time that fits a trigger's schedule, but that its calendar
// excludes, or that is before the trigger was added or after it was removed.
func (e *explainer) explainInactiveTime() (why client.Why) {
	for i := range e.job.Triggers {
		t := &e.job.Triggers[i]
		switch {
		case len(t.Excluded) > 0 && wasActive(t, t.Excluded[0]):
			return e.explainExcluded(t, t.Excluded[0])
		case len(t.Times) == 0:
		case !t.Times[0].After(t.LoadedAt):
			why = e.explainAddedLater(t, t.Times[0])
		case why.Cause == "":
			why = e.explainRemoved(t, t.Times[0])
		}
	}
	return why
}

func (e *explainer) explainExcluded(t *model.TriggerView, at time.Time) client.Why {
	outcome := "is not scheduled"
	if t.Moves {
		outcome = "runs on another day instead"
	}
	return e.answer(client.CauseExcluded, at, "%s: the calendar %q excludes %s%s", outcome, t.Calendar, e.format(at), e.nearestTimes())
}

func (e *explainer) explainAddedLater(t *model.TriggerView, at time.Time) client.Why {
	outcome := "earlier times run only through a backfill"
	if len(t.Times) == 0 {
		outcome = "its schedule does not include that time"
	}
	return e.answer(client.CauseAddedLater, at, "was not scheduled at %s: its trigger %q was added later, at %s, and %s", e.format(at), t.Label, e.format(t.LoadedAt), outcome)
}

func (e *explainer) explainNotDue(ctx context.Context) (client.Why, error) {
	tense := "was"
	if e.from.After(e.scheduler.Now) {
		tense = "is"
	}
	when := "at " + e.format(e.from)
	if e.until.Sub(e.from) > time.Minute {
		when = fmt.Sprintf("between %s and %s", e.format(e.from), e.format(e.until))
	}
	why := e.answer(client.CauseNotDue, e.from, "%s not due %s: it runs %s%s", tense, when, e.job.Schedule(), e.nearestTimes())
	running, err := e.runningAt(ctx, e.from)
	// The end time of an interrupted run is not known.
	if running != nil && running.Status != model.Interrupted && !e.from.After(e.scheduler.Now) {
		why.Summary += fmt.Sprintf(" Its run for %s was in progress then (run %s).", e.format(running.ScheduledAt), running.ID)
		why.Run = new(convert.Run(running))
	}
	return why, err
}

// nearestTimes describes the job's scheduled times just before and just after the range.
func (e *explainer) nearestTimes() string {
	var before, after time.Time
	for i := range e.job.Triggers {
		t := &e.job.Triggers[i]
		if t.Before.After(before) && wasActive(t, t.Before) {
			before = t.Before
		}
		if !t.After.IsZero() && wasActive(t, t.After) && (after.IsZero() || t.After.Before(after)) {
			after = t.After
		}
	}
	switch {
	case before.IsZero() && after.IsZero():
		return ""
	case before.IsZero():
		return "; its first scheduled time after that is " + e.format(after)
	case after.IsZero():
		return "; its last scheduled time before that is " + e.format(before)
	}
	return fmt.Sprintf("; its nearest scheduled times are %s and %s", e.format(before), e.format(after))
}
