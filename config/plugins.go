package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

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
		if s != nil && !c.unsure[job] {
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
	if problems := s.Check(j.Data, j.Pos); len(problems) > 0 {
		return problems
	}
	if _, ref := findRef(j.Data, func(r data.Ref) bool { return r.Kind != data.RefInput }); ref != nil {
		return nil // Only a run can resolve that reference.
	}
	_, err := s.Render(j.Data, func(r data.Ref) (string, error) { return trigger.Inputs[r.Name], nil })
	if problem, ok := errors.AsType[Problem](err); ok {
		return Problems{problem}
	}
	return nil
}
