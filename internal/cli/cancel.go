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
		Short: "End a run, or withdraw requests",
		Long: `Cancel a run, or all that a job has begun, with their retries. The job's queued
requests, such as timers and backfills, stay unless --key or --queued picks them.
Cancelling a queued request frees its key.`,
		Example: `  sidereal cancel backup
  sidereal cancel 1c9k2v0q7m3ab
  sidereal cancel remind --key customer-42
  sidereal cancel export --queued`,
		Args: operands("a job or a run's id"),
	}, x.cancel)
	cmd.Flags().StringVar(&x.request.Key, "key", "", "cancel only the job's request with this `NAME`")
	cmd.Flags().BoolVar(&x.request.Queued, "queued", false, "withdraw all the job's queued requests, and leave its runs in progress")
	cmd.Flags().BoolVar(&x.request.Orphaned, "orphaned", false, "delete the job's requests and added triggers that the config no longer lets run")
	return cmd
}

func (x *cancelCommand) cancel(ctx context.Context, args []string) error {
	if err := refuseEmpty(x.flags, "key"); err != nil {
		return err
	}
	name, r := args[0], x.request
	if r.Queued && r.Key != "" {
		return usagef("--key picks one request, and --queued all of them; give one or the other")
	}
	if r.Orphaned {
		return x.cancelOrphaned(ctx, name)
	}
	if r.Queued {
		x.bePatient()
	}
	_, likeRun := event.ParseRunID(name)
	var noRun error
	if likeRun && !r.Queued && r.Key == "" {
		result, err := x.client.Cancel(ctx, client.CancelRequest{Run: name})
		if !service.IsNotFound(err) { // A job may be named like a run.
			return x.report(result, err, "run "+name+" has already ended")
		}
		noRun = err
	}
	r.Job = name
	result, err := x.client.Cancel(ctx, r)
	switch {
	case noRun != nil && service.IsNotFound(err):
		return noRun
	case r.Queued:
		return x.report(result, err, name+" has no queued request")
	case r.Key != "":
		return x.report(result, err, "the run with that key has already ended")
	}
	if err := x.report(result, err, name+" has no run in progress"); err != nil {
		return err
	}
	if job, err := x.client.Job(ctx, name); err == nil && job.Queued > 0 {
		x.note("%s still has %s; to withdraw them:  %s", name, show.Count(job.Queued, "queued request"), x.suggest("cancel", name, "--queued"))
	}
	return nil
}

func (x *cancelCommand) cancelOrphaned(ctx context.Context, job string) error {
	if x.request.Queued || x.request.Key != "" {
		return usagef("--orphaned cannot go with --key or --queued; give one of them")
	}
	x.bePatient()
	result, err := x.client.Cancel(ctx, client.CancelRequest{Job: job, Orphaned: true})
	switch {
	case err != nil:
		return err
	case !result.Changed:
		return x.tell(result, "%s has nothing orphaned", job)
	case len(result.Names) == 0:
		return x.tell(result, "cancelled %s", show.Count(result.Count, "queued request"))
	}
	return x.tell(result, "cancelled %s, and removed %s", show.Count(result.Count, "queued request"), some(result.Names, len(result.Names)))
}

func (x *cancelCommand) report(result client.Result, err error, nothing string) error {
	switch {
	case err != nil:
		return err
	case !result.Changed:
		return x.tell(result, "%s", nothing)
	}
	return x.tell(result, "cancelled %s: %s", show.Count(result.Count, "run"), some(result.Runs, result.Count))
}
