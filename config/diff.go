package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
)

// Diff is what a reload from one config to another has to change.
type Diff struct {
	// Changed are the jobs that are new or have a different definition, in file order.
	Changed []*Job
	// Removed are the old jobs whose keys are not in the new config, in file order.
	// A renamed job is in both lists.
	Removed []*Job
	// HasCopies is set if an unchanged job is a different object in each config, for example because its lines have moved.
	HasCopies bool
	// RecompileJobs and RecompileTriggers are set if the reload changes a setting that
	// every job, or every trigger, added at run time depends on.
	RecompileJobs, RecompileTriggers bool
}

// Compare returns the differences between two configs. old may be nil. It reads
// only the jobs that differ, which it finds by merging two sorted lists of hashes.
func Compare(old, next *Config) *Diff {
	if old == nil {
		return &Diff{Changed: next.Jobs, RecompileJobs: true, RecompileTriggers: true}
	}
	replacedOrRemoved, _ := old.jobsNotIn(next)
	changed, hasCopies := next.jobsNotIn(old)
	return &Diff{
		Changed:           changed,
		HasCopies:         hasCopies,
		Removed:           slices.DeleteFunc(replacedOrRemoved, func(job *Job) bool { return next.Job(job.Key) != nil }),
		RecompileJobs:     old.jobContext != next.jobContext,
		RecompileTriggers: old.triggerContext != next.triggerContext,
	}
}

// jobHash identifies the definition of Config.Jobs[index], including its key and its refusals.
type jobHash struct {
	hash  digest
	index int
}

// jobsNotIn returns the jobs of c that have no identical job in other, in file order. hasCopies is as in Diff.
func (c *Config) jobsNotIn(other *Config) (jobs []*Job, hasCopies bool) {
	var indexes []int
	rest := other.jobHashes
	for _, own := range c.jobHashes {
		for len(rest) > 0 && rest[0].hash < own.hash {
			rest = rest[1:]
		}
		if len(rest) == 0 || rest[0].hash != own.hash {
			indexes = append(indexes, own.index)
		} else if !hasCopies {
			hasCopies = c.Jobs[own.index] != other.Jobs[rest[0].index]
		}
	}
	slices.Sort(indexes)
	jobs = make([]*Job, len(indexes))
	for i, index := range indexes {
		jobs[i] = c.Jobs[index]
	}
	return jobs, hasCopies
}

// CanReplace reports whether j can take the place of old, and each of its Triggers the place of the trigger with the same
// index, without any other change. It returns false for some jobs that could.
func (j *Job) CanReplace(old *Job) bool {
	sameTrigger := func(a, b *Trigger) bool { return a.Label() == b.Label() && a.timesDigest == b.timesDigest }
	return j.SameDefinition(old) && !j.hasTriggersInSettings() && j.InputSchemas == old.InputSchemas &&
		slices.EqualFunc(j.Triggers, old.Triggers, sameTrigger) && reflect.DeepEqual(j.JobSettings, old.JobSettings)
}

// indexJobs builds the indexes for Followers and Compare.
func (c *Config) indexJobs() {
	c.followers = map[string][]*Job{}
	c.jobHashes = make([]jobHash, len(c.Jobs))
	for i, job := range c.Jobs {
		hash := digest(job.Digest).text(job.Refusals.Error())
		for _, parent := range job.Parents() {
			hash = hash.set(parent.FormerKeys) // A queued run may have the parent's results under one of these.
			followers := c.followers[parent.Job]
			if len(followers) == 0 || followers[len(followers)-1] != job {
				c.followers[parent.Job] = append(followers, job)
			}
		}
		c.jobHashes[i] = jobHash{hash, i}
	}
	c.indexJoins()
	slices.SortFunc(c.jobHashes, func(a, b jobHash) int { return cmp.Compare(a.hash, b.hash) })
}

// Job returns the job or listener with that key, or nil.
func (c *Config) Job(key string) *Job { return c.jobsByKey[key] }

// Followers returns the jobs that have an after trigger on the job with that key, in file order.
func (c *Config) Followers(key string) []*Job { return c.followers[key] }

// IsJobCurrent reports whether a job that CompileJob returned, from any config,
// is equivalent to what c would compile from the same spec. It takes constant time.
func (c *Config) IsJobCurrent(job *Job) bool { return job.compiledWith == c.jobContext }

// IsTriggerCurrent reports whether a trigger that CompileTrigger returned, from any config,
// is equivalent to what c would compile from the same spec for job. It takes constant time.
func (c *Config) IsTriggerCurrent(job *Job, trigger *Trigger) bool {
	return trigger.compiledWith == c.triggerContext.number(uint64(job.inheritedDigest))
}

// digestJobContext covers every setting that CompileJob reads.
func (p *parser) digestJobContext() digest {
	cfg := p.cfg
	d := newDigest().set(cfg.API.Plugins).set(slices.Collect(maps.Keys(cfg.Pools))).set(slices.Collect(maps.Keys(cfg.Limits)))
	for _, k := range p.file.defaults.keys() {
		if origin := k.setting.source(); origin.isSet() {
			d = d.text(k.name).value(origin.field.Value)
		}
	}
	return d
}

// digestTriggerContext covers every setting that CompileTrigger reads from the config.
func (c *Config) digestTriggerContext() digest {
	return c.digestZoneAndCalendars(slices.Sorted(maps.Keys(c.Calendars)))
}

func (c *Config) digestZoneAndCalendars(calendarNames []string) digest {
	d := newDigest().text(c.Scheduler.Timezone.String()).text(c.zoneProblem.Cause)
	for _, name := range calendarNames {
		if calendar := c.Calendars[name]; calendar != nil {
			d = d.text(name).number(calendar.Digest()).set(calendar.Describe())
		}
		for _, problem := range c.calendarRefusals[name] {
			d = d.text(problem.Cause)
		}
	}
	return d
}

// digestInheritance covers everything that CompileTrigger reads from the job.
func (p *parser) digestInheritance(job *Job) digest {
	return p.summarise(job.Data).digest.text(job.Key).number(uint64(job.Priority)).number(uint64(job.digestTriggerRules()))
}

// digestTriggerRules covers the job's keys that decide whether an added trigger is valid, when it is due, and which
// partition it belongs to.
func (j *Job) digestTriggerRules() digest {
	d := newDigest().text(j.seed()).set(j.Inputs).policy(j.policy).text(j.PartitionInput()).set(j.ForEach.Values).flags(j.EachNode)
	return d.text(j.InputSchemas.JSON()).set(j.pathInputs)
}

// RowsDigest changes when an edit may affect the stored form of the job's added triggers or partitions.
func (c *Config) RowsDigest(job *Job) uint64 {
	return c.triggerContext.number(uint64(job.digestTriggerRules())).number(uint64(job.ExpectSuccessWithin)).number(uint64(c.History.Keep)).final()
}
