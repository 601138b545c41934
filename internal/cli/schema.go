package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/app"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

func newSchema(c *console) *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a jobs file, for editors",
		Long: `Print a JSON Schema that lets an editor complete and check a jobs file. It covers
the data of the built-in plugins, and of those in the config's plugin folder. If
a plugin fails to start, it is left out and the command exits with 1.`,
		Example:           "  sidereal schema > " + schemaFile,
		Args:              expectArgs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, withheld, err := pluginSettings(path)
			if err != nil {
				return err
			}
			schema, err := editorSchema(cmd.Context(), dir, withheld...)
			_, _ = c.out.Write(schema) // execute reports a write error.
			return err
		},
	}
	configFlag(cmd, &path)
	return cmd
}

// editorSchema returns both a schema and an error if some plugins fail to start.
func editorSchema(ctx context.Context, pluginDir string, withheld ...string) ([]byte, error) {
	plugins := map[string]*data.Schema{}
	var broken []error
	err := withHost(ctx, withheld, func(ctx context.Context, h *pluginhost.Host) error {
		for _, name := range h.Names(pluginDir) {
			schemas, err := app.PluginSchemas(ctx, h, pluginDir, name)
			if err != nil {
				broken = append(broken, fmt.Errorf("the schema lacks the plugin %s: %w", name, err))
			}
			maps.Copy(plugins, schemas)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	schema, err := config.JSONSchema(plugins)
	if err != nil {
		return nil, err
	}
	return append(schema, '\n'), errors.Join(broken...)
}
