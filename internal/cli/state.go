package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"
)

func newState(c *console) *cobra.Command {
	t := &target{console: c}
	var reset bool
	cmd := t.command(&cobra.Command{
		Use:   "state JOB",
		Short: "Show or reset what a job's runs keep for each other",
		Long: `Print a job's state, which is a JSON object. --reset empties it, and shows what
it held. A run in progress that then saves its own state fails.`,
		Example: `  sidereal state export
  sidereal state export --reset`,
		Args: operands("a job"),
	}, func(ctx context.Context, args []string) error {
		state, err := t.client.State(ctx, args[0])
		if err != nil {
			return err
		}
		if reset {
			if _, err := t.client.ResetState(ctx, state.Job); err != nil {
				return err
			}
			t.note("the state of %s is reset; it was:", state.Job)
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
	return cmd
}
