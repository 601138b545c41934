package cli

import (
	"context"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// record is the JSON of one record of history.
type record struct {
	Run         string       `json:"run"`
	Job         string       `json:"job"`
	Trigger     string       `json:"trigger,omitempty"`
	ScheduledAt show.Instant `json:"scheduled_at,omitzero"`
	StartedAt   show.Instant `json:"started_at,omitzero"`
	FinishedAt  show.Instant `json:"finished_at,omitzero"`
	Status      core.Status  `json:"status"`
	Reason      event.Reason `json:"reason,omitempty"`
	Error       string       `json:"error,omitempty"`
	Attempt     int          `json:"attempt,omitempty"`
	Node        string       `json:"node,omitempty"`
	Count       int64        `json:"count"`
}

func recordOf(r *core.Run) record {
	return record{
		Run: r.ID.String(), Job: r.Job, Trigger: r.Trigger,
		ScheduledAt: show.Instant(r.ScheduledAt), StartedAt: show.Instant(r.StartedAt), FinishedAt: show.Instant(r.FinishedAt),
		Status: r.Status, Reason: r.Reason, Error: r.Error, Attempt: r.Attempt, Node: r.Node, Count: r.Count,
	}
}

type runsCommand struct {
	*console
	historyFlags
	count  uint
	asJSON bool
}

func newRuns(c *console) *cobra.Command {
	r := &runsCommand{console: c}
	cmd := &cobra.Command{
		Use:   "runs [JOB]",
		Short: "List what became of each scheduled time",
		Long: `List history, newest first, whether or not the scheduler is running. Times in a
row that did not run, for one reason, are one record with their count.`,
		Example: `  sidereal runs
  sidereal runs backup -n 5
  sidereal runs -n 0 --json | jq 'select(.status == "failed")'`,
		Args: operands("[JOB]"),
		RunE: func(cmd *cobra.Command, args []string) error { return r.list(cmd.Context(), strings.Join(args, "")) },
	}
	r.add(cmd)
	cmd.Flags().UintVarP(&r.count, "count", "n", 20, "show the newest `N` records, or 0 for all")
	jsonFlag(cmd, &r.asJSON)
	return cmd
}

func (r *runsCommand) list(ctx context.Context, job string) error {
	history, err := r.open(ctx)
	if err != nil {
		return err
	}
	defer history.Close()

	table := r.table("RUN", "JOB", "TRIGGER", "SCHEDULED", "WAITED", "TOOK", "STATUS", "COUNT", "REASON", "ERROR")
	var listed uint
	for run, err := range newestFirst(ctx, history, job) {
		switch {
		case err != nil:
			return err
		case r.asJSON:
			if err := r.json(recordOf(run)); err != nil {
				return err
			}
		default:
			addRun(table, run)
		}
		if listed++; listed == r.count {
			break
		}
	}
	table.Print(r.out)
	if listed > 0 {
		return nil
	}
	if job != "" {
		if err := r.refuseUnknown(job); err != nil {
			return err
		}
	}
	r.note(`nothing is on record yet; "sidereal next" shows the coming times`)
	return nil
}

// newestFirst pages through a job's records, or those of all jobs.
func newestFirst(ctx context.Context, history engine.History, job string) iter.Seq2[*core.Run, error] {
	const pageSize = 500
	return func(yield func(*core.Run, error) bool) {
		for filter := (engine.RunFilter{Job: job, Limit: pageSize}); ; {
			page, err := history.Runs(ctx, filter)
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page {
				if !yield(&page[i], nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
			filter.Before = page[pageSize-1].ID
		}
	}
}

func addRun(table *show.Table, run *core.Run) {
	var waited, took, count string
	if !run.StartedAt.IsZero() {
		if wait := run.StartedAt.Sub(run.ScheduledAt); wait >= time.Second {
			waited = show.Duration(wait)
		}
		// The end of an interrupted run is when it was found, not when it was cut off.
		if run.Status.Final() && run.Status != core.Interrupted {
			took = show.Duration(run.FinishedAt.Sub(run.StartedAt))
		}
	}
	if run.Count > 1 {
		count = strconv.FormatInt(run.Count, 10)
	}
	cause, _, more := strings.Cut(strings.TrimSpace(run.Error), "\n")
	if more {
		cause += " …"
	}
	table.Add(statusColour(run.Status), run.ID.String(), run.Job, run.Trigger, show.Time(run.ScheduledAt, time.Local),
		waited, took, string(run.Status), count, string(run.Reason), cause)
}

func statusColour(status core.Status) show.Colour {
	switch status {
	case core.Failed, core.Interrupted:
		return show.Red
	case core.Missed, core.Cancelled:
		return show.Yellow
	case core.Running:
		return show.Green
	}
	return show.Plain
}
