package app

import (
	"context"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// addedJob is what was added at run time for one job: the job itself, triggers, or both.
type addedJob struct {
	key string
	// spec is nil for a job in the file.
	spec     *config.JobSpec
	triggers []*config.TriggerSpec
}

// listAdded asks the engine for the jobs and triggers that were added at run time.
func (a *app) listAdded(ctx context.Context) ([]addedJob, error) {
	const pageSize, timeout = 500, 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var jobs []addedJob
	query := model.Query{Only: model.HasAdded, Limit: pageSize}
	for {
		answer, err := a.engine.Ask(ctx, query)
		if err != nil {
			return nil, err
		}
		if answer.Refusal != nil {
			return nil, answer.Refusal
		}
		for i := range answer.Jobs {
			view := &answer.Jobs[i]
			job := addedJob{key: view.Key, spec: view.Added}
			for _, t := range view.Triggers {
				// A trigger with no time left will not run again.
				if t.Added != nil && !t.Next.IsZero() {
					job.triggers = append(job.triggers, t.Added)
				}
			}
			jobs = append(jobs, job)
			query.After = view.Key
		}
		if !answer.More {
			return jobs, nil
		}
	}
}

// deployment is a config with a version of each plugin.
type deployment struct {
	cfg *config.Config
	// schema returns nil for a plugin whose data is not to be checked.
	schema func(plugin string) *data.Schema
}

// misfit is an added job or trigger whose data its plugin rejects.
type misfit struct {
	// name is JOB, or JOB:TRIGGER.
	name, plugin, cause string
}

func (d deployment) misfits(added []addedJob) []misfit {
	if len(added) == 0 {
		return nil
	}
	inFile := make(map[string]*config.Job, len(d.cfg.Jobs))
	for _, job := range d.cfg.Jobs {
		inFile[job.Key] = job
	}
	var misfits []misfit
	for _, item := range added {
		job := inFile[item.key]
		isAdded := job == nil && item.spec != nil
		if isAdded {
			job, _ = d.cfg.CompileJob(item.spec) // A job that the config does not allow has no data to check.
		}
		if job == nil {
			continue
		}
		schema := d.schema(job.Plugin)
		if schema == nil {
			continue
		}
		if isAdded {
			if problems := job.CheckData(schema); len(problems) > 0 {
				misfits = append(misfits, misfit{job.Key, job.Plugin, problems[0].Cause})
				continue
			}
		}
		for _, trigger := range item.triggers {
			if problems := job.CheckAddedTrigger(schema, trigger); len(problems) > 0 {
				misfits = append(misfits, misfit{job.Key + ":" + trigger.Name, job.Plugin, problems[0].Cause})
			}
		}
	}
	return misfits
}

// checkAdded reports the added jobs and triggers that next would break. Those
// that are already broken in active do not count, so that they block no change.
func checkAdded(added []addedJob, active, next deployment) config.Problems {
	misfits := next.misfits(added)
	if len(misfits) == 0 {
		return nil
	}
	known := map[string]bool{}
	for _, m := range active.misfits(added) {
		known[m.name] = true
	}
	var broken []misfit
	for _, m := range misfits {
		if !known[m.name] {
			broken = append(broken, m)
		}
	}
	if len(broken) == 0 {
		return nil
	}
	example := broken[0]
	cause := fmt.Sprintf("the plugin %q would reject the data of %s, which was added at run time: %s", example.plugin, example.name, example.cause)
	if len(broken) > 1 {
		cause += fmt.Sprintf(" (%d added jobs and triggers are affected)", len(broken))
	}
	return config.Problems{{Cause: cause, Remedy: "change or delete what was added through the API, then run `sidereal reload`"}}
}
