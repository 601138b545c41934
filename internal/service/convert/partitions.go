package convert

import (
	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// partitionSummary returns nil for the view of one partition, and for a job that has no partitions.
func partitionSummary(v *model.JobView) *client.PartitionSummary {
	if !v.HasPartitions() {
		return nil
	}
	totals := v.PartitionTotals()
	return &client.PartitionSummary{
		ForEach: v.Partitioning.ForEach.Input, PartitionBy: v.Partitioning.PartitionBy, EachNode: v.Partitioning.EachNode,
		Count: totals.Active, Failing: totals.Failing, Overdue: totals.Overdue, Stuck: totals.Stuck, Paused: totals.Paused,
	}
}

// Partitions converts the records of a job's partitions.
func Partitions(job *model.JobView, records []model.JobRecord) []client.Partition {
	list := make([]client.Partition, len(records))
	for i := range records {
		v := &model.JobView{JobRecord: records[i]}
		_, name := model.SplitPartitionKey(v.Key)
		counts := v.RemovedAt.IsZero()
		list[i] = client.Partition{
			Job: job.Key, Partition: name, Failing: counts && v.Failing, Overdue: counts && v.Overdue, Stuck: counts && v.Blocking.Stuck,
			Paused: job.Paused || v.PausedByHand, Queued: v.Queued, Last: outcome(v.LastOutcome()), LastSuccessAt: Time(v.LastSuccess),
			Idle: v.Activity != nil && v.Activity.Idle, RemovedAt: Time(v.RemovedAt),
		}
		if list[i].Last != nil {
			list[i].Last.Partition = name
		}
		list[i].PausedUntil, list[i].PauseReason = pause(v, "")
	}
	return list
}
