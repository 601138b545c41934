package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
)

func newPause(c *console) *cobra.Command {
	t := &target{console: c}
	return t.command(&cobra.Command{
		Use:   "pause JOB[:TRIGGER]",
		Short: "Skip a job's times until it is resumed",
		Long: `Pause jobs, or some of their triggers. Either part may be a glob, which leaves
out the listeners. A run in progress carries on. The times that pass are
recorded as skipped, and the pause outlasts reloads and restarts.`,
		Example: `  sidereal pause backup
  sidereal pause 'reports/*'
  sidereal pause backup:nightly`,
		Args: operands("a job"),
	}, func(ctx context.Context, args []string) error {
		return t.choose(ctx, args[0], t.client.Pause, "paused", "already paused")
	})
}

func newResume(c *console) *cobra.Command {
	t := &target{console: c}
	return t.command(&cobra.Command{
		Use:   "resume JOB[:TRIGGER]",
		Short: "Undo a pause",
		Long: `Resume jobs, or some of their triggers, from their next times. Either part may
be a glob. A trigger that was paused by itself is resumed by itself.

It also starts again a trigger of the file that a run has removed, unless JOB is
a glob with no TRIGGER.`,
		Example: `  sidereal resume backup
  sidereal resume '*:*'`,
		Args: operands("a job"),
	}, func(ctx context.Context, args []string) error {
		if err := t.choose(ctx, args[0], t.client.Resume, "resumed", "not paused by hand"); err != nil {
			return err
		}
		// A glob, or a job with its trigger, is no job's key.
		job, err := t.client.Job(ctx, args[0])
		if err == nil && slices.ContainsFunc(job.Triggers, func(trigger client.Trigger) bool { return trigger.Paused }) {
			t.note("%s still has a paused trigger; to resume that too:  %s", job.Job.Job, t.suggest("resume", job.Job.Job+":*"))
		}
		return nil
	})
}

// choose makes a change to the jobs or triggers that a pattern picks.
func (t *target) choose(ctx context.Context, pattern string, change func(context.Context, client.Selection) (client.Result, error), done, unchanged string) error {
	job, trigger, err := splitTrigger(pattern)
	if err != nil {
		return err
	}
	result, err := change(ctx, client.Selection{Job: job, Trigger: trigger})
	switch {
	case err != nil:
		return err
	case !result.Changed:
		return t.tell(result, "%s: %s", unchanged, some(result.Names, len(result.Names)))
	}
	return t.tell(result, "%s %s", done, some(result.Names, len(result.Names)))
}

// splitTrigger reads JOB or JOB:TRIGGER.
func splitTrigger(text string) (job, trigger string, err error) {
	job, trigger, both := strings.Cut(text, ":")
	if both && (job == "" || trigger == "") {
		err = usagef("%q lacks a name on one side of its colon; write JOB or JOB:TRIGGER", text)
	}
	return job, trigger, err
}

// joinTrigger is the reverse of splitTrigger.
func joinTrigger(job, trigger string) string {
	if trigger == "" {
		return job
	}
	return job + ":" + trigger
}

// some lists the first few of all the names.
func some(names []string, all int) string {
	const most = 10
	if all <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:min(most, len(names))], ", "), all-most)
}
