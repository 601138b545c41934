package service

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// loadPartitionTriggers reads a partition's triggers, once. In a job that fans out, they have their own ids and positions.
func (s *Service) loadPartitionTriggers(ctx context.Context, p *rerunPlan, partition string) error {
	if _, loaded := p.partitionTriggers[partition]; loaded || partition == "" || !p.job.Partitioning.FansOut() {
		return nil
	}
	answer, err := s.askJob(ctx, model.Query{Job: p.job.Key, Partition: partition})
	switch {
	case IsNotFound(err):
		p.partitionTriggers[partition] = triggerIndex{} // The leader will refuse its work.
	case err != nil:
		return err
	default:
		p.partitionTriggers[partition] = indexTriggers(&answer.Jobs[0])
	}
	return nil
}

// triggersOf returns the triggers that may have made the record.
func (p *rerunPlan) triggersOf(record *model.Run) triggerIndex {
	if index, found := p.partitionTriggers[record.Partition]; found {
		return index
	}
	return p.triggers
}

// prunedByPartition returns what has been pruned from the history of each partition that the plan has work for.
func (s *Service) prunedByPartition(ctx context.Context, p *rerunPlan) (map[string]store.Pruned, error) {
	whole, err := s.store.Pruned(ctx, p.job.Key)
	if err != nil {
		return nil, err
	}
	pruned := map[string]store.Pruned{"": whole}
	for _, w := range p.work {
		partition := w.source.Partition
		if _, read := pruned[partition]; read || !whole.Backfilled.Contains(w.at) {
			continue // The job's ranges cover those of its partitions.
		}
		pruned[partition], err = s.store.Pruned(ctx, model.PartitionKey(p.job.Key, partition))
		if err != nil {
			return nil, err
		}
	}
	return pruned, nil
}

// triggerOf returns the active trigger that made the record, or nil. Records of the same trigger must be consecutive.
func (s *Service) triggerOf(ctx context.Context, p *rerunPlan, record *model.Run) (_ *model.TriggerView, err error) {
	if t := p.triggersOf(record).byID[record.TriggerID]; t != nil {
		return t, nil
	}
	if p.lastPaged == nil || p.lastPaged.ID != record.TriggerID {
		p.lastPaged, err = s.pagedTrigger(ctx, p.job, p.now, record.Trigger)
	}
	if p.lastPaged == nil || p.lastPaged.ID != record.TriggerID || !p.lastPaged.RemovedAt.IsZero() {
		return nil, err
	}
	return p.lastPaged, nil
}
