package app

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/server"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

// configs holds the node's local and active configs. See the package comment.
type configs struct {
	local atomic.Pointer[config.Config]
	// state has the active config and, if the file was rejected, the rejection. Writers hold mu.
	state atomic.Pointer[server.ConfigState]
	mu    sync.Mutex
}

// loadedFile is the result of config.Load. If the file has errors, cfg is the part that could be read, or nil.
type loadedFile struct {
	cfg *config.Config
	src *config.Source
	err error
}

// localConfig and activeConfig return nil until chooseStartConfig has set them.
func (a *app) localConfig() *config.Config  { return a.configs.local.Load() }
func (a *app) activeConfig() *config.Config { return a.configState().Config }

func (a *app) configState() server.ConfigState {
	if state := a.configs.state.Load(); state != nil {
		return *state
	}
	return server.ConfigState{Path: a.opts.ConfigPath}
}

func (a *app) updateConfigState(update func(*server.ConfigState)) {
	a.configs.mu.Lock()
	defer a.configs.mu.Unlock()
	state := a.configState()
	update(&state)
	a.configs.state.Store(&state)
}

// chooseStartConfig sets and returns the config to start with. It uses the file if the file is
// valid, and otherwise the last good config. If there is no last good config either, it uses the
// invalid file only to connect to the cluster, which then supplies the config.
func (a *app) chooseStartConfig(ctx context.Context, file loadedFile) (*config.Config, error) {
	problems := a.validate(ctx, file, nil, candidateResults{})
	if len(problems) == 0 {
		a.setLocal(file.cfg)
		a.setActive(file.cfg)
		return file.cfg, nil
	}
	a.withheld.rejectedAtStart.Store(file.cfg)
	fallback, lastGood := a.state.loadLastGood(file.src)
	if fallback == nil && identifiesCluster(file.cfg) {
		fallback = file.cfg
	}
	if fallback == nil {
		return nil, a.failStart(problems)
	}
	a.setLocal(fallback)
	a.setActive(fallback)
	if fallback.Store.Type == config.StorePostgres {
		a.rejectFile(file.cfg, problems, "using the cluster's config until the file is fixed")
	} else {
		a.rejectFile(file.cfg, problems, "using the last good config until the file is fixed")
		a.warnOfUnusedOverrides(file.src, lastGood)
	}
	return fallback, nil
}

// warnOfUnusedOverrides names the variables for which the last good config has other values than this start asked for.
func (a *app) warnOfUnusedOverrides(rejected, lastGood *config.Source) {
	var differences []string
	for _, name := range rejected.DifferentVars(lastGood) {
		differences = append(differences, fmt.Sprintf("%s is %q and not %q", name, lastGood.Vars[name].Value, rejected.Vars[name].Value))
	}
	if len(differences) > 0 {
		a.publish(event.Event{Kind: event.SchedulerWarning, Note: "the last good config keeps its own variables, so " + strings.Join(differences, ", ")})
	}
}

// previousConfig returns the last good config, if the file has been edited since that was saved. It returns nil for a
// large file, because parsing a second config would delay the start.
func (a *app) previousConfig(file loadedFile) *config.Config {
	const maxJobs = 10_000
	if len(file.cfg.Jobs) > maxJobs {
		return nil
	}
	src := a.state.readLastGood(file.src)
	if src == nil || src.Digest() == file.src.Digest() {
		return nil
	}
	cfg, err := config.Parse(src)
	if err != nil {
		return nil
	}
	return cfg
}

// failStart logs the config problems in err, if there are any, and returns err.
func (a *app) failStart(err error) error {
	if problems := problemsOf(err); problems != nil {
		a.rejectFile(nil, problems, "there is no good config to start with")
	}
	return err
}

// rejectFile records and logs a file's problems. The partial argument is the part of the config that
// could be read, or nil.
func (a *app) rejectFile(partial *config.Config, problems config.Problems, consequence string) {
	a.updateConfigState(func(state *server.ConfigState) {
		since := time.Now()
		if state.Rejected != nil {
			since = state.Rejected.Since
		}
		state.Rejected = &why.RejectedConfig{Since: since, Problems: problems, Config: partial}
	})
	a.publish(event.Event{
		Kind: event.ConfigRejected, Error: problems.Error(), Count: int64(len(problems)),
		Note: fmt.Sprintf("%s is rejected; %s", a.opts.ConfigPath, consequence),
	})
}

// setLocal sets the local config, and clears any earlier rejection.
func (a *app) setLocal(cfg *config.Config) {
	a.configs.local.Store(cfg)
	a.updateWithheld()
	a.updateConfigState(func(state *server.ConfigState) {
		if state.Rejected != nil {
			a.engine.EndRejection("")
		}
		state.Rejected = nil
	})
}

// setActive sets the active config. The caller must also give cfg to the worker and the engine.
func (a *app) setActive(cfg *config.Config) {
	old := a.activeConfig()
	a.updateConfigState(func(state *server.ConfigState) {
		state.Config = cfg
		state.LoadedAt = time.Now()
	})
	a.updateWithheld()
	a.warnOfUnsetVariables(cfg, old)
	a.reportJobErrors(cfg)
	a.reloads.checkCandidates.notify()
	if old != nil && old.PluginDir != cfg.PluginDir {
		a.reloads.pluginDirChanged.notify()
	}
}
