package cli

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

type triggerCommand struct {
	target
	inputs  []string
	at, key string
	wait    bool
}

func newTrigger(c *console) *cobra.Command {
	t := &triggerCommand{target: target{console: c}}
	cmd := t.command(&cobra.Command{
		Use:   "trigger JOB[:TRIGGER]",
		Short: "Run a job now, or at a given time",
		Long: `Request a run. The request is recorded before the command returns, and stays
queued until the job can run. With --key, repeating the request never runs the job
twice. It updates the request if that is still queued, and otherwise does nothing.

With TRIGGER, the run gets that trigger's data. TRIGGER is required if the job
has several triggers that all have their own data. If the job's only trigger has
its own data, that is used.

A job with for_each or each_node runs all its partitions, unless --partition
names one. --wait then waits for all of them.

--wait prints the run's output, and exits with 1 unless the run succeeds or has
nothing to do. Ctrl-C stops waiting, but does not cancel the run.`,
		Example: `  sidereal trigger backup --wait
  sidereal trigger invoices --partition acme
  sidereal trigger remind --input customer=42 --at +3d --key customer-42`,
		Args: expectArgs("a job"),
	}, t.trigger)
	cmd.Flags().StringArrayVar(&t.inputs, "input", nil, "an input, as `NAME=VALUE`, with JSON for a list or a map; may be repeated")
	cmd.Flags().StringVar(&t.at, "at", "", "run at this `TIME`, which is in the job's zone unless it has an offset")
	cmd.Flags().StringVar(&t.key, "key", "", "a `KEY` that identifies the request, so that it can be repeated, moved or cancelled")
	cmd.Flags().BoolVar(&t.wait, "wait", false, "wait for the run, and print its output")
	t.partitionFlag("run only the partition with this `NAME`")
	return cmd
}

func (t *triggerCommand) trigger(ctx context.Context, args []string) (err error) {
	request := client.TriggerRequest{Partition: t.partition, Key: t.key}
	request.Job, request.Trigger, err = splitTrigger(args[0])
	if err != nil {
		return err
	}
	if err := rejectEmpty(t.flags, "at", "key"); err != nil {
		return err
	}
	pairs, err := parsePairs("--input", t.inputs)
	if err != nil {
		return err
	}
	request.Inputs, err = t.typedInputs(ctx, request.Job, pairs)
	if err != nil {
		return err
	}
	var due string
	if t.at != "" {
		zone, err := t.zoneOf(ctx, request.Job, request.Trigger)
		if err != nil {
			return err
		}
		now := time.Now()
		request.At, err = zone.parse("--at", t.at, now)
		if err != nil {
			return err
		}
		due = fmt.Sprintf(" for %s (%s)", show.Time(request.At.Truncate(time.Second), zone.Location), show.Relative(request.At, now))
	}
	reply, err := t.client.Trigger(ctx, request)
	if err != nil {
		return err
	}
	name := why.Subject(event.Subject(request.Job, t.partition), request.Trigger)
	message := fmt.Sprintf("run %s of %s is queued%s", reply.Run, name, due)
	switch {
	case len(reply.Runs) > 0:
		message = describeFanOut(&reply, name, due)
	case reply.Result == client.TriggerMoved:
		message = fmt.Sprintf("run %s of %s had that key, and is now queued%s", reply.Run, name, due)
	case reply.Result == client.TriggerDuplicate:
		message = fmt.Sprintf("run %s of %s has already used that key, so nothing is queued", reply.Run, reply.Job)
	}
	if !t.wait {
		return t.printReply(reply, "%s", message)
	}
	t.note("%s", message)
	if t.at == "" {
		t.explainDelay(ctx, reply.Job, reply.Run)
	}
	if len(reply.Runs) > 0 {
		return t.awaitPartitions(ctx, reply.Job, reply.Runs)
	}
	return t.await(ctx, reply.Run)
}

// parsePairs parses the values of a flag that takes NAME=VALUE, such as --input.
func parsePairs(flag string, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, usagef("%s %q has no =; write %[1]s NAME=VALUE", flag, pair)
		}
		if _, repeated := values[name]; repeated {
			return nil, usagef("%s %s is given twice; keep one", flag, name)
		}
		if !utf8.ValidString(pair) { // JSON encoding would change it.
			return nil, usagef("%s %q is not UTF-8 text; encode it, or pass a file's name", flag, name)
		}
		values[name] = value
	}
	return values, nil
}

// explainDelay prints what the job is waiting for, if the run has not started within a second.
func (t *target) explainDelay(ctx context.Context, job, id string) {
	query := client.WhyQuery{Job: job}
	for range 20 {
		run, err := t.client.Run(ctx, id)
		if err != nil || run.Status != client.Queued {
			return
		}
		query.Partition = run.Partition
		time.Sleep(50 * time.Millisecond)
	}
	if answer, err := t.client.Why(ctx, query); err == nil {
		t.note("%s", answer.Summary)
	}
}

// await prints a run's output until the run ends. It returns an error unless the run counts as a success.
func (t *target) await(ctx context.Context, id string) error {
	run, err := t.follow(ctx, id, t.printToStream)
	if err == nil && t.asJSON {
		err = t.json(run)
	}
	switch {
	case err != nil:
		return err
	case !run.CountsAsSuccess():
		return fmt.Errorf("run %s of %s: %s", run.Run, event.Subject(run.Job, run.Partition), describeOutcome(&run))
	}
	t.noteSuccess(event.Subject(run.Job, run.Partition), run.Reason, run.FinishedAt.Sub(run.StartedAt.Time))
	return nil
}

// noteSuccess reports a run that counts as a success.
func (c *console) noteSuccess(job string, reason event.Reason, took time.Duration) {
	if reason == event.ReasonNothingToDo {
		c.note("%s had nothing to do, and ended in %s", job, show.Duration(took))
		return
	}
	c.note("%s succeeded in %s", job, show.Duration(took))
}
