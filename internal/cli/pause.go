package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
)

func newPause(c *console) *cobra.Command {
	t := &target{console: c}
	return t.command(&cobra.Command{
		Use:   "pause JOB[:TRIGGER]",
		Short: "Skip a job's scheduled times until it is resumed",
		Long: `Pause jobs, or some of their triggers. JOB and TRIGGER may be globs. A glob does
not match listeners. Runs in progress continue. Scheduled times are recorded as
skipped during the pause, which lasts across reloads and restarts.`,
		Example: `  sidereal pause backup
  sidereal pause 'reports/*'
  sidereal pause backup:nightly`,
		Args: expectArgs("a job"),
	}, func(ctx context.Context, args []string) error {
		return t.changeSelection(ctx, args[0], t.client.Pause, "paused", "already paused")
	})
}

func newResume(c *console) *cobra.Command {
	t := &target{console: c}
	return t.command(&cobra.Command{
		Use:   "resume JOB[:TRIGGER]",
		Short: "Undo a pause",
		Long: `Resume jobs, or some of their triggers, from their next scheduled times. JOB and
TRIGGER may be globs. Resuming a job does not resume a trigger that was paused
separately.

It also restarts a trigger of the config that a run has removed, unless JOB is
a glob with no TRIGGER.`,
		Example: `  sidereal resume backup
  sidereal resume '*:*'`,
		Args: expectArgs("a job"),
	}, func(ctx context.Context, args []string) error {
		if err := t.changeSelection(ctx, args[0], t.client.Resume, "resumed", "not paused by hand"); err != nil {
			return err
		}
		// This fails for a glob or for JOB:TRIGGER, which need no note.
		job, err := t.client.Job(ctx, args[0])
		if err == nil && slices.ContainsFunc(job.Triggers, func(trigger client.Trigger) bool { return trigger.Paused }) {
			t.note("%s still has a paused trigger; to resume that too:  %s", job.Job.Job, t.commandLine("resume", job.Job.Job+":*"))
		}
		return nil
	})
}

// changeSelection applies a change to the jobs or triggers that match a pattern.
func (t *target) changeSelection(ctx context.Context, pattern string, change func(context.Context, client.Selection) (client.Result, error), done, unchanged string) error {
	job, trigger, err := splitTrigger(pattern)
	if err != nil {
		return err
	}
	result, err := change(ctx, client.Selection{Job: job, Trigger: trigger})
	switch {
	case err != nil:
		return err
	case !result.Changed:
		return t.printReply(result, "%s: %s", unchanged, joinNames(result.Names, len(result.Names)))
	}
	return t.printReply(result, "%s %s", done, joinNames(result.Names, len(result.Names)))
}
