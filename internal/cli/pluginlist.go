package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/app"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

// listedPlugin is one line of plugin list --json.
type listedPlugin struct {
	Plugin   string          `json:"plugin"`
	Builtin  bool            `json:"builtin"`
	Version  string          `json:"version,omitempty"`
	Keys     []string        `json:"keys,omitempty"`
	Required []string        `json:"required,omitempty"`
	Schema   json.RawMessage `json:"schema,omitempty"`
	Error    string          `json:"error,omitempty"`
}

func newPluginList(c *console) *cobra.Command {
	var path string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the plugins, with their versions and data keys",
		Long: `List the built-in plugins, and those in the config's plugin folder. A star marks a
required key. A plugin with job types has a line for each type. Each plugin is
started so that it can describe itself, but no job runs. The command exits with 1
if a plugin fails to start.`,
		Example: `  sidereal plugin list
  sidereal plugin list -f deploy/jobs.yaml --json`,
		Args:              expectArgs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, withheld, err := pluginSettings(path)
			if err != nil {
				return err
			}
			return withHost(cmd.Context(), withheld, func(ctx context.Context, h *pluginhost.Host) error {
				names := h.Names(dir)
				plugins := make([][]listedPlugin, len(names))
				var starts sync.WaitGroup
				for i, name := range names {
					starts.Go(func() { plugins[i] = listPlugin(ctx, h, dir, name) })
				}
				starts.Wait()
				return c.printPlugins(slices.Concat(plugins...), asJSON)
			})
		},
	}
	configFlag(cmd, &path)
	jsonFlag(cmd, &asJSON)
	return cmd
}

// pluginSettings returns a config's plugin folder and withheld variables. It
// ignores errors in jobs, because the list may be needed to fix them.
func pluginSettings(path string) (dir string, withheld []string, err error) {
	if _, err := os.Stat(path); path == defaultConfigPath && errors.Is(err, fs.ErrNotExist) {
		return "plugins", nil, nil
	}
	cfg, _, err := config.Load(path)
	if cfg == nil {
		return "", nil, err
	}
	return cfg.PluginDir, config.WithheldNames(cfg), nil
}

// listPlugin returns a line for each of the plugin's job types, or one line if it has none.
func listPlugin(ctx context.Context, h *pluginhost.Host, dir, name string) (lines []listedPlugin) {
	for _, p := range app.DescribePlugin(ctx, h, dir, name) {
		listed := listedPlugin{Plugin: p.Name, Builtin: p.Builtin, Version: p.Version, Schema: p.Schema, Error: p.Error}
		listed.Keys, listed.Required = dataKeys(p.Schema)
		lines = append(lines, listed)
	}
	return lines
}

func dataKeys(schema []byte) (keys, required []string) {
	type object struct {
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required"`
	}
	var root struct {
		object
		Ref  string            `json:"$ref"`
		Defs map[string]object `json:"$defs"`
	}
	_ = json.Unmarshal(schema, &root) // This fails for a subschema that is just true or false, which has no keys.
	// The schema of a recursive type is a reference.
	if target, ok := root.Defs[strings.TrimPrefix(root.Ref, "#/$defs/")]; ok {
		root.object = target
	}
	return slices.Sorted(maps.Keys(root.Properties)), root.Required
}

func (c *console) printPlugins(plugins []listedPlugin, asJSON bool) error {
	var broken []error
	table := c.table("PLUGIN", "KIND", "VERSION", "DATA KEYS")
	for _, p := range plugins {
		colour := show.Plain
		kind := "drop-in"
		if p.Builtin {
			kind = "built-in"
		}
		if p.Error != "" {
			colour = show.Red
			kind = "broken"
			broken = append(broken, fmt.Errorf("%s: %s", p.Plugin, p.Error))
		}
		if !asJSON {
			table.Add(colour, p.Plugin, kind, cmp.Or(p.Version, "-"), p.starredKeys())
		} else if err := c.json(p); err != nil {
			return err
		}
	}
	table.Print(c.out)
	return errors.Join(broken...)
}

func (p listedPlugin) starredKeys() string {
	keys := slices.Clone(p.Keys)
	for i, key := range keys {
		if slices.Contains(p.Required, key) {
			keys[i] += "*"
		}
	}
	return cmp.Or(strings.Join(keys, ", "), "-")
}
