package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

type backfillCommand struct {
	target
	request     client.BackfillRequest
	from, until string
	detach      bool
}

func newBackfill(c *console) *cobra.Command {
	b := &backfillCommand{target: target{console: c}}
	cmd := b.command(&cobra.Command{
		Use:   "backfill JOB[:TRIGGER] --from TIME --until TIME",
		Short: "Run a job's past scheduled times",
		Long: `Run the job's scheduled times from --from up to, but not including, --until. Those
that already succeeded are left out. A time with no offset is in the job's zone.

The command waits for the runs, and exits with 1 unless all succeed. Ctrl-C only
stops waiting. To stop the backfill, run "sidereal cancel JOB --queued".`,
		Example: `  sidereal backfill export --from 2027-03-01 --until 2027-03-08 --dry-run
  sidereal backfill export --from -2d --until now`,
		Args: expectArgs("a job"),
	}, b.backfill)
	cmd.Flags().StringVar(&b.from, "from", "", "the first `TIME`")
	cmd.Flags().StringVar(&b.until, "until", "", "the `TIME` to stop before; a relative one such as +1d counts from --from")
	cmd.Flags().BoolVar(&b.request.DryRun, "dry-run", false, "list the scheduled times without running them")
	cmd.Flags().BoolVar(&b.request.Again, "again", false, "also run the times that succeeded, or whose history is pruned")
	cmd.Flags().BoolVar(&b.detach, "detach", false, "queue the runs without waiting for them")
	b.partitionFlag("run only the times of the partition with this `NAME`")
	return cmd
}

func (b *backfillCommand) backfill(ctx context.Context, args []string) (err error) {
	if b.from == "" || b.until == "" {
		return usagef("backfill needs --from and --until; for example, --from 2027-03-01 --until now")
	}
	r := &b.request
	r.Partition = b.partition
	r.Job, r.Trigger, err = splitTrigger(args[0])
	if err != nil {
		return err
	}
	zone, err := b.zoneOf(ctx, r.Job, r.Trigger)
	if err != nil {
		return err
	}
	if err := b.parseRange(zone); err != nil {
		return err
	}
	plan, err := b.client.Backfill(ctx, *r)
	if err != nil {
		return err
	}
	if r.DryRun && !b.asJSON {
		table := b.table("SCHEDULED", "PARTITION", "TRIGGER")
		for _, t := range plan.Times {
			table.Add(show.Plain, show.Time(t.ScheduledAt.Time, zone.Location), t.Partition, t.Trigger)
		}
		table.Print(b.out)
	}
	err = b.printReply(plan, "%s", describeBackfill(&plan, r.DryRun))
	if err != nil || plan.First == "" || b.detach {
		return err
	}
	return b.await(ctx, &plan)
}

func (b *backfillCommand) parseRange(zone jobZone) (err error) {
	r := &b.request
	base := time.Now()
	r.From, err = zone.parse("--from", b.from, base)
	if err != nil {
		return err
	}
	if strings.HasPrefix(strings.TrimSpace(b.until), "+") {
		base = r.From
	}
	r.Until, err = zone.parse("--until", b.until, base)
	if err == nil && !r.Until.After(r.From) {
		err = usagef("--until %s is not after --from %s; give a later time, or a duration such as +1d", b.until, b.from)
	}
	return err
}

func describeBackfill(plan *client.Backfill, dryRun bool) string {
	text := "queued " + show.Count(len(plan.Times), "time") + " of " + plan.Job
	switch {
	case len(plan.Times) == 0:
		text = plan.Job + " has nothing to run in that range"
	case dryRun:
		text = "would run " + show.Count(len(plan.Times), "time") + " of " + plan.Job
	}
	if plan.Succeeded > 0 {
		text += fmt.Sprintf("; left out %d that succeeded (--again includes them)", plan.Succeeded)
	}
	if plan.Unfinished > 0 {
		text += fmt.Sprintf("; left out %d not yet finished", plan.Unfinished)
	}
	return text
}

func (b *backfillCommand) await(ctx context.Context, plan *client.Backfill) error {
	if err := b.out.Flush(); err != nil {
		return err
	}
	b.explainDelay(ctx, plan.Job, plan.First)
	p, err := b.watchProgress(ctx, client.ProgressQuery{Job: plan.Job, First: plan.First, Last: plan.Last}, len(plan.Times))
	if err != nil {
		return err
	}
	if err := b.printProgress(p, len(plan.Times)); err != nil || p.Failed == 0 {
		return err
	}
	return fmt.Errorf("the backfill is not complete; repeat the command to run the rest; to see why:  %s", b.commandLine(withPartition(b.partition, "runs", plan.Job)...))
}

// printProgress prints the outcomes of runs that have all ended.
func (t *target) printProgress(p client.Progress, total int) error {
	message := fmt.Sprintf("%d succeeded, %d did not", p.Succeeded, p.Failed)
	if pruned := total - p.Succeeded - p.Failed; pruned > 0 {
		message += fmt.Sprintf(", and the other %d were pruned from history", pruned)
	}
	return t.printReply(p, "%s", message)
}

// watchProgress returns when every run has ended. On a terminal, it draws a progress bar.
func (t *target) watchProgress(ctx context.Context, query client.ProgressQuery, total int) (client.Progress, error) {
	const clearLine = "\r\x1b[K"
	isTerminal := show.Terminal(t.stderr)
	if isTerminal {
		defer fmt.Fprint(t.stderr, clearLine)
	}
	for {
		p, err := t.client.Progress(ctx, query)
		if err != nil || p.Done {
			return p, err
		}
		if isTerminal {
			fmt.Fprint(t.stderr, clearLine, progressBar(p, total))
		}
		time.Sleep(250 * time.Millisecond)
	}
}

func progressBar(p client.Progress, total int) string {
	const width = 30
	ended := max(total-p.Queued-p.Running, 0)
	filled := width * ended / total
	return fmt.Sprintf("[%s%s] %d of %d, %d running, %d failed", strings.Repeat("#", filled), strings.Repeat("-", width-filled), ended, total, p.Running, p.Failed)
}
