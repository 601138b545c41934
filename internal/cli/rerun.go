package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

type rerunCommand struct {
	target
	request          client.RerunRequest
	at, since, until string
	wait             bool
}

func newRerun(c *console) *cobra.Command {
	r := &rerunCommand{target: target{console: c}}
	cmd := r.command(&cobra.Command{
		Use:   "rerun RUN|JOB[:TRIGGER]",
		Short: "Repeat a run that failed, or run a time that was missed",
		Long: `Repeat a run's work, with the same scheduled time, trigger, inputs, watched file or
event. Jobs that come after it follow. Work that has since succeeded, or is queued
or running, is left out. Work that cannot be repeated exactly is refused.

For a job, select its records with --since and with --failed, --missed or --skipped.
A record of several missed or skipped times needs --at, or --since and --until.
These are scheduled times. A time with no offset is in the job's zone.

--wait exits with 1 unless the runs succeed. Ctrl-C only stops waiting.`,
		Example: `  sidereal rerun 1c9k2v0q7m3ab --wait
  sidereal rerun export --failed --since -1d --dry-run
  sidereal rerun export --missed --since 2027-03-01 --until 2027-03-02`,
		Args: expectArgs("a run's id or a job"),
	}, r.rerun)
	flags := cmd.Flags()
	flags.BoolVar(&r.request.Failed, "failed", false, "repeat the job's runs that failed or were interrupted")
	flags.BoolVar(&r.request.Missed, "missed", false, "run the job's missed times")
	flags.BoolVar(&r.request.Skipped, "skipped", false, "run the job's skipped times")
	flags.StringVar(&r.since, "since", "", "only the work scheduled at or after this `TIME`")
	flags.StringVar(&r.until, "until", "", "only the work scheduled before this `TIME`")
	flags.StringVar(&r.at, "at", "", "only the work scheduled at this `TIME`, or on this day")
	flags.BoolVar(&r.request.DryRun, "dry-run", false, "list the work without running it")
	flags.BoolVar(&r.request.Again, "again", false, "also repeat the work that has since succeeded, or is queued or running")
	flags.StringVar(&r.request.Key, "key", "", "a `KEY` that identifies the request, so that repeating it queues nothing more")
	flags.BoolVar(&r.wait, "wait", false, "wait for the runs, and print the output if there is only one")
	r.partitionFlag("only the work of the job's partition with this `NAME`")
	return cmd
}

func (r *rerunCommand) rerun(ctx context.Context, args []string) error {
	if err := r.parseTarget(args[0]); err != nil {
		return err
	}
	zone, err := r.parseTimes(ctx)
	if err != nil {
		return err
	}
	reply, err := r.client.Rerun(ctx, r.request)
	if err != nil {
		return err
	}
	if err := r.report(&reply, zone); err != nil {
		return err
	}
	if r.wait && !r.request.DryRun {
		err = r.awaitAll(ctx, &reply)
	}
	if refused := countLeftOut(&reply, client.LeftOutRefused); refused > 0 && err == nil {
		err = fmt.Errorf("%s of %s cannot be repeated", show.Count(refused, "run"), reply.Job)
	}
	return err
}

// parseTarget reads the argument as a job if a flag selects records by status, and otherwise as a run.
func (r *rerunCommand) parseTarget(name string) (err error) {
	request := &r.request
	if err := rejectEmpty(r.flags, "at", "since", "until", "key"); err != nil {
		return err
	}
	if r.at != "" && r.since+r.until != "" {
		return usagef("--at names one time, and --since and --until a range; give one or the other")
	}
	request.Partition = r.partition
	if !request.Failed && !request.Missed && !request.Skipped {
		if _, isID := event.ParseRunID(name); !isID {
			return usagef("%q is not a run's id; to repeat a job's failed runs:  %s", name, r.commandLine(withPartition(r.partition, "rerun", name, "--failed", "--since", "-1d")...))
		}
		request.Run = name
		return nil
	}
	if r.at == "" && r.since == "" {
		return usagef("say how far back to look; for example, --since -1d")
	}
	request.Job, request.Trigger, err = splitTrigger(name)
	return err
}

// parseTimes sets the request's range, and returns the zone in which to show times.
func (r *rerunCommand) parseTimes(ctx context.Context) (*time.Location, error) {
	request := &r.request
	if r.at+r.since+r.until == "" {
		return time.Local, nil
	}
	job, trigger := request.Job, request.Trigger
	if request.Run != "" {
		run, err := r.client.Run(ctx, request.Run)
		if err != nil {
			return nil, err
		}
		job, trigger = run.Job, run.Trigger
	}
	zone, err := r.zoneOf(ctx, job, trigger)
	if err != nil {
		return nil, err
	}
	if r.at == "" {
		request.Since, request.Until, err = zone.parseSinceUntil(r.since, r.until, time.Now())
		return zone.Location, err
	}
	request.Since, request.Until, err = zone.parsePast(r.at, time.Now())
	if request.Until.IsZero() {
		// A whole second also matches a scheduled time within it.
		width := time.Millisecond
		if request.Since.Nanosecond() == 0 {
			width = time.Second
		}
		request.Until = request.Since.Add(width)
	}
	return zone.Location, err
}

// report prints what was queued and what was left out.
func (r *rerunCommand) report(reply *client.Rerun, zone *time.Location) error {
	for _, item := range reply.LeftOut {
		if item.Reason == client.LeftOutRefused && !r.asJSON {
			r.note("run %s cannot be repeated: %s", item.RerunOf, item.Error)
		}
	}
	if r.request.DryRun && !r.asJSON {
		table := r.table("RERUN OF", "SCHEDULED", "PARTITION", "TRIGGER")
		for _, item := range reply.Runs {
			table.Add(show.Plain, item.RerunOf, show.Time(item.ScheduledAt.Time, zone), item.Partition, item.Trigger)
		}
		table.Print(r.out)
	}
	message := r.describe(reply)
	if r.wait && !r.request.DryRun && !r.asJSON {
		r.note("%s", message) // Standard output is for the run's own output.
		return nil
	}
	return r.printReply(reply, "%s", message)
}

func (r *rerunCommand) describe(reply *client.Rerun) string {
	if items := slices.Concat(reply.Runs, reply.LeftOut); len(items) == 1 && r.request.Run != "" {
		switch item := items[0]; {
		case item.Reason == client.LeftOutSucceeded:
			return fmt.Sprintf("nothing is queued, because run %s of %s has done that work; --again repeats it", item.Run, reply.Job)
		case item.Reason == client.LeftOutUnfinished:
			return fmt.Sprintf("nothing is queued, because run %s of %s is queued or running for that work", item.Run, reply.Job)
		case item.Reason == client.LeftOutDuplicate:
			return fmt.Sprintf("run %s of %s has already used that key, so nothing is queued", item.Run, reply.Job)
		case item.Run != "":
			return fmt.Sprintf("run %s of %s is queued, to repeat run %s", item.Run, reply.Job, item.RerunOf)
		}
	}
	text := "queued " + show.Count(len(reply.Runs), "run") + " of " + reply.Job
	switch {
	case len(reply.Runs) == 0 && countLeftOut(reply, client.LeftOutRefused) > 0:
		text = "nothing is queued for " + reply.Job
	case len(reply.Runs) == 0:
		text = reply.Job + " has nothing to repeat in that range"
	case r.request.DryRun:
		text = "would queue " + show.Count(len(reply.Runs), "run") + " of " + reply.Job
	}
	if n := countLeftOut(reply, client.LeftOutSucceeded); n > 0 {
		text += fmt.Sprintf("; left out %d that succeeded since (--again includes them)", n)
	}
	if n := countLeftOut(reply, client.LeftOutUnfinished); n > 0 {
		text += fmt.Sprintf("; left out %d already queued or running", n)
	}
	if n := countLeftOut(reply, client.LeftOutDuplicate); n > 0 {
		text += fmt.Sprintf("; left out %d that this key has already queued", n)
	}
	return text
}

func countLeftOut(reply *client.Rerun, reason client.LeftOutReason) (count int) {
	for i := range reply.LeftOut {
		if reply.LeftOut[i].Reason == reason {
			count++
		}
	}
	return count
}

// awaitAll waits for the new runs, and for the earlier runs that are still doing some of the work.
func (r *rerunCommand) awaitAll(ctx context.Context, reply *client.Rerun) error {
	others := slices.DeleteFunc(slices.Clone(reply.LeftOut), func(item client.RerunItem) bool {
		return item.Reason != client.LeftOutUnfinished && item.Reason != client.LeftOutDuplicate
	})
	all := slices.Concat(reply.Runs, others)
	if len(all) == 0 {
		return nil
	}
	if err := r.out.Flush(); err != nil {
		return err
	}
	r.explainDelay(ctx, reply.Job, all[0].Run)
	var err error
	if len(all) == 1 {
		err = r.await(ctx, all[0].Run)
	} else {
		err = r.awaitMany(ctx, reply, others)
	}
	if err == nil {
		r.noteOtherFailure(ctx, reply.Job)
	}
	return err
}

func (r *rerunCommand) awaitMany(ctx context.Context, reply *client.Rerun, others []client.RerunItem) (err error) {
	p := client.Progress{Done: true}
	if n := len(reply.Runs); n > 0 {
		p, err = r.watchProgress(ctx, client.ProgressQuery{Job: reply.Job, First: reply.Runs[0].Run, Last: reply.Runs[n-1].Run}, n)
		if err != nil {
			return err
		}
	}
	for _, item := range others {
		other, err := r.watchProgress(ctx, client.ProgressQuery{Job: reply.Job, First: item.Run, Last: item.Run}, 1)
		if err != nil {
			return err
		}
		p.Succeeded += other.Succeeded
		p.Failed += other.Failed
	}
	if err := r.printProgress(p, len(reply.Runs)+len(others)); err != nil || p.Failed == 0 {
		return err
	}
	return fmt.Errorf("some of the work is still not done; to see why:  %s", r.commandLine("runs", reply.Job))
}

// noteOtherFailure says so if the job is still failing, although the repeated work has succeeded.
func (r *rerunCommand) noteOtherFailure(ctx context.Context, job string) {
	detail, err := r.client.Job(ctx, job)
	if err != nil || !detail.Failing || detail.Last == nil {
		return
	}
	last := detail.Last
	r.note("%s is still failing, because of run %s: %s", event.Subject(job, last.Partition), last.Run, show.Brief(cmp.Or(last.Error, string(last.Status))))
	r.note("  To repeat that run:  %s", r.commandLine("rerun", last.Run, "--wait"))
}

// canRerun reports whether to suggest a rerun of the run. If the scheduler would refuse it, refusal is the cause.
func (t *target) canRerun(ctx context.Context, run string) (repeatable bool, refusal string) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	plan, err := t.client.Rerun(ctx, client.RerunRequest{Run: run, DryRun: true})
	if apiErr, ok := errors.AsType[*client.Error](err); ok && (apiErr.Status == http.StatusConflict || apiErr.Status == http.StatusNotFound) {
		return false, apiErr.Detail
	}
	return err != nil || len(plan.Runs) > 0, "" // Another error says nothing about the run.
}
