package service_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func (l *leader) currentStatus() client.Status {
	status, err := l.service().Status(l.t.Context(), func() engine.Health { return engine.Health{} })
	must(l.t, err)
	return status
}

func TestAJobCountsAsPausedWhileAllItsTriggersAre(t *testing.T) {
	const jobs = `jobs:
  - {name: load, command: x}
  - {name: sync, command: x, triggers: [{name: daily, cron: 0 3 * * *}, {name: once, at: 2027-03-02}, {name: next, after: load}%s]}`
	l := startLeader(t, fmt.Sprintf(jobs, ""))
	expect := func(when string, paused int) {
		t.Helper()
		job, err := l.service().Job(t.Context(), client.PartitionQuery{Job: "sync"})
		must(t, err)
		if got := l.currentStatus().Counts.Paused; got != paused || job.AllTriggersPaused != (paused == 1) {
			t.Errorf("%s: %d jobs are paused and all_triggers_paused is %v, want %d", when, got, job.AllTriggersPaused, paused)
		}
	}
	for _, trigger := range []string{"daily", "next"} {
		_, err := l.Do(t.Context(), model.Command{Verb: model.DoPause, Job: "sync", Trigger: trigger})
		must(t, err)
		expect("after pausing "+trigger, 0)
	}
	l.runUntil(march(3))
	expect("after the last unpaused trigger has ended", 1)
	l.restart()
	expect("after a restart", 1)
	l.reload(fmt.Sprintf(jobs, ", {name: hourly, every: 1h}"))
	expect("with a new trigger", 0)
	l.reload(fmt.Sprintf(jobs, ""))
	expect("without the new trigger", 1)
	_, err := l.Do(t.Context(), model.Command{Verb: model.DoResume, Job: "sync", Trigger: "next"})
	must(t, err)
	expect("after resuming a trigger", 0)
}

func TestStatusListsTheLatestFailuresFirst(t *testing.T) {
	var jobs strings.Builder
	jobs.WriteString("jobs:\n")
	for i := range 60 {
		fmt.Fprintf(&jobs, "  - {name: job%02d, command: x, cron: %d 3 * * *}\n", i, i)
	}
	l := startLeader(t, jobs.String())
	l.fails = func(*model.Start) bool { return true }
	expect := func(want string) {
		t.Helper()
		failing := l.currentStatus().Failing
		if got := failing[0].Job + " " + failing[len(failing)-1].Job; got != want {
			t.Errorf("the first and last failing jobs are %s, want %s", got, want)
		}
	}
	l.runUntil(march(2))
	expect("job59 job10")
	l.runUntil(march(2).Add(3*time.Hour + 30*time.Second))
	l.restart()
	expect("job00 job11")
	l.fails = nil
	l.runUntil(march(2).Add(3*time.Hour + 30*time.Minute))
	expect("job00 job30")
}

func TestTheTimelineHasRunsThatBeganBeforeItsRange(t *testing.T) {
	l := startLeader(t, "jobs: [{name: sync, command: x, overlap: allow, cron: 0 * * * *}]")
	durations := []time.Duration{1000 * time.Hour, 90 * time.Minute}
	l.node.Work = func(*model.Start) (time.Duration, model.Result) {
		durations = append(durations, time.Second)
		took := durations[0]
		durations = durations[1:]
		return took, model.Result{Status: model.Succeeded}
	}
	l.runUntil(march(1).Add(8*time.Hour + time.Minute))
	history, err := l.service().Runs(t.Context(), client.RunsQuery{Limit: 100})
	must(t, err)
	hung := history.Runs[len(history.Runs)-1].ScheduledAt.Time
	for _, c := range []struct {
		from, until time.Duration
		perJob      int
		want        string
	}{
		{130 * time.Minute, 190 * time.Minute, 10, "[3h0m0s 1h0m0s 0s] false"},
		{160 * time.Minute, 190 * time.Minute, 10, "[3h0m0s 0s] false"},
		{0, 310 * time.Minute, 3, "[5h0m0s 4h0m0s 0s] true"},
		{-2 * time.Hour, -time.Hour, 10, "[] false"},
		{20*time.Hour + time.Minute, 20*time.Hour + 2*time.Minute, 10, "[] false"},
	} {
		query := client.TimelineQuery{JobsQuery: client.JobsQuery{Limit: 1}, From: hung.Add(c.from), Until: hung.Add(c.until), PerJob: c.perJob}
		timeline, err := l.service().Timeline(t.Context(), query)
		must(t, err)
		var offsets []time.Duration
		for _, run := range timeline.Lanes[0].Runs {
			offsets = append(offsets, run.ScheduledAt.Sub(hung))
		}
		if got := fmt.Sprint(offsets, timeline.Lanes[0].MoreRuns); got != c.want {
			t.Errorf("from %s until %s: got %s, want %s", c.from, c.until, got, c.want)
		}
	}
}

func TestWhyExplainsOneRecordOfTheJob(t *testing.T) {
	l := startLeader(t, "jobs: [{name: sync, command: x, cron: 0 3 * * *}, {name: other, command: x}]")
	l.runUntil(march(2))
	_, err := l.Do(t.Context(), model.Command{Verb: model.DoStandby})
	must(t, err)
	s := l.service()
	backfill, err := s.Backfill(t.Context(), client.BackfillRequest{Job: "sync", From: march(1), Until: march(2), Again: true})
	must(t, err)
	why, err := s.Why(t.Context(), client.WhyQuery{Job: "sync", Run: backfill.First}, nil)
	if err != nil || why.Cause != client.CauseStandby || why.Run.Run != backfill.First {
		t.Errorf("got %+v, %v", why, err)
	}
	if _, err := s.Why(t.Context(), client.WhyQuery{Job: "other", Run: backfill.First}, nil); statusOf(err) != http.StatusNotFound {
		t.Errorf("for the run of another job, got %v", err)
	}
}

func TestATriggerThatWaitsForItsRunToEndKeepsItsJobUnpaused(t *testing.T) {
	l := startLeader(t, "jobs: [{name: sync, command: x, triggers: [{name: daily, cron: 0 3 * * *}, {name: poll, every: 1h, from: finish}]}]")
	l.node.Work = func(*model.Start) (time.Duration, model.Result) {
		return 100 * time.Hour, model.Result{Status: model.Succeeded}
	}
	_, err := l.Do(t.Context(), model.Command{Verb: model.DoPause, Job: "sync", Trigger: "daily"})
	must(t, err)
	l.runUntil(march(2))
	if counts := l.currentStatus().Counts; counts.Running != 1 || counts.Paused != 0 {
		t.Errorf("%d runs are in progress and %d jobs are paused, want 1 and 0", counts.Running, counts.Paused)
	}
}

func TestATriggerSaysWhetherItHasAName(t *testing.T) {
	l := startLeader(t, `jobs:
  - {name: a, command: x, triggers: [{name: month end, cron: 0 3 1 * *}, {every: 1h}]}
  - {name: b, command: x, triggers: [{name: after lunch, watch: "*.csv"}, {after: a}]}`)
	page, err := l.service().Triggers(t.Context(), client.TriggersQuery{Limit: 10})
	must(t, err)
	unnamed := map[string]bool{}
	for _, trigger := range page.Triggers {
		unnamed[trigger.Trigger] = trigger.Unnamed
	}
	if got, want := fmt.Sprint(unnamed), "map[after a:true after lunch:false every 1h:true month end:false]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAListingWithNoTotalVisitsOnlyItsPage(t *testing.T) {
	jobs := "jobs:\n"
	for i := range 100 {
		jobs += fmt.Sprintf("  - {name: job%02d, command: x}\n", i)
	}
	// The scan would end early if it started before the page, or continued after it.
	query := model.Query{List: true, KeysOnly: true, Job: "j*", After: "job50", Limit: 2, NoTotal: true, ScanLimit: 10}
	answer, err := startLeader(t, jobs).Ask(t.Context(), query)
	must(t, err)
	if got, want := fmt.Sprintf("%v %t %q", answer.Keys, answer.More, answer.ScannedThrough), `[job51 job52] true ""`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
