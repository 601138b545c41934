package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/config/internal/yamltree"
)

// pluginPattern matches NAME or NAME/TYPE.
const pluginPattern = `^[^/:]+(/[^/:]+)?$`

var validPlugin = regexp.MustCompile(pluginPattern)

// pluginSetting is a plugin's name, with or without a job type.
type pluginSetting struct{ stringSetting }

func (s *pluginSetting) parse(p *parser, e entry) bool {
	if !s.stringSetting.parse(p, e) {
		return false
	}
	if len(s.value) > MaxNameLength {
		p.report(e.Value.Pos, fmt.Sprintf("the plugin is longer than the limit of %d bytes", MaxNameLength), "shorten it")
		return false
	}
	if !validPlugin.MatchString(s.value) || strings.ContainsFunc(s.value, unicode.IsControl) {
		p.report(e.Value.Pos, quote(s.value)+" is not the name of a plugin", "write NAME for the file sidereal-plugin-NAME, or NAME/TYPE for one of its job types")
		return false
	}
	return true
}

// SplitPlugin splits the value of a job's plugin key, such as billing/invoice, into the plugin's name and
// the job type. The job type is empty if the value has none.
func SplitPlugin(fullName string) (name, jobType string) {
	name, jobType, _ = strings.Cut(fullName, "/")
	return name, jobType
}

// allowsPlugin reports whether a job that is added at run time may use a plugin. Listing a plugin allows all its job types.
func (a *API) allowsPlugin(fullName string) bool {
	name, _ := SplitPlugin(fullName)
	return slices.Contains(a.Plugins, fullName) || slices.Contains(a.Plugins, name)
}

// CheckPlugins checks that every job's plugin, with its job type, is in names, and that the job's data matches the
// plugin's schema. It calls schema once for each plugin in use. If that returns nil, the plugin's
// data is not checked.
func (c *Config) CheckPlugins(names []string, schema func(plugin string) *data.Schema) Problems {
	var problems Problems
	schemas := map[string]*data.Schema{}
	for _, job := range c.Jobs {
		if job.Plugin == "" || len(problems) >= yamltree.MaxProblems {
			continue
		}
		if !slices.Contains(names, job.Plugin) {
			problems = append(problems, c.missingPlugin(job, names))
			continue
		}
		s, cached := schemas[job.Plugin]
		if !cached {
			s = schema(job.Plugin)
			schemas[job.Plugin] = s
		}
		// A job that a reload has reused is checked again only if the schema has changed.
		if s == nil || c.incomplete[job] || job.acceptedBy.Load() == s.Digest() {
			continue
		}
		found := job.CheckData(s)
		if len(found) == 0 {
			job.acceptedBy.Store(s.Digest())
		}
		problems = append(problems, found...)
	}
	return problems.Merge(nil)
}

func (c *Config) missingPlugin(job *Job, names []string) Problem {
	name, jobType := SplitPlugin(job.Plugin)
	choices := slices.DeleteFunc(slices.Clone(names), func(other string) bool {
		return other != name && !strings.HasPrefix(other, name+"/")
	})
	if len(choices) > 0 {
		cause := "the plugin " + quote(name) + " has no job type " + quote(jobType)
		if name == job.Plugin {
			cause = "the plugin " + quote(name) + " needs a job type"
		}
		slices.Sort(choices)
		return Problem{Pos: job.PluginPos, Cause: cause, Remedy: "use " + strings.Join(slices.Compact(choices), " or ")}
	}
	remedy := "put its executable at " + c.dropInPath(name)
	if near, ok := data.Nearest(job.Plugin, names); ok {
		remedy = fmt.Sprintf("did you mean %q? If not, %s", near, remedy)
	}
	return Problem{Pos: job.PluginPos, Cause: "no plugin named " + quote(name), Remedy: remedy}
}

// CheckData validates the job's data against the plugin's schema. The job may omit a required key
// if every trigger sets it.
func (j *Job) CheckData(s *data.Schema) (problems Problems) {
	j.eachData(func(v *data.Value, pos data.Position) { problems = append(problems, s.Check(v, pos)...) })
	return problems
}

// CheckAddedTrigger validates the data that a trigger added at run time would run with: the job's
// own data, with the trigger's inputs filled in.
func (j *Job) CheckAddedTrigger(s *data.Schema, trigger *TriggerSpec) Problems {
	return s.Check(j.withInputs(j.Data, j.WithDefaultInputs(trigger.Inputs)), j.Pos)
}

// withInputs returns a copy of v with the inputs filled in. It leaves a scalar unchanged if that
// also has another kind of reference, or an input whose value is a list, a map or null.
func (j *Job) withInputs(v *data.Value, inputs map[string]string) *data.Value {
	if _, ref := findRef(v, isInput); ref == nil {
		return v
	}
	resolved := *v
	resolved.Items = slices.Clone(v.Items)
	for i, item := range v.Items {
		resolved.Items[i] = j.withInputs(item, inputs)
	}
	resolved.Fields = slices.Clone(v.Fields)
	for i, f := range v.Fields {
		resolved.Fields[i].Value = j.withInputs(f.Value, inputs)
	}
	staysUnresolved := func(r data.Ref) bool {
		value, given := inputs[r.Name]
		_, isScalar := data.InputName(value)
		return !isInput(r) || !isScalar || !given && j.InputSchemas.Has(r.Name)
	}
	if _, other := findRef(v, staysUnresolved); isScalar(v) && other == nil {
		text, _ := data.Expand(v.Text, func(r data.Ref) (string, error) { return input.Text(inputs[r.Name]), nil }) // The parser has validated the references.
		// An input takes the type that the schema wants, and is never a reference.
		resolved.Kind = data.Plain
		resolved.Text = strings.ReplaceAll(text, "${", "$${")
	}
	return &resolved
}

func isInput(r data.Ref) bool { return r.Kind == data.RefInput }
