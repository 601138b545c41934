package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// present says what the job waits for now.
func (in *inquiry) present(ctx context.Context) (client.Why, error) {
	job, never := in.job, time.Time{}
	for i := range job.Triggers {
		if t := &job.Triggers[i]; t.RemovedAt.IsZero() && !t.Paused && !t.Next.IsZero() && !t.Next.After(in.Now) {
			return in.owed(t, t.Next), nil
		}
	}
	if run := in.runInProgress(); run != nil {
		return in.tell(ctx, run, run.ScheduledAt)
	}
	next := job.NextRequest
	waiting := !next.IsZero() && !next.After(in.Now)
	if waiting && job.Paused {
		switch run, err := in.forcedAt(ctx, next); {
		case err != nil:
			return client.Why{}, err
		case run != nil:
			return in.tell(ctx, run, next)
		}
	}
	switch {
	case in.Rejected.touches(job) && in.Rejected.Config != nil:
		return in.say(client.CauseRejected, never, "has an edit that is not in force: %s", in.rejection()), nil
	case !job.RemovedAt.IsZero() && job.Added == nil && job.Orphans != nil && in.trigger == "":
		return in.say(client.CauseRemoved, never, "was removed at %s, so %s cannot run", in.clock(job.RemovedAt), job.Orphans.Summary()), nil
	case !job.RemovedAt.IsZero() && in.orphanNote() != "":
		return in.say(client.CauseRemoved, never, "was removed at %s, so %s", in.clock(job.RemovedAt), in.orphanNote()), nil
	case !job.RemovedAt.IsZero():
		return in.say(client.CauseRemoved, never, "was removed at %s", in.clock(job.RemovedAt)), nil
	case waiting:
		return in.queued(next, next), nil
	case job.Paused || allPaused(job):
		return in.say(client.CausePaused, never, "is paused, so its times are skipped; %s", in.toResume()), nil
	case in.Standby && job.Listener == nil:
		return in.say(client.CauseStandby, never, "cannot start: %s", standingBy), nil
	}
	return in.idle(ctx)
}

// forcedAt returns the queued run that was asked for at that time though its job is paused, or nil.
func (in *inquiry) forcedAt(ctx context.Context, at time.Time) (*model.Run, error) {
	records, err := in.History.Runs(ctx, store.RunFilter{Job: in.job.Key, Status: model.Queued, From: at, Until: at.Add(time.Millisecond), Limit: recordsRead})
	if i := slices.IndexFunc(records, func(r model.Run) bool { return r.DueAt.Before(r.ScheduledAt) }); i >= 0 {
		return &records[i], err
	}
	return nil, err
}

const standingBy = "the scheduler is in standby, which `sidereal standby --off` ends"

func allPaused(job *model.JobView) (all bool) {
	for i := range job.Triggers {
		if t := &job.Triggers[i]; t.RemovedAt.IsZero() {
			all = t.Paused
			if !all {
				return false
			}
		}
	}
	return all
}

func (in *inquiry) toResume() string {
	switch {
	case in.job.PausedInFile:
		return "the file has `paused: true`"
	case in.job.Paused:
		return "`sidereal resume` ends that"
	}
	return fmt.Sprintf("the pause is on the trigger, so give `sidereal resume` that, or %q", in.job.Key+":*")
}

// idle is for a job that waits for nothing but its next time.
func (in *inquiry) idle(ctx context.Context) (client.Why, error) {
	next := in.job.NextAt()
	why := in.say(client.CauseScheduled, next, "waits for its next time, %s, in %s", in.clock(next), span(next.Sub(in.Now)))
	obstacle := cmp.Or(in.stoppedNote(), in.orphanNote())
	switch {
	case next.IsZero() && obstacle != "":
		why = in.say(client.CauseRemoved, next, "has no coming time: %s", obstacle)
	case next.IsZero():
		why = in.say(client.CauseNotDue, next, "has no coming time: it runs %s", in.job.Schedule())
	case obstacle != "":
		why.Summary += " But " + obstacle + "."
	}
	last, err := in.latest(ctx)
	if err != nil {
		return why, err
	}
	if last != nil {
		told, err := in.tell(ctx, last, last.LastAt)
		if err != nil {
			return why, err
		}
		if in.job.Failing {
			told.Summary += " It" + strings.TrimPrefix(why.Summary, in.subject())
			why = told
		} else {
			why.Summary += " It last" + strings.TrimPrefix(told.Summary, in.subject())
			why.Run = told.Run
		}
	}
	if in.Rejected.touches(in.job) {
		why.Summary += " No edit is in force: " + in.rejection() + "."
	}
	return why, nil
}

// latest returns the run that has the job failing, or else its newest record with an outcome, or nil.
func (in *inquiry) latest(ctx context.Context) (*model.Run, error) {
	if in.job.Failing {
		last, _ := in.job.LastOutcome()
		if run, err := in.History.Run(ctx, last.Run); !errors.Is(err, store.ErrNoRun) {
			return &run, err
		}
	}
	const candidates = 20
	records, err := in.History.Runs(ctx, store.RunFilter{Job: in.job.Key, Trigger: in.trigger, Until: in.Now.Add(time.Millisecond), Limit: candidates})
	for i := range records {
		if records[i].Status.Final() {
			return &records[i], err
		}
	}
	return nil, err
}

// coming is for a time in the future.
func (in *inquiry) coming(t *model.TriggerView, at time.Time) client.Why {
	switch {
	case t.Paused:
		return in.say(client.CausePaused, at, "is paused, so its time at %s will be skipped; %s", in.clock(at), in.toResume())
	case in.Standby:
		return in.say(client.CauseStandby, at, "is due at %s, but %s", in.clock(at), standingBy)
	}
	return in.say(client.CauseScheduled, at, "is due at %s, in %s", in.clock(at), span(at.Sub(in.Now)))
}

// owed is for a time that has come, and is not yet on record.
func (in *inquiry) owed(t *model.TriggerView, at time.Time) client.Why {
	if t.Paused {
		return in.say(client.CausePaused, at, "skipped its time at %s because it is paused; %s", in.clock(at), in.toResume())
	}
	cause, obstacle := in.obstacle(t.WaitReason, t.WaitMessage)
	switch {
	case cause != "":
	case in.Now.Sub(at) <= t.Jitter:
		cause, obstacle = client.CauseScheduled, "its jitter lets it start up to "+span(t.Jitter)+" later"
	case t.Calendar != "":
		cause, obstacle = client.CauseExcluded, fmt.Sprintf("a late run waits until the calendar %q allows it", t.Calendar)
	default:
		cause, obstacle = client.CauseLate, "the engine is running late"
	}
	if at.Before(in.StartedAt) {
		obstacle = fmt.Sprintf("the engine was down until %s, and now %s", in.clock(in.StartedAt), obstacle)
	}
	return in.say(cause, at, "has not started for %s: %s", in.clock(at), obstacle)
}

// queued is for a request that has not started. One that is due before its time goes ahead of a pause.
func (in *inquiry) queued(at, due time.Time) client.Why {
	if due.After(in.Now) {
		return in.say(client.CauseQueued, at, "has a request queued for %s, in %s", in.clock(at), span(due.Sub(in.Now)))
	}
	var held event.Reason
	switch job := in.job; {
	case !job.RemovedAt.IsZero():
		held = event.ReasonRemoved
	case job.Paused && !due.Before(at):
		held = event.ReasonPaused
	case job.Unfinished > 0 && job.Overlap != config.OverlapAllow:
		held = event.ReasonOverlap
	case job.PoolFull != "":
		held = event.ReasonPoolFull
	}
	cause, obstacle := in.obstacle(held, in.job.PoolFull)
	return in.say(cmp.Or(cause, client.CauseQueued), at, "has a request queued for %s: %s", in.clock(at), cmp.Or(obstacle, "it waits for its turn"))
}

// obstacle says what keeps a due run from starting, if anything does.
func (in *inquiry) obstacle(held event.Reason, holders string) (client.Cause, string) {
	switch {
	case in.Stopping:
		return client.CauseDown, "the engine is stopping"
	case in.Standby && in.job.Listener == nil:
		return client.CauseStandby, standingBy
	case held == event.ReasonOverlap && len(in.job.Runs) > 0:
		run := &in.job.Runs[0]
		return client.CauseOverlap, fmt.Sprintf("its previous run is still going (run %s, started at %s)", run.ID, in.clock(run.StartedAt))
	case held == event.ReasonPoolFull:
		return client.CausePoolFull, fmt.Sprintf("its pool is full (%s)", cmp.Or(in.job.PoolFull, holders))
	case held == event.ReasonPaused:
		return client.CausePaused, "it is paused; " + in.toResume()
	case held == event.ReasonRemoved:
		return client.CauseRemoved, "it is out of the config"
	}
	return "", ""
}
