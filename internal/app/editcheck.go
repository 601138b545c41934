package app

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// editCheckTimeout bounds the wait for each page of jobs.
const editCheckTimeout = 5 * time.Second

// editCheck finds the added jobs, added triggers and queued requests that an edit would break.
type editCheck struct {
	scheduler engine.Scheduler
	history   store.Reader
	// active is the config that next would replace.
	active, next *config.Config
	problems     config.Problems
}

// checkEdit returns the reasons why cfg must not replace the active config. If the leader or the
// store does not answer, the rest of the check is skipped. That is safe, because a trigger or queued
// request that can no longer run is not deleted. The core reports it as orphaned.
func (a *app) checkEdit(ctx context.Context, cfg *config.Config) config.Problems {
	active := a.activeConfig()
	c := editCheck{scheduler: a.engine, history: a.history, active: active, next: cfg, problems: cfg.MovedByRename(active)}
	if err := c.run(ctx); err != nil && ctx.Err() == nil {
		a.publish(event.Event{
			Kind: event.SchedulerWarning, Error: err.Error(),
			Note: "the edit could not be checked against the jobs, triggers and requests that were added at run time",
		})
	}
	return c.problems
}

func (c *editCheck) run(ctx context.Context) error {
	if err := c.checkAdded(ctx, affectedJobs(c.active, c.next)); err != nil {
		return err
	}
	if err := c.checkRestoredJobs(ctx); err != nil {
		return err
	}
	// With the configs in this order, Changed has the active jobs that the edit changes or removes.
	for _, old := range config.Compare(c.next, c.active).Changed {
		if err := c.checkRequests(ctx, old.Key, old.Inputs, old.InputSchemas.JSON(), c.next.Successor(c.active, old.Key)); err != nil {
			return err
		}
	}
	return nil
}

// brokenItems counts the items of one kind that an edit breaks, and keeps the first as an example.
type brokenItems struct {
	count   int
	example string
	// isLowerBound means that the check stopped before it had seen all items.
	isLowerBound bool
}

func formatCount(count int, isLowerBound bool) string {
	if isLowerBound {
		return fmt.Sprintf("at least %d", count)
	}
	return strconv.Itoa(count)
}

func (b *brokenItems) add(name string, err error) {
	b.count++
	if b.count > 1 {
		return
	}
	cause := err.Error()
	if problems := problemsOf(err); len(problems) > 0 {
		cause = problems[0].Cause
	}
	b.example = fmt.Sprintf("%s (%s)", name, cause)
}

// report adds one problem that covers all the broken items. The message has the form "would break
// COUNT NOUN QUALIFIER". Pass noun in the singular.
func (c *editCheck) report(b brokenItems, pos data.Position, noun, qualifier, remedy string) {
	if b.count == 0 {
		return
	}
	if b.count > 1 {
		noun += "s"
	}
	cause := fmt.Sprintf("this edit would break %s %s %s, such as %s", formatCount(b.count, b.isLowerBound), noun, qualifier, b.example)
	c.problems = append(c.problems, config.Problem{Pos: pos, Cause: cause, Remedy: remedy + "; then reload"})
}

// checkAdded checks the added definition and the added triggers of each selected job.
func (c *editCheck) checkAdded(ctx context.Context, selection jobSelection) error {
	var jobs brokenItems
	err := selection.each(ctx, c.scheduler, model.HasAdded, editCheckTimeout, func(view *model.JobView) error {
		return c.checkAddedJob(ctx, view, &jobs)
	})
	c.report(jobs, data.Position{}, "job", "added at run time",
		"keep what they use until they have been replaced (POST /api/v1/jobs) or removed (DELETE /api/v1/job)")
	return err
}

// checkRestoredJobs checks the jobs that an earlier edit removed and this edit defines again. Their
// added triggers and queued requests must be valid for the new definition.
func (c *editCheck) checkRestoredJobs(ctx context.Context) error {
	return allJobs.each(ctx, c.scheduler, model.HasOrphans, editCheckTimeout, func(view *model.JobView) error {
		next := c.next.Successor(c.active, view.Key)
		if view.RemovedAt.IsZero() || next == nil {
			return nil
		}
		if err := c.checkTriggers(ctx, view, next); err != nil {
			return err
		}
		return c.checkRequests(ctx, view.Key, view.InputNames, "", next)
	})
}

func (c *editCheck) checkAddedJob(ctx context.Context, view *model.JobView, jobs *brokenItems) error {
	next := c.next.Successor(c.active, view.Key)
	if view.Added != nil {
		if next == nil {
			var err error
			next, err = c.next.CompileJob(view.Added)
			if err != nil {
				jobs.add(fmt.Sprintf("%q", view.Key), err)
				return nil
			}
		}
		if err := c.checkRequests(ctx, view.Key, view.Inputs, view.InputSchemas, next); err != nil {
			return err
		}
	}
	if next == nil {
		return nil // Removing a whole job is allowed.
	}
	return c.checkTriggers(ctx, view, next)
}

func (c *editCheck) checkTriggers(ctx context.Context, view *model.JobView, next *config.Job) error {
	var triggers brokenItems
	for i := range view.Triggers {
		t := &view.Triggers[i]
		alreadyBroken := t.Orphaned != "" && view.RemovedAt.IsZero()
		if t.Added == nil || t.Next.IsZero() || alreadyBroken {
			continue
		}
		c.checkTrigger(view.Key, next, t.Added, &triggers)
	}
	var err error
	if c.mayBreakPagedTriggers(view, next) {
		err = c.checkPagedTriggers(ctx, view, next, &triggers)
	}
	c.report(triggers, next.Pos, "trigger", "added at run time",
		"keep what they use until they have been replaced (POST /api/v1/triggers) or removed (DELETE /api/v1/triggers)")
	return err
}

// mayBreakPagedTriggers reports whether the job's paged triggers have to be read, which can take many seconds.
func (c *editCheck) mayBreakPagedTriggers(view *model.JobView, next *config.Job) bool {
	if !view.MayHavePagedTriggers() {
		return false
	}
	if !view.RemovedAt.IsZero() {
		return view.Rows.Digest != c.next.RowsDigest(next) // Only the digest of the removed job's definition is known.
	}
	old := (&addedJob{key: view.Key, spec: view.Added}).definition(c.active)
	return old == nil || c.next.MayBreakAddedTriggers(next, c.active, old)
}

func (c *editCheck) checkPagedTriggers(ctx context.Context, view *model.JobView, next *config.Job, broken *brokenItems) error {
	for row, err := range service.PagedTriggers(ctx, c.history, view) {
		if err != nil {
			return err
		}
		if broken.count >= maxBrokenTriggers {
			broken.isLowerBound = true
			break
		}
		alreadyBroken := row.Orphaned() && view.RemovedAt.IsZero()
		if !row.Next.IsZero() && !alreadyBroken {
			c.checkTrigger(view.Key, next, row.Added, broken)
		}
	}
	return nil
}

func (c *editCheck) checkTrigger(key string, next *config.Job, spec *config.TriggerSpec, broken *brokenItems) {
	compiled, err := c.next.CompileTrigger(next, spec)
	if err == nil {
		err = compiled.Refusals.Err()
	}
	if err != nil {
		broken.add(fmt.Sprintf("%q", key+":"+spec.Name), err)
	}
}

// checkRequests reports the job's queued and retrying runs whose inputs the job's new
// definition does not accept.
func (c *editCheck) checkRequests(ctx context.Context, job string, oldInputs []string, oldSchemas string, next *config.Job) error {
	if next == nil {
		return nil
	}
	removesInput := slices.ContainsFunc(oldInputs, func(name string) bool { return !slices.Contains(next.Inputs, name) })
	if !removesInput && oldSchemas == next.InputSchemas.JSON() {
		return nil
	}
	var requests brokenItems
	for _, status := range []model.Status{model.Queued, model.Retrying} {
		filter := store.RunFilter{Job: job, Status: status, Limit: pageSize}
		err := store.EachPage(ctx, c.history, filter, func(page []model.Run) (bool, error) {
			for i := range page {
				var inputs map[string]string
				if page[i].Detail != nil {
					inputs = page[i].Detail.Inputs
				}
				if _, err := next.ConvertInputs(inputs); err != nil {
					requests.add("run "+page[i].ID.String(), err)
				}
			}
			return true, nil
		})
		if err != nil {
			return err
		}
	}
	c.report(requests, next.Pos, "waiting request", fmt.Sprintf("of %q", job),
		fmt.Sprintf("keep the old input beside the new one until they have run, or withdraw them with `sidereal cancel %s --queued`", job))
	return nil
}
