package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func march(day int) time.Time { return time.Date(2027, 3, day, 0, 0, 0, 0, time.UTC) }

// simulated is a real core on a virtual clock, as a scheduler that is only asked.
type simulated struct {
	engine.Scheduler
	node *virtual.Node
}

func (s simulated) Ask(_ context.Context, q model.Query) (model.Answer, error) {
	return s.node.Answer(q), nil
}

// afterTenDays serves a daily job whose calendar left out 8 March, and no longer does.
func afterTenDays(t *testing.T) (*Server, *virtual.Node) {
	closedOn := func(date string) *config.Config {
		text := "scheduler: {timezone: UTC}\ncalendars: {closed: {dates: [" + date + "]}}\njobs: [{name: daily, command: x, cron: 0 3 * * *, exclude: closed}]"
		cfg, err := config.Parse(&config.Source{Path: "jobs.yaml", Abs: "/jobs.yaml", ReadAt: march(1), Files: []config.File{{Name: "jobs.yaml", Content: []byte(text)}}})
		must(t, err)
		return cfg
	}
	node := &virtual.Node{Name: "one", Store: memory.New(), Now: march(1), Acted: func(*core.Batch) {}, Work: func(*model.Start) (time.Duration, model.Result) {
		return time.Second, model.Result{Status: model.Succeeded}
	}}
	must(t, node.Start(t.Context(), closedOn("2027-03-08")))
	must(t, node.RunUntil(t.Context(), march(11)))
	node.Load(closedOn("2027-12-24"))
	must(t, node.RunUntil(t.Context(), march(11)))
	return New(Options{Scheduler: simulated{node: node}, History: node.Store, Mask: strings.Clone}), node
}

func TestBackfillTellsAnOldExclusionFromPruningByAnOldLimit(t *testing.T) {
	s, node := afterTenDays(t)
	must(t, node.Store.Prune(t.Context(), store.Retention{MaxRuns: 5, Before: node.Horizon(), Newest: 1}))
	plan, err := s.planBackfill(t.Context(), &client.BackfillRequest{Job: "daily", From: march(6), Until: march(11)})
	if err != nil || len(plan.Times) != 1 || plan.Times[0].ScheduledAt.Day() != 8 {
		t.Errorf("want only the day that was excluded, got %+v, %v", plan, err)
	}
	plan, err = s.planBackfill(t.Context(), &client.BackfillRequest{Job: "daily", From: march(1), Until: march(4)})
	if err == nil || failureOf(err).Status != http.StatusConflict {
		t.Errorf("times that succeeded and were pruned are not refused: %+v, %v", plan, err)
	}
}

func TestAMistakenQueryGetsNoEmptyAnswer(t *testing.T) {
	s, _ := afterTenDays(t)
	for query, want := range map[string]string{
		"/backfill?job=dialy&first=1000000000001&last=1000000000002": "did you mean",
		"/runs?from=2027-03-02T00:00:00Z&until=2027-03-01T00:00:00Z": "until must come after from",
		"/why?job=daily&at=2027-03-02T04:00:00+01:00":                "%2B",
	} {
		reply := httptest.NewRecorder()
		s.gate(s.owner).ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, client.Prefix+query, nil))
		if reply.Code/100 != 4 || !strings.Contains(reply.Body.String(), want) {
			t.Errorf("%s: got %d %s, want %s", query, reply.Code, reply.Body, want)
		}
	}
}
