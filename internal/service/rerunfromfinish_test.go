package service_test

import (
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func TestSkippedTimesOfAFromFinishTriggerAreRerun(t *testing.T) {
	l := startLeader(t, "jobs: [{name: poll, command: x, every: 10m, from: finish}]\n")
	loaded := l.node.Now
	_, err := l.service().Pause(t.Context(), client.Selection{Job: "poll", For: "45m"})
	must(t, err)
	l.runUntil(loaded.Add(time.Hour))
	skipped, err := l.node.Store.Runs(t.Context(), store.RunFilter{Status: model.Skipped})
	must(t, err)

	plan, err := l.service().Rerun(t.Context(), client.RerunRequest{
		Run: skipped[0].ID.String(), Since: loaded.Add(15 * time.Minute), Until: loaded.Add(40 * time.Minute),
	})
	must(t, err)
	if len(plan.Runs) != 2 || !plan.Runs[0].ScheduledAt.Equal(loaded.Add(20*time.Minute)) || !plan.Runs[1].ScheduledAt.Equal(loaded.Add(30*time.Minute)) {
		t.Errorf("got %+v, want the times after 20 and 30 minutes", plan)
	}
}
