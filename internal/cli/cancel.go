package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

type cancelCommand struct {
	target
	request client.CancelRequest
}

func newCancel(c *console) *cobra.Command {
	x := &cancelCommand{target: target{console: c}}
	cmd := x.command(&cobra.Command{
		Use:   "cancel JOB|RUN",
		Short: "Cancel runs or queued requests",
		Long: `Cancel one run, or all of a job's runs that are running or retrying. The job's
queued requests, such as timers and backfills, stay unless you pass --key or --queued.
Cancelling a queued request frees its key.`,
		Example: `  sidereal cancel backup
  sidereal cancel 1c9k2v0q7m3ab
  sidereal cancel remind --key customer-42
  sidereal cancel export --queued`,
		Args: expectArgs("a job or a run's id"),
	}, x.cancel)
	cmd.Flags().StringVar(&x.request.Key, "key", "", "cancel only the job's request that has this `KEY`")
	cmd.Flags().BoolVar(&x.request.Queued, "queued", false, "cancel all the job's queued requests, but not its runs in progress")
	cmd.Flags().BoolVar(&x.request.Orphaned, "orphaned", false, "delete the job's requests and added triggers that cannot run with the active config")
	x.partitionFlag("cancel only in the partition with this `NAME`")
	return cmd
}

func (x *cancelCommand) cancel(ctx context.Context, args []string) error {
	if err := rejectEmpty(x.flags, "key"); err != nil {
		return err
	}
	name := args[0]
	r := x.request
	r.Partition = x.partition
	if r.Queued && r.Key != "" {
		return usagef("--key selects one request, and --queued selects all of them; give one or the other")
	}
	if r.Orphaned {
		return x.cancelOrphaned(ctx, name)
	}
	if r.Queued {
		x.disableTimeout()
	}
	_, isRunID := event.ParseRunID(name)
	var runNotFound error
	if isRunID && !r.Queued && r.Key == "" && r.Partition == "" {
		result, err := x.client.Cancel(ctx, client.CancelRequest{Run: name})
		if !service.IsNotFound(err) { // Otherwise, it may be a job whose name looks like a run id.
			return x.report(result, err, "run "+name+" has already ended")
		}
		runNotFound = err
	}
	r.Job = name
	result, err := x.client.Cancel(ctx, r)
	subject := event.Subject(name, r.Partition)
	switch {
	case runNotFound != nil && service.IsNotFound(err):
		return runNotFound
	case r.Queued:
		return x.report(result, err, subject+" has no queued request")
	case r.Key != "":
		return x.report(result, err, "the run with that key has already ended")
	}
	if err := x.report(result, err, subject+" has no run in progress"); err != nil {
		return err
	}
	if job, err := x.client.Partition(ctx, name, r.Partition); err == nil && job.Queued > 0 {
		x.note("%s still has %s; to cancel them:  %s", subject, show.Count(job.Queued, "queued request"),
			x.commandLine(withPartition(r.Partition, "cancel", name, "--queued")...))
	}
	return nil
}

func (x *cancelCommand) cancelOrphaned(ctx context.Context, job string) error {
	if x.request.Queued || x.request.Key != "" || x.partition != "" {
		return usagef("--orphaned cannot be combined with --key, --queued or --partition; give one of them")
	}
	x.disableTimeout()
	result, err := x.client.Cancel(ctx, client.CancelRequest{Job: job, Orphaned: true})
	switch {
	case err != nil:
		return err
	case !result.Changed:
		return x.printReply(result, "%s has nothing orphaned", job)
	case len(result.Names) == 0:
		return x.printReply(result, "cancelled %s", show.Count(result.Count, "queued request"))
	}
	return x.printReply(result, "cancelled %s, and removed %s", show.Count(result.Count, "queued request"), joinNames(result.Names, len(result.Names)))
}

func (x *cancelCommand) report(result client.Result, err error, unchanged string) error {
	switch {
	case err != nil:
		return err
	case !result.Changed:
		return x.printReply(result, "%s", unchanged)
	}
	return x.printReply(result, "cancelled %s: %s", show.Count(result.Count, "run"), joinNames(result.Runs, result.Count))
}
