package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	// breakageTimeout bounds the wait for each page that the check reads.
	breakageTimeout = 5 * time.Second
	breakagePage    = 500
)

// editCheck looks for the work that was added at run time, and that an edit would break.
type editCheck struct {
	scheduler    engine.Scheduler
	history      store.History
	active, next *config.Config
	// successors are the jobs of next, by the key that each has in active.
	successors map[string]*config.Job
	problems   config.Problems
}

// brokenByEdit returns why cfg must not replace the active config. If the leader
// or the store does not answer, the edit goes ahead unchecked: the core still
// loses nothing, and reports what cannot run.
func (a *app) brokenByEdit(ctx context.Context, cfg *config.Config) config.Problems {
	active := a.setup().Config
	c := editCheck{scheduler: a.engine, history: a.history, active: active, next: cfg, successors: cfg.Successors(active)}
	c.problems = cfg.MovedByRename(active)
	err := c.checkAdded(ctx)
	if err == nil {
		err = c.checkReturning(ctx)
	}
	for _, old := range active.Jobs {
		if err == nil {
			err = c.checkRequests(ctx, old, c.successors[old.Key])
		}
	}
	if err != nil && ctx.Err() == nil {
		a.say(event.Event{Kind: event.SchedulerWarning, Error: err.Error(),
			Note: "the edit could not be checked against the jobs, triggers and requests that were added at run time"})
	}
	return c.problems
}

// breakage counts the things of one kind that an edit breaks, and keeps the first as an example.
type breakage struct {
	count   int
	example string
}

func (b *breakage) add(name string, err error) {
	b.count++
	if b.count == 1 {
		b.example = fmt.Sprintf("%s (%s)", name, firstCause(err))
	}
}

func firstCause(err error) string {
	if problems := problemsOf(err); len(problems) > 0 {
		return problems[0].Cause
	}
	return err.Error()
}

// report takes the noun in the singular, and what follows it.
func (c *editCheck) report(b breakage, pos data.Position, noun, rest, remedy string) {
	if b.count == 0 {
		return
	}
	if b.count > 1 {
		noun += "s"
	}
	cause := fmt.Sprintf("this edit would break %d %s %s, such as %s", b.count, noun, rest, b.example)
	c.problems = append(c.problems, config.Problem{Pos: pos, Cause: cause, Remedy: remedy + "; then reload"})
}

// eachJob calls check with each of the leader's jobs that meets the condition.
func (c *editCheck) eachJob(ctx context.Context, only model.Condition, check func(*model.JobView) error) error {
	query := model.Query{List: true, Only: only, Limit: breakagePage}
	for more := true; more; {
		pageCtx, cancel := context.WithTimeout(ctx, breakageTimeout)
		answer, err := c.scheduler.Ask(pageCtx, query)
		cancel()
		if err != nil {
			return err
		}
		for i := range answer.Jobs {
			view := &answer.Jobs[i]
			query.After = view.Key
			if err := check(view); err != nil {
				return err
			}
		}
		more = answer.More
	}
	return nil
}

// checkAdded checks the added jobs, and the added triggers of every job.
func (c *editCheck) checkAdded(ctx context.Context) error {
	var jobs breakage
	err := c.eachJob(ctx, model.HasAdded, func(view *model.JobView) error { return c.checkAddedJob(ctx, view, &jobs) })
	c.report(jobs, data.Position{}, "job", "added at run time",
		"keep what they use until they have been replaced (POST /api/v1/jobs) or removed (DELETE /api/v1/job)")
	return err
}

// checkReturning checks the triggers and requests of the removed jobs that the edit brings back.
func (c *editCheck) checkReturning(ctx context.Context) error {
	return c.eachJob(ctx, model.HasOrphans, func(view *model.JobView) error {
		next := c.successors[view.Key]
		if view.RemovedAt.IsZero() || next == nil {
			return nil
		}
		c.checkTriggers(view, next)
		return c.checkRequests(ctx, &config.Job{Key: view.Key, Inputs: view.InputNames}, next)
	})
}

func (c *editCheck) checkAddedJob(ctx context.Context, view *model.JobView, jobs *breakage) error {
	next := c.successors[view.Key]
	if view.Added != nil {
		if next == nil {
			var err error
			next, err = c.next.CompileJob(view.Added)
			if err != nil {
				jobs.add(fmt.Sprintf("%q", view.Key), err)
				return nil
			}
		}
		if err := c.checkRequests(ctx, &config.Job{Key: view.Key, Inputs: view.Inputs}, next); err != nil {
			return err
		}
	}
	if next != nil { // Removing a whole job is allowed.
		c.checkTriggers(view, next)
	}
	return nil
}

func (c *editCheck) checkTriggers(view *model.JobView, next *config.Job) {
	var triggers breakage
	for i := range view.Triggers {
		t := &view.Triggers[i]
		alreadyBroken := t.Orphaned != "" && view.RemovedAt.IsZero()
		if t.Added == nil || t.Next.IsZero() || alreadyBroken {
			continue
		}
		def, err := c.next.CompileTrigger(next, t.Added)
		if err == nil {
			err = def.Refusals.Err()
		}
		if err != nil {
			triggers.add(fmt.Sprintf("%q", view.Key+":"+t.Label), err)
		}
	}
	c.report(triggers, next.Pos, "trigger", "added at run time",
		"keep the old name beside the new one until they have been replaced (POST /api/v1/triggers) or removed (DELETE /api/v1/triggers)")
}

// checkRequests looks for the job's waiting runs that have an input which next no longer declares.
func (c *editCheck) checkRequests(ctx context.Context, old, next *config.Job) error {
	if next == nil || !slices.ContainsFunc(old.Inputs, func(name string) bool { return !slices.Contains(next.Inputs, name) }) {
		return nil
	}
	var requests breakage
	for _, status := range []model.Status{model.Queued, model.Retrying} {
		filter := store.RunFilter{Job: old.Key, Status: status, Limit: breakagePage}
		err := store.EachPage(ctx, c.history, filter, func(page []model.Run) (bool, error) {
			for i := range page {
				if err := lostInput(&page[i], old, next); err != nil {
					requests.add("run "+page[i].ID.String(), err)
				}
			}
			return true, nil
		})
		if err != nil {
			return err
		}
	}
	c.report(requests, next.Pos, "waiting request", fmt.Sprintf("of %q", old.Key),
		fmt.Sprintf("keep the old input beside the new one until they have run, or withdraw them with `sidereal cancel %s --queued`", old.Key))
	return nil
}

// lostInput returns an error if the run has an input that old declares and next does not.
func lostInput(run *model.Run, old, next *config.Job) error {
	inputs := cmp.Or(run.Detail, new(model.Detail)).Inputs
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if slices.Contains(old.Inputs, name) && !slices.Contains(next.Inputs, name) {
			return next.CheckInputs(map[string]string{name: ""})
		}
	}
	return nil
}
