package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// httpPlugin is the plugin whose url may have inputs in its path.
const httpPlugin = "http"

// URLKey returns the key of the job's data that holds a URL in which inputs must be escaped, or "".
func (j *Job) URLKey() string {
	if j.Plugin == httpPlugin {
		return "url"
	}
	return ""
}

// checkURLReferences reports the references that could change more of a URL than one segment of its path.
func (p *parser) checkURLReferences(url *data.Value) {
	isForbidden := func(r data.Ref) bool { return isFromRun(r) && !isInput(r) }
	if reportReference(p.report, url, isForbidden, "could send the request to another server, so url can only use env, file and input references", "pass it in query") {
		return
	}
	if _, ref := findRef(url, isInput); ref == nil {
		return
	}
	if err := data.CheckURLInputs(url.Text); err != nil {
		p.reportError(url.Pos, err)
	}
}

// defineInputRules sets pathInputs and requiredInputs. The job must already have its triggers.
func (p *parser) defineInputRules(job *Job, k *jobKeys) {
	job.pathInputs = job.inputsInEveryURL()
	for _, name := range job.Inputs {
		schema := job.InputSchemas.of(name)
		required := slices.Contains(job.pathInputs, name)
		if schema != nil {
			required = schema.Required || required && !schema.HasDefault
		}
		if required && name != job.ForEach.Input { // for_each gives each run its value.
			job.requiredInputs = append(job.requiredInputs, name)
		}
	}
	p.checkPartitionInputSchema(job, k)
}

// inputsInEveryURL returns the inputs that are in the URL of every run of the job.
func (j *Job) inputsInEveryURL() []string {
	if j.URLKey() == "" {
		return nil
	}
	names := slices.Clone(j.Inputs)
	j.eachData(func(v *data.Value, _ data.Position) {
		names = slices.DeleteFunc(names, func(name string) bool {
			_, ref := findRef(v.Get(j.URLKey()), func(r data.Ref) bool { return isInput(r) && r.Name == name })
			return ref == nil
		})
	})
	return names
}

// checkPartitionInputSchema reports a partition input whose values cannot name partitions.
func (p *parser) checkPartitionInputSchema(job *Job, k *jobKeys) {
	name := job.PartitionInput()
	if name == "" {
		return
	}
	key := "for_each"
	if job.PartitionBy != "" {
		key = "partition_by"
	}
	pos := k.options.origin(key).pos()
	switch schema := job.InputSchemas.of(name); {
	case schema == nil:
	case !schema.AllowsScalar():
		p.report(pos, fmt.Sprintf("%s names the input %s, whose values cannot name a partition", key, name), "use an input that is text, a number or a boolean")
		return
	case schema.HasDefault:
		p.report(pos, fmt.Sprintf("%s names the input %s, which has a default", key, name), "remove the default")
	}
	for _, partition := range job.ForEach.Values {
		value := job.PartitionValue(partition)
		for _, problem := range job.checkInput(name, value) {
			p.report(pos, "for_each cannot have the value "+quote(partition)+": "+problem.Cause, problem.Remedy)
		}
		if canonical, _ := data.InputName(value); canonical != partition {
			p.report(pos, "for_each has the value "+quote(partition)+", which is not in its usual form", "write it as "+quote(canonical))
		}
	}
}

// PartitionValue returns the value of the job's partition input that names the partition, in the input's type.
func (j *Job) PartitionValue(partition string) string {
	return j.InputSchemas.fromText(j.PartitionInput(), partition)
}

// checkTriggersSupplyInputs reports the triggers of the file whose runs would all fail for lack of a required input.
// The job's after triggers must already be linked.
func (p *parser) checkTriggersSupplyInputs(job *Job) {
	if p.cfg.incomplete[job] {
		return
	}
	for _, name := range job.requiredInputs {
		cause := fmt.Sprintf("this trigger cannot supply the input %s, which the job %s requires", name, quote(job.Key))
		const remedy = "give the input a default and do not require it, list its values in for_each, or add the trigger through the API with its inputs"
		for _, t := range job.Triggers {
			p.report(t.Pos, cause, remedy)
		}
		for _, t := range job.Watches {
			p.report(t.Pos, cause, "give the input a default and do not require it")
		}
		for _, t := range job.After {
			if slices.ContainsFunc(t.Parents, func(parent Parent) bool { return p.maySupplyInput(parent, name) }) {
				continue
			}
			parent := p.cfg.Job(t.Parents[0].Job)
			fix := "add it to the inputs of " + quote(parent.Key)
			if name == parent.PartitionInput() {
				fix = "add partition_by: " + name + ", so that the job runs after each partition of " + quote(parent.Key)
			}
			p.report(t.Pos, cause, fix+", or give it a default and do not require it")
		}
	}
}

// maySupplyInput reports whether a parent passes the input on. It also returns true if the parent has errors.
func (p *parser) maySupplyInput(parent Parent, name string) bool {
	def := p.cfg.Job(parent.Job)
	if def == nil || p.cfg.incomplete[def] {
		return true
	}
	// If the trigger waits for all partitions, the input that names them has no single value.
	return slices.Contains(def.Inputs, name) && (!parent.AllPartitions || name != def.PartitionInput())
}

// problemsIn returns the Problem that err holds, or nil.
func problemsIn(err error) Problems {
	if problem, ok := errors.AsType[Problem](err); ok {
		return Problems{problem}
	}
	return nil
}
