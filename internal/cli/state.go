package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

func newState(c *console) *cobra.Command {
	t := &target{console: c}
	var reset bool
	cmd := t.command(&cobra.Command{
		Use:   "state JOB",
		Short: "Show or reset a job's saved state",
		Long: `Print a job's state, the JSON object that its runs save for later runs. --reset
empties it, and prints the old value. A run that is in progress during a reset
fails if it then saves its state.`,
		Example: `  sidereal state export
  sidereal state export --reset`,
		Args: expectArgs("a job"),
	}, func(ctx context.Context, args []string) error {
		state, err := t.client.PartitionState(ctx, args[0], t.partition)
		if err != nil {
			return err
		}
		if reset {
			if _, err := t.client.ResetPartitionState(ctx, state.Job, t.partition); err != nil {
				return err
			}
			t.note("the state of %s is reset; it was:", event.Subject(state.Job, t.partition))
		}
		if t.asJSON {
			return t.json(state)
		}
		var text bytes.Buffer
		err = json.Indent(&text, state.State, "", "  ")
		for line := range strings.SplitSeq(text.String(), "\n") {
			t.printf("%s", line)
		}
		return err
	})
	cmd.Flags().BoolVar(&reset, "reset", false, "empty the state")
	t.partitionFlag("use the state of the partition with this `NAME`")
	return cmd
}
