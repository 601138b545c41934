package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// pageSize is the API's largest page.
const pageSize = 1000

type jobsCommand struct {
	target
	query client.JobsQuery
}

func newJobs(c *console) *cobra.Command {
	j := &jobsCommand{target: target{console: c}, query: client.JobsQuery{Limit: pageSize}}
	cmd := j.command(&cobra.Command{
		Use:   "jobs [JOB]",
		Short: "List the active jobs and their states",
		Long:  "List the running scheduler's jobs and listeners, sorted by key. JOB is a key or a glob.",
		Example: `  sidereal jobs
  sidereal jobs 'reports/*' --only failing
  sidereal jobs --search invoice --json`,
		Args: expectArgs("[JOB]"),
	}, j.list)
	choiceFlag(cmd, &j.query.Only, "only", "list only the jobs in this `CONDITION`", "failing", "overdue", "paused", "running", "queued", "added", "orphaned")
	cmd.Flags().StringVar(&j.query.Search, "search", "", "list only the jobs with this `TEXT` in their key or description")
	return cmd
}

func (j *jobsCommand) list(ctx context.Context, args []string) error {
	j.query.Job = strings.Join(args, "")
	table := j.table("JOB", "STATE", "LAST RUN", "NEXT", "SCHEDULE")
	now := time.Now()
	for {
		page, err := j.client.Jobs(ctx, j.query)
		if err != nil {
			return err
		}
		if page.Total == 0 {
			return j.reportEmpty(ctx)
		}
		for i := range page.Jobs {
			if !j.asJSON {
				addJob(table, &page.Jobs[i], now)
			} else if err := j.json(&page.Jobs[i]); err != nil {
				return err
			}
		}
		j.query.After = page.Next
		if page.Next == "" {
			table.Print(j.out)
			return nil
		}
	}
}

// reportEmpty returns an error if the listing is empty because the key is misspelled.
func (j *jobsCommand) reportEmpty(ctx context.Context) error {
	if key := j.query.Job; key != "" && !strings.ContainsAny(key, "*?[") {
		if _, err := j.client.Job(ctx, key); err != nil {
			return err
		}
	}
	j.note("no job matches")
	return nil
}

func addJob(table *show.Table, job *client.Job, now time.Time) {
	last := "-"
	if job.Last != nil {
		last = fmt.Sprint(job.Last.Status, " ", show.Span(now.Sub(job.Last.FinishedAt.Time)), " ago")
	}
	colour := show.Plain
	if job.Failing || job.Overdue || job.Orphaned != nil {
		colour = show.Red
	} else if job.Paused || waitReason(job) != "" {
		colour = show.Yellow
	}
	schedule := job.Schedule
	if p := job.Partitions; p != nil {
		schedule += describePartitioning(p.ForEach, int(p.Count), p.PartitionBy, p.EachNode)
	}
	table.Add(colour, job.Job, stateOf(job), last, cmp.Or(show.Relative(job.NextAt.Time, now), "-"), show.Brief(schedule))
}

// waitReason returns why one of the job's triggers is due and has not started, or "".
func waitReason(job *client.Job) (reason event.Reason) {
	for i := range job.Triggers {
		reason = cmp.Or(reason, job.Triggers[i].Held)
	}
	return reason
}

// triggersIn lists, in parentheses, the job's triggers that meet a condition.
func triggersIn(job *client.Job, condition func(*client.Trigger) bool) string {
	var labels []string
	for i := range job.Triggers {
		if t := &job.Triggers[i]; condition(t) {
			labels = append(labels, t.Trigger)
		}
	}
	if labels == nil {
		return ""
	}
	return " (" + joinNames(labels, len(labels)) + ")"
}

func stateOf(job *client.Job) string {
	var states []string
	add := func(applies bool, text string) {
		if applies {
			states = append(states, text)
		}
	}
	partitions := cmp.Or(job.Partitions, &client.PartitionSummary{})
	add(!job.RemovedAt.IsZero(), "removed")
	add(job.Orphaned != nil, "has orphaned work")
	add(job.Failing, "failing"+triggersIn(job, func(t *client.Trigger) bool { return t.Failing })+
		partitionsIn(partitions, partitions.Failing, func(p *client.Partition) bool { return p.Failing }))
	add(job.Overdue, "overdue"+triggersIn(job, func(t *client.Trigger) bool { return t.Overdue })+
		partitionsIn(partitions, partitions.Overdue, func(p *client.Partition) bool { return p.Overdue }))
	add(job.Paused, "paused")
	add(!job.Paused && partitions.Paused > 0, show.Count(partitions.Paused, "partition")+" paused")
	add(!job.Paused && hasPausedTrigger(job), "trigger paused")
	add(job.Running > 0, "running")
	add(waitReason(job) != "", fmt.Sprintf("waiting (%s)", waitReason(job)))
	add(job.Queued > 0, fmt.Sprint(job.Queued, " queued"))
	add(states == nil, "idle")
	add(job.Added, "not in the file")
	return strings.Join(states, ", ")
}

func hasPausedTrigger(job *client.Job) bool {
	return job.MorePausedTriggers > 0 || slices.ContainsFunc(job.Triggers, func(t client.Trigger) bool { return t.Paused })
}
