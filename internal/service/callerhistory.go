package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	// maxMergedJobs is the largest scope whose records are always read job by job. For a larger scope, the newest
	// records of all jobs are read and filtered first, because they usually fill the page.
	maxMergedJobs = 100
	// recordsPerQuery is roughly how many records can be read in the time of one query for a job.
	recordsPerQuery = 100
)

// callerHistory is the history as the request's Caller may read it. It does not embed the store, so that a new method
// of store.History cannot bypass the scope.
type callerHistory struct {
	history store.History
	// scheduler applies the caller's scope.
	scheduler engine.Scheduler
}

func hideErrors(records []model.Run) {
	for i := range records {
		records[i].Error = visibleError(records[i].Reason, records[i].Error)
	}
}

func (h callerHistory) Runs(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	if !CallerFrom(ctx).Scoped() {
		return h.history.Runs(ctx, filter)
	}
	var records []model.Run
	limit := filter.Limit
	for {
		page, err := h.scopedRuns(ctx, filter)
		if err != nil {
			return nil, err
		}
		hasMore := filter.Paged && len(page) > 0 && model.PageIsFull(page, filter.Limit)
		hideErrors(page)
		records = append(records, page...)
		// Hiding errors can make a full page look like the last one. It then needs more records.
		if !hasMore || model.PageIsFull(records, limit) {
			return records, nil
		}
		filter.Before = page[len(page)-1].ID
		filter.Limit = limit - len(records)
	}
}

func (h callerHistory) scopedRuns(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	caller := CallerFrom(ctx)
	if filter.Job == "" {
		return h.runsInScope(ctx, filter)
	}
	if !caller.MayUse(filter.Job) {
		return nil, caller.outOfScope()
	}
	records, err := h.history.Runs(ctx, filter)
	if slices.ContainsFunc(records, func(r model.Run) bool { return !caller.mayRead(&r) }) {
		return nil, caller.outOfScope()
	}
	return records, err
}

// runsInScope returns the newest records of the active jobs in the caller's scope. The filter must have a Limit.
func (h callerHistory) runsInScope(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	jobs, err := h.scheduler.Ask(ctx, model.Query{List: true, KeysOnly: true})
	if err != nil {
		return nil, err
	}
	if jobs.Refusal != nil {
		return nil, jobs.Refusal
	}
	var records []model.Run
	// add keeps the newest records that fit in the result, and reports whether more would fit.
	add := func(found []model.Run) bool {
		records = append(records, found...)
		slices.SortFunc(records, func(a, b model.Run) int { return cmp.Compare(b.ID, a.ID) })
		records = records[:min(len(records), filter.Limit)]
		if !filter.Paged {
			return len(records) < filter.Limit
		}
		records = store.CollectPage(slices.Values(records))
		return !model.PageIsFull(records, filter.Limit)
	}
	if len(jobs.Keys) > maxMergedJobs {
		isOutside := func(r model.Run) bool {
			_, found := slices.BinarySearch(jobs.Keys, r.Job)
			return !found
		}
		scan := filter
		scan.Limit = 1000
		budget := recordsPerQuery * len(jobs.Keys)
		hasRoom := true
		err := store.EachPage(ctx, h.history, scan, func(page []model.Run) (bool, error) {
			budget -= len(page)
			filter.Before = page[len(page)-1].ID
			hasRoom = add(slices.DeleteFunc(page, isOutside))
			return hasRoom && budget > 0, nil
		})
		// If the page has room, the scan stopped at the end of history or because it had used up its budget.
		reachedEnd := budget > 0
		if err != nil || !hasRoom || reachedEnd {
			return records, err
		}
	}
	for _, job := range jobs.Keys {
		filter.Job = job
		found, err := h.history.Runs(ctx, filter)
		if err != nil {
			return nil, err
		}
		add(found)
	}
	return records, nil
}

// Run returns store.ErrNoRun for another job's run, so that the caller cannot tell that it exists.
func (h callerHistory) Run(ctx context.Context, id event.RunID) (model.Run, error) {
	record, err := h.history.Run(ctx, id)
	caller := CallerFrom(ctx)
	if err != nil || !caller.Scoped() {
		return record, err
	}
	if !caller.mayRead(&record) {
		return model.Run{}, store.ErrNoRun
	}
	record.Error = visibleError(record.Reason, record.Error)
	return record, nil
}

func (h callerHistory) Output(ctx context.Context, id event.RunID) ([]byte, error) {
	if CallerFrom(ctx).Scoped() {
		if _, err := h.Run(ctx, id); err != nil {
			return nil, err
		}
	}
	return h.history.Output(ctx, id)
}

func (h callerHistory) Pruned(ctx context.Context, key string) (store.Pruned, error) {
	job, _ := model.SplitPartitionKey(key)
	if caller := CallerFrom(ctx); !caller.MayUse(job) {
		return store.Pruned{}, caller.outOfScope()
	}
	return h.history.Pruned(ctx, key)
}

// NearestJoins returns nothing to a caller with a scope, because a row describes the runs of other jobs.
func (h callerHistory) NearestJoins(ctx context.Context, keys ...model.JoinKey) ([]model.JoinRow, error) {
	if CallerFrom(ctx).Scoped() {
		return nil, nil
	}
	return h.history.NearestJoins(ctx, keys...)
}

// Audit returns up to filter.Limit of the entries that the caller may read.
func (h callerHistory) Audit(ctx context.Context, filter store.AuditFilter) ([]model.AuditEntry, error) {
	caller := CallerFrom(ctx)
	if !caller.Scoped() {
		return h.history.Audit(ctx, filter)
	}
	if filter.Job != "" && !caller.MayUse(filter.Job) {
		return nil, caller.outOfScope()
	}
	entries, err := searchAudit(ctx, h.history, filter, func(e *model.AuditEntry) bool {
		return slices.Contains(caller.Scope, e.Job) || !e.IsGlob && caller.MayUse(e.Job)
	})
	for i := range entries {
		if strings.HasPrefix(entries[i].Actor, model.JobActorPrefix) {
			entries[i].Actor = "a job"
		}
	}
	return entries, err
}
