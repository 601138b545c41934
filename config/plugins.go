package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/internal/yamltree"
)

// CheckPlugins checks that every job's plugin is among names, and that the data
// of each run that the config calls for fits the plugin's schema: each trigger's
// merged data, or the job's own if it has no trigger. schema is asked once for
// each plugin in use, and may return nil to leave its data unchecked.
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
		s, asked := schemas[job.Plugin]
		if !asked {
			s = schema(job.Plugin)
			schemas[job.Plugin] = s
		}
		if s != nil && !c.incomplete[job] {
			problems = append(problems, job.CheckData(s)...)
		}
	}
	return problems.Merge(nil)
}

func (c *Config) missingPlugin(job *Job, names []string) Problem {
	file := filepath.Join(c.PluginDir, "sidereal-plugin-"+job.Plugin)
	remedy := "put its executable at " + file
	if near, ok := data.Nearest(job.Plugin, names); ok {
		remedy = fmt.Sprintf("did you mean %q? If not, %s", near, remedy)
	}
	return Problem{Pos: job.PluginPos, Cause: "no plugin named " + quote(job.Plugin), Remedy: remedy}
}

// CheckData lists what the plugin's schema refuses. A job may leave a required
// key to its triggers, if all give it.
func (j *Job) CheckData(s *data.Schema) (problems Problems) {
	j.eachData(func(v *data.Value, pos data.Position) { problems = append(problems, s.Check(v, pos)...) })
	return problems
}

// CheckAddedTrigger lists what the plugin's schema refuses in the runs of a trigger
// that was added at run time. They have the job's own data, with the trigger's inputs.
func (j *Job) CheckAddedTrigger(s *data.Schema, trigger *TriggerSpec) Problems {
	return s.Check(withInputs(j.Data, trigger.Inputs), j.Pos)
}

// withInputs returns a copy of v with each scalar resolved that refers only to inputs.
func withInputs(v *data.Value, inputs map[string]string) *data.Value {
	if _, ref := findRef(v, isInput); ref == nil {
		return v
	}
	resolved := *v
	resolved.Items = slices.Clone(v.Items)
	for i, item := range v.Items {
		resolved.Items[i] = withInputs(item, inputs)
	}
	resolved.Fields = slices.Clone(v.Fields)
	for i, f := range v.Fields {
		resolved.Fields[i].Value = withInputs(f.Value, inputs)
	}
	if _, other := findRef(v, func(r data.Ref) bool { return !isInput(r) }); isScalar(v) && other == nil {
		text, _ := data.Expand(v.Text, func(r data.Ref) (string, error) { return inputs[r.Name], nil }) // The parser has checked it.
		// An input takes the type that the schema wants, and is never a reference.
		resolved.Kind = data.Plain
		resolved.Text = strings.ReplaceAll(text, "${", "$${")
	}
	return &resolved
}

func isInput(r data.Ref) bool { return r.Kind == data.RefInput }
