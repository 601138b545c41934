package try

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// pickPartition chooses the partition that the request or its inputs name. For each_node, the default is this host.
func pickPartition(start *model.Start, req Request) error {
	job := start.Job
	input := job.PartitionInput()
	value := job.PartitionOf(req.Inputs)
	switch {
	case req.Partition != "" && !job.IsPartitioned():
		return fmt.Errorf("%s has no partitions; leave out --partition", job.Key)
	case job.EachNode:
		start.Node = cmp.Or(req.Partition, start.Node)
		start.Partition = start.Node
		return config.CheckPartitionName(start.Partition)
	case req.Partition == "" && value == "" && job.FansOut():
		return fmt.Errorf("%s runs for each %s, so name one with --partition; it has %s", job.Key, input, model.ListLabels(job.ForEach.Values))
	case req.Partition == "":
		start.Partition = value
		return nil
	case value != "" && value != req.Partition:
		return fmt.Errorf("--partition is %q, but the input %s is %q; give only one of them", req.Partition, input, value)
	}
	start.Partition = req.Partition
	start.Inputs = map[string]string{input: req.Partition}
	maps.Copy(start.Inputs, req.Inputs)
	return job.CheckInputs(start.Inputs)
}

// samplePartition returns a partition for a sample event about the job, or "" if the job has none.
func samplePartition(cfg *config.Config, key string) string {
	switch job := cfg.Job(key); {
	case job == nil || !job.IsPartitioned():
		return ""
	case len(job.ForEach.Values) > 0:
		return job.ForEach.Values[0]
	}
	return "example"
}
