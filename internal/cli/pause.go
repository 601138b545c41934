package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

func newPause(c *console) *cobra.Command {
	t := &target{console: c}
	var request client.Selection
	cmd := t.command(&cobra.Command{
		Use:   "pause JOB[:TRIGGER]",
		Short: "Skip a job's scheduled times until it is resumed",
		Long: `Pause jobs, or some of their triggers. JOB and TRIGGER may be globs. A glob does
not match listeners. Runs in progress continue. Scheduled times are recorded as
skipped during the pause, which lasts across reloads and restarts.`,
		Example: `  sidereal pause backup
  sidereal pause 'reports/*' --for 2h --reason 'warehouse upgrade'
  sidereal pause backup:nightly`,
		Args: expectArgs("a job"),
	}, func(ctx context.Context, args []string) (err error) {
		if err := rejectEmpty(t.flags, "for"); err != nil {
			return err
		}
		request.Partition = t.partition
		request.Job, request.Trigger, err = splitTrigger(args[0])
		if err != nil {
			return err
		}
		t.disableTimeoutForGlob(request.Trigger)
		result, err := t.client.Pause(ctx, request)
		switch {
		case err != nil:
			return err
		case !result.Changed:
			return t.printReply(result, "already paused: %s", t.joinSelected(result.Names, countNames(&result)))
		}
		return t.printReply(result, "paused %s%s", t.joinSelected(result.Names, countNames(&result)), describeEnd(result.Until))
	})
	cmd.Flags().StringVar(&request.For, "for", "", "end the pause after this `DURATION`, such as 2h")
	t.partitionFlag("pause only the partition with this `NAME`")
	reasonFlag(cmd, &request.Reason)
	return cmd
}

// countNames returns how many jobs or triggers a change has matched. Result.Names may have only the first of them.
func countNames(result *client.Result) int { return max(len(result.Names), result.Matched) }

func reasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "a line of `TEXT` that tells other operators why")
}

// describeEnd returns " until TIME", or "" for a pause or standby that has no end.
func describeEnd(until client.Time) string {
	if until.IsZero() {
		return ""
	}
	return " until " + show.Time(until.Truncate(time.Second), time.Local)
}

func newResume(c *console) *cobra.Command {
	t := &target{console: c}
	var request client.Selection
	cmd := t.command(&cobra.Command{
		Use:   "resume JOB[:TRIGGER]",
		Short: "Undo a pause",
		Long: `Resume jobs, or some of their triggers, from their next scheduled times. JOB and
TRIGGER may be globs. Resuming a job does not resume a trigger that was paused
separately. A glob that was also given to pause undoes only that pause. So after
"pause billing" and "pause '*'", "resume '*'" leaves billing paused.

It also restarts a trigger of the config that a run has removed, unless JOB is
a glob with no TRIGGER.`,
		Example: `  sidereal resume backup
  sidereal resume '*:*'`,
		Args: expectArgs("a job"),
	}, func(ctx context.Context, args []string) (err error) {
		request.Partition = t.partition
		request.Job, request.Trigger, err = splitTrigger(args[0])
		if err != nil {
			return err
		}
		t.disableTimeoutForGlob(request.Trigger)
		result, err := t.client.Resume(ctx, request)
		if err != nil {
			return err
		}
		if err := t.printResumed(ctx, &result); err != nil {
			return err
		}
		// This fails for a glob or for JOB:TRIGGER, which need no note.
		job, err := t.client.Job(ctx, args[0])
		if err == nil && hasPausedTrigger(&job.Job) {
			t.note("%s still has a paused trigger; to resume that too:  %s", job.Job.Job, t.commandLine("resume", job.Job.Job+":*"))
		}
		if err == nil && t.partition == "" && job.Partitions != nil && job.Partitions.Paused > 0 {
			t.note("%s still has %s; to list its partitions:  %s", job.Job.Job, show.Count(job.Partitions.Paused, "paused partition"), t.commandLine("partitions", job.Job.Job))
		}
		return nil
	})
	reasonFlag(cmd, &request.Reason)
	t.partitionFlag("resume only the partition with this `NAME`")
	return cmd
}

// printResumed says what was resumed, and what is still paused.
func (t *target) printResumed(ctx context.Context, result *client.Result) error {
	if t.asJSON {
		return t.json(result)
	}
	stillPaused := slices.Sorted(slices.Values(result.StillPaused))
	stillPausedCount := max(len(stillPaused), result.StillPausedCount)
	resumedCount := countNames(result) - stillPausedCount
	resumed := slices.DeleteFunc(result.Names, func(name string) bool {
		_, found := slices.BinarySearch(stillPaused, name)
		return found
	})
	switch {
	case len(resumed) == 0:
	case result.Changed:
		t.printf("resumed %s", t.joinSelected(resumed, resumedCount))
	default:
		t.printf("not paused by hand: %s", t.joinSelected(resumed, resumedCount))
	}
	const maxExplained = 10
	for _, name := range stillPaused[:min(len(stillPaused), maxExplained)] {
		if job, err := t.client.Job(ctx, name); err == nil && job.PausedInFile {
			t.printf("%s is still paused, because the file has `paused: true`", name)
		} else if t.partition != "" && job.Paused {
			t.printf("%s is still paused, because the whole job is; to resume it:  %s", event.Subject(name, t.partition), t.commandLine("resume", name))
		} else {
			t.printf("%s is still paused, because it was paused separately; to resume it:  %s", name, t.commandLine("resume", name))
		}
	}
	if others := stillPausedCount - maxExplained; others > 0 {
		t.printf("%d more are still paused; to list them:  %s", others, t.commandLine("jobs", "--only", "paused"))
	}
	return nil
}
