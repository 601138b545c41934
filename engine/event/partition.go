package event

// Subject returns JOB, or JOB[PARTITION] if a partition is given. It is for display.
func Subject(job, partition string) string {
	if partition == "" {
		return job
	}
	return job + "[" + partition + "]"
}

// subject returns the job and partition that the event is about.
func (e *Event) subject() string {
	if len(e.Partitions) > 1 {
		return e.Job
	}
	return Subject(e.Job, e.Partition)
}

// partitionBytes returns the most bytes that the partitions' names take in the event's JSON. The summary can repeat
// Partition.
func (e *Event) partitionBytes() int {
	size := 2 * encodedSize(e.Partition, MaxOutputBytes)
	for _, name := range e.Partitions {
		size += len(`"",`) + encodedSize(name, MaxOutputBytes)
	}
	return size
}
