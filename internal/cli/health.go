package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
)

// healthPatience is shorter than the time that a container's check is given by default.
const healthPatience = 5 * time.Second

// verdict is the JSON of health.
type verdict struct {
	Healthy bool   `json:"healthy"`
	Error   string `json:"error,omitempty"`
}

func newHealth(c *console) *cobra.Command {
	t := &target{console: c}
	var ready bool
	cmd := t.command(&cobra.Command{
		Use:   "health",
		Short: "Exit with 0 if the scheduler is working",
		Long: `Exit with 0 if the scheduler's loop is turning, and otherwise with 1, within five
seconds. Failing jobs and a rejected config do not count, since a restart would
not mend them. It needs no token.`,
		Example: `  sidereal health
  sidereal health --ready`,
		Args: operands(),
	}, func(ctx context.Context, _ []string) error {
		ctx, cancel := context.WithTimeout(ctx, healthPatience)
		defer cancel()
		probe := t.client.Healthy
		if ready {
			probe = t.client.Ready
		}
		err := probe(ctx)
		if err == nil {
			return t.tell(verdict{Healthy: true}, "ok")
		}
		if t.asJSON {
			_ = t.json(verdict{Error: t.explain(err).Error()}) // The command fails anyway.
		}
		return err
	})
	cmd.Flags().BoolVar(&ready, "ready", false, "also fail while it is starting or stopping, cannot write or prune its store, or cannot start due jobs")
	return cmd
}
