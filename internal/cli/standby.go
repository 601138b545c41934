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
		Short: "Start no job until told to",
		Long: `Have the scheduler start nothing but listeners. Runs in progress carry on. The
times that pass are late, not skipped: each trigger's misfire policy deals with
them after --off.`,
		Example: `  sidereal standby
  sidereal standby --off`,
		Args: operands(),
	}, func(ctx context.Context, _ []string) error {
		switch result, err := t.client.Standby(ctx, request); {
		case err != nil:
			return err
		case !request.Off:
			return t.tell(result, "the scheduler is on standby; to start jobs again:  %s", t.suggest("standby", "--off"))
		case result.Changed:
			return t.tell(result, "the scheduler is starting jobs again")
		default:
			return t.tell(result, "the scheduler was not on standby")
		}
	})
	cmd.Flags().BoolVar(&request.Off, "off", false, "start jobs again")
	return cmd
}
