package cli

import (
	"context"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
)

type triggersAddCommand struct {
	target
	trigger  client.NewTrigger
	inputs   []string
	priority int
	file     string
}

func newTriggersAdd(c *console) *cobra.Command {
	a := &triggersAddCommand{target: target{console: c}}
	cmd := a.command(&cobra.Command{
		Use:   "add [JOB:TRIGGER]",
		Short: "Add a trigger to a job, or replace an added one",
		Long: `Add a trigger that is stored by the scheduler, and is not in the file. It replaces
an added trigger with the same name. The flags are a trigger's keys in the file.

--batch reads JSON objects from a file, one after another. Each is a body of
POST /triggers or of POST /triggers/batch. Single triggers are sent in batches of
up to 10,000. Each batch is applied completely or not at all. After an error, fix
the file and give it again: adding an unchanged trigger changes nothing.`,
		Example: `  sidereal triggers add report:customer-42 --cron '0 9 * * mon' --input customer=42
  sidereal triggers add --batch triggers.json`,
		Args: expectArgs("[JOB:TRIGGER]"),
	}, a.add)
	flags := cmd.Flags()
	spec := &a.trigger.TriggerSpec
	flags.StringVar(&spec.Cron, "cron", "", "a cron `EXPRESSION`")
	flags.StringVar(&spec.Every, "every", "", "an `INTERVAL`, such as 90s or '2 weeks'")
	flags.StringVar(&spec.At, "at", "", "a single `TIME`")
	choiceFlag(cmd, &spec.From, "from", "the `EVENT` that --every counts from", "schedule", "finish")
	flags.StringVar(&spec.Start, "start", "", "the earliest scheduled `TIME`")
	flags.StringVar(&spec.End, "end", "", "the latest scheduled `TIME`")
	flags.Int64Var(&spec.Times, "times", 0, "end after `N` scheduled times")
	flags.StringVar(&spec.Between, "between", "", "limit --every to these `HOURS`, such as 09:00-17:00")
	flags.StringSliceVar(&spec.Days, "days", nil, "limit --every to these `DAYS`, such as mon,fri")
	flags.StringVar(&spec.Timezone, "timezone", "", "the time `ZONE` of the schedule")
	flags.StringVar(&spec.Exclude, "exclude", "", "the `CALENDARS` whose times are excluded, with commas between them")
	choiceFlag(cmd, &spec.OnExcluded, "on-excluded", "the `ACTION` for an excluded time", "skip", "earlier", "later")
	flags.StringVar(&spec.Misfire, "misfire", "", "the `POLICY` for late times, such as skip")
	flags.IntVar(&a.priority, "priority", 0, "the priority, as a `NUMBER`; the highest starts first")
	flags.StringVar(&spec.Jitter, "jitter", "", "delay each start by a random time up to this `DURATION`")
	flags.BoolVar(&spec.Paused, "paused", false, "create the trigger paused")
	flags.StringArrayVar(&a.inputs, "input", nil, "an input, as `NAME=VALUE`; may be repeated")
	flags.StringVar(&a.file, "batch", "", "read triggers from the JSON file at this `PATH`, or - for standard input")
	return cmd
}

func (a *triggersAddCommand) add(ctx context.Context, args []string) (err error) {
	if a.flags.Changed("priority") {
		a.trigger.Priority = &a.priority
	}
	if a.file != "" {
		if len(args)+len(a.inputs) > 0 || !reflect.ValueOf(a.trigger).IsZero() {
			return usagef("--batch reads whole triggers from the file; leave out JOB:TRIGGER and the trigger's flags")
		}
		return a.addFromFile(ctx, a.file)
	}
	if len(args) > 0 {
		a.trigger.Job, a.trigger.Name, err = splitTrigger(args[0])
	}
	switch {
	case err != nil:
		return err
	case a.trigger.Name == "":
		return usagef("give the job and a name for the trigger, as JOB:TRIGGER")
	case a.flags.Changed("times") && a.trigger.Times <= 0:
		return usagef("--times must be at least 1; leave it out for no limit")
	}
	a.trigger.Inputs, err = parsePairs("--input", a.inputs)
	if err == nil {
		a.trigger.Inputs, err = a.typedInputs(ctx, a.trigger.Job, a.trigger.Inputs)
	}
	if err != nil {
		return err
	}
	result, err := a.client.AddTrigger(ctx, a.trigger)
	switch {
	case err != nil:
		return err
	case !result.Changed:
		return a.printReply(result, "%s is unchanged", args[0])
	}
	return a.printReply(result, "added %s%s", args[0], a.describeAdded(ctx))
}

// describeAdded returns ": SCHEDULE", or "" if the trigger cannot be read back.
func (a *triggersAddCommand) describeAdded(ctx context.Context) string {
	page, err := a.client.Triggers(ctx, client.TriggersQuery{Job: a.trigger.Job, Trigger: a.trigger.Name})
	if err != nil || len(page.Triggers) == 0 {
		return ""
	}
	return ": " + page.Triggers[0].Description
}
