package config

import (
	"maps"
	"slices"
)

// Diff is what a reload from one config to another has to change.
type Diff struct {
	// Old is nil for the first config.
	Old, New *Config
	// Changed are the jobs of New that Old lacks or defines differently, in file order.
	Changed []*Job
	// Removed are the jobs of Old whose keys are not in New, in file order.
	// A renamed job is in both lists.
	Removed []*Job
	// RecompileJobs and RecompileTriggers are set if New changes a setting that
	// every job, or every trigger, added at run time depends on.
	RecompileJobs, RecompileTriggers bool
}

// Compare returns the differences between two configs. It visits every job, so
// call it outside the scheduling loop. old may be nil.
func Compare(old, next *Config) *Diff {
	if old == nil {
		return &Diff{New: next, Changed: next.Jobs, RecompileJobs: true, RecompileTriggers: true}
	}
	diff := &Diff{
		Old:               old,
		New:               next,
		RecompileJobs:     old.jobContext != next.jobContext,
		RecompileTriggers: old.triggerContext != next.triggerContext,
	}
	for _, job := range next.Jobs {
		before := old.Job(job.Key)
		if before == nil || before.Digest != job.Digest || !slices.Equal(before.Refusals, job.Refusals) {
			diff.Changed = append(diff.Changed, job)
		}
	}
	for _, job := range old.Jobs {
		if next.Job(job.Key) == nil {
			diff.Removed = append(diff.Removed, job)
		}
	}
	return diff
}

// Job returns the job or listener with that key, or nil.
func (c *Config) Job(key string) *Job { return c.jobsByKey[key] }

// IsJobCurrent reports whether a job that CompileJob returned, from any config,
// is equivalent to what c would compile from the same spec. It takes constant time.
func (c *Config) IsJobCurrent(job *Job) bool { return job.compiledWith == c.jobContext }

// IsTriggerCurrent reports whether a trigger that CompileTrigger returned, from any config,
// is equivalent to what c would compile from the same spec for job. It takes constant time.
func (c *Config) IsTriggerCurrent(job *Job, trigger *Trigger) bool {
	return trigger.compiledWith == c.triggerContext.number(uint64(job.triggerContext))
}

// digestJobContext covers every setting that CompileJob reads.
func (p *parser) digestJobContext() digest {
	cfg := p.cfg
	d := newDigest().set(cfg.API.Plugins).set(slices.Collect(maps.Keys(cfg.Pools)))
	for _, k := range p.file.defaults.keys() {
		if origin := k.into.source(); origin.given() {
			d = d.text(k.name).value(origin.field.Value)
		}
	}
	return d
}

// digestTriggerContext covers every setting that CompileTrigger reads from the config.
func (c *Config) digestTriggerContext() digest {
	d := newDigest().text(c.Scheduler.Timezone.String()).text(c.zoneProblem.Cause)
	for _, name := range slices.Sorted(maps.Keys(c.Calendars)) {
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
	d := p.summarise(job.Data).digest.text(job.Key).text(job.seed()).set(job.Inputs).number(uint64(job.Priority))
	if c := job.policy; c != nil {
		d = d.text(c.timezone).text(c.exclude).text(c.onExcluded).text(c.misfire).number(uint64(c.jitter))
	}
	return d
}
