package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// explainNow says what the job is waiting for.
func (e *explainer) explainNow(ctx context.Context) (client.Why, error) {
	job := e.job
	for i := range job.Triggers {
		if t := &job.Triggers[i]; t.WillRun() && !t.Next.After(e.scheduler.Now) {
			return e.addFailure(ctx, e.explainWaiting(t, t.Next))
		}
	}
	if run := e.runInProgress(); run != nil {
		return e.explainRecord(ctx, run, run.ScheduledAt)
	}
	next := job.NextRequest
	requestDue := !next.IsZero() && !next.After(e.scheduler.Now)
	if requestDue && job.Paused {
		run, err := e.forcedRequest(ctx, next)
		if err != nil {
			return client.Why{}, err
		}
		if run != nil {
			return e.explainRecord(ctx, run, next)
		}
	}
	var noTime time.Time
	switch {
	case e.Rejected.affects(job) && e.Rejected.Config != nil:
		return e.answer(client.CauseRejected, noTime, "has an edit that was not applied: %s", e.describeRejection()), nil
	case !job.RemovedAt.IsZero() && job.Added == nil && job.Orphans != nil && e.trigger == "":
		return e.answer(client.CauseRemoved, noTime, "was removed at %s, so %s cannot run", e.format(job.RemovedAt), job.Orphans.Summary()), nil
	case !job.RemovedAt.IsZero() && e.orphanNote() != "":
		return e.answer(client.CauseRemoved, noTime, "was removed at %s, so %s", e.format(job.RemovedAt), e.orphanNote()), nil
	case !job.RemovedAt.IsZero():
		return e.answer(client.CauseRemoved, noTime, "was removed at %s", e.format(job.RemovedAt)), nil
	case requestDue:
		return e.explainQueued(next, next), nil
	case job.Paused || allPaused(job):
		return e.addFailure(ctx, e.answer(client.CausePaused, noTime, "is paused, so its scheduled times are skipped; %s", e.pauseText()))
	case e.scheduler.Standby && job.Listener == nil:
		return e.addFailure(ctx, e.answer(client.CauseStandby, noTime, "cannot start: %s", e.standbyText()))
	}
	return e.explainIdle(ctx)
}

// addFailure adds the run that made the job failing, if it is failing.
func (e *explainer) addFailure(ctx context.Context, why client.Why) (client.Why, error) {
	if !e.job.Failing {
		return why, nil
	}
	last, err := e.lastRecord(ctx)
	if last == nil || err != nil {
		return why, err
	}
	failure, err := e.explainRecord(ctx, last, last.LastAt)
	why.Summary += " " + e.pronoun(&failure) + " last" + withoutSubject(failure)
	return why, err
}

// forcedRequest returns the request that was queued by hand at that time while the job was paused, or nil.
func (e *explainer) forcedRequest(ctx context.Context, at time.Time) (*model.Run, error) {
	records, err := e.History.Runs(ctx, store.RunFilter{Job: e.job.Key, Status: model.Queued, From: at, Until: at.Add(time.Millisecond), Limit: maxRecords})
	if i := slices.IndexFunc(records, func(r model.Run) bool { return r.DueAt.Before(r.ScheduledAt) }); i >= 0 {
		return &records[i], err
	}
	return nil, err
}

const downText = "the scheduler is down or does not answer"

// allPaused reports whether the job has triggers, and all of them are paused.
func allPaused(job *model.JobView) bool {
	found := false
	for i := range job.Triggers {
		t := &job.Triggers[i]
		if !t.RemovedAt.IsZero() {
			continue
		}
		if !t.Paused {
			return false
		}
		found = true
	}
	return found
}

func (e *explainer) resumeHint() string {
	switch {
	case e.job.PausedInFile:
		return "the file has `paused: true`"
	case e.job.Paused && e.partition != "":
		return "`sidereal resume` resumes it, with `--partition` if only this partition was paused"
	case e.job.Paused:
		return "`sidereal resume` resumes it"
	}
	return fmt.Sprintf("the trigger itself is paused, so pass it to `sidereal resume`, or pass %q", e.job.Key+":*")
}

// explainIdle is for a job that is only waiting for its next scheduled time.
func (e *explainer) explainIdle(ctx context.Context) (client.Why, error) {
	next := e.job.NextAt()
	why := e.answer(client.CauseScheduled, next, "is next due at %s, in %s", e.format(next), formatDuration(next.Sub(e.scheduler.Now)))
	reason := cmp.Or(e.stoppedNote(), e.orphanNote())
	switch {
	case next.IsZero() && reason != "":
		why = e.answer(client.CauseRemoved, next, "has no upcoming scheduled time: %s", reason)
	case next.IsZero():
		why = e.answer(client.CauseNotDue, next, "has no upcoming scheduled time: it runs %s", e.job.Schedule())
	case reason != "":
		why.Summary += " But " + reason + "."
	}
	if e.job.NoNode != "" && !e.Down {
		why.Summary += " No node can run it now (" + e.job.NoNode + ")."
	}
	last, err := e.lastRecord(ctx)
	if err != nil {
		return why, err
	}
	if last != nil {
		lastRun, err := e.explainRecord(ctx, last, last.LastAt)
		if err != nil {
			return why, err
		}
		if e.job.Failing {
			lastRun.Summary += " It" + withoutSubject(why)
			why = lastRun
		} else {
			why.Summary += " " + e.pronoun(&lastRun) + " last" + withoutSubject(lastRun)
			why.Run = lastRun.Run
		}
	}
	if e.Rejected.affects(e.job) {
		why.Summary += " Edits are not being applied: " + e.describeRejection() + "."
	}
	return why, nil
}

// lastRecord returns the run that made the job failing, or else its newest final record, or nil.
func (e *explainer) lastRecord(ctx context.Context) (*model.Run, error) {
	if e.job.Failing {
		last, _ := e.job.LastOutcome()
		run, err := e.History.Run(ctx, last.Run)
		if !errors.Is(err, store.ErrNoRun) {
			return &run, err
		}
	}
	const maxSearched = 20
	records, err := e.History.Runs(ctx, store.RunFilter{Job: e.job.Key, Trigger: e.trigger, Until: e.scheduler.Now.Add(time.Millisecond), Limit: maxSearched})
	for i := range records {
		if records[i].Status.Final() {
			return &records[i], err
		}
	}
	return nil, err
}

// explainUpcoming is for a scheduled time in the future.
func (e *explainer) explainUpcoming(t *model.TriggerView, at time.Time) client.Why {
	switch {
	case e.pausedAt(t, at):
		return e.answer(client.CausePaused, at, "is paused, so its run at %s will be skipped; %s", e.format(at), e.pauseText())
	case e.onStandbyAt(at):
		return e.answer(client.CauseStandby, at, "is due at %s, but %s", e.format(at), e.standbyText())
	}
	return e.answer(client.CauseScheduled, at, "is due at %s, in %s", e.format(at), formatDuration(at.Sub(e.scheduler.Now)))
}

// explainWaiting is for a scheduled time that is due and has no record yet.
func (e *explainer) explainWaiting(t *model.TriggerView, at time.Time) client.Why {
	if t.Paused {
		return e.answer(client.CausePaused, at, "skipped its run at %s because it is paused; %s", e.format(at), e.pauseText())
	}
	waitReason := t.WaitReason
	if waitReason == event.ReasonNoNode || waitReason == event.ReasonLimit || waitReason == event.ReasonPoolFull {
		waitReason = cmp.Or(e.missingResource(), waitReason) // It may have changed since the trigger began to wait.
	}
	cause, reason := e.blocker(waitReason, t.WaitMessage)
	switch {
	case cause != "":
	case e.scheduler.Now.Sub(at) <= t.Jitter:
		cause = client.CauseScheduled
		reason = "its jitter lets it start up to " + formatDuration(t.Jitter) + " later"
	case t.Calendar != "":
		cause = client.CauseExcluded
		reason = fmt.Sprintf("a late run waits until the calendar %q allows it", t.Calendar)
	default:
		cause = client.CauseLate
		reason = "the scheduler is running late"
	}
	if at.Before(e.scheduler.StartedAt) {
		reason = fmt.Sprintf("the scheduler was down until %s, and now %s", e.format(e.scheduler.StartedAt), reason)
	}
	return e.answer(cause, at, "has not started its run for %s: %s", e.format(at), reason)
}

// explainQueued is for a request that has not started. If due is before at, it was requested during a pause and ignores the pause.
func (e *explainer) explainQueued(at, due time.Time) client.Why {
	if due.After(e.scheduler.Now) {
		return e.answer(client.CauseQueued, at, "has a request queued for %s, in %s", e.format(at), formatDuration(due.Sub(e.scheduler.Now)))
	}
	var waitReason event.Reason
	job := e.job
	switch {
	case !job.RemovedAt.IsZero():
		waitReason = event.ReasonRemoved
	case job.Paused && !due.Before(at):
		waitReason = event.ReasonPaused
	case job.Unfinished > 0 && job.Overlap != config.OverlapAllow:
		waitReason = event.ReasonOverlap
	default:
		waitReason = e.missingResource()
	}
	cause, reason := e.blocker(waitReason, e.job.PoolFull)
	return e.answer(cmp.Or(cause, client.CauseQueued), at, "has a request queued for %s: %s", e.format(at), cmp.Or(reason, "it is waiting for its turn"))
}

// missingResource says whether a new run of the job would now wait for a node, a limit or a slot.
func (e *explainer) missingResource() event.Reason {
	switch {
	case e.job.NoNode != "":
		return event.ReasonNoNode
	case e.job.LimitFull != "":
		return event.ReasonLimit
	case e.job.PoolFull != "":
		return event.ReasonPoolFull
	}
	return ""
}

// blocker says what keeps a due run from starting. It returns empty values if nothing does.
func (e *explainer) blocker(waitReason event.Reason, waitMessage string) (client.Cause, string) {
	switch {
	case e.Down && e.scheduler.Standby && e.job.Listener == nil:
		return client.CauseDown, downText + "; when it is back, " + e.standbyText()
	case e.Down:
		return client.CauseDown, downText
	case e.scheduler.Stopping:
		return client.CauseDown, "the scheduler is stopping"
	case e.scheduler.Standby && e.job.Listener == nil:
		return client.CauseStandby, e.standbyText()
	case waitReason == event.ReasonOverlap && len(e.job.Runs) > 0:
		run := &e.job.Runs[0]
		return client.CauseOverlap, fmt.Sprintf("its previous run is still running (run %s, started at %s)", run.ID, e.format(run.StartedAt))
	case waitReason == event.ReasonPoolFull:
		return client.CausePoolFull, fmt.Sprintf("its pool is full (%s)", cmp.Or(e.job.PoolFull, waitMessage))
	case waitReason == event.ReasonLimit:
		return client.CauseLimit, fmt.Sprintf("it is waiting for a limit (%s)", cmp.Or(e.job.LimitFull, waitMessage))
	case waitReason == event.ReasonNoNode:
		return client.CauseNoNode, fmt.Sprintf("no node can run it (%s)", cmp.Or(e.job.NoNode, waitMessage))
	case waitReason == event.ReasonPaused:
		return client.CausePaused, "it is paused; " + e.pauseText()
	case waitReason == event.ReasonRemoved:
		return client.CauseRemoved, "it was removed from the config"
	}
	return "", ""
}
