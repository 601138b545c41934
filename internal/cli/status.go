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
		Long: `Show the scheduler at a glance: what needs attention, with the command to try,
and then what is running and what comes next. It exits with 0 if the engine
answers, whatever the news.`,
		Example: `  sidereal status
  sidereal status --url https://cron.example.com:7433
  sidereal status --json | jq .counts.failing`,
		Args: operands(),
	}, func(ctx context.Context, _ []string) error {
		now, err := t.client.Status(ctx)
		switch {
		case err != nil:
			return err
		case t.asJSON:
			return t.json(now)
		}
		status.Print(t.out, &now, status.Style{Coloured: show.Coloured(t.stdout), Suggest: t.suggest})
		return nil
	})
}
