package status

import (
	"fmt"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// maxPartitionRows keeps one job's partitions from filling a table.
const maxPartitionRows = 3

// partitionRows returns a row for each of the job's first partitions that meet the condition.
func partitionRows(job *client.Job, inCondition func(*client.Trigger) bool) (rows []healthRow) {
	if job.Partitions == nil {
		return nil
	}
	for _, partition := range job.Partitions.Unhealthy {
		if !inCondition(&client.Trigger{Failing: partition.Failing, Overdue: partition.Overdue}) {
			continue
		}
		row := healthRow{name: job.Job, partition: partition.Partition, Job: *job}
		row.Last = partition.Last
		row.LastSuccessAt = partition.LastSuccessAt
		row.Paused = partition.Paused
		row.Running = 0 // The job's runs may be those of other partitions.
		rows = append(rows, row)
	}
	return first(rows, maxPartitionRows)
}

func (r *healthRow) title() string { return event.Subject(r.name, r.partition) }

// command returns the words of a command that is about the row.
func (r *healthRow) command(verb string) []string {
	if r.partition == "" {
		return []string{verb, r.name}
	}
	return []string{verb, r.name, "--partition", r.partition}
}

// hintAtPartitions prints the command that lists a job's partitions, for each job with more of them than are shown.
func (p *page) hintAtPartitions(jobs []client.Job, shown []healthRow, count func(*client.PartitionSummary) int64) {
	shownOf := map[string]int64{}
	for i := range shown {
		shownOf[shown[i].name]++
	}
	for i := range jobs {
		job := &jobs[i]
		if job.Partitions != nil && shownOf[job.Job] > 0 && count(job.Partitions) > shownOf[job.Job] {
			p.hint(fmt.Sprintf("see all %d partitions of %s", count(job.Partitions), job.Job), "partitions", job.Job, "--unhealthy")
		}
	}
}
