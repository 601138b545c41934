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
		Short: "Run a job's past times",
		Long: `Run the job's scheduled times from --from up to, and not including, --until, but
for those that succeeded. Times with no offset are in the job's zone.

It waits for the runs, and exits with 1 unless all succeed. Ctrl-C ends the
wait, and not the backfill: "sidereal cancel JOB --queued" does that.`,
		Example: `  sidereal backfill export --from 2027-03-01 --until 2027-03-08 --dry-run
  sidereal backfill export --from -2d --until now`,
		Args: operands("a job"),
	}, b.backfill)
	cmd.Flags().StringVar(&b.from, "from", "", "the first `TIME`")
	cmd.Flags().StringVar(&b.until, "until", "", "the `TIME` to stop before; one such as +1d counts from --from")
	cmd.Flags().BoolVar(&b.request.DryRun, "dry-run", false, "list the times, and run nothing")
	cmd.Flags().BoolVar(&b.request.Again, "again", false, "also run the times that succeeded, or whose history is pruned")
	cmd.Flags().BoolVar(&b.detach, "detach", false, "queue the runs, and do not wait for them")
	return cmd
}

func (b *backfillCommand) backfill(ctx context.Context, args []string) (err error) {
	if b.from == "" || b.until == "" {
		return usagef("backfill needs --from and --until; write them as in --from 2027-03-01 --until now")
	}
	r := &b.request
	r.Job, r.Trigger, err = splitTrigger(args[0])
	if err != nil {
		return err
	}
	zone, err := b.zoneOf(ctx, r.Job, r.Trigger)
	if err != nil {
		return err
	}
	if err := b.readRange(zone); err != nil {
		return err
	}
	plan, err := b.client.Backfill(ctx, *r)
	if err != nil {
		return err
	}
	if r.DryRun && !b.asJSON {
		table := b.table("SCHEDULED", "TRIGGER")
		for _, t := range plan.Times {
			table.Add(show.Plain, show.Time(t.ScheduledAt.Time, zone.Location), t.Trigger)
		}
		table.Print(b.out)
	}
	if err := b.tell(plan, "%s", summarise(&plan, r.DryRun)); err != nil || plan.First == "" || b.detach {
		return err
	}
	return b.await(ctx, &plan)
}

func (b *backfillCommand) readRange(zone jobZone) (err error) {
	r, base := &b.request, time.Now()
	r.From, err = zone.read("--from", b.from, base)
	if err != nil {
		return err
	}
	if strings.HasPrefix(strings.TrimSpace(b.until), "+") {
		base = r.From
	}
	r.Until, err = zone.read("--until", b.until, base)
	if err == nil && !r.Until.After(r.From) {
		err = usagef("--until %s is not after --from %s; give a later time, or a length such as +1d", b.until, b.from)
	}
	return err
}

func summarise(plan *client.Backfill, dry bool) string {
	text := "queued " + show.Count(len(plan.Times), "time") + " of " + plan.Job
	switch {
	case len(plan.Times) == 0:
		text = plan.Job + " has no time to run in that range"
	case dry:
		text = "would run " + show.Count(len(plan.Times), "time") + " of " + plan.Job
	}
	if plan.Succeeded > 0 {
		text += fmt.Sprintf("; left out %d that succeeded, which --again runs too", plan.Succeeded)
	}
	if plan.Unfinished > 0 {
		text += fmt.Sprintf("; left out %d still to run or running", plan.Unfinished)
	}
	return text
}

func (b *backfillCommand) await(ctx context.Context, plan *client.Backfill) error {
	if err := b.out.Flush(); err != nil {
		return err
	}
	b.explainDelay(ctx, plan.Job, plan.First)
	p, err := b.watch(ctx, plan)
	if err != nil {
		return err
	}
	news := fmt.Sprintf("%d succeeded, %d did not", p.Succeeded, p.Failed)
	if pruned := len(plan.Times) - p.Succeeded - p.Failed; pruned > 0 {
		news += fmt.Sprintf(", and history no longer has the other %d", pruned)
	}
	if err := b.tell(p, "%s", news); err != nil || p.Failed == 0 {
		return err
	}
	return fmt.Errorf("the backfill is not complete; the same command runs what is left, and this shows why:  %s", b.suggest("runs", plan.Job))
}

// watch returns when every run has ended. On a terminal, it draws a bar meanwhile.
func (b *backfillCommand) watch(ctx context.Context, plan *client.Backfill) (client.Progress, error) {
	const wipe = "\r\x1b[K"
	drawn := show.Terminal(b.stderr)
	if drawn {
		defer fmt.Fprint(b.stderr, wipe)
	}
	for {
		p, err := b.client.Progress(ctx, client.ProgressQuery{Job: plan.Job, First: plan.First, Last: plan.Last})
		if err != nil || p.Done {
			return p, err
		}
		if drawn {
			fmt.Fprint(b.stderr, wipe, progressBar(p, len(plan.Times)))
		}
		time.Sleep(250 * time.Millisecond)
	}
}

func progressBar(p client.Progress, all int) string {
	const width = 30
	ended := max(all-p.Queued-p.Running, 0)
	filled := width * ended / all
	return fmt.Sprintf("[%s%s] %d of %d, %d running, %d failed", strings.Repeat("#", filled), strings.Repeat("-", width-filled), ended, all, p.Running, p.Failed)
}
