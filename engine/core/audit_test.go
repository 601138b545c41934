package core

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func (r *rig) wantAudit(batch *Batch, want ...string) {
	r.Helper()
	var got []string
	for _, e := range batch.Changes.Audit {
		got = append(got, fmt.Sprintf("%s|%s|%s|%d|%s", e.Actor, e.Action, e.Job, e.Count, strings.Join(e.Keys, ",")))
	}
	if !slices.Equal(got, want) {
		r.Errorf("the audit entries are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestOnlyCommandsThatChangeSomethingAreAudited(t *testing.T) {
	r := newRig(t, hourlyJobs(2))
	pause := model.Command{Verb: model.DoPause, Job: "job*", Actor: "a"}
	resume := model.Command{Verb: model.DoResume, Job: "job*", Actor: "a"}
	refused := model.Command{Verb: model.DoTrigger, Job: "none", Actor: "a"}
	batch := r.give(Inputs{Commands: []model.Command{pause, pause, refused, resume, pause, {Verb: model.DoStandby}}})
	r.wantAudit(batch, "a|pause|job*|2|", "a|resume|job*|2|", "a|pause|job*|2|", "scheduler|standby||1|")
}

func TestABatchHasOneAuditEntryForEachActorAndJob(t *testing.T) {
	r := newRig(t, hourlyJobs(2))
	requests := []model.Command{
		{Verb: model.DoTrigger, Job: "job000000", Actor: "a"},
		{Verb: model.DoTrigger, Job: "job000001", Actor: "a"},
		{Verb: model.DoTrigger, Job: "job000000", Actor: "b"},
	}
	batch := r.do(slices.Repeat(requests, 1000)...)
	r.wantAudit(batch, "a|trigger|job000000|1000|", "a|trigger|job000001|1000|", "b|trigger|job000000|1000|")
}

func TestTheTriggersThatARunChangesAreAudited(t *testing.T) {
	r := newRig(t, hourlyJobs(2))
	ticket := r.do(model.Command{Verb: model.DoTrigger, Job: "job000001"}).Starts[0].Ticket
	commands := []model.Command{addTrigger("a"), {Verb: model.DoRemoveTrigger, Job: "job000000", Trigger: "none"}}
	result := model.Result{Ticket: ticket, Status: model.Succeeded, FinishedAt: r.now, Commands: commands}
	r.wantAudit(r.give(Inputs{Results: []model.Result{result}}), "job job000001|add-trigger|job000000|1|")
}

func TestAnEditIsAuditedWithItsKeys(t *testing.T) {
	const before = `history: {keep: 1d, max_runs: 5}
jobs:
- {name: a, command: x, cron: '0 * * * *', env: {A: one}}
- {name: b, plugin: http, data: {url: "http://localhost/one", method: GET}, every: 1h}
- {name: c, command: x}
- {name: d, command: x}
- {name: e, command: x, every: 1h, end: 2030-01-01}
- {name: same, command: x}
`
	const after = `history: {max_runs: 5, keep: 2d}
jobs:
- {name: a, command: x, cron: '5 * * * *', env: {A: two}, timeout: 1h}
- {name: b, plugin: http, data: {method: "GET", url: "http://localhost/two"}, every: 1h}
- {name: c2, renamed_from: c, command: x}
- {name: e, command: x, every: 1h, end: 2031-01-01}
- {name: new, command: x}
- {command: x, name: same}
`
	r := newRig(t, before)
	r.wantAudit(r.give(Inputs{Config: r.parse(after)}),
		"file edit|edit||0|history.keep", "file edit|edit|a|0|cron,env,timeout", "file edit|edit|b|0|data.url",
		"file edit|edit|c2|0|name,renamed_from", "file edit|edit|e|0|end", "file edit|add-job|new|0|", "file edit|remove-job|d|0|")
	r.wantAudit(r.give(Inputs{Config: r.parse(after + "# A comment.\n")}))
}

func TestALargeEditHasABoundedAudit(t *testing.T) {
	const jobs = 5 * maxAuditedJobs
	r := newRig(t, hourlyJobs(jobs))
	entries := r.give(Inputs{Config: r.parse("defaults: {timeout: 1h}\n" + hourlyJobs(jobs))}).Changes.Audit
	if len(entries) != maxAuditedJobs+2 {
		t.Fatalf("the edit has %d entries", len(entries))
	}
	r.wantAudit(&Batch{Changes: model.Changes{Audit: []model.AuditEntry{entries[0], entries[1], entries[len(entries)-1]}}},
		"file edit|edit||0|defaults.timeout", "file edit|edit|job000000|0|timeout", "file edit|edit|*|400|")
}

func TestKeysAreNamedOnlyIfThePreviousConfigMatchesTheStore(t *testing.T) {
	file := func(timeout string) string { return "jobs: [{name: a, command: x, timeout: " + timeout + "}]" }
	r := newRig(t, file("1h"))
	changes := r.step.batch.Changes
	snapshot := model.Snapshot{Ledger: changes.Ledger, Jobs: changes.Jobs}
	for previous, keys := range map[*config.Config]string{r.parse(file("1h")): "timeout", r.parse(file("3h")): "", nil: ""} {
		r.State = New(Identity{Session: 2}, snapshot)
		r.SetPreviousConfig(previous)
		r.wantAudit(r.give(Inputs{Config: r.parse(file("2h"))}), "file edit|edit|a|0|"+keys)
	}
}
