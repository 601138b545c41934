package cli

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin"
)

func newPlugin(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plugin",
		Short: "List, write and test plugins",
		Example: `  sidereal plugin list
  sidereal plugin new greet --sdk ~/src/sidereal
  sidereal plugin test plugins/sidereal-plugin-greet`,
		RunE: showSubcommands,
	}
	cmd.AddCommand(newPluginList(c), newPluginNew(c), newPluginTest(c))
	return cmd
}

// withHost calls use with a temporary plugin host, and cleans up even if the command is interrupted.
func withHost(ctx context.Context, withheld []string, use func(context.Context, *pluginhost.Host) error) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "sidereal-copies-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	h, err := pluginhost.New(pluginhost.Options{CopyDir: dir, Builtins: builtin.Names(), Withheld: withheld})
	if err != nil {
		return err
	}
	defer h.Close()
	err = use(ctx, h)
	return cmp.Or(context.Cause(ctx), err)
}
