package app

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// addedJob is a job that was added at run time, or a job from the file that has added triggers.
type addedJob struct {
	key string
	// spec is nil for a job in the file.
	spec     *config.JobSpec
	triggers []*config.TriggerSpec
}

// listAdded asks the engine which of the selected jobs were added at run time or have added triggers. It returns the
// specs of those added jobs and triggers.
func (a *app) listAdded(ctx context.Context, selection jobSelection) (jobs []addedJob, err error) {
	const pageTimeout = 10 * time.Second
	err = selection.each(ctx, a.engine, model.HasAdded, pageTimeout, func(view *model.JobView) error {
		job := addedJob{key: view.Key, spec: view.Added}
		for _, t := range view.Triggers {
			// A trigger without a next time will not run again.
			if t.Added != nil && !t.Next.IsZero() {
				job.triggers = append(job.triggers, t.Added)
			}
		}
		jobs = append(jobs, job)
		return nil
	})
	return jobs, err
}

// lastAdded returns the list from the last successful refreshAdded.
func (a *app) lastAdded() []addedJob {
	if added := a.reloads.added.Load(); added != nil {
		return *added
	}
	return nil
}

// refreshAdded asks the engine for the added jobs and stores them in inputs.added. It reports
// whether the list has changed. If the query fails, it stores the previous list and the error.
func (a *app) refreshAdded(ctx context.Context, inputs *validationInputs) (changed bool) {
	last := a.lastAdded()
	added, err := a.listAdded(ctx, allJobs)
	if err != nil {
		inputs.added = last
		inputs.addedErr = err
		return false
	}
	inputs.added = added
	a.reloads.added.Store(&added)
	return !reflect.DeepEqual(added, last)
}

// validationInputsFor collects what an edited config must be compatible with.
func (a *app) validationInputsFor(ctx context.Context, cfg *config.Config) validationInputs {
	inputs := validationInputs{candidates: a.plugins.Candidates(ctx, cfg.PluginDir)}
	if len(inputs.candidates) == 0 {
		// If the query fails, checkEdit warns that the edit could not be checked.
		inputs.added, inputs.addedErr = a.listAdded(ctx, affectedJobs(a.activeConfig(), cfg))
		return inputs
	}
	// A new plugin version could reject the data of any added job.
	addedChanged := a.refreshAdded(ctx, &inputs)
	if addedChanged && a.cluster != nil {
		a.engine.RetryRevision()
	}
	return inputs
}

// deployment is a config with one version of each plugin.
type deployment struct {
	cfg *config.Config
	// schema returns a plugin's schema, or nil to skip the check of that plugin's data.
	schema func(plugin string) *data.Schema
}

// invalidData is an added job or trigger whose data its plugin rejects.
type invalidData struct {
	// name is JOB, or JOB:TRIGGER.
	name, plugin, cause string
}

func (d deployment) findInvalidData(added []addedJob) []invalidData {
	var invalid []invalidData
	for _, item := range added {
		job := d.cfg.Job(item.key)
		isAdded := job == nil && item.spec != nil
		if isAdded {
			job, _ = d.cfg.CompileJob(item.spec) // checkEdit reports a job that does not compile.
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
				invalid = append(invalid, invalidData{job.Key, job.Plugin, problems[0].Cause})
				continue
			}
		}
		for _, trigger := range item.triggers {
			if problems := job.CheckAddedTrigger(schema, trigger); len(problems) > 0 {
				invalid = append(invalid, invalidData{job.Key + ":" + trigger.Name, job.Plugin, problems[0].Cause})
			}
		}
	}
	return invalid
}

// checkAddedData reports the added jobs and triggers whose data is invalid in the next deployment.
// It ignores data that is already invalid in the active deployment, which would otherwise block
// every change.
func checkAddedData(added []addedJob, active, next deployment) config.Problems {
	invalid := next.findInvalidData(added)
	if len(invalid) == 0 {
		return nil
	}
	alreadyInvalid := map[string]bool{}
	for _, item := range active.findInvalidData(added) {
		alreadyInvalid[item.name] = true
	}
	invalid = slices.DeleteFunc(invalid, func(item invalidData) bool { return alreadyInvalid[item.name] })
	if len(invalid) == 0 {
		return nil
	}
	example := invalid[0]
	cause := fmt.Sprintf("the plugin %q would reject the data of %s, which was added at run time: %s", example.plugin, example.name, example.cause)
	if len(invalid) > 1 {
		cause += fmt.Sprintf(" (%d added jobs and triggers are affected)", len(invalid))
	}
	return config.Problems{{Cause: cause, Remedy: "change or delete what was added through the API, then run `sidereal reload`"}}
}
