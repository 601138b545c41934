package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// definition is a job, and where it is named.
type definition struct {
	job *Job
	pos data.Position
}

// addJob builds one job. A job with problems is added too, for CheckPlugins.
func (p *parser) addJob(k *jobKeys, pos data.Position, known bool) {
	defaults := &p.file.defaults
	inputs := first(&k.inputs, &defaults.inputs)
	job := &Job{
		Key:                 address(first(&k.group, &defaults.group).value, k.name.value),
		Pool:                p.pool(first(&k.pool, &defaults.pool)),
		Timeout:             first(&k.timeout, &defaults.timeout).value,
		Overlap:             cmp.Or(Overlap(first(&k.overlap, &defaults.overlap).value), OverlapWait),
		Retry:               first(&k.retry, &defaults.retry).value,
		Recover:             first(&k.recover, &defaults.recover).value,
		Paused:              first(&k.paused, &defaults.paused).value,
		Inputs:              inputs.values(),
		ExpectSuccessWithin: first(&k.expect, &defaults.expect).value,
		Ping:                k.ping.value,
		Priority:            first(&k.priority, &defaults.priority).or(defaultPriority),
		Pos:                 pos,
	}
	if inputs.bad {
		p.cfg.unsure[job] = true
	}
	p.define(job, k, defaults, known)
	p.addTriggers(job, k, known)
	job.Digest = p.digest(job, k)
	job.triggerContext = p.digestInheritance(job)
}

// define gives a job or a listener its place in the config, and what it runs.
func (p *parser) define(job *Job, k *jobKeys, defaults *defaultKeys, known bool) {
	job.Description = k.description.value
	p.readRenames(job, &k.renamedFrom)
	job.KillGrace = first(&k.killGrace, &defaults.killGrace).value
	p.cfg.Jobs = append(p.cfg.Jobs, job)

	switch earlier, taken := p.jobs[job.Key]; {
	case !k.name.given() && known:
		p.report(job.Pos, "this "+job.noun()+" has no name", "give it one, such as name: backup")
	case k.name.value == "":
	case taken:
		remedy := "rename one of the two"
		if job.Listener == nil {
			remedy += ", or give it a group"
		}
		p.report(k.name.pos(), fmt.Sprintf("the %s %s is already defined at %s", earlier.job.noun(), quote(job.Key), earlier.pos), remedy)
	default:
		p.jobs[job.Key] = definition{job, k.name.pos()}
	}

	if !known || k.data.bad || k.command.bad || k.env.bad || k.dir.bad || k.user.bad || k.shell.bad || k.stdin.bad {
		p.cfg.unsure[job] = true
	}
	p.choosePlugin(job, k, defaults, known)
	job.Data = p.jobData(job, k, defaults)
}

func (j *Job) noun() string {
	if j.Listener != nil {
		return "listener"
	}
	return "job"
}

func address(group, name string) string {
	if group == "" || name == "" {
		return name
	}
	return group + "/" + name
}

func (p *parser) pool(name *text) string {
	if name.value == ListenerPool {
		p.report(name.pos(), "the pool "+quote(ListenerPool)+" is for listeners alone, so that no job can hold up an alert", "use another pool")
	} else if _, ok := p.cfg.Pools[name.value]; !ok && name.value != "" {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(p.cfg.Pools)), func(pool string) bool { return pool == ListenerPool })
		p.report(name.pos(), "no pool named "+quote(name.value), suggest(name.value, names, "define it under thread_pools"))
	}
	return cmp.Or(name.value, DefaultPool)
}

func (p *parser) choosePlugin(job *Job, k *jobKeys, defaults *defaultKeys, known bool) {
	plugin := first(&k.plugin, &defaults.plugin)
	short := first[setting](&k.command, &k.env, &k.dir, &k.user, &k.shell, &k.stdin).source()
	switch {
	case k.plugin.given() && short.given() && k.plugin.value != execPlugin && !k.plugin.bad:
		p.report(short.field.Pos, fmt.Sprintf("%s is short for plugin: exec, but this %s's plugin is %s", short.field.Key, job.noun(), quote(k.plugin.value)),
			"remove it, or move it under data if the plugin takes it")
		fallthrough
	case k.plugin.given(), plugin.given() && !short.given():
		if !plugin.bad {
			job.Plugin, job.PluginPos = plugin.value, plugin.pos()
		}
	case short.given():
		job.Plugin, job.PluginPos = execPlugin, short.field.Pos
	case known:
		p.report(job.Pos, "this "+job.noun()+" has nothing to run", "give it a command or a plugin")
	}
}

// jobData lays a job's data over that of defaults, with the short forms in both.
func (p *parser) jobData(job *Job, k *jobKeys, defaults *defaultKeys) *data.Value {
	base, own := defaults.data.value, k.data.value
	if job.Plugin == execPlugin {
		own = p.withShortForms(own, &k.command.argument, &k.env.argument, &k.dir, &k.user, &k.shell.argument, &k.stdin.argument)
		inherited := []*argument{&defaults.env.argument, &defaults.dir, &defaults.user}
		// A command that is a list has no shell, so it takes none from defaults.
		if command := own.Get("command"); command == nil || command.Kind != data.List {
			inherited = append(inherited, &defaults.shell.argument)
		}
		base = p.withShortForms(base, inherited...)
	}
	merged := data.Merge(base, own)
	p.checkData(job, merged, job.Pos)
	return merged
}

func (p *parser) withShortForms(long *data.Value, forms ...*argument) *data.Value {
	var fields []data.Field
	for _, form := range forms {
		if form.value == nil {
			continue
		}
		key := form.field.Key
		if twin := long.Get(key); twin != nil {
			p.report(form.field.Pos, fmt.Sprintf("%s is also set under data, on line %d", key, twin.Pos.Line), "keep one of the two")
		}
		fields = append(fields, data.Field{Key: key, Pos: form.field.Pos, Value: form.value})
	}
	if fields == nil {
		return long
	}
	return data.Merge(long, &data.Value{Kind: data.Map, Fields: fields, Pos: fields[0].Pos})
}

// checkData checks a job's or trigger's data, as the plugin will get it.
func (p *parser) checkData(job *Job, v *data.Value, pos data.Position) {
	s := p.summarise(v)
	if s.size > maxDataSize {
		p.report(pos, dataLimitCause, dataLimitRemedy)
		return
	}
	if job.Plugin == execPlugin {
		p.checkVariables(v)
		p.checkUserKey(job, v)
		p.checkPipelines(job, v)
	}
	if s.refers {
		p.checkScope(job, v)
		p.keepTextText(job, v)
	}
}

// eachData visits the data of each run that the config calls for: each trigger's
// merged data, and the job's own unless every trigger adds to it.
func (j *Job) eachData(visit func(v *data.Value, pos data.Position)) {
	asItIs := len(j.Triggers)+len(j.After)+len(j.Watches) == 0
	merged := func(v *data.Value, pos data.Position) {
		if v == j.Data {
			asItIs = true
		} else {
			visit(v, pos)
		}
	}
	for _, t := range j.Triggers {
		merged(t.Data, t.Pos)
	}
	for _, cause := range j.RequestTriggers() {
		merged(cause.Data, cause.Pos)
	}
	if asItIs {
		visit(j.Data, j.Pos)
	}
}
