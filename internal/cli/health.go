package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
)

// healthTimeout is shorter than the default timeout of a container's health check.
const healthTimeout = 5 * time.Second

// healthResult is the output of health --json.
type healthResult struct {
	Healthy bool   `json:"healthy"`
	Error   string `json:"error,omitempty"`
}

func newHealth(c *console) *cobra.Command {
	t := &target{console: c}
	var ready bool
	cmd := t.command(&cobra.Command{
		Use:   "health",
		Short: "Exit with 0 if the scheduler is working",
		Long: `Exit with 0 if the scheduling loop is running, and otherwise with 1. It takes at
most five seconds. Failing jobs and a rejected config do not count, because a
restart would not fix them. No token is needed.`,
		Example: `  sidereal health
  sidereal health --ready`,
		Args: expectArgs(),
	}, func(ctx context.Context, _ []string) error {
		ctx, cancel := context.WithTimeout(ctx, healthTimeout)
		defer cancel()
		probe := t.client.Healthy
		if ready {
			probe = t.client.Ready
		}
		err := probe(ctx)
		if err == nil {
			return t.printReply(healthResult{Healthy: true}, "ok")
		}
		if t.asJSON {
			_ = t.json(healthResult{Error: t.explainError(err).Error()}) // The command fails anyway.
		}
		return err
	})
	cmd.Flags().BoolVar(&ready, "ready", false, "also fail while it is starting or stopping, cannot write or prune its store, or cannot start due jobs")
	return cmd
}
