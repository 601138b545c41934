package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

const (
	// recheckInterval is how often a rejected candidate (a plugin version that is not active yet) is
	// validated again. The added job that caused the rejection may have been deleted in the meantime.
	recheckInterval = time.Minute
	// queryRetryInterval replaces recheckInterval while the engine does not answer queries.
	queryRetryInterval = 2 * time.Second
)

// validationInputs are the plugin versions and added jobs that a config must be compatible with.
type validationInputs struct {
	// candidates are the plugin versions on disk that are not active.
	candidates []*pluginhost.Plugin
	added      []addedJob
	// addedErr is set if the engine did not answer. The added field may then be outdated or incomplete.
	addedErr error
}

// candidateResults divides the candidates by whether they accept a config's data.
type candidateResults struct {
	accepted []*pluginhost.Plugin
	rejected map[*pluginhost.Plugin]config.Problems
}

// isAccepted takes a plugin's name or full name.
func (r candidateResults) isAccepted(fullName string) bool {
	plugin, _ := config.SplitPlugin(fullName)
	return slices.ContainsFunc(r.accepted, func(p *pluginhost.Plugin) bool { return p.Name == plugin })
}

// validateCandidates calls replacePlugins periodically, and whenever the config or a plugin file
// changes, until ctx ends.
func (a *app) validateCandidates(ctx context.Context) {
	interval := recheckInterval
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.reloads.checkCandidates:
		case <-time.After(interval):
		}
		if err := a.replacePlugins(ctx); err != nil {
			interval = queryRetryInterval
		} else if interval == queryRetryInterval {
			// The engine responds again. A config may have been rejected only because a query failed.
			interval = recheckInterval
			a.retryRejectedConfig()
		}
	}
}

// replacePlugins activates each candidate that is compatible with the active config.
// It returns an error if the engine did not answer.
func (a *app) replacePlugins(ctx context.Context) error {
	cfg := a.activeConfig()
	inputs := validationInputs{candidates: a.plugins.Candidates(ctx, cfg.PluginDir)}
	if len(inputs.candidates) == 0 {
		return nil
	}
	if addedChanged := a.refreshAdded(ctx, cfg, &inputs); addedChanged {
		a.retryRejectedConfig()
	}
	a.reloads.activationMu.Lock()
	defer a.reloads.activationMu.Unlock()
	if ctx.Err() != nil || a.activeConfig() != cfg {
		return nil // setActive has requested another check.
	}
	results := a.checkCandidates(ctx, cfg, inputs)
	a.plugins.Activate(results.accepted...)
	a.rejectCandidates(results)
	if a.cluster != nil {
		a.cluster.refreshPlugins() // A new version may have other job types.
	}
	return inputs.addedErr
}

// checkCandidates validates each candidate against cfg. A job has one plugin, so
// the result for one candidate does not depend on the others.
func (a *app) checkCandidates(ctx context.Context, cfg *config.Config, inputs validationInputs) candidateResults {
	results := candidateResults{rejected: map[*pluginhost.Plugin]config.Problems{}}
	for _, candidate := range inputs.candidates {
		if problems := a.checkCandidate(ctx, cfg, candidate, inputs); len(problems) > 0 {
			results.rejected[candidate] = problems
		} else {
			results.accepted = append(results.accepted, candidate)
		}
	}
	return results
}

func (a *app) checkCandidate(ctx context.Context, cfg *config.Config, candidate *pluginhost.Plugin, inputs validationInputs) config.Problems {
	schemas, err := compileSchemas(candidate)
	if err != nil {
		return config.Problems{{Cause: err.Error()}}
	}
	next := deployment{cfg, func(fullName string) *data.Schema { return schemas[fullName] }}
	// The candidate may lack a job type that the active version lacks too, because another node may have that type.
	removed := slices.DeleteFunc(a.plugins.Active()[candidate.Name].FullNames(), func(fullName string) bool { return schemas[fullName] != nil })
	available := slices.DeleteFunc(pluginsUsedBy(cfg), func(fullName string) bool { return slices.Contains(removed, fullName) })
	problems := cfg.CheckPlugins(append(available, candidate.FullNames()...), next.schema)
	problems = append(problems, checkRemovedTypes(cfg, inputs.added, removed)...)
	if inputs.addedErr != nil {
		return append(problems, config.Problem{
			Cause:  "the jobs that were added at run time cannot be checked: " + inputs.addedErr.Error(),
			Remedy: "the check is repeated automatically",
		})
	}
	return append(problems, checkAddedData(inputs.added, a.activeDeployment(ctx), next)...)
}

// checkData validates the data of cfg and of the added jobs against the active plugin versions. It
// skips each plugin that has an accepted candidate. remotePlugins names the plugins on other nodes,
// which cfg may also use.
func (a *app) checkData(ctx context.Context, cfg *config.Config, remotePlugins []string, added []addedJob, candidates candidateResults) config.Problems {
	problems, _ := checkFileData(ctx, a.plugins, cfg, remotePlugins, candidates) // The host reports broken plugins itself.
	active := a.activeDeployment(ctx)
	next := deployment{cfg, func(name string) *data.Schema {
		if candidates.isAccepted(name) {
			return nil // checkCandidates has checked this plugin's data.
		}
		return active.schema(name)
	}}
	problems = append(problems, checkAddedData(added, active, next)...)
	if len(problems) == 0 {
		return nil
	}
	// The edit may have been written for a new plugin version, so report why that version was rejected.
	for candidate, causes := range candidates.rejected {
		problems = append(problems, config.Problem{
			Pos:    causes[0].Pos,
			Cause:  fmt.Sprintf("the new version of the plugin %q cannot be used with this file: %s", candidate.Name, causes[0].Cause),
			Remedy: causes[0].Remedy,
		})
	}
	return problems.Merge(nil)
}

// activeDeployment returns the active config and plugins. It compiles each schema when it is first needed.
func (a *app) activeDeployment(ctx context.Context) deployment {
	cfg := a.activeConfig()
	schemas := map[string]*data.Schema{}
	return deployment{cfg, func(name string) *data.Schema {
		schema, cached := schemas[name]
		if !cached {
			schema, _ = activeSchema(ctx, a.plugins, cfg.PluginDir, name) // The host reports broken plugins itself.
			schemas[name] = schema
		}
		return schema
	}}
}

// rejectCandidates tells the plugin host which candidates were rejected. The host reports them in
// the log and in the status.
func (a *app) rejectCandidates(results candidateResults) {
	for candidate, problems := range results.rejected {
		a.plugins.Reject(candidate, fmt.Errorf("it is not compatible with the active config: %w", problems))
	}
}
