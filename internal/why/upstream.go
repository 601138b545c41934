package why

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// maxFollowed bounds the jobs that one question visits through after triggers.
const maxFollowed = 50

// followAfter is given the explanation of a job that was not due. If the job runs after
// another, and that job is the reason why it has not run, followAfter explains that instead.
func (e *explainer) followAfter(ctx context.Context, q client.WhyQuery, own client.Why) (client.Why, error) {
	if own.Cause != client.CauseNotDue && (own.Cause != client.CauseScheduled || !q.At.IsZero()) {
		return own, nil
	}
	if why, err := e.explainOpenJoin(ctx); err != nil || why.Cause != "" {
		return why, err
	}
	for i := range e.job.Triggers {
		t := &e.job.Triggers[i]
		if t.AfterTrigger == nil {
			continue
		}
		upstream, err := e.blockingParent(ctx, q, t)
		if err != nil {
			return own, err
		}
		if upstream != nil {
			return e.explainUpstream(&own, upstream), nil
		}
	}
	return own, nil
}

// follow reports whether the question may visit a job. It may do so only once.
func (e *explainer) follow(job string) bool {
	if e.followed == nil {
		e.followed = map[string]bool{e.job.Key: true}
	}
	if e.followed[job] || len(e.followed) >= maxFollowed {
		return false
	}
	e.followed[job] = true
	return true
}

// blockingParent returns the explanation of the first parent because of which the trigger has not started a run, or nil.
func (e *explainer) blockingParent(ctx context.Context, q client.WhyQuery, t *model.TriggerView) (*client.Why, error) {
	for _, parent := range t.AfterTrigger.Jobs {
		if !e.follow(parent) {
			continue
		}
		upstream, err := e.explainParent(ctx, t, client.WhyQuery{Job: parent, At: q.At, Until: q.Until})
		if _, refused := errors.AsType[*model.Refusal](err); refused {
			continue // The caller may not read that job.
		}
		if err != nil {
			return nil, err
		}
		if waits, err := e.waitsFor(ctx, t, &upstream); err != nil || waits {
			return &upstream, err
		}
	}
	return nil, nil
}

// waitsFor reports whether the upstream job's explanation is the reason why the after trigger has not started a run.
func (e *explainer) waitsFor(ctx context.Context, t *model.TriggerView, upstream *client.Why) (bool, error) {
	run := upstream.Run
	if run == nil {
		noCause := []client.Cause{client.CauseScheduled, client.CauseNotDue, client.CauseAddedLater, client.CausePruned, client.CauseRejected}
		return !slices.Contains(noCause, upstream.Cause), nil
	}
	if run.Status == client.Succeeded || !e.from.IsZero() && upstream.Cause == client.CauseNotDue {
		return false, nil
	}
	// The trigger may be one that runs after a failure.
	at := run.ScheduledAt.Time
	records, err := e.History.Runs(ctx, store.RunFilter{Job: e.job.Key, Trigger: t.Label, From: at, Until: at.Add(time.Millisecond), Limit: 1})
	return len(records) == 0 || records[0].ID.String() < run.Run, err
}

func (e *explainer) explainUpstream(own, upstream *client.Why) client.Why {
	at := upstream.At.Time
	if e.from.IsZero() && upstream.Run != nil {
		at = upstream.Run.ScheduledAt.Time
	}
	why := e.answer(client.CauseUpstream, at, "is waiting for %s, which it runs after", upstream.Job)
	if !at.IsZero() {
		why = e.answer(client.CauseUpstream, at, "has not run for %s, because it runs after %s", e.format(at), upstream.Job)
	}
	why.Run = upstream.Run
	if own.Cause == client.CauseScheduled {
		why.Summary += " It" + withoutSubject(*own)
	}
	why.Summary += " " + upstream.Summary
	return why
}
