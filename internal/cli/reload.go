package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

func newReload(c *console) *cobra.Command {
	t := &target{console: c}
	return t.command(&cobra.Command{
		Use:   "reload",
		Short: "Have the config read again, and say whether it is in force",
		Long: `Have the scheduler read its config now, and wait for the verdict. Edits take
effect without this; it serves to confirm one, as in a deployment. A rejected
config exits with 1, with its errors.`,
		Example: "  cp jobs.new.yaml jobs.yaml && sidereal reload",
		Args:    operands(),
	}, t.reload)
}

func (t *target) reload(ctx context.Context, _ []string) error {
	reply, err := t.client.Reload(ctx)
	switch {
	case err != nil:
		return err
	case reply.Rejected == nil:
		return t.tell(reply, "%s is in force, with %s", reply.Path, show.Count(reply.Jobs, "job"))
	case t.asJSON:
		err = t.json(reply)
	}
	for _, problem := range reply.Rejected.Errors {
		t.note("%s", problem.Message)
	}
	return errors.Join(fmt.Errorf("%s is rejected; the config in force is unchanged", reply.Path), err)
}
