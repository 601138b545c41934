package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/cli/status"
)

func newStatus(c *console) *cobra.Command {
	t := &target{console: c}
	return t.command(&cobra.Command{
		Use:   "status",
		Short: "Show what is wrong, what is running, and what is next",
		Long: `Show what needs attention and which command to try, then what is running and what
runs next. It exits with 0 whenever the scheduler answers, even if jobs are failing.`,
		Example: `  sidereal status
  sidereal status --url https://cron.example.com:7433
  sidereal status --json | jq .counts.failing`,
		Args: expectArgs(),
	}, func(ctx context.Context, _ []string) error {
		reply, err := t.client.Status(ctx)
		switch {
		case err != nil:
			return err
		case t.asJSON:
			return t.json(reply)
		}
		canRerun := func(run string) (bool, string) { return t.canRerun(ctx, run) }
		status.Print(t.out, &reply, status.Style{Coloured: show.Coloured(t.stdout), Suggest: t.commandLine, CanRerun: canRerun})
		return nil
	})
}
