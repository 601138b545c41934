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
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

type runsCommand struct {
	target
	count  uint
	status string
}

func newRuns(c *console) *cobra.Command {
	r := &runsCommand{target: target{console: c}}
	cmd := r.command(&cobra.Command{
		Use:   "runs [JOB[:TRIGGER]]",
		Short: "List the history of runs and missed times",
		Long: `List history, newest first, whether or not the scheduler is running. Consecutive
scheduled times that did not run for the same reason are one record with a count.`,
		Example: `  sidereal runs
  sidereal runs backup -n 5
  sidereal runs --status failed -n 0 --json`,
		Args: expectArgs("[JOB]"),
	}, func(ctx context.Context, args []string) error {
		return r.withHistory(ctx, func(h history) error { return r.list(ctx, h, strings.Join(args, "")) })
	})
	cmd.Flags().UintVarP(&r.count, "count", "n", 20, "show the newest `N` records, or 0 for all")
	choiceFlag(cmd, &r.status, "status", "show only the records with this `STATUS`",
		"queued", "running", "retrying", "succeeded", "failed", "cancelled", "interrupted", "missed", "skipped")
	return cmd
}

func (r *runsCommand) list(ctx context.Context, h history, name string) error {
	job, trigger, err := splitTrigger(name)
	if err != nil {
		return err
	}
	table := r.table("RUN", "JOB", "TRIGGER", "SCHEDULED", "WAITED", "TOOK", "CPU", "MEMORY", "STATUS", "COUNT", "NOTE", "REASON", "ERROR")
	query := client.RunsQuery{Job: job, Trigger: trigger, Status: client.RunStatus(r.status), Limit: pageSize}
	now := time.Now()
	var listed uint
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
				addRun(table, &page.Runs[i], now)
			} else if err := r.json(&page.Runs[i]); err != nil {
				return err
			}
		}
		if page.Next == "" || listed == r.count {
			break
		}
		query.Before = page.Next
	}
	table.Print(r.out)
	switch {
	case listed > 0:
	case r.status != "":
		r.note("no record has the status %s", r.status)
	default:
		r.note(`nothing is recorded yet; "sidereal next" shows the next scheduled times`)
	}
	return nil
}

func addRun(table *show.Table, run *client.Run, now time.Time) {
	var waited, took, count string
	if !run.StartedAt.IsZero() {
		if wait := run.StartedAt.Sub(run.ScheduledAt.Time); wait >= time.Second && !run.Backfill {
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
	table.Add(statusColour(run.Status), run.Run, run.Job, run.Trigger, show.Time(run.ScheduledAt.Truncate(precisionOf(run)), time.Local),
		waited, took, cpu, memory, string(run.Status), count, show.Brief(runNotes(run, now)), string(run.Reason), show.Brief(run.Error))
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
	if run.Backfill {
		notes = append(notes, "backfill")
	}
	if run.Key != "" {
		notes = append(notes, "key "+run.Key)
	}
	if run.File != "" {
		notes = append(notes, run.File)
	}
	for _, name := range slices.Sorted(maps.Keys(run.Inputs)) {
		notes = append(notes, name+"="+run.Inputs[name])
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
