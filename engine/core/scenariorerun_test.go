package core_test

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// rerun plans a rerun with the real service. The arguments are a job, and then failed, missed, skipped,
// again, since=TIME, until=TIME, key=KEY, or run=STATUS for the job's oldest record with that status.
func (s *scenario) rerun(job string, args []string) {
	r := client.RerunRequest{
		Job: job, Failed: slices.Contains(args, "failed"), Missed: slices.Contains(args, "missed"),
		Skipped: slices.Contains(args, "skipped"), Again: slices.Contains(args, "again"),
	}
	for _, arg := range args {
		switch name, value, _ := strings.Cut(arg, "="); name {
		case "since":
			r.Since = s.time(value)
		case "until":
			r.Until = s.time(value)
		case "key":
			r.Key = value
		case "run":
			records := must(s.store.Runs(s.Context(), store.RunFilter{Job: job, Status: model.Status(value)}))
			r.Job = ""
			r.Run = records[len(records)-1].ID.String()
		}
	}
	reply, err := service.New(service.Options{Scheduler: scenarioScheduler{s}, Store: s.store}).Rerun(s.Context(), r)
	if err != nil {
		s.printLine("error:", strings.ReplaceAll(err.Error(), "run "+r.Run+" ", "the run "))
	}
	for _, item := range reply.LeftOut {
		s.printLine("left out", short(item.ScheduledAt.In(time.UTC))+":", string(item.Reason), item.Error)
	}
}

// printHealth prints whether a job is failing, its last outcome, and its last success.
func (s *scenario) printHealth(key string) {
	job := s.view(key)
	health := "healthy"
	if job.Failing {
		health = "failing"
	}
	last, _ := job.LastOutcome()
	s.printLine(health+"; last", string(last.Status)+"; last success", short(job.LastSuccess))
}

// scenarioScheduler is the scenario's node, as an engine.Scheduler.
type scenarioScheduler struct{ *scenario }

func (s scenarioScheduler) Ask(ctx context.Context, query model.Query) (model.Answer, error) {
	return s.node.Ask(ctx, query)
}

func (s scenarioScheduler) Do(ctx context.Context, commands ...model.Command) ([]model.Reply, error) {
	for _, command := range commands {
		s.node.Do(command)
	}
	err := s.node.Step(ctx)
	return s.replies, err
}
