package service_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// dailyJob is a config with a job that runs at 03:00, except on the days of the given calendar.
func dailyJob(calendar string) string {
	return "calendars: {closed: {" + calendar + "}}\njobs: [{name: daily, command: x, cron: 0 3 * * *, exclude: closed}]"
}

func dryRun(l *leader, from, until time.Time) (client.Backfill, error) {
	return l.service().Backfill(l.t.Context(), client.BackfillRequest{Job: "daily", From: from, Until: until, DryRun: true})
}

// delayed is the leader as another node sees it. beforeCommit runs once, between that node's planning and its commit.
type delayed struct {
	*leader
	beforeCommit func()
}

func (d *delayed) Do(ctx context.Context, commands ...model.Command) ([]model.Reply, error) {
	if d.beforeCommit != nil {
		d.beforeCommit()
		d.beforeCommit = nil
	}
	return d.leader.Do(ctx, commands...)
}

func TestConcurrentBackfillsQueueEachTimeOnce(t *testing.T) {
	for name, between := range map[string]func(*leader){
		"the first is still queued": func(*leader) {},
		"the first has finished":    func(l *leader) { l.runUntil(l.node.Now.Add(time.Minute)) },
		"the leader has changed":    func(l *leader) { l.runUntil(l.node.Now.Add(time.Minute)); l.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			l := startLeader(t, dailyJob("dates: [2027-12-24]"))
			other := &delayed{leader: l, beforeCommit: func() {
				_, err := l.service().Backfill(t.Context(), client.BackfillRequest{Job: "daily", From: march(-9), Until: march(-4)})
				must(t, err)
				between(l)
			}}
			second, err := service.New(service.Options{Scheduler: other, Store: l.node.Store}).
				Backfill(t.Context(), client.BackfillRequest{Job: "daily", From: march(-7), Until: march(-2)})
			must(t, err)
			if len(second.Times) != 2 || second.Unfinished+second.Succeeded != 3 {
				t.Errorf("the second backfill is %+v, want 2 times queued and 3 left out", second)
			}

			records, err := l.node.Store.Runs(t.Context(), store.RunFilter{Job: "daily"})
			must(t, err)
			days := map[int]bool{}
			for _, record := range records {
				days[record.ScheduledAt.Day()] = true
			}
			if len(records) != 7 || len(days) != 7 {
				t.Errorf("there are %d records for %d days, want 7 for 7", len(records), len(days))
			}
		})
	}
}

func TestAFailedBackfillCanBeRepeated(t *testing.T) {
	l := startLeader(t, dailyJob("dates: [2027-12-24]"))
	l.fails = func(*model.Start) bool { return true }
	for range 2 {
		plan, err := l.service().Backfill(t.Context(), client.BackfillRequest{Job: "daily", From: march(-3), Until: march(-1)})
		must(t, err)
		l.runUntil(l.node.Now.Add(time.Minute))
		progress, err := l.service().Progress(t.Context(), client.ProgressQuery{Job: "daily", First: plan.First, Last: plan.Last})
		must(t, err)
		if progress != (client.Progress{Failed: 2, Done: true}) {
			t.Errorf("the progress is %+v, want 2 failed", progress)
		}
	}
}

func TestBackfillTellsAnOldExclusionFromPruning(t *testing.T) {
	l := startLeader(t, dailyJob("dates: [2027-03-08]"))
	l.runUntil(march(11))
	l.reload(dailyJob("dates: [2027-12-24]"))
	must(t, l.node.Store.Prune(t.Context(), store.Retention{MaxRuns: 5, Before: l.node.Horizon(), Newest: 1}))
	plan, err := dryRun(l, march(6), march(11))
	if err != nil || len(plan.Times) != 1 || plan.Times[0].ScheduledAt.Day() != 8 {
		t.Errorf("want only the day that was excluded, got %+v, %v", plan, err)
	}
	plan, err = dryRun(l, march(1), march(4))
	if statusOf(err) != http.StatusConflict {
		t.Errorf("times that succeeded and were pruned are not rejected: %+v, %v", plan, err)
	}
}

func TestBackfillRejectsYearsWhoseHolidaysAreNotKnown(t *testing.T) {
	s := startLeader(t, dailyJob("holidays: DE")).service()
	newYear := time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	request := client.BackfillRequest{Job: "daily", From: newYear, Until: newYear.AddDate(0, 0, 3), Again: true, DryRun: true}
	plan, err := s.Backfill(t.Context(), request)
	if err != nil || len(plan.Times) != 2 {
		t.Errorf("want 2 and 3 January 2020, got %+v, %v", plan, err)
	}
	request.From = newYear.AddDate(0, 0, -1)
	plan, err = s.Backfill(t.Context(), request)
	if err == nil || !strings.Contains(err.Error(), "the holidays of DE are not known before 2020") {
		t.Errorf("want an error for 2019, got %+v, %v", plan, err)
	}
}

// Failures are kept longer than successes, so the oldest record does not show how far history has been pruned.
func TestPrunedSuccessesBetweenKeptFailures(t *testing.T) {
	ctx := t.Context()
	l := startLeader(t, dailyJob("dates: [2027-12-24]"))
	l.fails = func(start *model.Start) bool { return start.StartedAt.Day() == 2 || start.StartedAt.Day() == 4 }
	l.runUntil(march(6))
	_, err := l.service().Backfill(ctx, client.BackfillRequest{Job: "daily", From: march(2), Until: march(3)})
	must(t, err)
	l.runUntil(march(11))
	must(t, l.node.Store.Prune(ctx, store.Retention{MaxRuns: 4}))

	for name, c := range map[string]struct {
		day      int
		rejected bool
	}{
		"a time from before the job existed":             {day: -3},
		"a failure whose successful backfill was pruned": {day: 2, rejected: true},
		"a pruned success":                               {day: 3, rejected: true},
		"a failure between pruned successes":             {day: 4},
	} {
		plan, err := dryRun(l, march(c.day), march(c.day+1))
		switch {
		case c.rejected && statusOf(err) != http.StatusConflict:
			t.Errorf("%s is not rejected: %+v, %v", name, plan, err)
		case !c.rejected && (err != nil || len(plan.Times) != 1):
			t.Errorf("%s is not planned: %+v, %v", name, plan, err)
		}
	}
	answer, err := l.service().Why(ctx, client.WhyQuery{Job: "daily", At: march(3).Add(3 * time.Hour)}, nil)
	if err != nil || answer.Cause != client.CausePruned {
		t.Errorf("why of a pruned success is %+v, %v", answer, err)
	}
}
