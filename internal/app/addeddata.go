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
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

// addedJob is a job that was added at run time, or a job from the file that has added triggers.
type addedJob struct {
	key string
	// spec is nil for a job in the file.
	spec *config.JobSpec
	// triggers are those in memory. paged are the paged triggers whose data may become invalid, and hasMorePaged means
	// that other paged triggers were not checked.
	triggers, paged []*config.TriggerSpec
	hasMorePaged    bool
}

// definition returns the job's definition with cfg, or nil. checkEdit reports an added job that does not compile.
func (j *addedJob) definition(cfg *config.Config) *config.Job {
	job := cfg.Job(j.key)
	if job == nil && j.spec != nil {
		job, _ = cfg.CompileJob(j.spec)
	}
	return job
}

// sameSpecs ignores the paged triggers, because their selection depends on the config that was being validated.
func sameSpecs(a, b addedJob) bool {
	return a.key == b.key && reflect.DeepEqual(a.spec, b.spec) && reflect.DeepEqual(a.triggers, b.triggers)
}

// listAdded asks the engine which of the selected jobs were added at run time or have added triggers. It returns the
// specs that have to be validated with cfg and the candidates.
func (a *app) listAdded(ctx context.Context, selection jobSelection, cfg *config.Config, candidates []*pluginhost.Plugin) (jobs []addedJob, err error) {
	const pageTimeout = 10 * time.Second
	paged := pagedDataCheck{app: a, active: a.activeDeployment(ctx), next: cfg, candidates: candidates}
	err = selection.each(ctx, a.engine, model.HasAdded, pageTimeout, func(view *model.JobView) error {
		job := addedJob{key: view.Key, spec: view.Added}
		for _, t := range view.Triggers {
			// A trigger without a next time will not run again.
			if t.Added != nil && !t.Next.IsZero() {
				job.triggers = append(job.triggers, t.Added)
			}
		}
		err := paged.addPagedTriggers(ctx, view, &job)
		jobs = append(jobs, job)
		return err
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
func (a *app) refreshAdded(ctx context.Context, cfg *config.Config, inputs *validationInputs) (changed bool) {
	last := a.lastAdded()
	added, err := a.listAdded(ctx, allJobs, cfg, inputs.candidates)
	if err != nil {
		inputs.added = last
		inputs.addedErr = err
		return false
	}
	inputs.added = added
	a.reloads.added.Store(&added)
	return !slices.EqualFunc(added, last, sameSpecs)
}

// validationInputsFor collects what an edited config must be compatible with.
func (a *app) validationInputsFor(ctx context.Context, cfg *config.Config) validationInputs {
	inputs := validationInputs{candidates: a.plugins.Candidates(ctx, cfg.PluginDir)}
	if len(inputs.candidates) == 0 {
		// If the query fails, checkEdit warns that the edit could not be checked.
		inputs.added, inputs.addedErr = a.listAdded(ctx, affectedJobs(a.activeConfig(), cfg), cfg, nil)
		return inputs
	}
	// A new plugin version could reject the data of any added job.
	addedChanged := a.refreshAdded(ctx, cfg, &inputs)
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
		job := item.definition(d.cfg)
		if job == nil {
			continue
		}
		schema := d.schema(job.Plugin)
		if schema == nil {
			continue
		}
		if isAdded := d.cfg.Job(item.key) == nil; isAdded {
			if problems := job.CheckData(schema); len(problems) > 0 {
				invalid = append(invalid, invalidData{job.Key, job.Plugin, problems[0].Cause})
				continue
			}
		}
		for _, trigger := range slices.Concat(item.triggers, item.paged) {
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
		isLowerBound := slices.ContainsFunc(added, func(item addedJob) bool { return item.hasMorePaged })
		cause += fmt.Sprintf(" (%s added jobs and triggers are affected)", formatCount(len(invalid), isLowerBound))
	}
	return config.Problems{{Cause: cause, Remedy: "change or delete what was added through the API, then run `sidereal reload`"}}
}
