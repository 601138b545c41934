package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

// A plugin's full name is the value of a job's plugin key. It is NAME/TYPE for a plugin that has job types, and
// otherwise NAME. The plugin host loads plugins by NAME. Validation and the choice of a node use full names.

// activeSchema returns the schema for a full name, from the plugin's active version.
func activeSchema(ctx context.Context, host *pluginhost.Host, dir, fullName string) (*data.Schema, error) {
	name, _ := config.SplitPlugin(fullName)
	plugin, err := host.Describe(ctx, dir, name)
	if err != nil {
		return nil, err
	}
	return compileSchema(plugin, fullName)
}

func compileSchema(plugin *pluginhost.Plugin, fullName string) (*data.Schema, error) {
	_, jobType := config.SplitPlugin(fullName)
	text, err := plugin.Schema(jobType)
	if err != nil {
		return nil, err
	}
	schema, err := data.CompileSchema(text)
	if err != nil {
		return nil, fmt.Errorf("the plugin %q has an invalid schema: %w", fullName, err)
	}
	return schema, nil
}

// compileSchemas returns all of a plugin's schemas, by full name.
func compileSchemas(plugin *pluginhost.Plugin) (map[string]*data.Schema, error) {
	schemas := map[string]*data.Schema{}
	for _, fullName := range plugin.FullNames() {
		schema, err := compileSchema(plugin, fullName)
		if err != nil {
			return nil, err
		}
		schemas[fullName] = schema
	}
	return schemas, nil
}

// PluginSchemas returns the schemas of a plugin's active version, by full name.
func PluginSchemas(ctx context.Context, host *pluginhost.Host, dir, name string) (map[string]*data.Schema, error) {
	plugin, err := host.Describe(ctx, dir, name)
	if err != nil {
		return nil, err
	}
	return compileSchemas(plugin)
}

// DescribePlugin returns an entry for each of a plugin's full names, or one entry with an error if the plugin is broken.
func DescribePlugin(ctx context.Context, host *pluginhost.Host, dir, name string) (entries []client.Plugin) {
	builtin := host.UsesBuiltin(dir, name)
	plugin, err := host.Describe(ctx, dir, name)
	if err == nil {
		_, err = compileSchemas(plugin)
	}
	if err != nil {
		return []client.Plugin{{Name: name, Builtin: builtin, Error: err.Error()}}
	}
	for _, fullName := range plugin.FullNames() {
		_, jobType := config.SplitPlugin(fullName)
		entries = append(entries, client.Plugin{Name: fullName, Builtin: builtin, Version: plugin.Version, Schema: plugin.Schemas[jobType]})
	}
	return entries
}

// fullNames returns the full names of the named plugins. versions has the loaded plugins. The job types of any
// other plugin are not known, so it is assumed to have those that cfg uses.
func fullNames(names []string, versions map[string]*pluginhost.Plugin, cfg *config.Config) []string {
	all := []string{}
	var notLoaded []string
	for _, name := range names {
		if plugin := versions[name]; plugin != nil {
			all = append(all, plugin.FullNames()...)
		} else {
			notLoaded = append(notLoaded, name)
		}
	}
	for _, fullName := range append(pluginsUsedBy(cfg), cfg.API.Plugins...) {
		if name, _ := config.SplitPlugin(fullName); slices.Contains(notLoaded, name) {
			all = append(all, fullName)
		}
	}
	all = append(all, notLoaded...)
	slices.Sort(all)
	return slices.Compact(all)
}

// checkRemovedTypes reports an added job whose job type the active version of a plugin has, and the candidate lacks.
func checkRemovedTypes(cfg *config.Config, added []addedJob, removed []string) config.Problems {
	if len(removed) == 0 {
		return nil
	}
	for _, item := range added {
		if item.spec == nil {
			continue
		}
		if job, err := cfg.CompileJob(item.spec); err == nil && slices.Contains(removed, job.Plugin) {
			return config.Problems{{
				Cause:  fmt.Sprintf("it does not serve %s, which the added job %s uses", job.Plugin, job.Key),
				Remedy: "change or delete that job through the API, then run `sidereal reload`",
			}}
		}
	}
	return nil
}
