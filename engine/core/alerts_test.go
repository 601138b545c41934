package core

import (
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func TestTheConfigAndTheCoreAgreeOnWhichEventsAreAlerts(t *testing.T) {
	for _, name := range config.EventNames() {
		kind := event.Kind(name)
		if kind.IsAlert() != slices.Contains(config.DefaultEvents(), name) || kind.Lasts() != slices.Contains(config.LastingEvents(), name) {
			t.Errorf("they disagree on %s", name)
		}
	}
}

func TestAnOutageOfManyJobsListsOnlyTheFirst(t *testing.T) {
	r := newRig(t, hourlyJobs(500))
	batch := r.advance(210 * time.Minute)
	outage := batch.Changes.Ledger.LastOutage
	if outage == nil || outage.JobCount != 500 || outage.Missed != 1000 || len(outage.Jobs) != maxOutageJobs {
		t.Fatalf("the outage is %+v", outage)
	}
	const want = "sidereal was down for up to 3h30m, and 500 jobs missed 1000 scheduled times: " +
		"job000000, job000001, job000002, job000003, job000004 and 495 more"
	if e := batch.Events[len(batch.Events)-1]; e.Summary() != want || len(e.Jobs) != maxOutageJobs {
		t.Errorf("the last event is %+v", e)
	}
}

// The first release stored a job's health, and no open alerts.
func TestAJobThatFailedBeforeAnUpgradeGetsReminders(t *testing.T) {
	r := newRig(t, "jobs: []")
	failure := model.Outcome{Run: event.FirstRunID, Status: model.Failed, At: r.now}
	stored := model.JobRecord{Key: "job", Digest: 1, Failing: true, Last: failure}
	r.State = New(Identity{Node: "test", Session: 2}, model.Snapshot{Jobs: []model.JobRecord{stored}})
	batch := r.give(Inputs{Config: r.parse("jobs: [{name: job, command: x}]\nlisteners: [{name: page, command: x, remind_every: 24h}]")})
	if len(batch.Starts) > 0 {
		t.Fatalf("the upgrade repeats the alert: %+v", batch.Starts[0].Event)
	}
	starts := r.advance(24 * time.Hour).Starts
	if len(starts) != 1 {
		t.Fatalf("%d runs started, want one reminder", len(starts))
	}
	if e := starts[0].Event; !e.Reminder || e.Kind != event.JobFailing || e.Run != failure.Run || e.AlertKey() != "job:job" {
		t.Errorf("the reminder is %+v", e)
	}
}

func TestRemindersOfManyJobsAreQueuedOneAtATime(t *testing.T) {
	const count = 2*maxRescannedPerStep + 1
	jobs := "thread_pools: {default: {size: 5000}}\n" + "jobs:\n" + numbered(count, "- {name: job%06d, command: x, at: 2027-01-04T01:00}")
	r := newRig(t, jobs)
	r.end(r.advance(time.Hour).Starts, model.Failed)
	r.advance(48 * time.Hour)

	reminded := map[string]int{}
	batch := r.give(Inputs{Config: r.parse(jobs + "listeners: [{name: page, command: x, overlap: allow, remind_every: 24h}]")})
	for len(batch.Starts) > 0 {
		if len(batch.Starts) > 1 || len(batch.Changes.Jobs) > 2 {
			t.Fatalf("a step started %d runs and wrote %d jobs", len(batch.Starts), len(batch.Changes.Jobs))
		}
		reminded[batch.Starts[0].Event.Job]++
		batch = r.end(batch.Starts, model.Succeeded)
	}
	if wake, _ := r.NextWake(); len(reminded) != count || !wake.Equal(r.now.Add(24*time.Hour)) {
		t.Errorf("%d jobs had a reminder, and the next step is at %s", len(reminded), wake)
	}
}
