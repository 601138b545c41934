package app

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

// upgrades keeps the active config and the active plugin versions compatible.
type upgrades struct {
	// mu is held from the validation of a config or a candidate until its activation.
	// In a cluster its holder must not query the engine, which may be waiting for mu.
	mu sync.Mutex
	// added is the engine's latest list of what was added at run time.
	added atomic.Pointer[[]addedJob]
}

func (u *upgrades) lastAdded() []addedJob {
	if added := u.added.Load(); added != nil {
		return *added
	}
	return nil
}

// pending is what a config is validated with.
type pending struct {
	// candidates are the plugin versions on disk that are not active.
	candidates []*pluginhost.Plugin
	added      []addedJob
	// addedErr is set if the engine did not answer. added is then an older list.
	addedErr error
}

// refreshAdded fills in p.added, and reports whether the list has changed.
func (a *app) refreshAdded(ctx context.Context, p *pending) (changed bool) {
	last := a.upgrades.lastAdded()
	added, err := a.listAdded(ctx)
	if err != nil {
		p.added = last
		p.addedErr = err
		return false
	}
	p.added = added
	a.upgrades.added.Store(&added)
	return !reflect.DeepEqual(added, last)
}

// selection divides the candidates by whether they accept a config's data.
type selection struct {
	accepted []*pluginhost.Plugin
	rejected map[*pluginhost.Plugin]config.Problems
}

func (s selection) accepts(plugin string) bool {
	return slices.ContainsFunc(s.accepted, func(p *pluginhost.Plugin) bool { return p.Name == plugin })
}

// selectPlugins validates each candidate against cfg. A job has one plugin, so
// the result for one candidate does not depend on the others.
func (a *app) selectPlugins(ctx context.Context, cfg *config.Config, p pending) selection {
	s := selection{rejected: map[*pluginhost.Plugin]config.Problems{}}
	for _, candidate := range p.candidates {
		if problems := a.checkCandidate(ctx, cfg, candidate, p); len(problems) > 0 {
			s.rejected[candidate] = problems
		} else {
			s.accepted = append(s.accepted, candidate)
		}
	}
	return s
}

func (a *app) checkCandidate(ctx context.Context, cfg *config.Config, candidate *pluginhost.Plugin, p pending) config.Problems {
	schema, err := schemaOf(candidate)
	if err != nil {
		return config.Problems{{Cause: err.Error()}}
	}
	next := deployment{cfg, func(name string) *data.Schema {
		if name == candidate.Name {
			return schema
		}
		return nil
	}}
	problems := cfg.CheckPlugins(pluginsOf(cfg), next.schema)
	if p.addedErr != nil {
		return append(problems, config.Problem{
			Cause: "the jobs that were added at run time cannot be checked: " + p.addedErr.Error(), Remedy: "the check is repeated automatically",
		})
	}
	return append(problems, checkAdded(p.added, a.activeDeployment(ctx), next)...)
}

// checkData validates cfg's data against the accepted candidates, and against
// the active version of every other plugin.
func (a *app) checkData(ctx context.Context, cfg *config.Config, elsewhere []string, added []addedJob, s selection) config.Problems {
	problems, _ := a.plugins.check(ctx, cfg, elsewhere, s.accepted...) // The host reports broken plugins itself.
	active := a.activeDeployment(ctx)
	next := deployment{cfg, func(name string) *data.Schema {
		if s.accepts(name) {
			return nil // selectPlugins has checked it.
		}
		return active.schema(name)
	}}
	problems = append(problems, checkAdded(added, active, next)...)
	if len(problems) == 0 {
		return nil
	}
	// The edit may be meant for a candidate, so say why that was not used.
	for candidate, causes := range s.rejected {
		problems = append(problems, config.Problem{
			Pos:    causes[0].Pos,
			Cause:  fmt.Sprintf("the new version of the plugin %q cannot be used with this file: %s", candidate.Name, causes[0].Cause),
			Remedy: causes[0].Remedy,
		})
	}
	return problems.Merge(nil)
}

// activeDeployment compiles each schema once, when it is first needed.
func (a *app) activeDeployment(ctx context.Context) deployment {
	cfg := a.setup().Config
	schemas := map[string]*data.Schema{}
	return deployment{cfg, func(name string) *data.Schema {
		schema, known := schemas[name]
		if !known {
			schema, _ = a.plugins.schema(ctx, cfg.PluginDir, name) // The host reports broken plugins itself.
			schemas[name] = schema
		}
		return schema
	}}
}

// recordRejections has status and the log show the candidates that s rejects.
func (a *app) recordRejections(s selection) {
	for candidate, problems := range s.rejected {
		a.plugins.Reject(candidate, fmt.Errorf("it is not compatible with the active config: %w", problems))
	}
}

// replacePlugins activates each candidate that is compatible with the active config.
// It returns the error of a query to the engine that has failed.
func (a *app) replacePlugins(ctx context.Context) error {
	cfg := a.setup().Config
	p := pending{candidates: a.plugins.Candidates(ctx, cfg.PluginDir)}
	if len(p.candidates) == 0 {
		return nil
	}
	if a.refreshAdded(ctx, &p) {
		a.retryRejected()
	}
	a.upgrades.mu.Lock()
	defer a.upgrades.mu.Unlock()
	if ctx.Err() != nil || a.setup().Config != cfg {
		return nil // choose has asked for another pass.
	}
	s := a.selectPlugins(ctx, cfg, p)
	a.plugins.Activate(s.accepted...)
	a.recordRejections(s)
	return p.addedErr
}
