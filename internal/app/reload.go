package app

import (
	"cmp"
	"context"

	"github.com/sidereal-scheduler/sidereal/config"
)

// reload applies a config file. It also activates each new plugin version (candidate) that accepts
// the job data in the file. It returns the result for each candidate. If the file has problems, reload
// rejects the file instead. The requested argument is true if a caller of the API is waiting for the result.
func (a *app) reload(ctx context.Context, file loadedFile, requested bool) candidateResults {
	pluginDir := cmp.Or(file.cfg, a.activeConfig()).PluginDir
	restartScripts := a.reloads.restartScripts.Swap(false)
	if restartScripts {
		a.plugins.Reload(ctx, pluginDir)
	}
	a.reloads.pluginsChanged.Store(false)
	var inputs validationInputs
	if file.cfg != nil {
		inputs = a.validationInputsFor(ctx, file.cfg)
	}
	results, problems := a.applyIfValid(ctx, file, inputs, requested)
	if len(problems) == 0 || ctx.Err() != nil {
		return results
	}
	a.rejectFile(file.cfg, problems, "the active config is unchanged")
	if a.reloads.pluginsChanged.Load() {
		a.reloads.retryFile.notify() // The file may be valid with the new plugins.
	}
	if restartScripts {
		_ = a.replacePlugins(ctx) // After a failure, the reload's result lists the plugin as rejected.
	}
	a.reloads.checkCandidates.notify()
	return candidateResults{}
}

// applyIfValid validates a config file and applies it. If the file has problems, it only returns them.
func (a *app) applyIfValid(ctx context.Context, file loadedFile, inputs validationInputs, requested bool) (candidateResults, config.Problems) {
	// A node of a cluster takes the lock later, in prepareRevision.
	if a.cluster == nil {
		a.reloads.activationMu.Lock()
		defer a.reloads.activationMu.Unlock()
	}
	cfg := file.cfg
	results := a.checkCandidates(ctx, cfg, inputs)
	if problems := a.validate(ctx, file, inputs.added, results); len(problems) > 0 || ctx.Err() != nil {
		return candidateResults{}, problems
	}
	a.withheld.rejectedAtStart.Store(nil)
	a.setLocal(cfg)
	a.updateAPI(ctx)
	// Save the config before activating it, so that the active config is never lost in a crash.
	a.guard.saveLastGood(file.src)
	a.rejectCandidates(results)
	if a.cluster != nil {
		a.cluster.publishLocalConfig(file.src, requested)
	} else {
		a.setActive(cfg)
		a.worker.SetConfig(cfg, results.accepted...)
		a.engine.Apply(cfg)
		// This must come after Apply, so that the core knows a watch trigger before it gets that trigger's files.
		a.watchTriggers.setConfig(cfg)
	}
	a.waitFor.setConfig(cfg)
	return results, nil
}

// validate returns every problem that prevents a file from being applied.
func (a *app) validate(ctx context.Context, file loadedFile, added []addedJob, candidates candidateResults) config.Problems {
	syntaxProblems := problemsOf(file.err)
	cfg := file.cfg
	if cfg == nil {
		return syntaxProblems
	}
	problems := a.checkData(ctx, cfg, a.pluginsOnOtherNodes(cfg), added, candidates)
	if current := a.localConfig(); current != nil && file.err == nil {
		problems = append(problems, cfg.NeedsRestart(current)...)
		problems = append(problems, cfg.RefusalsSince(current)...)
		problems = append(problems, a.checkEdit(ctx, cfg)...)
	}
	return syntaxProblems.Merge(problems)
}
