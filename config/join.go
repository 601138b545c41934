package config

import (
	"fmt"
	"slices"
)

// maxJoinParents is a limit because each outcome of a parent makes the leader read the stored outcomes of the others.
const maxJoinParents = 50

// IsJoin reports whether the trigger collects outcomes before it starts a run: those of several jobs, or those of all
// the partitions of one job.
func (a *AfterTrigger) IsJoin() bool { return a.All || a.Parents[0].AllPartitions }

// PerPartition reports whether each partition of the job waits for its own parents. Otherwise the job waits as a whole.
func (a *AfterTrigger) PerPartition() bool {
	return slices.ContainsFunc(a.Parents, func(p Parent) bool { return p.SamePartition })
}

// SoleParent returns the job's parent, if that parent's success is the only thing that starts the job, and if the trigger
// is not a join. Otherwise it returns nil. Such a job cannot run for a time for which its parent did not succeed.
func (j *Job) SoleParent() *Parent {
	if !j.hasOneTrigger() || len(j.After) == 0 || j.After[0].IsJoin() || !j.After[0].WaitsForSuccess() {
		return nil
	}
	return &j.After[0].Parents[0]
}

func (j *Job) hasOneTrigger() bool { return len(j.Triggers)+len(j.After)+len(j.Watches) == 1 }

// partitionedLike reports whether a partition's name means the same in both jobs.
func (p *Partitioning) partitionedLike(other *Partitioning) bool {
	if p.EachNode {
		return other.EachNode
	}
	return p.PartitionInput() != "" && p.PartitionInput() == other.PartitionInput()
}

// FeedsJoin reports whether a join needs the outcomes of the job with that key. That is so if the join names the job, or
// if the job is the SoleParent of another such job. inputs are the inputs to pass on to the joins that name the job.
func (c *Config) FeedsJoin(key string) (inputs []string, feeds bool) {
	inputs, feeds = c.joinInputs[key]
	return inputs, feeds
}

// indexJoins builds the index for FeedsJoin.
func (c *Config) indexJoins() {
	c.joinInputs = map[string][]string{}
	for _, job := range c.Jobs {
		for _, after := range job.After {
			if !after.IsJoin() {
				continue
			}
			for _, parent := range after.Parents {
				c.addJoinParent(parent.Job, job.Inputs)
			}
		}
	}
}

func (c *Config) addJoinParent(key string, inputs []string) {
	c.joinInputs[key] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.joinInputs[key], inputs))))
	for job := c.Job(key); job != nil && job.SoleParent() != nil; job = c.Job(key) {
		key = job.SoleParent().Job
		if _, indexed := c.joinInputs[key]; indexed {
			return
		}
		c.joinInputs[key] = nil
	}
}

// checkJoins reports the after triggers that could not start a run. All triggers must already be linked.
func (p *parser) checkJoins() {
	for _, job := range p.cfg.Jobs {
		for _, after := range job.After {
			for i := range after.Parents {
				p.checkParentPartitions(job, after, &after.Parents[i])
			}
			if after.All && after.Within == 0 {
				p.checkCommonTimes(after)
			}
		}
	}
}

func (p *parser) checkParentPartitions(job *Job, after *AfterTrigger, parent *Parent) {
	def := p.cfg.Job(parent.Job)
	switch {
	case def == nil:
	case parent.SamePartition:
		// Another trigger may start the partitions that this parent lacks.
		if after.All || job.hasOneTrigger() {
			p.checkParentHasPartitions(job, def, parent)
		}
	case !after.All:
	case def.PartitionBy != "":
		p.report(parent.Pos, fmt.Sprintf("%s has partition_by, so it has no fixed set of partitions to wait for", quote(def.Key)),
			"give "+quote(job.Key)+" partition_by: "+def.PartitionBy+", so that each partition waits for its own")
	case after.PerPartition() && job.PartitionBy != "":
		p.report(parent.Pos, fmt.Sprintf("each %s of %s waits for its own runs, but %s is not partitioned by %[1]s", job.PartitionBy, quote(job.Key), quote(def.Key)),
			"partition all these jobs by "+job.PartitionBy+", or give "+quote(job.Key)+" for_each in place of partition_by")
	case after.PerPartition() && parent.AllPartitions:
		p.report(parent.Pos, fmt.Sprintf("each partition of %s waits for its own runs, so it cannot also wait for all the partitions of %s", quote(job.Key), quote(def.Key)),
			"add a job without partitions that runs after "+quote(def.Key)+", and name that job here")
	}
}

// checkParentHasPartitions reports a partition of job that its parent, which is partitioned the same way, does not have.
func (p *parser) checkParentHasPartitions(job, def *Job, parent *Parent) {
	if job.EachNode && !job.RunOn.Include(def.RunOn) {
		p.report(parent.Pos, fmt.Sprintf("%s runs only on nodes with %s, so on other nodes %s would never run", quote(def.Key), def.RunOn, quote(job.Key)),
			"give both jobs that run_on")
	}
	if def.ForEach.Input == "" {
		return
	}
	parentValues := make(map[string]bool, len(def.ForEach.Values))
	for _, value := range def.ForEach.Values {
		parentValues[value] = true
	}
	if i := slices.IndexFunc(job.ForEach.Values, func(value string) bool { return !parentValues[value] }); i >= 0 {
		p.report(parent.Pos, fmt.Sprintf("%s has no %s %s, so %s would never run for it", quote(def.Key), def.ForEach.Input, quote(job.ForEach.Values[i]), quote(job.Key)),
			"add the value to the for_each of "+quote(def.Key)+", or remove it from that of "+quote(job.Key))
	}
}
