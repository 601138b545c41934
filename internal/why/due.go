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

// due answers for a time in the stretch that is, or was, scheduled. It gives no cause if there is none.
func (in *inquiry) due(ctx context.Context) (client.Why, error) {
	if why, err := in.onRecord(ctx); err != nil || why.Cause != "" {
		return why, err
	}
	for i := range in.job.Triggers {
		t := &in.job.Triggers[i]
		if len(t.Times) == 0 || !inForce(t, t.Times[0]) {
			continue
		}
		switch at := t.Times[0]; {
		case t.Next.IsZero() || at.Before(t.Next):
			return in.offRecord(ctx, t, at)
		case !t.RemovedAt.IsZero():
			return in.removed(t, at), nil
		case at.After(in.Now):
			return in.coming(t, at), nil
		default:
			return in.owed(t, at), nil
		}
	}
	return client.Why{}, nil
}

// inForce reports whether the trigger was there to fire at that time.
func inForce(t *model.TriggerView, at time.Time) bool {
	return !at.Before(t.LoadedAt) && (t.RemovedAt.IsZero() || at.Before(t.RemovedAt)) && (!t.Stopped || !at.After(t.Previous))
}

// offRecord is for a time that its trigger is past, and that history does not have.
func (in *inquiry) offRecord(ctx context.Context, t *model.TriggerView, at time.Time) (client.Why, error) {
	if at.Equal(t.LoadedAt) && !t.Before.IsZero() {
		return client.Why{}, nil // A schedule that was already going does not count the instant of its load.
	}
	if lost, err := in.mayBePruned(ctx, at, at.Add(time.Millisecond)); err != nil || lost && !at.After(t.Previous) {
		return in.pruned(at), err
	}
	// Every time gets a record, so this was not a time then.
	return in.say(client.CauseExcluded, at, "was not scheduled at %s: the calendar that its trigger %q had then excluded that time", in.clock(at), t.Label), nil
}

func (in *inquiry) pruned(at time.Time) client.Why {
	return in.say(client.CausePruned, at, "has no record for %s: its history from then has been pruned, by history.keep, history.max_runs or history.max_size", in.clock(at))
}

func (in *inquiry) removed(t *model.TriggerView, at time.Time) client.Why {
	if t.Stopped {
		return in.say(client.CauseRemoved, at, "was not due at %s: a run stopped its trigger %q, which `sidereal resume` starts again", in.clock(at), t.Label)
	}
	return in.say(client.CauseRemoved, at, "has no run for %s: its trigger %q was removed at %s", in.clock(at), t.Label, in.clock(t.RemovedAt))
}

// nothingDue says why the stretch holds no time.
func (in *inquiry) nothingDue(ctx context.Context) (client.Why, error) {
	if why := in.nearMiss(); why.Cause != "" {
		return why, nil
	}
	if in.Rejected.touches(in.job) && in.Rejected.Since.Before(in.until) {
		return in.say(client.CauseRejected, in.from, "has no time at %s in the config in force, and the edit to it is not in force: %s", in.clock(in.from), in.rejection()), nil
	}
	timed := slices.DeleteFunc(slices.Clone(in.job.Triggers), func(t model.TriggerView) bool { return !t.HasSchedule })
	if len(timed) > 0 {
		first := slices.MinFunc(timed, func(a, b model.TriggerView) int { return a.LoadedAt.Compare(b.LoadedAt) })
		if !first.LoadedAt.Before(in.until) {
			return in.addedLater(&first, in.from), nil
		}
	}
	// Without a schedule for the stretch, only history can tell that nothing ran.
	if in.from.Before(in.Now) && (len(timed) == 0 || slices.ContainsFunc(timed, func(t model.TriggerView) bool { return in.from.Before(t.RestartedAt) })) {
		if lost, err := in.mayBePruned(ctx, in.from, in.until); err != nil || lost {
			return in.pruned(in.from), err
		}
	}
	return in.notDue(ctx)
}

// nearMiss is for a time that a trigger would have had, but for its calendar or its lifetime.
func (in *inquiry) nearMiss() (why client.Why) {
	for i := range in.job.Triggers {
		switch t := &in.job.Triggers[i]; {
		case len(t.Excluded) > 0 && inForce(t, t.Excluded[0]):
			return in.excluded(t, t.Excluded[0])
		case len(t.Times) == 0:
		case !t.Times[0].After(t.LoadedAt):
			why = in.addedLater(t, t.Times[0])
		case why.Cause == "":
			why = in.removed(t, t.Times[0])
		}
	}
	return why
}

func (in *inquiry) excluded(t *model.TriggerView, at time.Time) client.Why {
	upshot := "is not scheduled"
	if t.Moves {
		upshot = "has its run moved to another day"
	}
	return in.say(client.CauseExcluded, at, "%s: the calendar %q excludes %s%s", upshot, t.Calendar, in.clock(at), in.neighbours())
}

func (in *inquiry) addedLater(t *model.TriggerView, at time.Time) client.Why {
	upshot := "times from before that run only by backfill"
	if len(t.Times) == 0 {
		upshot = "has no such time for a backfill to run"
	}
	return in.say(client.CauseAddedLater, at, "was not scheduled at %s: its trigger %q was added later, at %s, and %s", in.clock(at), t.Label, in.clock(t.LoadedAt), upshot)
}

func (in *inquiry) notDue(ctx context.Context) (client.Why, error) {
	tense, when := "was", "at "+in.clock(in.from)
	if in.from.After(in.Now) {
		tense = "is"
	}
	if in.until.Sub(in.from) > time.Minute {
		when = fmt.Sprintf("between %s and %s", in.clock(in.from), in.clock(in.until))
	}
	why := in.say(client.CauseNotDue, in.from, "%s not due %s: it runs %s%s", tense, when, in.job.Schedule(), in.neighbours())
	going, err := in.goingAt(ctx, in.from)
	// When an interrupted run ended is not known.
	if going != nil && going.Status != model.Interrupted && !in.from.After(in.Now) {
		why.Summary += fmt.Sprintf(" Its run for %s was in progress then (run %s).", in.clock(going.ScheduledAt), going.ID)
		why.Run = new(convert.Run(going))
	}
	return why, err
}

// neighbours names the job's times on each side of the stretch.
func (in *inquiry) neighbours() string {
	var before, after time.Time
	for i := range in.job.Triggers {
		t := &in.job.Triggers[i]
		if t.Before.After(before) && inForce(t, t.Before) {
			before = t.Before
		}
		if !t.After.IsZero() && inForce(t, t.After) && (after.IsZero() || t.After.Before(after)) {
			after = t.After
		}
	}
	switch {
	case before.IsZero() && after.IsZero():
		return ""
	case before.IsZero():
		return "; its first time after that is " + in.clock(after)
	case after.IsZero():
		return "; its last time before that is " + in.clock(before)
	}
	return fmt.Sprintf("; its nearest times are %s and %s", in.clock(before), in.clock(after))
}
