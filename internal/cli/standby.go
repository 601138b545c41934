package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
)

func newStandby(c *console) *cobra.Command {
	t := &target{console: c}
	var request client.StandbyRequest
	cmd := t.command(&cobra.Command{
		Use:   "standby",
		Short: "Stop starting jobs, or start them again with --off",
		Long: `Make the scheduler start nothing except listeners. Runs in progress continue.
Scheduled times that pass become late, and are not skipped. After --off, each
trigger's misfire policy decides whether they run.`,
		Example: `  sidereal standby
  sidereal standby --off`,
		Args: expectArgs(),
	}, func(ctx context.Context, _ []string) error {
		result, err := t.client.Standby(ctx, request)
		switch {
		case err != nil:
			return err
		case !request.Off:
			return t.printReply(result, "the scheduler is on standby; to start jobs again:  %s", t.commandLine("standby", "--off"))
		case result.Changed:
			return t.printReply(result, "the scheduler is starting jobs again")
		default:
			return t.printReply(result, "the scheduler was not on standby")
		}
	})
	cmd.Flags().BoolVar(&request.Off, "off", false, "start jobs again")
	return cmd
}
