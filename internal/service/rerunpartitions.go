package service

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/engine/model"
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
