package app_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// gated prints, waits for the file go, and prints again.
const gated = `jobs: [{name: gated, command: "echo before; until [ -e go ]; do sleep 0.02; done; echo after"}]`

func newTrigger(job, name string, inputs map[string]string) client.NewTrigger {
	return client.NewTrigger{Job: job, TriggerSpec: client.TriggerSpec{Name: name, Every: "1h", Inputs: inputs}}
}

func TestTimersAndKeys(t *testing.T) {
	t.Parallel()
	ctx, later := t.Context(), time.Now().Add(time.Hour).Truncate(time.Second)
	s := newSite(t, `jobs: [{name: remind, group: mail, inputs: [to], command: 'echo "$SIDEREAL_INPUT_TO"'}]`).start()
	const job = "mail/remind"
	requests := []client.TriggerRequest{{Job: job, Key: "a", At: later}, {Job: job, Key: "a", At: later.Add(time.Hour)}, {Job: "none"}}
	for i := range 2500 {
		requests = append(requests, client.TriggerRequest{Job: job, Key: fmt.Sprint(i), At: later})
	}
	got := sure(s.TriggerMany(ctx, requests)).Results
	if got[0].Result != client.TriggerQueued || got[1].Result != client.TriggerMoved || got[1].Run != got[0].Run || got[2].Error.Status != http.StatusNotFound {
		t.Errorf("got %+v", got[:3])
	}
	if j := sure(s.Job(ctx, job)); j.Queued != 2501 || !j.NextAt.Equal(later) {
		t.Errorf("got %+v", j.Job)
	}
	if run, printed := s.run(client.TriggerRequest{Job: job, Key: "a", Inputs: map[string]string{"to": "$(id) ${env:HOME}"}}); run.Run != got[0].Run || printed != "$(id) ${env:HOME}\n" {
		t.Errorf("run %s printed %q", run.Run, printed)
	}
	if again := sure(s.Trigger(ctx, client.TriggerRequest{Job: job, Key: "a"})); again.Result != client.TriggerDuplicate {
		t.Errorf("got %+v", again)
	}
	if r := sure(s.Cancel(ctx, client.CancelRequest{Job: job, Key: "7"})); !slices.Equal(r.Runs, []string{got[10].Run}) {
		t.Errorf("got %+v", r)
	}
	if r := sure(s.Cancel(ctx, client.CancelRequest{Job: job, Queued: true})); r.Count != 2499 || sure(s.Status(ctx)).Counts.Queued != 0 {
		t.Errorf("cancelled %d", r.Count)
	}
}

func TestFollowingResumesAtItsPosition(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, gated).start()
	run := sure(s.Trigger(ctx, client.TriggerRequest{Job: "gated"})).Run
	s.await(event.RunOutput)
	first := sure(s.Output(ctx, run, 0))
	if len(first.Lines) != 1 || first.Lines[0].Line != "before" || first.Done {
		t.Fatalf("got %+v", first)
	}
	if status := sure(s.Status(ctx)); len(status.Running) != 1 || !slices.Equal(status.Pools[0].Holders, []string{"gated"}) {
		t.Errorf("got %+v", status)
	}
	s.write("go", "")
	if record, printed := s.follow(run, first.Next); printed != "after\n" || record.Status != client.Succeeded {
		t.Errorf("it printed %q, and ended as %+v", printed, record)
	}
}

func TestTheAPIAnswersDuringAShutdown(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, gated).start()
	run := sure(s.Trigger(ctx, client.TriggerRequest{Job: "gated"})).Run
	record := sure(s.Follow(ctx, run, 0, func(o client.Output) error {
		if len(o.Lines) == 0 || o.Lines[0].Line != "before" {
			return nil
		}
		for range 2 { // Unlike a second signal, a second request cancels nothing.
			sure(s.Stop(ctx, client.StopRequest{}))
		}
		eventually(t, "it is stopping", func() bool { return sure(s.Status(ctx)).Stopping })
		refused(t, s.Ready(ctx), http.StatusServiceUnavailable, "stopping")
		refused(t, errorOf(s.Reload(ctx)), http.StatusConflict, "stopping")
		s.write("go", "")
		return nil
	}))
	if record.Status != client.Succeeded {
		t.Errorf("got %+v", record)
	}
	must(t, <-s.ended)
}

func TestReloadRepliesWithItsOutcome(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, "jobs: []").start()
	const good = `jobs: [{name: fresh, command: "true"}]`
	r := s.reload("jobs:\n  - {name: fresh, command: x, pool: nowhere}")
	if r.Rejected == nil || r.Rejected.Errors[0].Line != 2 || r.Jobs != 0 || sure(s.Status(ctx)).Config.Rejected == nil {
		t.Fatalf("got %+v", r)
	}
	if why := sure(s.Why(ctx, client.WhyQuery{Job: "fresh"})); why.Cause != client.CauseRejected {
		t.Errorf("got %+v", why)
	}
	r = s.reload(good)
	if r.Rejected != nil || sure(s.Jobs(ctx, client.JobsQuery{})).Total != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestAddedJobsAndTriggers(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, "jobs: []").start()
	spec := client.JobSpec{Name: "added", Plugin: "exec", Data: json.RawMessage(`{"command": ["echo", "${file:jobs.yaml}"]}`)}
	refused(t, errorOf(s.AddJob(ctx, spec)), http.StatusUnprocessableEntity, "api.plugins")
	s.reload("api: {plugins: [exec]}\njobs: []")
	refused(t, errorOf(s.AddJob(ctx, client.JobSpec{Name: "empty", Plugin: "exec"})), http.StatusUnprocessableEntity, "command")
	sure(s.AddJob(ctx, spec))
	sure(s.AddTrigger(ctx, newTrigger("added", "hourly", nil)))
	sure(s.Pause(ctx, client.Selection{Job: "add*", Trigger: "hourly"}))

	s.restart()
	if job := sure(s.Job(ctx, "added")); !job.Added || len(job.Triggers) != 1 || !job.Triggers[0].Added || !job.Triggers[0].Paused {
		t.Errorf("got %+v", job)
	}
	if _, printed := s.run(client.TriggerRequest{Job: "added"}); printed != "${file:jobs.yaml}\n" {
		t.Errorf("it printed %q", printed)
	}
	sure(s.RemoveTrigger(ctx, "added", "hourly"))
	if triggers := sure(s.Triggers(ctx, client.TriggersQuery{})).Triggers; len(triggers) > 0 {
		t.Errorf("got %+v", triggers)
	}
	sure(s.RemoveJob(ctx, "added"))
	if sure(s.Jobs(ctx, client.JobsQuery{})).Total != 0 {
		t.Error("the job is still listed")
	}
}

func TestStateIsReadAndReset(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, `jobs: [{name: export, command: "echo '{\"cursor\":7}' > $SIDEREAL_STATE_FILE"}]`).start()
	s.run(client.TriggerRequest{Job: "export"})
	before := sure(s.State(ctx, "export")).State
	sure(s.ResetState(ctx, "export"))
	if after := sure(s.State(ctx, "export")).State; string(before) != `{"cursor":7}` || string(after) != "{}" {
		t.Errorf("the state went from %s to %s", before, after)
	}
}

func TestListsArePagedAndFiltered(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, `
calendars: {closed: {dates: [2001-01-01]}}
jobs:
  - {name: a, group: g, command: "exit 3", description: Nightly Backup}
  - {name: b, group: g, command: "true", every: 25m, exclude: closed}
  - {name: "c & d+é%2F#", command: "true"}`).start()
	keys := func(q client.JobsQuery) (list []string) {
		for q.Limit = 1; ; {
			page := sure(s.Jobs(ctx, q))
			list, q.After = append(list, sure(s.Job(ctx, page.Jobs[0].Job)).Job.Job), page.Next
			if page.Next == "" {
				return append(list, fmt.Sprint(page.Total))
			}
		}
	}
	first, _ := s.run(client.TriggerRequest{Job: "g/a"})
	second, _ := s.run(client.TriggerRequest{Job: "g/a"})
	for want, q := range map[string]client.JobsQuery{
		"c & d+é%2F#,g/a,g/b,3": {}, "g/a,g/b,2": {Job: "g/*"}, "g/b,1": {Job: "g/b"}, "g/a,1": {Search: "BACKUP", Only: "failing"},
	} {
		if got := strings.Join(keys(q), ","); got != want {
			t.Errorf("%+v: got %s, want %s", q, got, want)
		}
	}
	page := sure(s.Runs(ctx, client.RunsQuery{Job: "g/a", Status: client.Failed, Limit: 1}))
	rest := sure(s.Runs(ctx, client.RunsQuery{Before: page.Next}))
	if page.Runs[0].Run != second.Run || len(rest.Runs) != 1 || rest.Runs[0].Run != first.Run || rest.Next != "" {
		t.Errorf("got %+v and then %+v", page, rest)
	}
	if failing := sure(s.Status(ctx)).Failing; len(failing) != 1 || !strings.Contains(failing[0].Last.Error, "3") {
		t.Errorf("got %+v", failing)
	}
	lanes := sure(s.Timeline(ctx, client.TimelineQuery{JobsQuery: client.JobsQuery{Job: "g/*"}, PerJob: 1})).Lanes
	if len(lanes) != 2 || lanes[0].Runs[0].Run != second.Run || !lanes[0].MoreRuns || len(lanes[1].Coming) != 1 || !lanes[1].MoreComing {
		t.Errorf("got %+v", lanes)
	}
	if calendars := sure(s.Calendars(ctx)).Calendars; fmt.Sprint(calendars) != "[{closed [g/b:every 25m]}]" {
		t.Errorf("got %v", calendars)
	}
}
