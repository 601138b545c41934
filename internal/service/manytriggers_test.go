package service_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// timeCounter counts the scheduled times that the scheduling loop computes for queries.
type timeCounter struct {
	*leader
	times int
}

func (c *timeCounter) Ask(ctx context.Context, query model.Query) (model.Answer, error) {
	answer, err := c.node.Ask(ctx, query)
	for _, job := range answer.Jobs {
		for _, trigger := range job.Triggers {
			c.times += len(trigger.Times)
		}
	}
	return answer, err
}

// withManyTriggers gives a job a daily trigger for each minute of the day, in a scattered order. That of 00:01 is paused.
func withManyTriggers(t *testing.T) (*service.Service, *timeCounter) {
	const minutes = 24 * 60
	l := startLeader(t, "jobs: [{name: remind, command: x}]")
	var commands []model.Command
	for i := range minutes {
		minute := i * 977 % minutes
		spec := &config.TriggerSpec{Name: fmt.Sprint("m", minute), Cron: fmt.Sprintf("%d %d * * *", minute%60, minute/60)}
		commands = append(commands, model.Command{Verb: model.DoAddTrigger, Job: "remind", Trigger: spec.Name, NewTrigger: spec})
	}
	replies, err := l.Do(t.Context(), append(commands, model.Command{Verb: model.DoPause, Job: "remind", Trigger: "m1"})...)
	must(t, err)
	for _, reply := range replies {
		if reply.Refusal != nil {
			t.Fatal(reply.Refusal)
		}
	}
	counter := &timeCounter{leader: l}
	return service.New(service.Options{Scheduler: counter, Store: l.node.Store}), counter
}

func TestATimelineComputesOnlyTheTimesNearItsStart(t *testing.T) {
	s, counter := withManyTriggers(t)
	const perJob = 50
	from := time.Date(2127, 3, 1, 0, 0, 0, 0, time.UTC) // A timeline never starts its upcoming times before the real time.
	query := client.TimelineQuery{JobsQuery: client.JobsQuery{Limit: 1}, From: from, Until: from.AddDate(1, 0, 0), PerJob: perJob}
	timeline, err := s.Timeline(t.Context(), query)
	must(t, err)

	var want []client.Time
	for minute := 0; len(want) < perJob; minute++ {
		if minute != 1 {
			want = append(want, client.Time{Time: from.Add(time.Duration(minute) * time.Minute)})
		}
	}
	lane := timeline.Lanes[0]
	if !lane.MoreComing || !slices.EqualFunc(lane.Coming, want, func(a, b client.Time) bool { return a.Equal(b.Time) }) {
		t.Errorf("the lane is %+v, want the times %v", lane, want)
	}
	if counter.times > 20*perJob {
		t.Errorf("the loop computed %d times to show %d", counter.times, perJob)
	}
}

func TestABackfillComputesOnlyTheTimesThatItCanRun(t *testing.T) {
	s, counter := withManyTriggers(t)
	request := client.BackfillRequest{Job: "remind", From: march(-99), Until: march(1), DryRun: true}
	_, err := s.Backfill(t.Context(), request)
	if statusOf(err) != http.StatusUnprocessableEntity || counter.times > 10_001 {
		t.Errorf("144,000 times give %v after computing %d, want an error after at most 10,001", err, counter.times)
	}

	counter.times = 0
	request.Trigger = "m1"
	plan, err := s.Backfill(t.Context(), request)
	if err != nil || len(plan.Times) != 100 || counter.times != 100 {
		t.Errorf("one trigger gives %d times (%v) after computing %d, want 100", len(plan.Times), err, counter.times)
	}
}
