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
		Short: "Reload the config, and report whether it was accepted",
		Long: `Make the scheduler read its config and plugins now, and wait for the result. Edits
take effect without this command. Use it to confirm one, for example in a
deployment. It also restarts script plugins, whose other files may have changed.
If the config or a plugin is rejected, it prints the errors and exits with 1.`,
		Example: "  cp jobs.new.yaml jobs.yaml && sidereal reload",
		Args:    expectArgs(),
	}, t.reload)
}

func (t *target) reload(ctx context.Context, _ []string) error {
	reply, err := t.client.Reload(ctx)
	if err != nil {
		return err
	}
	summary := fmt.Sprintf("%s is active, with %s", reply.Path, show.Count(reply.Jobs, "job"))
	if reply.Rejected == nil && len(reply.RejectedPlugins) == 0 {
		return t.printReply(reply, "%s", summary)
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
