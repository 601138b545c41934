package server

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/why"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// ask is Scheduler.Ask, with a refusal as an error.
func (s *Server) ask(ctx context.Context, q model.Query) (model.Answer, error) {
	answer, err := s.Scheduler.Ask(ctx, q)
	if err == nil && answer.Refusal != nil {
		err = answer.Refusal
	}
	return answer, err
}

func listing(q *client.JobsQuery) model.Query {
	return model.Query{List: true, Job: q.Job, Search: q.Search, Only: model.Condition(q.Only), After: q.After, Limit: q.Limit}
}

func nextPage(a *model.Answer) string {
	if !a.More {
		return ""
	}
	return a.Jobs[len(a.Jobs)-1].Key
}

func (s *Server) jobs(ctx context.Context, q *client.JobsQuery) (client.JobPage, error) {
	answer, err := s.ask(ctx, listing(q))
	page := client.JobPage{Jobs: make([]client.Job, len(answer.Jobs)), Total: answer.Total, Next: nextPage(&answer)}
	for i := range answer.Jobs {
		page.Jobs[i] = jobOf(&answer.Jobs[i])
	}
	return page, err
}

func (s *Server) triggers(ctx context.Context, q *client.JobsQuery) (client.TriggerPage, error) {
	jobs, err := s.jobs(ctx, q)
	page := client.TriggerPage{Triggers: []client.Trigger{}, Next: jobs.Next}
	for i := range jobs.Jobs {
		page.Triggers = append(page.Triggers, jobs.Jobs[i].Triggers...)
	}
	return page, err
}

func (s *Server) job(ctx context.Context, q *client.JobQuery) (client.JobDetail, error) {
	answer, err := why.AskJob(ctx, s.Scheduler, model.Query{Job: q.Job})
	if err != nil {
		return client.JobDetail{}, err
	}
	v := &answer.Jobs[0]
	detail := client.JobDetail{
		Job: jobOf(v), Overlap: string(v.Overlap), Timeout: durationOf(v.Timeout), ExpectSuccessWithin: durationOf(v.ExpectSuccessWithin),
		Attempts: v.Attempts, Recover: v.Recover, PausedInFile: v.PausedInFile,
		Data: appendData(nil, v.Data), State: stateOf(v), Runs: convert.BoundedRuns(v.Runs),
	}
	return detail, s.explainLast(ctx, &detail.Job)
}

func (s *Server) state(ctx context.Context, q *client.JobQuery) (client.State, error) {
	answer, err := why.AskJob(ctx, s.Scheduler, model.Query{Job: q.Job})
	if err != nil {
		return client.State{}, err
	}
	return client.State{Job: q.Job, State: stateOf(&answer.Jobs[0])}, nil
}

func (s *Server) why(ctx context.Context, q *client.WhyQuery) (client.Why, error) {
	return why.Explain(ctx, why.Sources{Scheduler: s.Scheduler, History: s.boundedHistory(), Rejected: s.Node.Setup().Rejected}, *q)
}

// explainLast adds what went wrong with the last run of the job, and of its first failing triggers.
func (s *Server) explainLast(ctx context.Context, job *client.Job) error {
	const maxExplained = 10
	outcomes := []*client.Outcome{job.Last}
	for i := range job.Triggers {
		if t := &job.Triggers[i]; t.Failing && len(outcomes) < maxExplained {
			outcomes = append(outcomes, t.Last)
		}
	}
	for _, last := range outcomes {
		if last == nil || last.Status == client.Succeeded {
			continue
		}
		id, _ := event.ParseRunID(last.Run)
		run, err := s.History.Run(ctx, id)
		if err != nil && !errors.Is(err, store.ErrNoRun) {
			return err
		}
		last.Reason = run.Reason
		last.Error = run.Error
	}
	return nil
}

// outcomeOf returns nil if there has been no run.
func outcomeOf(last model.Outcome, trigger string) *client.Outcome {
	if last.Run == 0 {
		return nil
	}
	return &client.Outcome{Run: last.Run.String(), Trigger: trigger, Status: client.RunStatus(last.Status), FinishedAt: stamp(last.At)}
}

func jobOf(v *model.JobView) client.Job {
	job := client.Job{
		Job: v.Key, Description: v.Description, Plugin: v.Plugin, Pool: v.Pool, Schedule: v.Schedule(), Triggers: []client.Trigger{},
		Inputs: v.Inputs, Listener: v.Listener != nil, Added: v.Added != nil, Paused: v.Paused, Failing: v.Failing, Overdue: v.Overdue,
		Running: v.Unfinished, Queued: v.Queued, NextAt: stamp(v.NextAt()), LastSuccessAt: stamp(v.LastSuccess),
		RemovedAt: stamp(v.RemovedAt), Last: outcomeOf(v.LastOutcome()), Orphaned: (*client.Orphans)(v.Orphans),
	}
	for i := range v.Triggers {
		t := &v.Triggers[i]
		if !t.RemovedAt.IsZero() && t.Orphaned == "" {
			continue
		}
		trigger := triggerOf(v.Key, t)
		if h := v.HealthOf(t.Label); h != nil {
			trigger.HasData = true
			trigger.Failing = h.Failing
			trigger.Overdue = h.Overdue
			trigger.Last = outcomeOf(h.Last, "")
			trigger.LastSuccessAt = stamp(h.LastSuccess)
		}
		job.Triggers = append(job.Triggers, trigger)
	}
	return job
}

func triggerOf(job string, t *model.TriggerView) client.Trigger {
	trigger := client.Trigger{
		Job: job, Trigger: t.Label, Description: t.Description, Paused: t.Paused, Added: t.Added != nil, Timed: t.HasSchedule,
		NextAt: stamp(t.Next), PreviousAt: stamp(t.Previous), Timezone: t.Zone, Calendar: t.Calendar,
		Misfire: string(t.Misfire), Priority: t.Priority, Held: t.WaitReason, HeldBy: t.WaitMessage, Stopped: t.Stopped, Orphaned: t.Orphaned,
	}
	if t.Orphaned != "" {
		trigger.NextAt = client.Time{}
	}
	if t.Added != nil {
		trigger.Inputs = t.Added.Inputs
	}
	return trigger
}

func stamp(t time.Time) client.Time { return client.Time{Time: t} }

func durationOf(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return schedule.FormatDuration(d)
}

func stateOf(v *model.JobView) json.RawMessage {
	if len(v.State) == 0 {
		return json.RawMessage("{}")
	}
	return v.State
}

// appendData writes a data map as JSON, in the file's order. Only a plugin's
// schema gives a scalar its type, so here each is the text that was typed.
func appendData(b []byte, v *data.Value) []byte {
	text := func(s string) {
		quoted, _ := json.Marshal(s) // A string always can be.
		b = append(b, quoted...)
	}
	switch {
	case v == nil:
		return append(b, "{}"...)
	case v.Kind == data.Null:
		return append(b, "null"...)
	case v.Kind == data.List:
		b = append(b, '[')
		for i, item := range v.Items {
			b = appendData(append(b, ","[:min(i, 1)]...), item)
		}
		return append(b, ']')
	case v.Kind == data.Map:
		b = append(b, '{')
		for i, field := range v.Fields {
			b = append(b, ","[:min(i, 1)]...)
			text(field.Key)
			b = appendData(append(b, ':'), field.Value)
		}
		return append(b, '}')
	}
	text(v.Text)
	return b
}
