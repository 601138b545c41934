package convert

import (
	"cmp"
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Jobs converts a list of jobs.
func Jobs(views []model.JobView) []client.Job {
	jobs := make([]client.Job, len(views))
	for i := range views {
		jobs[i] = job(&views[i])
	}
	return jobs
}

func job(v *model.JobView) client.Job {
	job := client.Job{
		Job: v.Key, Description: v.Description, Plugin: v.Plugin, Pool: v.Pool, Schedule: v.Schedule(), Triggers: []client.Trigger{},
		Inputs: v.Inputs, Listener: v.Listener != nil, Added: v.Added != nil, Paused: v.Paused, Failing: v.Failing, Overdue: v.Overdue,
		Running: v.Unfinished, Queued: v.Queued, NextAt: Time(v.NextAt()), LastSuccessAt: Time(v.LastSuccess),
		RemovedAt: Time(v.RemovedAt), Last: outcome(v.LastOutcome()), Orphaned: (*client.Orphans)(v.Orphans),
		AllTriggersPaused: v.AllTriggersPaused, PausedInFile: v.PausedInFile, MoreTriggers: v.PagedTriggers(),
	}
	if job.MoreTriggers > 0 {
		job.MorePausedTriggers = v.Rows.Triggers.Paused
	}
	job.Partition = v.Partition
	job.Partitions = partitionSummary(v)
	if job.Last != nil && job.Last.Run == v.Last.Run.String() {
		job.Last.Partition = cmp.Or(v.LastPartition, v.Partition)
	}
	if v.InputSchemas != "" {
		job.InputSchemas = []byte(v.InputSchemas)
	}
	job.PausedUntil, job.PauseReason = pause(v, "")
	for i := range v.Triggers {
		t := &v.Triggers[i]
		if !t.RemovedAt.IsZero() && t.Orphaned == "" {
			continue
		}
		trigger := Trigger(v.Key, t)
		trigger.PausedUntil, trigger.PauseReason = pause(v, t.Label)
		if health := v.HealthOf(t.Label); health != nil {
			trigger.HasData = true
			trigger.Failing = health.Failing
			trigger.Overdue = health.Overdue
			trigger.Last = outcome(health.Last, "")
			trigger.LastSuccessAt = Time(health.LastSuccess)
		}
		job.Triggers = append(job.Triggers, trigger)
	}
	return job
}

func pause(v *model.JobView, label string) (client.Time, string) {
	until, reason := v.PauseOf(label)
	return Time(until), reason
}

// JobDetail converts the answer to a query about one job.
func JobDetail(v *model.JobView) client.JobDetail {
	return client.JobDetail{
		Job: job(v), Overlap: string(v.Overlap), Timeout: duration(v.Timeout), ExpectSuccessWithin: duration(v.ExpectSuccessWithin),
		Attempts: v.Attempts, Recover: v.Recover, Limits: v.Limits, RunOn: v.RunOn,
		Data: appendData(nil, config.MaskSigningKeys(v.Plugin, v.Data), v.Added != nil), Spec: jobSpec(v.Added), State: State(v), Runs: BoundedRuns(v.Runs),
	}
}

// MaskedSpec returns an added job's spec without its signing keys, or nil for a job in the file.
func MaskedSpec(v *model.JobView) *client.JobSpec {
	spec := jobSpec(v.Added)
	if spec == nil {
		return nil
	}
	own, _ := data.FromJSON(spec.Data, math.MaxInt) // The data was validated when the job was added.
	if masked := config.MaskSigningKeys(v.Plugin, own); masked != own {
		spec.Data = appendData(nil, masked, true)
	}
	return spec
}

// jobSpec copies a spec through JSON, because the client has its own types with the same fields.
func jobSpec(spec *config.JobSpec) (converted *client.JobSpec) {
	text, _ := json.Marshal(spec)        // The spec was decoded from JSON.
	_ = json.Unmarshal(text, &converted) // A test checks that the fields are the same.
	return converted
}

// Trigger converts a trigger of the given job, without its health.
func Trigger(job string, t *model.TriggerView) client.Trigger {
	trigger := client.Trigger{
		Job: job, Trigger: t.Label, Description: t.Description, Paused: t.Paused, Added: t.Added != nil, Timed: t.HasSchedule,
		NextAt: Time(t.Next), PreviousAt: Time(t.Previous), Timezone: t.Zone, Calendar: t.Calendar, Misfire: string(t.Misfire),
		Priority: t.Priority, Held: t.WaitReason, HeldBy: t.WaitMessage, Stopped: t.Stopped, Orphaned: t.Orphaned,
		FromFinish: t.FromFinish, Partition: t.Partition, Unnamed: t.Unnamed,
	}
	if after := t.AfterTrigger; after != nil {
		trigger.After = new(After(after.Jobs, after.All, after.Statuses, after.Within))
	}
	if t.AwaitedRun != 0 {
		trigger.AwaitedRun = t.AwaitedRun.String()
	}
	if t.Orphaned != "" {
		trigger.NextAt = client.Time{}
	}
	if t.Added != nil {
		trigger.Inputs = t.Added.Inputs
	}
	return trigger
}

// After converts the settings of an after trigger.
func After(parents []string, all bool, statuses []string, within time.Duration) client.After {
	after := client.After{Jobs: parents, Mode: client.AfterAny, Statuses: statuses, Within: duration(within)}
	if all {
		after.Mode = client.AfterAll
	}
	return after
}

// State returns a job's state, which is an empty object if it has none.
func State(v *model.JobView) json.RawMessage {
	if len(v.State) == 0 {
		return json.RawMessage("{}")
	}
	return v.State
}

// Pools converts a list of pools.
func Pools(views []model.PoolView) []client.Pool {
	pools := make([]client.Pool, len(views))
	for i, view := range views {
		pools[i] = client.Pool(view)
	}
	return pools
}

// Limits converts a list of named limits.
func Limits(views []model.LimitView) []client.Limit {
	limits := make([]client.Limit, len(views))
	for i, v := range views {
		limits[i] = client.Limit{
			Name: v.Name, Max: v.Max, Rate: config.Rate{Count: v.RateCount, Per: v.RatePeriod}.String(),
			Running: v.Running, Waiting: v.Waiting, Holders: v.Holders, Waiters: v.Waiters,
		}
	}
	return limits
}

// outcome returns nil if there has been no run.
func outcome(last model.Outcome, trigger string) *client.Outcome {
	if last.Run == 0 {
		return nil
	}
	return &client.Outcome{Run: last.Run.String(), Trigger: trigger, Status: client.RunStatus(last.Status), FinishedAt: Time(last.At)}
}

func duration(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return schedule.FormatDuration(d)
}

// appendData appends a job's data as JSON, with the keys in the file's order.
// The file's scalars become strings, because only the plugin's schema knows their types.
// The data of an added job is written as it was posted.
func appendData(b []byte, v *data.Value, added bool) []byte {
	if v == nil {
		return append(b, "{}"...)
	}
	switch v.Kind {
	case data.Null:
		return append(b, "null"...)
	case data.List:
		b = append(b, '[')
		for i, item := range v.Items {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendData(b, item, added)
		}
		return append(b, ']')
	case data.Map:
		b = append(b, '{')
		for i, field := range v.Fields {
			if i > 0 {
				b = append(b, ',')
			}
			b = append(appendString(b, field.Key), ':')
			b = appendData(b, field.Value, added)
		}
		return append(b, '}')
	}
	switch {
	case v.Typed:
		return append(b, v.Text...)
	case added:
		return appendString(b, strings.ReplaceAll(v.Text, "$${", "${"))
	}
	return appendString(b, v.Text)
}

func appendString(b []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // Encoding a string cannot fail.
	return append(b, quoted...)
}
