package service

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// callerRows is the stored triggers, partitions and request keys as the request's Caller may read them. Like callerHistory, it does
// not embed the store.
type callerRows struct{ rows store.Reader }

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

func (r callerRows) Keyed(ctx context.Context, job string, keys ...string) ([]model.Run, error) {
	if err := checkScope(ctx, job); err != nil {
		return nil, err
	}
	jobKeys := make([]store.JobKey, len(keys))
	for i, key := range keys {
		jobKeys[i] = store.JobKey{Job: job, Key: key}
	}
	records, err := r.rows.Keyed(ctx, jobKeys...)
	if CallerFrom(ctx).Scoped() {
		hideErrors(records)
	}
	return records, err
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

func (r callerRows) ListPartitions(ctx context.Context, filter store.PartitionFilter) ([]model.JobRecord, error) {
	if err := checkScope(ctx, filter.Job); err != nil {
		return nil, err
	}
	return r.rows.ListPartitions(ctx, filter)
}

func (r callerRows) DuePartitions(ctx context.Context, filter store.DueFilter) ([]model.WakeCursor, error) {
	if err := checkScope(ctx, filter.Job); err != nil {
		return nil, err
	}
	return r.rows.DuePartitions(ctx, filter)
}

// FirstQueued returns the first request in a partition's queue, if there is one.
func (r callerRows) FirstQueued(ctx context.Context, job, partition string) ([]model.Run, error) {
	if err := checkScope(ctx, job); err != nil {
		return nil, err
	}
	return r.rows.Queued(ctx, model.PartitionKey(job, partition), model.QueueCursor{}, 1)
}
