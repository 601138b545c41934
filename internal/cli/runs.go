package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

type runsCommand struct {
	target
	count        uint
	status, key  string
	since, until string
}

func newRuns(c *console) *cobra.Command {
	r := &runsCommand{target: target{console: c}}
	cmd := r.command(&cobra.Command{
		Use:   "runs [JOB[:TRIGGER]]",
		Short: "List the history of runs and missed times",
		Long: `List history, newest first, whether or not the scheduler is running. Consecutive
scheduled times that did not run for the same reason are one record with a count.

--since and --until select by scheduled time. A time with no offset is in the local
zone, as in the table. In a cluster, the table shows where each run ran.`,
		Example: `  sidereal runs
  sidereal runs backup -n 5
  sidereal runs backup --since -2d --until -1d
  sidereal runs --status failed -n 0 --json`,
		Args: expectArgs("[JOB]"),
	}, func(ctx context.Context, args []string) error {
		return r.withHistory(ctx, func(h history) error { return r.list(ctx, h, strings.Join(args, "")) })
	})
	cmd.Flags().UintVarP(&r.count, "count", "n", 20, "show the newest `N` records, or 0 for all")
	cmd.Flags().StringVar(&r.since, "since", "", "show only the records scheduled at or after this `TIME`")
	cmd.Flags().StringVar(&r.until, "until", "", "show only the records scheduled before this `TIME`")
	cmd.Flags().StringVar(&r.key, "key", "", "show only the job's request with this `KEY`")
	r.partitionFlag("show only the records of the job's partition with this `NAME`")
	choiceFlag(cmd, &r.status, "status", "show only the records with this `STATUS`",
		"queued", "running", "retrying", "succeeded", "failed", "cancelled", "interrupted", "missed", "skipped")
	return cmd
}

func (r *runsCommand) list(ctx context.Context, h history, name string) error {
	job, trigger, err := splitTrigger(name)
	if err != nil {
		return err
	}
	table := r.table("RUN", "JOB", "PARTITION", "TRIGGER", "SCHEDULED", "WAITED", "TOOK", "CPU", "MEMORY", "STATUS", "NODE", "COUNT", "NOTE", "REASON", "ERROR")
	query := client.RunsQuery{Job: job, Partition: r.partition, Trigger: trigger, Key: r.key, Status: client.RunStatus(r.status), Limit: pageSize}
	now := time.Now()
	if err := rejectEmpty(r.flags, "since", "until", "key"); err != nil {
		return err
	}
	query.From, query.Until, err = jobZone{Location: time.Local}.parseSinceUntil(r.since, r.until, now)
	if err != nil {
		return err
	}
	showNodes := !r.asJSON && r.isCluster(ctx, h)
	var listed uint
	var more bool
	for {
		if r.count > 0 {
			query.Limit = int(min(r.count-listed, pageSize))
		}
		page, err := h.Runs(ctx, query)
		if err != nil {
			return err
		}
		for i := range page.Runs {
			listed++
			if !r.asJSON {
				addRun(table, &page.Runs[i], now, showNodes)
			} else if err := r.json(&page.Runs[i]); err != nil {
				return err
			}
		}
		more = page.Next != ""
		if !more || listed == r.count {
			break
		}
		query.Before = page.Next
	}
	table.Print(r.out)
	switch {
	case more && r.since != "" && !r.flags.Changed("count"):
		r.note("only the newest %d records are shown; -n 0 shows all", listed)
	case listed > 0:
	case r.key != "":
		r.note("no record has that key")
	case r.since+r.until != "":
		r.note("no record matches in that time range")
	case r.status != "":
		r.note("no record has the status %s", r.status)
	default:
		r.note(`nothing is recorded yet; "sidereal next" shows the next scheduled times`)
	}
	return nil
}

// isCluster reports whether the history is in a store that several nodes can share.
func (r *runsCommand) isCluster(ctx context.Context, h history) bool {
	if _, offline := h.(*service.History); offline {
		return r.readsPostgres
	}
	cfg, err := r.client.Config(ctx)
	return err != nil || cfg.Store == string(config.StorePostgres) // A token may be allowed to read runs and not the config.
}

func addRun(table *show.Table, run *client.Run, now time.Time, showNode bool) {
	var waited, took, count, node string
	if showNode && !run.StartedAt.IsZero() {
		node = run.Node
	}
	if !run.StartedAt.IsZero() {
		if wait := run.StartedAt.Sub(run.ScheduledAt.Time); wait >= time.Second && !run.Backfill && run.RerunOf == "" {
			waited = show.Duration(wait)
		}
		// The finish time of an interrupted run is only when the interruption was detected.
		if run.Status.Final() && run.Status != client.Interrupted {
			took = show.Duration(run.FinishedAt.Sub(run.StartedAt.Time))
		}
	}
	if run.Count > 1 {
		count = strconv.FormatInt(run.Count, 10)
	}
	cpu, memory := describeUsage(run)
	table.Add(statusColour(run.Status), run.Run, run.Job, run.Partition, run.Trigger, show.Time(run.ScheduledAt.Truncate(precisionOf(run)), time.Local),
		waited, took, cpu, memory, string(run.Status), node, count, show.Brief(runNotes(run, now)), string(run.Reason), show.Brief(run.Error))
}

// precisionOf hides the milliseconds of a manual request, where they mean nothing.
func precisionOf(run *client.Run) time.Duration {
	if run.Trigger == model.LabelManual || run.Trigger == model.LabelTimer {
		return time.Second
	}
	return time.Millisecond
}

// runNotes says what a record is waiting for, and how it differs from the job's other runs.
func runNotes(run *client.Run, now time.Time) string {
	var notes []string
	switch {
	case run.Status == client.Retrying:
		notes = append(notes, fmt.Sprintf("attempt %d is due %s", run.Attempt+1, show.Relative(run.RetryAt.Time, now)))
	case run.Status == client.Queued && run.ScheduledAt.After(now):
		notes = append(notes, "due "+show.Relative(run.ScheduledAt.Time, now))
	case run.Attempt > 1:
		notes = append(notes, fmt.Sprint("attempt ", run.Attempt))
	}
	if p := run.Progress; p != nil {
		notes = append(notes, show.Progress(p.Done, p.Total, p.Message))
	}
	if run.Backfill {
		notes = append(notes, "backfill")
	}
	if run.RerunOf != "" {
		notes = append(notes, "rerun of "+run.RerunOf)
	}
	if run.Key != "" {
		notes = append(notes, "key "+run.Key)
	}
	if run.File != "" {
		notes = append(notes, run.File)
	}
	for _, name := range slices.Sorted(maps.Keys(run.Inputs)) {
		notes = append(notes, name+"="+run.Inputs.Text(name))
	}
	for _, name := range slices.Sorted(maps.Keys(run.Results)) {
		notes = append(notes, "result "+name+"="+run.Results[name])
	}
	return strings.Join(notes, ", ")
}

func statusColour(status client.RunStatus) show.Colour {
	switch status {
	case client.Failed, client.Interrupted:
		return show.Red
	case client.Missed, client.Cancelled, client.Retrying:
		return show.Yellow
	case client.Running:
		return show.Green
	}
	return show.Plain
}
