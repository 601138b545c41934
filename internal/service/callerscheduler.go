package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// maxOverviewItems bounds each list of a scoped overview, as the core does for the whole one.
const maxOverviewItems = 50

// callerScheduler is the scheduler as the request's Caller may use it. All of a Service's commands and queries pass
// through it, so a new operation needs no code of its own to be audited or to respect a scope.
type callerScheduler struct {
	scheduler engine.Scheduler
	history   store.History
	mask      func(string) string
}

// Do names the caller in each command. It refuses the commands that are outside the caller's scope.
func (s callerScheduler) Do(ctx context.Context, commands ...model.Command) ([]model.Reply, error) {
	caller := CallerFrom(ctx)
	replies := make([]model.Reply, len(commands))
	allowed := make([]model.Command, 0, len(commands))
	for i, c := range commands {
		refusal, err := s.check(ctx, caller, &c)
		if err != nil {
			return nil, err
		}
		if refusal != nil {
			replies[i].Refusal = refusal
			continue
		}
		c.Actor = caller.Actor
		c.WaitIfPaused = caller.WaitsIfPaused
		if c.Reason != "" && s.mask != nil {
			c.Reason = s.mask(c.Reason)
		}
		allowed = append(allowed, c)
	}
	if len(allowed) == 0 && len(commands) > 0 {
		return replies, nil
	}
	results, err := s.scheduler.Do(ctx, allowed...)
	if err != nil {
		return nil, err
	}
	for i := range replies {
		if replies[i].Refusal == nil {
			replies[i] = results[0]
			results = results[1:]
		}
	}
	return replies, nil
}

// check returns a refusal unless everything that the command names is in the caller's scope.
func (s callerScheduler) check(ctx context.Context, caller *Caller, c *model.Command) (*model.Refusal, error) {
	if !caller.Scoped() {
		return nil, nil
	}
	if c.Verb == model.DoEditTriggers {
		return checkEditScopes(caller, c.Edits), nil
	}
	if c.Run != 0 {
		record, err := s.history.Run(ctx, c.Run)
		if errors.Is(err, store.ErrNoRun) || err == nil && !caller.mayRead(&record) {
			return &model.Refusal{Kind: model.NotFound, Message: "no run " + c.Run.String()}, nil
		}
		if err != nil || c.Job == "" {
			return nil, err
		}
	}
	// A glob can match more jobs than a glob that matches its text, so only the scope's own globs are allowed.
	expandsGlob := c.Verb != model.DoTrigger && config.IsGlob(c.Job) && !slices.Contains(caller.Scope, c.Job)
	if !caller.MayUse(c.Job) || expandsGlob || c.NewJob != nil {
		return caller.outOfScope(), nil
	}
	return nil, nil
}

// checkEditScopes returns a refusal for the first edit whose job is outside the caller's scope. An edit's job is an
// exact key.
func checkEditScopes(caller *Caller, edits []model.Command) *model.Refusal {
	for i := range edits {
		if isRepeat := i > 0 && edits[i].Job == edits[i-1].Job; !isRepeat && !caller.MayUse(edits[i].Job) {
			refusal := caller.outOfScope()
			refusal.Edit = i
			return refusal
		}
	}
	return nil
}

// Ask answers as if the jobs outside the caller's scope did not exist.
func (s callerScheduler) Ask(ctx context.Context, query model.Query) (model.Answer, error) {
	caller := CallerFrom(ctx)
	switch {
	case !caller.Scoped():
		return s.scheduler.Ask(ctx, query)
	case query.Overview:
		return s.overview(ctx)
	case query.Check != nil:
		if refusal, err := s.check(ctx, caller, query.Check); refusal != nil || err != nil {
			return model.Answer{Refusal: refusal}, err
		}
	case !query.List && !caller.MayUse(query.Job):
		return model.Answer{Refusal: caller.outOfScope()}, nil
	}
	query.Scope = caller.Scope
	answer, err := s.scheduler.Ask(ctx, query)
	// The core finds a job by its exact key without the Scope, and a leader of an earlier release ignores the Scope.
	isOutside := func(job model.JobView) bool { return !caller.Scope.Includes(job.Key, job.IsListener) }
	if slices.ContainsFunc(answer.Jobs, isOutside) {
		return model.Answer{Refusal: caller.outOfScope()}, nil
	}
	answer.Keys = slices.DeleteFunc(answer.Keys, func(key string) bool { return !caller.MayUse(key) })
	for i := range answer.Jobs {
		hideOtherJobs(&answer.Jobs[i])
	}
	return answer, err
}

// These replace the messages that name other jobs.
const (
	poolFull  = "no slot is free"
	limitFull = "one of its limits had no room"
)

// hideOtherJobs removes the names of the jobs that fill a job's pool or hold its limits.
func hideOtherJobs(job *model.JobView) {
	if job.PoolFull != "" {
		job.PoolFull = poolFull
	}
	if job.LimitFull != "" {
		job.LimitFull = limitFull
	}
	for i := range job.Triggers {
		hideWaitMessage(&job.Triggers[i])
	}
	hideErrors(job.Runs)
}

func hideWaitMessage(t *model.TriggerView) {
	switch {
	case t.WaitReason == event.ReasonLimit:
		t.WaitMessage = limitFull
	case t.WaitMessage != "" && t.WaitReason != event.ReasonNoNode:
		t.WaitMessage = poolFull
	}
}

// overview summarizes the jobs in the caller's scope. It copies the general fields one by one, so that a new field is
// not exposed by accident.
func (s callerScheduler) overview(ctx context.Context) (model.Answer, error) {
	whole, err := s.scheduler.Ask(ctx, model.Query{Overview: true})
	if err != nil || whole.Refusal != nil {
		return model.Answer{Refusal: whole.Refusal}, err
	}
	answer, err := s.Ask(ctx, model.Query{List: true})
	if err != nil || answer.Refusal != nil {
		return answer, err
	}
	o := &model.Overview{Name: whole.Overview.Name, Node: whole.Overview.Node, Jobs: len(answer.Jobs)}
	for i := range answer.Jobs {
		addToOverview(o, &answer.Jobs[i])
	}
	// A job's view has neither its requests that wait for a node, nor the times at which its partitions began to wait.
	for _, waiting := range whole.Overview.Next {
		if waiting.WaitReason != "" && (!waiting.HasSchedule || waiting.Partition != "") {
			addWaiting(o, waiting, answer.Jobs)
		}
	}
	slices.SortFunc(o.Runs, func(a, b model.Run) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortStableFunc(o.Next, func(a, b model.UpcomingTrigger) int { return a.Next.Compare(b.Next) })
	slices.SortStableFunc(o.FailingJobs, func(a, b model.JobView) int { return b.Last.At.Compare(a.Last.At) })
	o.FailingJobs = firstItems(o.FailingJobs)
	o.Runs = firstItems(o.Runs)
	o.Next = firstItems(o.Next)
	answer.Jobs = nil
	answer.Overview = o
	return answer, nil
}

// addWaiting adds an entry of the whole overview's Next, if it belongs to one of the jobs. The entry replaces the one that
// stands for all the job's partitions.
func addWaiting(o *model.Overview, waiting model.UpcomingTrigger, jobs []model.JobView) {
	if !slices.ContainsFunc(jobs, func(job model.JobView) bool { return job.Key == waiting.Job }) {
		return
	}
	hideWaitMessage(&waiting.TriggerView)
	o.Next = slices.DeleteFunc(o.Next, func(t model.UpcomingTrigger) bool {
		samePartition := t.Partition == "" || t.Partition == waiting.Partition
		return waiting.HasSchedule && t.HasSchedule && t.Job == waiting.Job && t.Label == waiting.Label && samePartition
	})
	o.Next = append(o.Next, waiting)
}

func addToOverview(o *model.Overview, job *model.JobView) {
	o.Unfinished += job.Unfinished
	o.Queued += job.Queued
	o.Runs = append(o.Runs, job.Runs...)
	if job.PartitionTotals().Stuck > 0 && !job.Blocking.Stuck {
		o.Stuck++
	}
	if job.Paused || len(job.PausedTriggers) > 0 || job.PartitionTotals().Paused > 0 {
		o.PausedJobs = firstItems(append(o.PausedJobs, *job))
	}
	for _, run := range job.Runs {
		if job.Blocking.Stuck && run.ID == job.Blocking.Run {
			o.Stuck++
			o.StuckRuns = firstItems(append(o.StuckRuns, run))
		}
	}
	if job.Paused || job.AllTriggersPaused {
		o.Paused++
	}
	if job.Failing {
		o.Failing++
		o.FailingJobs = append(o.FailingJobs, *job)
	}
	if job.Overdue {
		o.Overdue++
		o.OverdueJobs = firstItems(append(o.OverdueJobs, *job))
	}
	if orphans := job.Orphans; orphans != nil {
		o.OrphanedRequests += orphans.Requests
		o.OrphanedTriggers += orphans.Triggers
		o.Orphans = firstItems(append(o.Orphans, *orphans))
	}
	for _, t := range job.Triggers {
		if t.WillRun() {
			o.Next = append(o.Next, model.UpcomingTrigger{Job: job.Key, TriggerView: t})
		}
	}
}

func firstItems[T any](list []T) []T { return list[:min(len(list), maxOverviewItems)] }
