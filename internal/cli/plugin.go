package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config/data"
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
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if near, ok := data.Nearest(args[0], []string{"list", "new", "test"}); ok {
				return usagef("unknown command %q; did you mean %q?", args[0], near)
			}
			return usagef("unknown command %q; there are list, new and test", args[0])
		},
	}
	cmd.AddCommand(newPluginList(c), newPluginNew(c), newPluginTest(c))
	return cmd
}

// withHost lends use a host that leaves nothing behind, even if it is interrupted.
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
	if err := use(ctx, h); ctx.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}
