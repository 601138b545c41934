//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

// These tests cover triggers, jobs and requests that were added at run time.

// addTrigger adds a trigger to the job "remind".
func (s *testDir) addTrigger(spec client.TriggerSpec) {
	s.t.Helper()
	_, err := s.client().AddTrigger(s.t.Context(), client.NewTrigger{Job: "remind", TriggerSpec: spec})
	must(s.t, err)
}

// expectPrints runs a sidereal command, whatever its exit status, and checks that it prints each of the texts.
func (s *testDir) expectPrints(command string, texts ...string) {
	s.t.Helper()
	out, _ := s.command(built("sidereal"), strings.Fields(command)...).CombinedOutput()
	for _, text := range texts {
		if !strings.Contains(string(out), text) {
			s.t.Errorf("sidereal %s does not print %q:\n%s", command, text, out)
		}
	}
}

func TestAOneOffWhoseTimeHasPassedRuns(t *testing.T) {
	t.Parallel()
	e := newTestDir(t, `jobs: [{name: remind, command: "true"}]`).start()
	e.addTrigger(client.TriggerSpec{Name: "late", At: time.Now().Add(-2 * time.Second).Format(time.RFC3339)})
	e.await(succeeded("remind"))

	old := client.TriggerSpec{Name: "old", At: time.Now().AddDate(0, 0, -31).Format(time.RFC3339)}
	_, err := e.client().AddTrigger(t.Context(), client.NewTrigger{Job: "remind", TriggerSpec: old})
	if err == nil || !strings.Contains(err.Error(), "history.keep") {
		t.Errorf("a trigger older than history gives %v", err)
	}
	e.stop()
}

func TestAnEditThatBreaksAddedWorkIsRejected(t *testing.T) {
	t.Parallel()
	const jobs = `api: {plugins: [probe]}
thread_pools: {slow: {size: 1}}
calendars: {closed: {weekdays: [sun]}}
jobs: [{name: remind, inputs: [customer], command: 'echo "to $SIDEREAL_INPUT_CUSTOMER"'}]
`
	e := newTestDir(t, jobs).start()
	customer := map[string]string{"customer": "42"}
	e.addTrigger(client.TriggerSpec{Name: "a", At: "+1h", Inputs: customer})
	e.addTrigger(client.TriggerSpec{Name: "b", At: "+1h", Inputs: customer})
	e.addTrigger(client.TriggerSpec{Name: "c", Cron: "@yearly", Exclude: "closed"})
	_, err := e.client().AddJob(t.Context(), client.JobSpec{Name: "added", Plugin: "probe", Pool: "slow"})
	must(t, err)
	e.output("pause", "remind")
	e.output("trigger", "remind", "--at", "now", "--input", "customer=42")

	for _, edit := range []struct{ old, replacement, cause string }{
		{"closed:", "shut:", `1 trigger added at run time, such as "remind:c" (no calendar named "closed")`},
		{"slow:", "other:", `1 job added at run time, such as "added" (no pool named "slow")`},
		{"[customer]", "[client]", `2 triggers added at run time, such as "remind:a" (the job "remind" has no input "customer"); keep what they use`},
		{"[customer]", "[]", `1 waiting request of "remind"`},
	} {
		e.write("jobs.yaml", strings.Replace(jobs, edit.old, edit.replacement, 1))
		e.await(rejected(edit.cause))
	}
	e.edit(strings.Replace(jobs, "[customer]", "[customer, client]", 1))
	e.stop()

	// If the same edit is made while the engine is down, only the work that uses the old input fails.
	e.write("jobs.yaml", strings.Replace(jobs, "[customer]", "[client]", 1))
	e = e.start()
	e.await(event{Event: "scheduler.error", Job: "remind", Count: 2, Error: `no input "customer"`})
	e.output("resume", "remind")
	e.await(event{Event: "run.failed", Job: "remind", Error: `no input "customer"`})
	e.never(event{Event: "run.output"})
	e.expectPrints("status", "needs attention", "ORPHANED", "cancel remind --orphaned")
	e.expectPrints("cancel remind --orphaned", "remind:a, remind:b")
	e.expectPrints("jobs --only orphaned", "no job matches")
	e.stop()
}

func TestARemovedJobsWorkIsCountedListedAndDeleted(t *testing.T) {
	t.Parallel()
	e := newTestDir(t, `jobs: [{name: remind, command: "true"}]`).start()
	e.addTrigger(client.TriggerSpec{Name: "a", At: "+1h"})
	e.addTrigger(client.TriggerSpec{Name: "b", At: "+1h"})
	e.output("trigger", "remind", "--at", "+1h", "--key", "timer")
	e.edit("jobs: []")
	e.await(event{Event: "scheduler.warning", Summary: "1 queued request and 2 added triggers"})

	status, err := e.client().Status(t.Context())
	must(t, err)
	if want := (client.Counts{Queued: 1, OrphanedRequests: 1, OrphanedTriggers: 2}); status.Counts != want {
		t.Errorf("the counts are %+v", status.Counts)
	}
	listed, err := e.client().Triggers(t.Context(), client.TriggersQuery{Job: "remind"})
	if err != nil || len(listed.Triggers) != 2 || listed.Triggers[0].Orphaned == "" {
		t.Errorf("the triggers are %+v, %v", listed, err)
	}
	job, err := e.client().Job(t.Context(), "remind")
	if err != nil || !job.NextAt.IsZero() {
		t.Errorf("the removed job's next time is %v, %v", job.NextAt, err)
	}
	e.expectPrints("runs remind --status queued", "key timer")
	e.expectPrints("why remind", "1 queued request and 2 added triggers cannot run")
	_, err = e.client().RemoveTrigger(t.Context(), "remind", "a")
	must(t, err)
	e.expectPrints("cancel remind --orphaned", "cancelled 1 queued request, and removed remind:b")
	e.expectPrints("status", "all is well")
	e.stop()
}

func TestARemovedJobMustComeBackWithTheInputsThatItsWorkUses(t *testing.T) {
	t.Parallel()
	const jobs = `jobs: [{name: %s, inputs: [%s], command: "true"}]`
	e := newTestDir(t, fmt.Sprintf(jobs, "remind", "customer")).start()
	e.addTrigger(client.TriggerSpec{Name: "a", At: "+1h", Inputs: map[string]string{"customer": "42"}})
	e.output("trigger", "remind", "--at", "+1h", "--input", "customer=42")
	e.edit("jobs: []")

	for _, name := range []string{"remind", "mail, renamed_from: remind"} {
		e.write("jobs.yaml", fmt.Sprintf(jobs, name, "client"))
		problems := e.await(rejected("1 waiting request")).Error
		if !strings.Contains(problems, "1 trigger added at run time") {
			t.Errorf("the trigger is not reported: %s", problems)
		}
	}
	e.edit(fmt.Sprintf(jobs, "remind", "customer, client"))
	e.expectPrints("status", "all is well")
	e.stop()
}

func TestARenamedJobKeepsWhatIsStored(t *testing.T) {
	t.Parallel()
	// There are enough timers that the rename takes several batches to move them.
	const timers = 600
	const jobs = `jobs:
  - name: %s
    triggers: [{watch: "in/*", settle: 10ms}, {cron: "H H 1 1 *"}]
    command: 'echo "${SIDEREAL_WATCH_FILE##*/} $(cat "$SIDEREAL_STATE_FILE")"; echo ''{"n":1}'' > "$SIDEREAL_STATE_FILE"'
`
	e := newTestDir(t, fmt.Sprintf(jobs, "old")).start()
	e.write("in/first", "x")
	e.await(succeeded("old"))
	requests := make([]client.TriggerRequest, timers)
	for i := range requests {
		requests[i] = client.TriggerRequest{Job: "old", Key: fmt.Sprint(i), At: time.Now().Add(time.Hour)}
	}
	_, err := e.client().TriggerMany(t.Context(), requests)
	must(t, err)
	before, err := e.client().Job(t.Context(), "old")
	must(t, err)

	e.edit(fmt.Sprintf(jobs, "new\n    renamed_from: old"))
	e.expectPrints("trigger new --key 599 --at +2h", "had that key")
	e.write("in/second", "x")
	e.await(event{Job: "new", Line: `second {"n":1}`})
	e.await(succeeded("new"))
	e.never(event{Job: "new", Line: "first"})
	after, err := e.client().Job(t.Context(), "new")
	must(t, err)
	if after.Queued != timers || !after.Triggers[0].NextAt.Equal(before.Triggers[0].NextAt.Time) {
		t.Errorf("the job was %+v before the rename, and %+v after it", before.Job, after.Job)
	}
	history, err := e.client().Runs(t.Context(), client.RunsQuery{Job: "new", Status: client.Succeeded})
	if err != nil || len(history.Runs) != 2 {
		t.Fatalf("the history is %+v, %v", history, err)
	}
	e.expectPrints("logs "+history.Runs[1].Run, "first {}")
	e.expectPrints("trigger old", `renamed to "new"`)

	e.write("jobs.yaml", fmt.Sprintf(jobs, "newer\n    renamed_from: new"))
	e.await(rejected("write renamed_from: [old, new]"))
	e.stop()
}

func TestCommandsWorkWhileARenamedJobsRequestsAreMoved(t *testing.T) {
	t.Parallel()
	const timers = 10_000
	const jobs = `jobs: [{name: %s, command: "true"}, {name: other, command: "true"}]`
	e := newTestDir(t, fmt.Sprintf(jobs, "old")).start()
	later := time.Now().Add(time.Hour)
	requests := make([]client.TriggerRequest, timers)
	for i := range requests {
		requests[i] = client.TriggerRequest{Job: "old", Key: fmt.Sprint(i), At: later}
	}
	_, err := e.client().TriggerMany(t.Context(), requests)
	must(t, err)
	e.edit(fmt.Sprintf(jobs, "new, renamed_from: old"))

	// The last timers are moved last.
	_, err = e.client().Trigger(t.Context(), client.TriggerRequest{Job: "new", Key: fmt.Sprint(timers - 1), At: later})
	must(t, err)
	_, err = e.client().Cancel(t.Context(), client.CancelRequest{Job: "new", Key: fmt.Sprint(timers - 2)})
	must(t, err)
	_, err = e.client().Trigger(t.Context(), client.TriggerRequest{Job: "other"})
	must(t, err)
	result, err := e.client().Cancel(t.Context(), client.CancelRequest{Job: "new", Queued: true})
	must(t, err)
	if queued := e.counts().Queued; result.Count != timers-1 || queued != 0 {
		t.Errorf("%d requests were cancelled, and %d are left; want %d and 0", result.Count, queued, timers-1)
	}
	e.await(succeeded("other"))
	e.stop()
}

func TestCancelAndScheduleAgain(t *testing.T) {
	t.Parallel()
	e := newTestDir(t, `jobs:
  - {name: remind, inputs: [customer], command: "true"}
  - {name: audit, inputs: [customer], after: remind, command: 'echo "for $SIDEREAL_INPUT_CUSTOMER"'}
`).start()
	e.output("trigger", "remind", "--key", "k", "--at", "+1h")
	e.output("cancel", "remind", "--key", "k")
	e.expectPrints("cancel remind --key k", "already ended")
	e.stop()
	e = e.start()
	e.output("trigger", "remind", "--key", "k", "--input", "customer=42")
	e.await(event{Job: "audit", Line: "for 42"})
	e.stop()
}

func TestAVetoedFileRunsOnceTheVetoIsLifted(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs:
  - {name: import, watch: "in/*", settle: 10ms, command: 'echo "read $(cat "$SIDEREAL_WATCH_FILE")"'}
listeners:
  - {name: freeze, veto: true, command: "test ! -e frozen || exit 99"}
`)
	s.write("frozen", "")
	for _, name := range []string{"kept", "changed", "deleted"} {
		s.write("in/"+name, name)
	}
	e := s.start()
	for range 3 {
		e.await(event{Event: "fire.skipped", Reason: "vetoed"})
	}
	e.stop()
	e.write("in/changed", "changed again")
	must(t, os.Remove(e.path("in/deleted")))
	must(t, os.Remove(e.path("frozen")))

	e = e.start()
	e.await(event{Line: "read kept"})
	e.await(event{Line: "read changed again"})
	for range 2 {
		e.await(event{Event: "fire.skipped", Error: "changed or deleted"})
	}
	e.stop()
	if got := e.all(event{Event: "run.started"}); len(got) != 2 {
		t.Errorf("%d runs started, want 2", len(got))
	}
}

func TestAVetoedRunDoesNotReplaceTheRunningOne(t *testing.T) {
	t.Parallel()
	e := newTestDir(t, `jobs:
  - {name: deploy, overlap: replace, command: 'echo began; until [ -e finish ]; do sleep 0.02; done'}
listeners:
  - {name: freeze, veto: true, command: "test ! -e frozen || exit 99"}
`).start()
	e.output("trigger", "deploy")
	e.await(event{Line: "began"})
	e.write("frozen", "")
	e.output("trigger", "deploy")
	e.await(event{Event: "fire.skipped", Reason: "vetoed"})
	e.write("finish", "")
	e.await(succeeded("deploy"))
	e.never(event{Event: "run.cancelled"})
	e.stop()
}
