package service

import (
	"context"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// callerRows is the stored triggers and partitions as the request's Caller may read them. Like callerHistory, it does
// not embed the store.
type callerRows struct{ rows store.Rows }

// checkScope returns a refusal unless the caller may use the job.
func checkScope(ctx context.Context, job string) error {
	if caller := CallerFrom(ctx); caller.Scoped() && (job == "" || !caller.MayUse(job)) {
		return caller.outOfScope()
	}
	return nil
}

func (r callerRows) Triggers(ctx context.Context, job string, names ...string) ([]model.Position, error) {
	if err := checkScope(ctx, job); err != nil {
		return nil, err
	}
	keys := make([]model.TriggerName, len(names))
	for i, name := range names {
		keys[i] = model.TriggerName{Job: job, Name: name}
	}
	return r.rows.Triggers(ctx, keys...)
}

func (r callerRows) DueTriggers(ctx context.Context, filter store.DueFilter) ([]model.Position, error) {
	if err := checkScope(ctx, filter.Job); err != nil {
		return nil, err
	}
	return r.rows.DueTriggers(ctx, filter)
}

func (r callerRows) ListTriggers(ctx context.Context, filter store.TriggerFilter) ([]model.Position, error) {
	if err := checkScope(ctx, filter.Job); err != nil {
		return nil, err
	}
	return r.rows.ListTriggers(ctx, filter)
}

func (r callerRows) Partitions(ctx context.Context, keys ...string) ([]model.StoredPartition, error) {
	isOutside := func(key string) bool {
		job, _ := model.SplitPartitionKey(key)
		return checkScope(ctx, job) != nil
	}
	if slices.ContainsFunc(keys, isOutside) {
		return nil, CallerFrom(ctx).outOfScope()
	}
	return r.rows.Partitions(ctx, keys...)
}

func (r callerRows) ListPartitions(ctx context.Context, filter store.PartitionFilter) ([]model.JobRecord, error) {
	if err := checkScope(ctx, filter.Job); err != nil {
		return nil, err
	}
	return r.rows.ListPartitions(ctx, filter)
}
