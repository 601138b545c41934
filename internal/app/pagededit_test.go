package app_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

// addPaged adds count triggers without inputs, and then the given ones. Those after the first 100 are paged.
func (s *site) addPaged(job string, count int, last ...client.TriggerSpec) {
	var batch client.TriggerBatch
	for i := range count {
		batch.Put = append(batch.Put, client.NewTrigger{Job: job, TriggerSpec: client.TriggerSpec{Name: fmt.Sprint("t", i), Cron: "@yearly"}})
	}
	for _, spec := range last {
		batch.Put = append(batch.Put, client.NewTrigger{Job: job, TriggerSpec: spec})
	}
	sure(s.EditTriggers(s.t.Context(), batch))
}

// expectRejected reloads the file, and expects the phrase in its errors.
func (s *site) expectRejected(jobs, phrase string) {
	s.t.Helper()
	if errors := fmt.Sprintf("%+v", s.reload(jobs).Rejected); !strings.Contains(errors, phrase) {
		s.t.Errorf("the errors are %s, want %q, for\n%s", errors, phrase, jobs)
	}
}

func (s *site) expectAccepted(jobs string) {
	s.t.Helper()
	if rejected := s.reload(jobs).Rejected; rejected != nil {
		s.t.Fatalf("the errors are %+v, for\n%s", rejected, jobs)
	}
}

func TestAnEditThatBreaksOnlyPagedTriggersIsRejected(t *testing.T) {
	t.Parallel()
	const jobs = `calendars: {closed: {dates: [2099-05-05]}}
jobs:
  - name: call
    plugin: http
    inputs: {plan: {type: string}, wait: {type: string, default: 5s}}
    data: {url: "http://127.0.0.1:1/", body: "${input:wait}"}
`
	edit := func(old, updated string) string { return strings.Replace(jobs, old, updated, 1) }
	s := newSite(t, jobs).start()
	s.addPaged("call", 1100, client.TriggerSpec{Name: "z", Cron: "@yearly", Exclude: "closed", Inputs: client.Inputs{"plan": "pro", "wait": "soon"}})

	const one = `would break 1 trigger added at run time, such as "call:z"`
	s.expectRejected(edit("plan:", "tier:"), one)
	s.expectRejected(edit("plan: {type: string", "plan: {type: integer"), one)
	s.expectRejected(edit("closed", "shut"), one)
	s.expectRejected(edit("name: call", "name: ring\n    renamed_from: call\n    each_node: true"), "would break at least 1000 triggers")
	s.expectRejected(edit("body:", "timeout:"), "would reject the data of call:z")
	s.expectAccepted(edit("plan: {type: string", "plan: {type: [string, integer]"))

	s.expectAccepted("jobs: []")
	s.expectRejected(edit("plan:", "tier:"), one)
	s.expectAccepted(jobs)

	sure(s.EditTriggers(t.Context(), client.TriggerBatch{Remove: []client.TriggerQuery{{Job: "call", Trigger: "z"}}}))
	s.expectAccepted(edit("plan:", "tier:"))
}

func TestReplacingAnAddedJobChecksItsPagedTriggers(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, "api: {plugins: [exec]}\njobs: []").start()
	withInputs := func(inputs string) (spec client.JobSpec) {
		must(t, json.Unmarshal([]byte(`{"name": "added", "plugin": "exec", "data": {"command": "true"}, "inputs": `+inputs+`}`), &spec))
		return spec
	}
	sure(s.AddJob(ctx, withInputs(`["old", "unused"]`)))
	last := client.TriggerSpec{Name: "z", Cron: "@yearly", Inputs: client.Inputs{"old": "x"}}
	s.addPaged("added", 110, last)

	refused(t, errorOf(s.AddJob(ctx, withInputs(`{"old": {"type": "integer"}, "unused": {}}`))), http.StatusConflict, `the trigger "z"`)
	sure(s.AddJob(ctx, withInputs(`["old"]`)))
	refused(t, errorOf(s.AddJob(ctx, withInputs(`["new"]`))), http.StatusConflict, `the trigger "z"`)
	last.Inputs = client.Inputs{"new": "x"}
	sure(s.AddJob(ctx, withInputs(`["new"]`), last))
	if z := sure(s.Triggers(ctx, client.TriggersQuery{Trigger: "z"})).Triggers[0]; z.Orphaned != "" || z.NextAt.IsZero() {
		t.Errorf("the trigger is %+v", z)
	}
}

func TestTheStatusCountsPausedPagedTriggers(t *testing.T) {
	t.Parallel()
	s := newSite(t, "jobs: [{name: job, command: 'true'}]").start()
	s.addPaged("job", 110, client.TriggerSpec{Name: "z", Cron: "@yearly", Paused: true})
	if paused := sure(s.Status(t.Context())).Paused; len(paused) != 1 || paused[0].MorePausedTriggers != 1 {
		t.Errorf("the paused jobs are %+v", paused)
	}
}
