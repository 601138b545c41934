package server

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

// Failures outlast successes, so the oldest record does not show how far history has been pruned.
func TestPrunedSuccessesBetweenKeptFailures(t *testing.T) {
	ctx := t.Context()
	text := "scheduler: {timezone: UTC}\ncalendars: {closed: {dates: [2027-12-24]}}\njobs: [{name: daily, command: x, cron: 0 3 * * *, exclude: closed}]"
	cfg, err := config.Parse(&config.Source{Path: "jobs.yaml", Abs: "/jobs.yaml", ReadAt: march(1), Files: []config.File{{Name: "jobs.yaml", Content: []byte(text)}}})
	must(t, err)
	work := func(start *model.Start) (time.Duration, model.Result) {
		if day := start.StartedAt.Day(); day == 2 || day == 4 {
			return time.Second, model.Result{Status: model.Failed}
		}
		return time.Second, model.Result{Status: model.Succeeded}
	}
	node := &virtual.Node{Name: "one", Store: memory.New(), Now: march(1), Acted: func(*core.Batch) {}, Work: work}
	must(t, node.Start(ctx, cfg))
	must(t, node.RunUntil(ctx, march(6)))
	node.Do(model.Command{Verb: model.DoBackfill, Job: "daily", Trigger: node.Answer(model.Query{Job: "daily"}).Jobs[0].Triggers[0].Label, At: march(2).Add(3 * time.Hour)})
	must(t, node.RunUntil(ctx, march(11)))
	must(t, node.Store.Prune(ctx, store.Retention{MaxRuns: 4}))
	s := New(Options{Scheduler: simulated{node: node}, History: node.Store, Mask: strings.Clone})

	for name, c := range map[string]struct {
		day     int
		refused bool
	}{
		"a time from before the job existed":             {day: -3},
		"a failure whose successful backfill was pruned": {day: 2, refused: true},
		"a pruned success":                               {day: 3, refused: true},
		"a failure between pruned successes":             {day: 4},
	} {
		plan, err := s.planBackfill(ctx, &client.BackfillRequest{Job: "daily", From: march(c.day), Until: march(c.day + 1)})
		switch {
		case c.refused && (err == nil || failureOf(err).Status != http.StatusConflict):
			t.Errorf("%s is not refused: %+v, %v", name, plan, err)
		case !c.refused && (err != nil || len(plan.Times) != 1):
			t.Errorf("%s is not planned: %+v, %v", name, plan, err)
		}
	}
	answer, err := why.Explain(ctx, why.Sources{Scheduler: s.Scheduler, History: node.Store}, client.WhyQuery{Job: "daily", At: march(3).Add(3 * time.Hour)})
	if err != nil || answer.Cause != client.CausePruned {
		t.Errorf("why of a pruned success is %+v, %v", answer, err)
	}
}
