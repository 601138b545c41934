package cli

import (
	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
)

func newServePlugin() *cobra.Command {
	return &cobra.Command{
		Use:    "serve-plugin NAME",
		Short:  "Be a built-in plugin; the engine starts this",
		Hidden: true,
		Args:   operands("NAME"),
		RunE:   func(_ *cobra.Command, args []string) error { return builtin.Serve(args[0]) },
	}
}
