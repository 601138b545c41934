package cli

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
)

func newServePlugin() *cobra.Command {
	return &cobra.Command{
		Use:    "serve-plugin NAME",
		Short:  "Serve a built-in plugin; only the scheduler runs this",
		Hidden: true,
		Args:   expectArgs("NAME"),
		RunE: func(_ *cobra.Command, args []string) error {
			debug.FreeOSMemory() // Initialising the binary's packages leaves a few MiB of garbage.
			return builtin.Serve(args[0])
		},
	}
}
