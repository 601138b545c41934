package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// addJob builds one job. A job with problems is added too, for CheckPlugins.
func (p *parser) addJob(k *jobKeys, pos data.Position, known bool) {
	defaults := &p.file.defaults
	job := &Job{
		Key:         address(first(&k.group, &defaults.group).value, k.name.value),
		Description: k.description.value,
		Pool:        p.pool(first(&k.pool, &defaults.pool)),
		Timeout:     first(&k.timeout, &defaults.timeout).value,
		Pos:         pos,
	}
	p.cfg.Jobs = append(p.cfg.Jobs, job)

	switch earlier, taken := p.jobs[job.Key]; {
	case !k.name.given() && known:
		p.report(pos, "this job has no name", "give it one, such as name: backup")
	case k.name.value == "":
	case taken:
		p.report(k.name.pos(), fmt.Sprintf("the job %s is already defined at %s", quote(job.Key), earlier), "rename one of the two, or give it a group")
	default:
		p.jobs[job.Key] = k.name.pos()
	}

	p.choosePlugin(job, k, known)
	job.Data = p.jobData(job, k)
	p.addTriggers(job, k, known)
	job.Digest = p.digest(job, k)
	if !known || k.data.bad || k.command.bad || k.env.bad || k.dir.bad {
		p.cfg.unsure[job] = true
	}
}

func address(group, name string) string {
	if group == "" || name == "" {
		return name
	}
	return group + "/" + name
}

func (p *parser) pool(name *text) string {
	if _, ok := p.cfg.Pools[name.value]; !ok && name.value != "" {
		names := slices.Sorted(maps.Keys(p.cfg.Pools))
		p.report(name.pos(), "no pool named "+quote(name.value), suggest(name.value, names, "define it under thread_pools"))
	}
	return cmp.Or(name.value, DefaultPool)
}

func (p *parser) choosePlugin(job *Job, k *jobKeys, known bool) {
	plugin := first(&k.plugin, &p.file.defaults.plugin)
	short := first[setting](&k.command, &k.env, &k.dir).source()
	switch {
	case k.plugin.given() && short.given() && k.plugin.value != execPlugin && !k.plugin.bad:
		p.report(short.field.Pos, fmt.Sprintf("%s is short for plugin: exec, but this job's plugin is %s", short.field.Key, quote(k.plugin.value)),
			"remove it, or move it under data if the plugin takes it")
		fallthrough
	case k.plugin.given(), plugin.given() && !short.given():
		if !plugin.bad {
			job.Plugin, job.PluginPos = plugin.value, plugin.pos()
		}
	case short.given():
		job.Plugin, job.PluginPos = execPlugin, short.field.Pos
	case known:
		p.report(job.Pos, "this job has nothing to run", "give it a command or a plugin")
	}
}

// jobData lays a job's data over that of defaults, with the short forms in both.
func (p *parser) jobData(job *Job, k *jobKeys) *data.Value {
	defaults := &p.file.defaults
	base, own := defaults.data.value, k.data.value
	if job.Plugin == execPlugin {
		base = p.withShortForms(base, &defaults.env.argument, &defaults.dir)
		own = p.withShortForms(own, &k.command.argument, &k.env.argument, &k.dir)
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
	if p.summarise(v).size > maxDataSize {
		p.report(pos, "this data is past the limit of 1 MiB for a job", "put it in a file, and give the job its path")
	}
	if line := shellCommand(job, v); line != nil {
		if refs, _ := data.Refs(line.Text); len(refs) > 0 {
			p.report(line.Pos, "a shell command takes no reference, since the shell would run what its value holds",
				fmt.Sprintf(`set env: {NAME: %s} and write "$NAME", or give the command as a list`, quote(refs[0].String())))
		}
	}
}
