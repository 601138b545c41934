package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// jobDefinition is a job and the position of one of its former keys.
type jobDefinition struct {
	job *Job
	pos data.Position
}

// addJob builds one job. It also adds a job that has errors, so that CheckPlugins can report more.
func (p *parser) addJob(k *jobKeys, pos data.Position, allKnown bool) {
	defaults := &p.file.defaults
	job := newDefaultJob()
	job.Key = p.packer.text(qualifiedName(firstSet(&k.group, &defaults.group).value, k.name.value))
	job.Pool = p.resolvePool(firstSet(&k.pool, &defaults.pool))
	job.Priority = firstSet(&k.priority, &defaults.priority).valueOr(defaultPriority)
	job.Pos = pos
	if k.options.origin("inputs").invalid || defaults.options.origin("inputs").invalid {
		p.cfg.incomplete[job] = true
	}
	p.defineJob(job, k, defaults, allKnown)
	p.addTriggers(job, k, allKnown)
	p.checkPartitionedTriggers(job)
	p.defineInputRules(job, k)
	p.checkMaxMemory(job, k)
	p.checkLimitNames(k.options.origin("limits"))
	p.checkContainerJob(job)
	job.Digest = p.digestJob(job, k)
	job.inheritedDigest = p.digestInheritance(job)
	p.packer.job(job)
	if !job.hasRequestTriggers() {
		p.listDataTriggers(job) // linkJobs does this for the other jobs, once their triggers have labels.
	}
	p.shareSettings(job)
}

// defineJob does the work that jobs and listeners share. It registers the key, and sets the
// options, the plugin and the data.
func (p *parser) defineJob(job *Job, k *jobKeys, defaults *defaultKeys, allKnown bool) {
	job.acceptedBy = new(atomic.Uint64)
	defaults.options.applyTo(job)
	k.options.applyTo(job)
	p.definePartitioning(job, k)
	p.readRenames(job, &k.renamedFrom)
	p.cfg.Jobs = append(p.cfg.Jobs, job)

	switch earlier := p.cfg.Job(job.Key); {
	case !k.name.isSet() && allKnown:
		p.report(job.Pos, "this "+job.noun()+" has no name", "give it one, such as name: backup")
	case k.name.value == "":
	case earlier != nil:
		remedy := "rename one of the two"
		if job.Listener == nil {
			remedy += ", or give it a group"
		}
		p.report(k.name.pos(), fmt.Sprintf("the %s %s is already defined at %s", earlier.noun(), quote(job.Key), p.namePositions[job.Key]), remedy)
	default:
		p.cfg.jobsByKey[job.Key] = job
		p.namePositions[job.Key] = k.name.pos()
	}

	if !allKnown || k.data.invalid || k.command.invalid || k.env.invalid || k.dir.invalid || k.user.invalid || k.shell.invalid || k.stdin.invalid ||
		k.container.invalid || k.image.invalid {
		p.cfg.incomplete[job] = true
	}
	p.choosePlugin(job, k, defaults, allKnown)
	job.inContainer = p.isBuiltInDocker(job.Plugin)
	p.checkEnvFiles(job, k)
	job.Data = p.mergeJobData(job, k, defaults)
}

func (j *Job) noun() string {
	if j.Listener != nil {
		return "listener"
	}
	return "job"
}

func qualifiedName(group, name string) string {
	if group == "" || name == "" {
		return name
	}
	return group + "/" + name
}

func (p *parser) resolvePool(name *stringSetting) string {
	if name.value == ListenerPool {
		p.report(name.pos(), "the pool "+quote(ListenerPool)+" is reserved for listeners", "use another pool")
	} else if _, ok := p.cfg.Pools[name.value]; !ok && name.value != "" {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(p.cfg.Pools)), func(pool string) bool { return pool == ListenerPool })
		p.report(name.pos(), "no pool named "+quote(name.value), suggest(name.value, names, "define it under thread_pools"))
	}
	return cmp.Or(name.value, DefaultPool)
}

func (p *parser) choosePlugin(job *Job, k *jobKeys, defaults *defaultKeys, allKnown bool) {
	plugin := firstSet(&k.plugin, &defaults.plugin)
	shortForm := firstSet[setting](&k.command, &k.env, &k.dir, &k.user, &k.shell, &k.stdin).source()
	shortFor := execPlugin
	if target := firstSet(&k.container, &k.image).source(); target.isSet() {
		shortForm = target
		shortFor = dockerPlugin
		if p.hasDropIn(dockerPlugin) {
			p.report(target.field.Pos, target.field.Key+" needs the built-in docker plugin, but "+p.cfg.dropInPath(dockerPlugin)+" replaces it", "give that plugin another name")
		}
	} else if p.isBuiltInDocker(plugin.value) {
		shortFor = dockerPlugin
	}
	switch {
	case k.plugin.isSet() && shortForm.isSet() && k.plugin.value != shortFor && !k.plugin.invalid:
		p.report(shortForm.field.Pos, fmt.Sprintf("%s is short for plugin: %s, but this %s's plugin is %s", shortForm.field.Key, shortFor, job.noun(), quote(k.plugin.value)),
			"remove it, or move it under data if the plugin takes it")
		fallthrough
	case k.plugin.isSet(), plugin.isSet() && !shortForm.isSet():
		if !plugin.invalid {
			job.Plugin = plugin.value
			job.PluginPos = plugin.pos()
		}
	case shortForm.isSet():
		job.Plugin = shortFor
		job.PluginPos = shortForm.field.Pos
	case allKnown:
		p.report(job.Pos, "this "+job.noun()+" has nothing to run", "give it a command or a plugin")
	}
}

// mergeJobData merges a job's data over the default data. For a command, both include the short forms, such as command.
func (p *parser) mergeJobData(job *Job, k *jobKeys, defaults *defaultKeys) *data.Value {
	base := defaults.data.value
	own := k.data.value
	if job.RunsCommand() {
		own = p.withShortForms(own, &k.command.execSetting, &k.env.execSetting, &k.dir, &k.user, &k.shell.execSetting, &k.stdin.execSetting, &k.container, &k.image)
		inherited := []*execSetting{&defaults.env.execSetting, &defaults.dir, &defaults.user}
		// A command that is a list has no shell, so it takes none from defaults.
		if command := own.Get("command"); command == nil || command.Kind != data.List {
			inherited = append(inherited, &defaults.shell.execSetting)
		}
		base = p.withShortForms(base, inherited...)
	}
	merged := data.Merge(base, own)
	p.checkData(job, merged, job.Pos)
	return merged
}

func (p *parser) withShortForms(long *data.Value, forms ...*execSetting) *data.Value {
	var fields []data.Field
	for _, form := range forms {
		if form.value == nil {
			continue
		}
		key := form.field.Key
		if duplicate := long.Get(key); duplicate != nil {
			p.report(form.field.Pos, fmt.Sprintf("%s is also set under data, on line %d", key, duplicate.Pos.Line), "keep one of the two")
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
	if job.RunsCommand() {
		p.checkVariables(job, v)
		p.checkUserKey(job, v)
	}
	if job.Plugin == execPlugin {
		p.checkPipelines(job, v)
	}
	p.checkNotify(job, v)
	p.checkMaskedKeys(job, v)
	if s.hasReference {
		p.checkReferenceScope(job, v)
		p.checkInjection(job, v)
	}
}

// eachData visits every distinct data map that the job's triggers can run with. It includes the
// job's own data if there is no trigger, or if some trigger has no data of its own.
func (j *Job) eachData(visit func(v *data.Value, pos data.Position)) {
	usesJobData := len(j.Triggers)+len(j.After)+len(j.Watches) == 0
	visitTrigger := func(v *data.Value, pos data.Position) {
		if v == j.Data {
			usesJobData = true
		} else {
			visit(v, pos)
		}
	}
	for _, t := range j.Triggers {
		visitTrigger(t.Data, t.Pos)
	}
	for _, t := range j.RequestTriggers() {
		visitTrigger(t.Data, t.Pos)
	}
	if usesJobData {
		visit(j.Data, j.Pos)
	}
}
