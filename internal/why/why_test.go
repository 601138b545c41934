package why_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	nightly = `jobs: [{name: backup, command: "true", cron: "0 3 * * *"}]`
	hourly  = `jobs: [{name: sync, command: "true", cron: "0 * * * *"}]`
)

func TestRan(t *testing.T) {
	r := start(t, nightly)
	r.until("1 12:00")
	got := r.expect("backup", "1 03:00", client.CauseRan, "backup ran for 2027-03-01 03:00:00 UTC, and succeeded in 2s")
	if got.Run == nil || got.Run.Status != client.Succeeded || !got.NextAt.Equal(march(t, "2 03:00")) {
		t.Errorf("got %+v", got)
	}
	r.expect("backup", "", client.CauseScheduled, "2027-03-02 03:00:00 UTC, in 15h", "It last ran for 2027-03-01 03:00:00")
	r.expect("backup", "2 03:00", client.CauseScheduled, "in 15h")
}

func TestFailed(t *testing.T) {
	r := start(t, `jobs: [{name: broken, command: "false", cron: "0 3 * * *", retry: {attempts: 2, delay: 10m}}]`)
	r.until("1 03:05")
	r.expect("broken", "", client.CauseRetrying, "will retry at 2027-03-01 03:10:01", "exit status 3")
	r.until("1 12:00")
	r.expect("broken", "1 03:00", client.CauseFailed, "failed on attempt 2: exit status 3 (run ")
	r.expect("broken", "", client.CauseFailed, "exit status 3", "It is next due at")
}

func TestEngineDown(t *testing.T) {
	r := start(t, hourly)
	r.until("1 01:00:01")
	r.Crash()
	r.Stall(4*time.Hour + 20*time.Minute - time.Second)
	r.boot()
	r.until("1 05:30")
	r.expect("sync", "1 01:00", client.CauseInterrupted, "the engine stopped")
	r.expect("sync", "1 03:00", client.CauseDown, "missed its run at 2027-03-01 03:00:00 UTC because the scheduler was down", "3 times in a row")
	if got := r.expect("sync", "1 03:30", client.CauseNotDue); got.Run != nil {
		t.Errorf("a run is said to have outlived its engine: %s", got.Summary)
	}
	r.expect("sync", "1 05:00", client.CauseRan, "20m late because the scheduler was down until 2027-03-01 05:20:00")
	r.expect("sync", "1 05:20", client.CauseNotDue, "Its run for 2027-03-01 05:00:00 UTC was in progress then")
}

func TestStandby(t *testing.T) {
	r := start(t, hourly)
	r.do(model.Command{Verb: model.DoStandby})
	r.expect("sync", "", client.CauseStandby)
	r.until("1 03:30")
	r.expect("sync", "1 02:00", client.CauseStandby, "standby --off")
	r.do(model.Command{Verb: model.DoStart})
	r.until("1 03:40")
	r.expect("sync", "1 02:00", client.CauseStandby, "missed its run")
}

func TestPoolFull(t *testing.T) {
	r := start(t, `
thread_pools: {default: {size: 1}}
jobs:
  - {name: hog, command: "true", at: "2027-03-01 00:45"}
  - {name: sync, command: "true", cron: "0 * * * *"}
  - {name: asked, command: "true"}`)
	r.takes["hog"] = 3 * time.Hour
	r.until("1 01:30")
	r.do(model.Command{Verb: model.DoTrigger, Job: "asked"})
	for _, job := range []string{"sync", "asked"} {
		r.expect(job, "", client.CausePoolFull, "held by hog")
	}
	r.until("1 06:30")
	r.expect("sync", "1 01:00", client.CausePoolFull, "missed", "the pool default was held by hog")
}

func TestStillRunning(t *testing.T) {
	for _, policy := range []string{"wait", "skip"} {
		r := start(t, hourly+"\ndefaults: {overlap: "+policy+"}")
		r.takes["sync"] = 150 * time.Minute
		r.until("1 01:30")
		run := r.expect("sync", "", client.CauseRunning, "running for 30m").Run.Run
		r.until("1 02:30")
		r.expect("sync", "1 02:00", client.CauseOverlap, "still running", run)
		r.until("1 09:00")
		r.expect("sync", "1 02:00", client.CauseOverlap, "still running", run, "started at 2027-03-01 01:00:00")
	}
}

func TestPaused(t *testing.T) {
	r := start(t, hourly)
	r.do(model.Command{Verb: model.DoPause, Job: "sync"})
	r.until("1 03:30")
	r.expect("sync", "", client.CausePaused, "sidereal resume")
	r.expect("sync", "1 05:00", client.CausePaused, "will be skipped")
	r.do(model.Command{Verb: model.DoResume, Job: "sync"})
	r.expect("sync", "1 02:00", client.CausePaused, "skipped its run at 2027-03-01 02:00:00")

	r.do(model.Command{Verb: model.DoBackfill, Job: "sync", Trigger: "0 * * * *", At: march(t, "1 02:00")})
	r.until("1 03:40")
	r.expect("sync", "1 02:00", client.CausePaused, "A backfill of that time", "succeeded")
}

func TestVetoed(t *testing.T) {
	r := start(t, nightly+`
listeners: [{name: freeze, veto: true, command: "exit 99"}]`)
	r.until("3 12:00")
	r.expect("backup", "2 03:00", client.CauseVetoed, "2027-03-02 03:00:00", "freeze")
}

func TestExcludedByCalendar(t *testing.T) {
	const jobs = `
jobs:
  - {name: backup, command: "true", cron: "0 3 * * *", exclude: closed}
  - {name: payday, command: "true", triggers: [{cron: "0 3 2 * *", exclude: closed, on_excluded: later}]}`
	r := start(t, "calendars: {closed: {dates: [2027-03-02]}}"+jobs)
	r.until("4 12:00")
	r.expect("backup", "2 03:00", client.CauseExcluded, `the calendar "closed" excludes 2027-03-02 03:00:00`)
	r.expect("payday", "2 03:00", client.CauseExcluded, "runs on another day", "2027-03-03 03:00:00")
	r.edit("calendars: {closed: {dates: [2027-12-24]}}" + jobs)
	r.expect("backup", "2 03:00", client.CauseExcluded, "has since been changed")
}

func TestNotDue(t *testing.T) {
	r := start(t, `jobs: [{name: backup, command: "true", cron: "0 3 * * *"}, {name: asked, command: "true"}]`)
	r.until("3 12:00")
	r.expect("backup", "2 04:00", client.CauseNotDue, "was not due at 2027-03-02 04:00:00", "2027-03-02 03:00:00 UTC and 2027-03-03 03:00:00 UTC")
	r.expect("asked", "2 04:00", client.CauseNotDue, "on demand")
	r.expect("asked", "", client.CauseNotDue, "on demand")
}

func TestAddedLater(t *testing.T) {
	r := start(t, "jobs: []")
	r.until("2 12:00")
	r.edit(`jobs: [{name: backup, command: "true", cron: "0 3 * * *"}, {name: tick, command: "true", every: 1h}]`)
	r.until("3 12:00")
	for _, job := range []string{"backup", "tick"} {
		r.expect(job, "2 03:00", client.CauseAddedLater, "added later, at 2027-03-02 12:00:00")
	}
	r.expect("backup", "2 03:00", client.CauseAddedLater, "only through a backfill")
	r.expect("backup", "2 03:30", client.CauseAddedLater, "does not include that time")
	r.expect("tick", "2 03:00", client.CauseAddedLater, "does not include that time")
}

func TestScheduleEdited(t *testing.T) {
	r := start(t, nightly)
	r.until("1 12:00")
	r.edit(strings.Replace(nightly, "0 3", "0 4", 1))
	r.until("2 12:00")
	r.expect("backup", "1 03:00", client.CauseRan)
	r.expect("backup", "1 04:00", client.CauseAddedLater)
	r.expect("backup", "2 03:00", client.CauseRemoved, "removed at 2027-03-01 12:00:00")
}

func TestEditRejected(t *testing.T) {
	r := start(t, `jobs: [{name: backup, command: "true", cron: "0 3 * * *"}, {name: other, command: "true", cron: "0 3 * * *"}]`)
	r.until("1 12:00")
	r.edit(`jobs:
  - {name: other, command: "true", cron: "0 3 * * *"}
  - {name: backup, command: "true", cron: "0 15 * * *"}
  - {name: fresh, command: "true", cron: "0 15 * * *", pool: nowhere}`)
	r.until("1 18:00")
	for _, job := range []string{"backup", "fresh"} {
		r.expect(job, "1 15:00", client.CauseRejected, "rejected at 2027-03-01 12:00:00", `jobs.yaml:4:`, "nowhere")
		r.expect(job, "", client.CauseRejected)
	}
	r.expect("backup", "1 11:00", client.CauseNotDue)
	r.expect("other", "1 15:00", client.CauseNotDue)

	r.edit("jobs: [")
	r.expect("other", "1 18:00", client.CauseRejected)
}

func TestHistoryPruned(t *testing.T) {
	for _, history := range []string{"{max_runs: 5}", "{keep: 6h}"} {
		r := start(t, hourly+"\nhistory: "+history)
		r.until("1 20:30")
		r.expect("sync", "1 03:00", client.CauseRan)
		r.prune()
		r.expect("sync", "1 03:00", client.CausePruned, "2027-03-01 03:00:00")
		r.expect("sync", "1 03:30", client.CauseNotDue)
		r.expect("sync", "1 20:00", client.CauseRan)
	}
}

func TestTimesGivenLoosely(t *testing.T) {
	r := start(t, `
scheduler: {timezone: Europe/Berlin}
jobs: [{name: odd, command: "true", triggers: [{every: 1h, start: "2027-03-01T01:00:17.250Z"}]}]`)
	r.until("1 02:30")
	r.do(model.Command{Verb: model.DoPause, Job: "odd"})
	r.until("1 03:30")
	for _, at := range []string{"1 02:00", "1 02:00:17"} {
		r.expect("odd", at, client.CauseRan, "2027-03-01 03:00:17.25 CET")
	}
	r.expect("odd", "1 02:00:30", client.CauseNotDue)

	day, err := r.explain(client.WhyQuery{Job: "odd", At: march(t, "1 00:00"), Until: march(t, "2 00:00")})
	if err != nil || day.Cause != client.CausePaused {
		t.Errorf("a day is not told by its trouble: %+v, %v", day, err)
	}
}
