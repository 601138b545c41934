package app

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
)

// Check loads a config, and starts the plugins that the config uses in order to validate the jobs' data.
// It writes no state and needs no secret. The error is a config.Problems that lists every problem found.
func Check(ctx context.Context, path string) (*config.Config, error) {
	cfg, _, err := config.Load(path)
	return cfg, checkWithTemporaryHost(ctx, cfg, err)
}

// checkWithTemporaryHost validates cfg's job data with a temporary plugin host. It returns the
// problems that it finds, together with the problems in loadErr, the error from config.Load.
func checkWithTemporaryHost(ctx context.Context, cfg *config.Config, loadErr error) error {
	if cfg == nil {
		return loadErr
	}
	dir, err := os.MkdirTemp("", "sidereal-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	host, err := pluginhost.New(pluginhost.Options{CopyDir: dir, Builtins: builtin.Names(), Withheld: config.WithheldNames(cfg)})
	if err != nil {
		return err
	}
	defer host.Close()
	problems, brokenPlugins := checkFileData(ctx, host, cfg, nil, candidateResults{})
	return problemsOf(loadErr).Merge(cfg.Refusals()).Merge(problems).Merge(brokenPlugins).Err()
}

// checkFileData loads the plugins that cfg uses, and validates its jobs' data against their schemas.
// It skips a plugin if candidates shows that a new version of that plugin has already accepted the data.
// remotePlugins names the plugins on other nodes. A job may use one of those plugins, but the job's
// data is checked only if this node also has the plugin.
//
// A plugin that exists but does not start is returned in brokenPlugins. That plugin's jobs will
// fail, but the config is not rejected because of it.
func checkFileData(ctx context.Context, host *pluginhost.Host, cfg *config.Config, remotePlugins []string, candidates candidateResults) (problems, brokenPlugins config.Problems) {
	type usedPlugin struct {
		firstJob *config.Job
		schemas  map[string]*data.Schema
		err      error
	}
	names := host.Names(cfg.PluginDir)
	used := map[string]*usedPlugin{}
	var loads sync.WaitGroup
	for _, job := range cfg.Jobs {
		name, _ := config.SplitPlugin(job.Plugin)
		if used[name] != nil || !slices.Contains(names, name) {
			continue
		}
		p := &usedPlugin{firstJob: job}
		used[name] = p
		if !candidates.isAccepted(name) {
			loads.Go(func() { p.schemas, p.err = PluginSchemas(ctx, host, cfg.PluginDir, name) })
		}
	}
	loads.Wait()
	for _, p := range used {
		if p.err != nil {
			brokenPlugins = append(brokenPlugins, config.Problem{Pos: p.firstJob.PluginPos, Cause: p.err.Error(), Remedy: "its jobs fail until it is fixed"})
		}
	}
	versions := host.Active()
	for _, p := range candidates.accepted {
		versions[p.Name] = p
	}
	problems = cfg.CheckPlugins(append(fullNames(names, versions, cfg), remotePlugins...), func(fullName string) *data.Schema {
		name, _ := config.SplitPlugin(fullName)
		if p := used[name]; p != nil {
			return p.schemas[fullName]
		}
		return nil
	})
	return problems, brokenPlugins.Merge(nil)
}

// problemsOf extracts the config.Problems from err, or returns nil. Every error from package config has that type.
func problemsOf(err error) config.Problems {
	problems, _ := errors.AsType[config.Problems](err)
	return problems
}
