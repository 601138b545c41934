package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

func (p *page) schedulerProblems() {
	if p.StoreError != "" {
		p.printProblem("No jobs can start, because the store cannot be written: %s", p.StoreError)
		p.line(show.Plain, "  The scheduler keeps retrying, and resumes automatically when this is fixed.")
	}
	if p.Blocked != "" {
		p.printProblem("Due runs cannot start: %s", p.Blocked)
	}
	if p.PruneError != "" {
		p.printProblem("History cannot be pruned, so the store keeps growing: %s", p.PruneError)
	}
	if p.Stopping {
		p.printProblem("The scheduler is shutting down, and is waiting for %s.", show.Count(p.Counts.Running, "run"))
		p.hint("cancel what is left", "stop", "--now")
	} else if p.Standby {
		p.standby()
	}
}

func (p *page) rejection() {
	rejected := p.Config.Rejected
	if rejected == nil {
		return
	}
	p.printProblem("%s was rejected %s, so the last good config is still active.", p.Config.Path, p.ago(rejected.Since))
	for _, problem := range first(rejected.Errors, maxRows) {
		p.line(show.Plain, "  %s", problem.Message)
	}
	p.hintIfTruncated(len(rejected.Errors), "reload")
	p.hint("confirm, once it is fixed", "reload")
}

func (p *page) rejectedPlugins() {
	for _, plugin := range p.Config.RejectedPlugins {
		result := "it cannot run any job"
		if plugin.OlderActive {
			result = "its old version is still in use"
		}
		p.printProblem("The plugin %s was rejected %s, so %s.", plugin.Name, p.ago(plugin.Since), result)
		for _, line := range first(strings.Split(plugin.Error, "\n"), maxRows) {
			p.line(show.Plain, "  %s", line)
		}
		p.hint("confirm, once it is fixed", "reload")
	}
}

// healthRow is a job that is failing or overdue, or one of its triggers that has its own data.
type healthRow struct {
	// name is JOB or JOB:TRIGGER.
	name string
	// partition is set if the row is one of the job's partitions.
	partition string
	client.Job
}

// healthRows returns a row for each trigger that meets the condition, and one for each job that has no such trigger.
func healthRows(jobs []client.Job, inCondition func(*client.Trigger) bool) (rows []healthRow) {
	for _, job := range jobs {
		before := len(rows)
		for i := range job.Triggers {
			if t := &job.Triggers[i]; inCondition(t) {
				row := healthRow{name: job.Job + ":" + t.Trigger, Job: job}
				row.Last = t.Last
				row.LastSuccessAt = t.LastSuccessAt
				row.NextAt = t.NextAt
				row.Paused = t.Paused
				rows = append(rows, row)
			}
		}
		if partitions := partitionRows(&job, inCondition); partitions != nil {
			rows = append(rows[:before], partitions...)
		}
		if len(rows) == before {
			rows = append(rows, healthRow{name: job.Job, Job: job})
		}
	}
	return rows
}

func (p *page) failing() {
	rows := healthRows(p.Failing, func(t *client.Trigger) bool { return t.Failing })
	if len(rows) == 0 {
		return
	}
	// The hints are for the first row. A listener often fails while it reports a job's failure, so jobs come first.
	jobs := slices.DeleteFunc(slices.Clone(rows), func(row healthRow) bool { return row.Listener })
	listeners := slices.DeleteFunc(rows, func(row healthRow) bool { return !row.Listener })
	rows = slices.Concat(jobs, listeners)
	table := p.table("FAILING", "LAST RUN", "LAST SUCCESS", "NEXT", "ERROR")
	for _, row := range first(rows, maxRows) {
		last := cmp.Or(row.Last, &client.Outcome{})
		table.Add(show.Red, row.title(), fmt.Sprint(last.Status, " ", p.ago(last.FinishedAt)), p.ago(row.LastSuccessAt), p.nextOf(&row.Job), errorText(last.Error, last.Reason))
	}
	p.section(table, len(rows))
	p.repairHints(&rows[0])
	p.hintAtPartitions(p.Failing, first(rows, maxRows), func(s *client.PartitionSummary) int64 { return s.Failing })
	p.hintIfTruncated(p.Counts.Failing+len(rows)-len(p.Failing), "jobs", "--only", "failing")
}

// repairHints suggests how to inspect and repeat the run that failed. The
// commands name that run, because the job's latest run may be another.
func (p *page) repairHints(row *healthRow) {
	if row.Last == nil || row.Last.Reason == "" && row.Last.Error == "" { // The record is pruned, or could not be read.
		p.hint("see what happened", row.command("why")...)
		return
	}
	p.hint("see why it failed", "logs", row.Last.Run)
	switch repeatable, refusal := p.CanRerun(row.Last.Run); {
	case repeatable:
		p.hint("run it again now", "rerun", row.Last.Run, "--wait")
	case refusal != "":
		p.line(show.Plain, "  Note: %s", refusal)
	}
}

func (p *page) overdue() {
	rows := healthRows(p.Overdue, func(t *client.Trigger) bool { return t.Overdue })
	if len(rows) == 0 {
		return
	}
	table := p.table("OVERDUE", "LAST SUCCESS", "NEXT")
	for _, row := range first(rows, maxRows) {
		table.Add(show.Red, row.title(), p.ago(row.LastSuccessAt), p.nextOf(&row.Job))
	}
	p.section(table, len(rows))
	row := rows[0]
	p.hint("see what it is waiting for", row.command("why")...)
	p.hintAtPartitions(p.Overdue, first(rows, maxRows), func(s *client.PartitionSummary) int64 { return s.Overdue })
	switch {
	case row.PausedInFile:
		p.line(show.Plain, "  To let it run, remove `paused: true` from the file.")
	case p.Overdue[0].Paused:
		p.hint("let it run", "resume", row.Job.Job)
	case row.Paused:
		p.hint("let it run", row.command("resume")...)
	}
	p.hintIfTruncated(p.Counts.Overdue+len(rows)-len(p.Overdue), "jobs", "--only", "overdue")
}

func (p *page) waiting() {
	// Standby blocks every job, and was reported above.
	blocked := slices.DeleteFunc(slices.Clone(p.blocked), func(t client.Trigger) bool { return t.Held == event.ReasonStandby })
	if len(blocked) == 0 {
		return
	}
	table := p.table("WAITING", "DUE", "REASON", "BLOCKED BY")
	for _, t := range first(blocked, maxRows) {
		table.Add(show.Yellow, waitingTitle(&t), p.when(t.NextAt), string(t.Held), show.Brief(t.HeldBy))
	}
	p.section(table, len(blocked))
	why := []string{"why", blocked[0].Job}
	if blocked[0].Partition != "" {
		why = append(why, "--partition", blocked[0].Partition)
	}
	p.hint("see what it is waiting for", why...)
	if blocker := p.blockerOf(&blocked[0]); blocker != nil {
		p.hint("cancel the run of "+blocker.Job+" that blocks it", "cancel", blocker.Run)
	}
}

// waitingTitle is like triggerTitle, and also names the partition that waits.
func waitingTitle(t *client.Trigger) string {
	inPartition := *t
	inPartition.Job = event.Subject(t.Job, t.Partition)
	return triggerTitle(&inPartition)
}

// blockerOf returns the oldest run that blocks a trigger, or nil if that is not certain.
func (p *page) blockerOf(t *client.Trigger) *client.Run {
	var candidates [][]string
	switch t.Held {
	case event.ReasonOverlap:
		if slices.ContainsFunc(p.Running, func(run client.Run) bool { return run.Job == t.Job && run.Partition != "" }) {
			return nil // The run may belong to another partition.
		}
		candidates = append(candidates, []string{t.Job})
	case event.ReasonPoolFull:
		for _, pool := range p.Pools {
			if pool.Waiting > 0 {
				candidates = append(candidates, pool.Holders)
			}
		}
	case event.ReasonLimit:
		for _, limit := range p.Limits {
			if slices.Contains(limit.Waiters, t.Job) && limit.Running >= limit.Max && limit.Rate == "" {
				candidates = append(candidates, limit.Holders)
			}
		}
	}
	if len(candidates) != 1 {
		return nil
	}
	holders := candidates[0]
	if i := slices.IndexFunc(p.Running, func(run client.Run) bool { return slices.Contains(holders, run.Job) }); i >= 0 {
		return &p.Running[i]
	}
	return nil
}

func (p *page) printProblem(format string, args ...any) {
	fmt.Fprintln(p.w)
	p.line(show.Red, format, args...)
}

func (p *page) nextOf(job *client.Job) string {
	switch {
	case job.Running > 0:
		return "running"
	case job.Paused:
		return "paused"
	case job.NextAt.IsZero():
		return "not due"
	case job.NextAt.Before(p.Now.Time):
		return "waiting"
	}
	return p.when(job.NextAt)
}

// ago formats a past time. The zero time is "never".
func (p *page) ago(t client.Time) string {
	if t.IsZero() {
		return "never"
	}
	return show.Span(p.Now.Sub(t.Time)) + " ago"
}

func errorText(text string, reason event.Reason) string {
	return show.Brief(cmp.Or(text, string(reason)))
}
