package try

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// inputsWithPartition returns the request's inputs. If they lack the input that names the partition, it adds that.
func inputsWithPartition(job *config.Job, req Request) map[string]string {
	if req.Partition == "" || job.PartitionInput() == "" {
		return req.Inputs
	}
	inputs := map[string]string{job.PartitionInput(): req.Partition}
	maps.Copy(inputs, req.Inputs)
	return inputs
}

// pickPartition chooses the partition that the request's inputs name. For each_node, the default is this host.
func pickPartition(start *model.Start, req Request) error {
	job := start.Job
	start.Partition = job.PartitionOf(req.Inputs)
	switch input := job.PartitionInput(); {
	case req.Partition != "" && !job.IsPartitioned():
		return fmt.Errorf("%s has no partitions; leave out --partition", job.Key)
	case job.EachNode:
		start.Node = cmp.Or(req.Partition, start.Node)
		start.Partition = start.Node
		return config.CheckPartitionName(start.Partition)
	case start.Partition == "" && job.FansOut():
		return fmt.Errorf("%s runs for each %s, so name one with --partition; it has %s", job.Key, input, model.ListLabels(job.ForEach.Values))
	case req.Partition != "" && start.Partition != req.Partition:
		return fmt.Errorf("--partition is %q, but the input %s is %q; give only one of them", req.Partition, input, start.Partition)
	}
	return nil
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
