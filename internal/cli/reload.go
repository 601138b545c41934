package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

func newReload(c *console) *cobra.Command {
	t := &target{console: c}
	return t.command(&cobra.Command{
		Use:   "reload",
		Short: "Have the config read again, and say whether it is in force",
		Long: `Have the scheduler read its config and its plugins now, and wait for the result.
Edits take effect without this; it serves to confirm one, as in a deployment. It
also restarts the plugins that are scripts, whose other files may have changed.
A rejected config or plugin exits with 1, with its errors.`,
		Example: "  cp jobs.new.yaml jobs.yaml && sidereal reload",
		Args:    operands(),
	}, t.reload)
}

func (t *target) reload(ctx context.Context, _ []string) error {
	reply, err := t.client.Reload(ctx)
	if err != nil {
		return err
	}
	summary := fmt.Sprintf("%s is in force, with %s", reply.Path, show.Count(reply.Jobs, "job"))
	if reply.Rejected == nil && len(reply.RejectedPlugins) == 0 {
		return t.tell(reply, "%s", summary)
	}
	if t.asJSON {
		err = t.json(reply)
	}
	for _, plugin := range reply.RejectedPlugins {
		for line := range strings.SplitSeq(plugin.Error, "\n") {
			t.note("%s", line)
		}
	}
	if reply.Rejected == nil {
		return errors.Join(fmt.Errorf("%s, but the scheduler has rejected %s", summary, show.Count(len(reply.RejectedPlugins), "plugin")), err)
	}
	for _, problem := range reply.Rejected.Errors {
		t.note("%s", problem.Message)
	}
	return errors.Join(fmt.Errorf("%s is rejected; the active config is unchanged", reply.Path), err)
}
