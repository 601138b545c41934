package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

type triggersCommand struct {
	target
	count uint
	match string
}

func newTriggers(c *console) *cobra.Command {
	cmd := newTriggersList(c, "triggers")
	cmd.Short = "List, add and remove triggers"
	cmd.AddCommand(newTriggersList(c, "list"), newTriggersAdd(c), newTriggersRemove(c))
	return cmd
}

func newTriggersList(c *console, name string) *cobra.Command {
	t := &triggersCommand{target: target{console: c}}
	cmd := t.command(&cobra.Command{
		Use:   name + " [JOB[:TRIGGER]]",
		Short: "List triggers and their next times",
		Long: `List triggers, sorted by job and then by name, whether or not the scheduler is
running. JOB and TRIGGER may be globs. With --json, each trigger that was added at
run time has its definition in "spec".`,
		Example: `  sidereal triggers
  sidereal triggers 'report:customer-4*'
  sidereal triggers report --match 'trial/*'
  sidereal triggers report --partition 42
  sidereal triggers report -n 0 --json`,
		Args: expectArgs("[JOB]"),
	}, func(ctx context.Context, args []string) error {
		return t.withJobs(ctx, func(source jobSource) error { return t.list(ctx, source, strings.Join(args, "")) })
	})
	cmd.Flags().UintVarP(&t.count, "count", "n", 100, "show the first `N` triggers, or 0 for all")
	cmd.Flags().StringVar(&t.match, "match", "", "list only the triggers whose names match this `GLOB`")
	t.partitionFlag("list only the added triggers of the partition with this `NAME`")
	return cmd
}

func (t *triggersCommand) list(ctx context.Context, source jobSource, name string) error {
	query, err := t.query(name)
	if err != nil {
		return err
	}
	table := t.table("JOB", "TRIGGER", "PARTITION", "STATE", "NEXT", "SCHEDULE")
	now := time.Now()
	var listed uint
	for {
		if t.count > 0 {
			query.Limit = int(min(t.count-listed, pageSize))
		}
		page, err := source.Triggers(ctx, query)
		if err != nil {
			return err
		}
		for i := range page.Triggers {
			listed++
			if !t.asJSON {
				addTrigger(table, &page.Triggers[i], now)
			} else if err := t.json(&page.Triggers[i]); err != nil {
				return err
			}
		}
		query.After = page.Next
		if page.Next == "" || t.count > 0 && listed >= t.count {
			break
		}
	}
	table.Print(t.out)
	if query.After != "" && !t.flags.Changed("count") {
		t.note("only the first %d triggers are shown; -n 0 shows all", listed)
	}
	if listed == 0 {
		return t.reportEmpty(ctx, source, query.Job)
	}
	return nil
}

func (t *triggersCommand) query(name string) (query client.TriggersQuery, err error) {
	query = client.TriggersQuery{Match: t.match, Partition: t.partition, Limit: pageSize}
	query.Job, query.Trigger, err = splitTrigger(name)
	if query.Trigger != "" && t.match != "" {
		return query, usagef("give either JOB:TRIGGER or --match")
	}
	if config.IsGlob(query.Trigger) {
		query.Match = query.Trigger
		query.Trigger = ""
	}
	return query, cmp.Or(err, rejectEmpty(t.flags, "partition", "match"))
}

// reportEmpty returns an error if the listing is empty because the job's key is misspelled.
func (t *triggersCommand) reportEmpty(ctx context.Context, source jobSource, job string) error {
	if job != "" && !config.IsGlob(job) {
		if _, err := source.Job(ctx, job); err != nil {
			return err
		}
	}
	t.note("no trigger matches")
	return nil
}

func addTrigger(table *show.Table, t *client.Trigger, now time.Time) {
	state, colour := triggerState(t)
	if t.Added {
		state += ", added"
	}
	table.Add(colour, t.Job, t.Trigger, t.Partition, state, cmp.Or(show.Relative(t.NextAt.Time, now), "-"), show.Brief(t.Description))
}

func triggerState(t *client.Trigger) (string, show.Colour) {
	switch {
	case t.Orphaned != "":
		return "orphaned", show.Red
	case t.Failing:
		return "failing", show.Red
	case t.Overdue:
		return "overdue", show.Red
	case t.Stopped:
		return "stopped", show.Yellow
	case t.Paused:
		return "paused", show.Yellow
	case t.Held != "":
		return "waiting (" + string(t.Held) + ")", show.Yellow
	case t.Timed && t.NextAt.IsZero() && t.AwaitedRun == "":
		return "finished", show.Plain
	}
	return "active", show.Plain
}

func newTriggersRemove(c *console) *cobra.Command {
	t := &target{console: c}
	var glob string
	cmd := t.command(&cobra.Command{
		Use:   "remove JOB[:TRIGGER]",
		Short: "Remove triggers that were added at run time",
		Long: `Remove one added trigger, or with --match, all of a job's added triggers whose
names match a glob. TRIGGER is an exact name. Runs in progress continue.`,
		Example: `  sidereal triggers remove report:customer-42
  sidereal triggers remove report --match 'trial/*'`,
		Args: expectArgs("a job"),
	}, func(ctx context.Context, args []string) error {
		job, trigger, err := splitTrigger(args[0])
		var result client.Result
		switch {
		case err != nil:
		case (trigger == "") == (glob == ""):
			err = usagef("give either JOB:TRIGGER, or JOB and --match")
		case trigger != "":
			result, err = t.client.RemoveTrigger(ctx, job, trigger)
		default:
			t.disableTimeoutForGlob(glob)
			result, err = t.client.RemoveMatchingTriggers(ctx, job, glob)
		}
		if err != nil {
			return err
		}
		if !result.Changed {
			return t.printReply(result, "no added trigger of %s matches %s", job, glob)
		}
		return t.printReply(result, "removed %s", joinNames(result.Names, countNames(&result)))
	})
	cmd.Flags().StringVar(&glob, "match", "", "remove the added triggers whose names match this `GLOB`")
	return cmd
}
