package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

func newSchema(c *console) *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a jobs file, for editors",
		Long: `Print a JSON Schema with which an editor completes, explains and checks a jobs
file. It has the data of the built-in plugins, and of those in the config's
plugin folder. One that will not start is left out, and exits with 1.`,
		Example:           "  sidereal schema > " + schemaFile,
		Args:              operands(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, withheld, err := pluginSettings(path, path == cmd.Flag("config").DefValue)
			if err != nil {
				return err
			}
			schema, err := editorSchema(cmd.Context(), dir, withheld...)
			_, _ = c.out.Write(schema) // It keeps its error.
			return err
		},
	}
	configFlag(cmd, &path)
	return cmd
}

// editorSchema returns a schema beside its error if only some plugins are at fault.
func editorSchema(ctx context.Context, pluginDir string, withheld ...string) ([]byte, error) {
	plugins := map[string]*data.Schema{}
	var broken []error
	err := withHost(ctx, withheld, func(ctx context.Context, h *pluginhost.Host) error {
		for _, name := range h.Names(pluginDir) {
			var schema *data.Schema
			p, err := h.Describe(ctx, pluginDir, name)
			if err == nil {
				schema, err = data.CompileSchema(p.Schema)
			}
			if err != nil {
				broken = append(broken, fmt.Errorf("the schema lacks the plugin %s: %w", name, err))
				continue
			}
			plugins[name] = schema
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
