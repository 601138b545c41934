package config

import (
	"cmp"
	"errors"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/internal/yamltree"
)

// CompileTrigger validates a trigger that is added to job at run time, and applies the job's
// defaults to it. It is safe for concurrent use. The error is a [Problems] without positions.
func (c *Config) CompileTrigger(job *Job, spec *TriggerSpec) (*Trigger, error) {
	return c.CompileStoredTrigger(job, spec, true)
}

// CompileStoredTrigger is like CompileTrigger. If spreadByName is false, H in a cron expression depends only on the job.
func (c *Config) CompileStoredTrigger(job *Job, spec *TriggerSpec, spreadByName bool) (*Trigger, error) {
	if err := cmp.Or(job.CheckInputs(spec.Inputs), job.checkAddedTriggerPartition(spec)); err != nil {
		return nil, err
	}
	if spec.Name == "" {
		return nil, Problems{{Cause: "this trigger has no name", Remedy: "give it a name, which is needed to change or remove it"}}
	}
	owner := &Job{Key: job.Key, Data: job.Data, JobSettings: &JobSettings{RenamedFrom: job.RenamedFrom, Priority: job.Priority}}
	if spreadByName {
		owner.RenamedFrom = []string{job.seed() + ":" + spec.Name} // H is derived from the first former key.
	}
	p := c.getTriggerParser()
	defer c.putTriggerParser(p)
	p.parseTrigger(owner, spec, job.policy)
	if err := p.errWithoutPositions(); err != nil {
		return nil, err
	}
	owner.Triggers[0].keyPositions = nil
	owner.Triggers[0].compiledWith = c.triggerContext.number(uint64(job.inheritedDigest))
	owner.Triggers[0].Refusals = withoutPositions(owner.Refusals)
	return owner.Triggers[0], nil
}

// CompileJob validates a job that is added at run time, and applies the config's defaults to it.
// It is safe for concurrent use. The error is a [Problems] without positions. The caller must also
// call [Job.CheckData].
func (c *Config) CompileJob(spec *JobSpec) (*Job, error) {
	p := c.newRuntimeParser()
	if plugin := cmp.Or(spec.Plugin, p.file.defaults.plugin.value); plugin == "" {
		return nil, Problems{{Cause: "this job has nothing to run", Remedy: "give it a plugin"}}
	} else if !c.API.allowsPlugin(plugin) {
		return nil, Problems{{Cause: "a job added at run time may not use the plugin " + quote(plugin), Remedy: "list it under api.plugins in the file"}}
	} else if p.isBuiltInDocker(plugin) {
		return nil, Problems{{Cause: "a job added at run time may not choose a container, an image or mounts", Remedy: "define the job in the file, and give it inputs"}}
	}
	if len(spec.Data) > maxDataSize {
		return nil, Problems{{Cause: dataLimitCause, Remedy: dataLimitRemedy}}
	}
	own, err := data.FromJSON(spec.Data, yamltree.MaxDepth)
	if err != nil {
		p.reportError(data.Position{}, err)
	}
	var k jobKeys
	object := spec.toYAML(own)
	if len(spec.Inputs) > 0 {
		declared, err := declarationsToYAML(spec.Inputs)
		if err != nil {
			return nil, problemsIn(err)
		}
		addField(object, "inputs", declared)
	}
	p.addJob(&k, data.Position{}, p.parseTable(&k, object, "in a job"))
	p.checkResultReferences(p.cfg.Jobs[0])
	if err := p.errWithoutPositions(); err != nil {
		return nil, err
	}
	job := p.cfg.Jobs[0]
	job.compiledWith = c.jobContext
	job.Refusals = withoutPositions(job.Refusals)
	return job, nil
}

// SameDefinition reports whether two jobs have the same Digest, and pass the same settings to their added triggers.
func (j *Job) SameDefinition(other *Job) bool {
	return j.Digest == other.Digest && j.inheritedDigest == other.inheritedDigest
}

// newRuntimeParser returns a parser that uses c's settings and does not modify c.
func (c *Config) newRuntimeParser() *parser {
	p := newParser(&Source{}, &Config{
		Dir: c.Dir, PluginDir: c.PluginDir, Scheduler: c.Scheduler, Pools: c.Pools, Limits: c.Limits, Calendars: c.Calendars,
		incomplete: map[*Job]bool{}, readAt: c.readAt, zones: cmp.Or(c.zones, &zoneCache{}),
		zoneProblem: c.zoneProblem, calendarRefusals: c.calendarRefusals,
	})
	if c.defaults != nil {
		p.file.defaults = *c.defaults
	}
	return p
}

func (p *parser) errWithoutPositions() error {
	if len(p.problems) == 0 {
		return nil
	}
	problems, _ := errors.AsType[Problems](p.err())
	return withoutPositions(problems).Err()
}

func withoutPositions(problems Problems) Problems {
	for i := range problems {
		problems[i].Pos = data.Position{}
	}
	return problems.Merge(nil)
}

// withoutSecrets returns the defaults for jobs added at run time. The API caller chooses where
// such a job sends its data, so it must not inherit env or file references, or env files.
func (k *defaultKeys) withoutSecrets() *defaultKeys {
	safe := *k
	safe.data.value = dropSecrets(k.data.value)
	safe.env.value = dropSecrets(k.env.value)
	safe.dir.value = dropSecrets(k.dir.value)
	safe.shell.value = dropSecrets(k.shell.value)
	safe.options.bindSettings().EnvFiles = nil
	return &safe
}

func dropSecrets(v *data.Value) *data.Value {
	if v == nil {
		return nil
	}
	if v.Kind != data.Map {
		if _, ref := findRef(v, data.Ref.IsSecret); ref != nil {
			return nil
		}
		return v
	}
	kept := &data.Value{Kind: data.Map, Pos: v.Pos}
	for _, f := range v.Fields {
		f.Value = dropSecrets(f.Value)
		if f.Value != nil {
			kept.Fields = append(kept.Fields, f)
		}
	}
	return kept
}
