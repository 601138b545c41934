package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
)

// plugins is a host that can judge a config.
type plugins struct {
	*pluginhost.Host
	health *pluginHealth
}

func openPlugins(copyDir string, opts pluginhost.Options) (*plugins, error) {
	opts.CopyDir, opts.Builtins = copyDir, builtin.Names()
	h, err := pluginhost.New(opts)
	return &plugins{Host: h, health: newPluginHealth()}, err
}

// check starts the plugins that a config uses, and checks its data against
// their schemas. One that is there and will not start is broken: that harms its
// own jobs, and is no fault of the config. Those elsewhere are on other nodes.
// It skips the plugins that have a replacement, which the caller has checked.
func (p *plugins) check(ctx context.Context, cfg *config.Config, elsewhere []string, replacements ...*pluginhost.Plugin) (faults, broken config.Problems) {
	type described struct {
		schema *data.Schema
		err    error
		user   *config.Job
	}
	names, used := p.Names(cfg.PluginDir), map[string]*described{}
	var starts sync.WaitGroup
	for _, job := range cfg.Jobs {
		if used[job.Plugin] != nil || !slices.Contains(names, job.Plugin) {
			continue
		}
		d := &described{user: job}
		used[job.Plugin] = d
		if !slices.ContainsFunc(replacements, func(r *pluginhost.Plugin) bool { return r.Name == job.Plugin }) {
			starts.Go(func() { d.schema, d.err = p.schema(ctx, cfg.PluginDir, job.Plugin) })
		}
	}
	starts.Wait()
	for _, d := range used {
		if d.err != nil {
			broken = append(broken, config.Problem{Pos: d.user.PluginPos, Cause: d.err.Error(), Remedy: "its jobs fail until it is mended"})
		}
	}
	return cfg.CheckPlugins(append(names, elsewhere...), func(name string) *data.Schema {
		if d := used[name]; d != nil {
			return d.schema
		}
		return nil
	}), broken.Merge(nil)
}

// schema returns the schema of a plugin's active version.
func (p *plugins) schema(ctx context.Context, dir, name string) (*data.Schema, error) {
	plugin, err := p.Describe(ctx, dir, name)
	if err != nil {
		return nil, err
	}
	return schemaOf(plugin)
}

// pluginsOf lists the plugins that a config uses.
func pluginsOf(cfg *config.Config) (names []string) {
	for _, job := range cfg.Jobs {
		if !slices.Contains(names, job.Plugin) {
			names = append(names, job.Plugin)
		}
	}
	return names
}

func schemaOf(plugin *pluginhost.Plugin) (*data.Schema, error) {
	schema, err := data.CompileSchema(plugin.Schema)
	if err != nil {
		return nil, fmt.Errorf("the plugin %q describes its data wrongly: %w", plugin.Name, err)
	}
	return schema, nil
}

// Check loads a config, and starts its plugins to check their data. It writes
// no state and needs no secret. Its error is config.Problems, all at once.
func Check(ctx context.Context, path string) (*config.Config, error) {
	cfg, _, err := config.Load(path)
	return cfg, checkWithPlugins(ctx, cfg, err)
}

// checkWithPlugins adds what a passing host finds to the result of a load.
func checkWithPlugins(ctx context.Context, cfg *config.Config, loadErr error) error {
	if cfg == nil {
		return loadErr
	}
	dir, err := os.MkdirTemp("", "sidereal-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	p, err := openPlugins(dir, pluginhost.Options{Withheld: config.WithheldNames(cfg)})
	if err != nil {
		return err
	}
	defer p.Close()
	faults, broken := p.check(ctx, cfg, nil)
	return problemsOf(loadErr).Merge(cfg.Refusals()).Merge(faults).Merge(broken).Err()
}

// problemsOf returns the problems in an error from the config package, which has no other kind.
func problemsOf(err error) config.Problems {
	problems, _ := errors.AsType[config.Problems](err)
	return problems
}
