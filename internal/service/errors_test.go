package service_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

type failingScheduler struct {
	engine.Scheduler
	err error
}

func (f failingScheduler) Do(context.Context, ...model.Command) ([]model.Reply, error) {
	return nil, f.err
}

func TestA503SaysWhetherTheChangeMayHaveBeenMade(t *testing.T) {
	for cause, want := range map[error]string{
		engine.ErrNoLeader:                               client.MayHaveTakenEffect,
		engine.ErrStopped:                                client.MayHaveTakenEffect,
		context.DeadlineExceeded:                         client.MayHaveTakenEffect,
		fmt.Errorf("%w: disk full", engine.ErrStoreDown): "nothing was changed",
	} {
		s := service.New(service.Options{Scheduler: failingScheduler{err: cause}})
		_, err := s.Trigger(t.Context(), client.TriggerRequest{Job: "job"})
		if statusOf(err) != http.StatusServiceUnavailable || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %d %v, want a 503 that ends in %q", statusOf(err), err, want)
		}
	}
}

func TestAMistakenQueryGetsAnErrorAndNotAnEmptyAnswer(t *testing.T) {
	api := startLeader(t, dailyJob("dates: [2027-12-24]")).serve()
	for query, want := range map[string]string{
		"/backfill?job=dialy&first=1000000000001&last=1000000000002": `did you mean \"daily\"?`,
		"/runs?from=2027-03-02T00:00:00Z&until=2027-03-01T00:00:00Z": "until must come after from",
		"/why?job=daily&at=2027-03-02T04:00:00+01:00":                "%2B",
	} {
		reply, err := api.HTTP.Get(api.URL + client.Prefix + query)
		must(t, err)
		body, err := io.ReadAll(reply.Body)
		reply.Body.Close()
		if err != nil || reply.StatusCode/100 != 4 || !strings.Contains(string(body), want) {
			t.Errorf("%s: got %d %s (%v), want %s", query, reply.StatusCode, body, err, want)
		}
	}
}

func TestWhyOfAnUnknownJob(t *testing.T) {
	s := startLeader(t, dailyJob("dates: [2027-12-24]")).service()
	for job, want := range map[string]string{"dialy": `did you mean "daily"?`, "dai*": "not a glob"} {
		_, err := s.Why(t.Context(), client.WhyQuery{Job: job}, nil)
		if !service.IsNotFound(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("why %s: got %v, want %s", job, err, want)
		}
	}
}
