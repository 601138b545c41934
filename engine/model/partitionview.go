package model

// HasPartitions reports whether v is the view of a whole job that is partitioned, or that still has stored partitions.
func (v *JobView) HasPartitions() bool {
	return v.Partition == "" && (v.Partitioning.IsPartitioned() || v.PartitionTotals().Stored > 0)
}

// PartitionTotals returns the sums over the job's partitions.
func (v *JobView) PartitionTotals() PartitionTotals {
	if v.Rows == nil || v.Partition != "" {
		return PartitionTotals{}
	}
	return v.Rows.Partitions
}

// Unhealthy reports whether any partition is failing, overdue or stuck.
func (t PartitionTotals) Unhealthy() bool { return t.Failing+t.Overdue+t.Stuck > 0 }
