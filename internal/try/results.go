package try

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// setParentResults gives the run the results in req.After. It returns an error if the run needs another one.
func setParentResults(start *model.Start, req Request) error {
	job := start.Job
	start.ParentResults = model.ParentResults{}
	for _, given := range slices.Sorted(maps.Keys(req.After)) {
		parent, name := data.Ref{Name: given}.Result()
		key := job.ParentKeys(parent)[0]
		switch {
		case parent == "" || !data.IsVariableName(name):
			return fmt.Errorf("--after %q does not name a job and a result; write --after JOB.NAME=VALUE", given)
		case !slices.ContainsFunc(job.Parents(), func(p config.Parent) bool { return p.Job == key }):
			return fmt.Errorf("--after %s: %s does not run after a job named %q", given, job.Key, parent)
		case start.ParentResults[key] == nil:
			start.ParentResults[key] = map[string]string{}
		}
		start.ParentResults[key][name] = req.After[given]
	}
	for _, ref := range config.RequiredResults(start.Data) {
		parent, name := ref.Result()
		if _, given := start.ParentResults[job.ParentKeys(parent)[0]][name]; !given {
			return fmt.Errorf("%s needs %s; give it with --after %s=VALUE", job.Key, ref, ref.Name)
		}
	}
	return nil
}
