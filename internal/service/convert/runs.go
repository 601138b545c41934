// Package convert turns the engine's types into the API's. No list that it returns
// is nil, so that an empty one is encoded as [] and not as null.
package convert

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
)

// Time converts an instant.
func Time(t time.Time) client.Time { return client.Time{Time: t} }

// Times converts a list of instants.
func Times(times []time.Time) []client.Time {
	list := make([]client.Time, len(times))
	for i, t := range times {
		list[i] = Time(t)
	}
	return list
}

// Run converts a record.
func Run(r *model.Run) client.Run {
	run := client.Run{
		Run: r.ID.String(), Job: r.Job, Partition: r.Partition, Trigger: r.Trigger, Key: r.CallerKey(),
		ScheduledAt: Time(r.ScheduledAt), StartedAt: Time(r.StartedAt), FinishedAt: Time(r.FinishedAt),
		Status: client.RunStatus(r.Status), Reason: r.Reason, Error: r.Error, Attempt: r.Attempt, Node: r.Node, Count: r.Count,
	}
	if r.Count > 1 {
		run.LastAt = Time(r.LastAt)
	}
	if r.Status == model.Retrying {
		run.RetryAt = Time(r.DueAt)
	}
	if r.Detail != nil {
		run.Inputs = r.Detail.Inputs
		run.Results = r.Detail.Results
		if omitted := r.Detail.Omitted; omitted != nil {
			run.InputsOmitted = omitted.Inputs
			run.ResultsOmitted = omitted.Results
		}
		run.File = string(r.Detail.File)
		run.Backfill = r.Detail.Backfill
		run.PluginVersion = r.Detail.PluginVersion
		if p := r.Detail.Progress; p != nil && r.Status == model.Running {
			run.Progress = &client.RunProgress{Done: p.Done, Total: p.Total, Message: p.Message}
		}
		if usage := r.Detail.Usage; usage != nil {
			run.CPUMillis = new(usage.CPUMillis)
			run.PeakMemoryBytes = usage.PeakMemory
		}
	}
	if id := r.RerunOf(); id != 0 {
		run.RerunOf = id.String()
	}
	return run
}

// Runs converts a list of records.
func Runs(records []model.Run) []client.Run {
	runs := make([]client.Run, len(records))
	for i := range records {
		runs[i] = Run(&records[i])
	}
	return runs
}

// BoundedRuns is like Runs, but omits large inputs and results once the list holds model.PageBytes.
func BoundedRuns(records []model.Run) []client.Run {
	records = slices.Clone(records)
	size := 0
	for i := range records {
		if size >= model.PageBytes {
			records[i].OmitInputs()
		}
		size += records[i].Size()
	}
	return Runs(records)
}

// Lines converts lines of output.
func Lines(stored []output.Line) []client.Line {
	lines := make([]client.Line, len(stored))
	for i, line := range stored {
		lines[i] = client.Line{Stream: line.Stream, Line: line.Text}
	}
	return lines
}
