package core_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// readCounter counts how often a record is read by its id.
type readCounter struct {
	store.Store
	reads int
}

func (c *readCounter) Run(ctx context.Context, id event.RunID) (model.Run, error) {
	c.reads++
	return c.Store.Run(ctx, id)
}

// The waiting runs have more results than the core keeps in memory, both as requests and as retries.
func TestWaitingRunsKeepResultsThatDoNotFitInMemory(t *testing.T) {
	t.Parallel()
	const count = 400
	padding := strings.Repeat("x", 60_000)
	f := afterLostCommits(t)
	counter := &readCounter{Store: f.node.Store}
	f.node.Store = counter
	f.lead(`jobs:
  - {name: a, command: x, inputs: [id], overlap: allow}
  - {name: b, command: x, inputs: [id], overlap: allow, after: a, retry: {attempts: 2, delay: 1h}}`, core.Identity{Session: 2})
	f.node.Work = func(start *model.Start) (time.Duration, model.Result) {
		id := start.Inputs["id"]
		if start.Job.Key == "b" && (id == "" || start.ParentResults["a"]["value"] != id+padding) {
			t.Errorf("attempt %d of b for %q has the wrong results", start.Attempt, id)
		}
		if start.Job.Key == "b" && start.Attempt == 1 {
			return 0, model.Result{Status: model.Failed}
		}
		return 0, model.Result{Status: model.Succeeded, Results: map[string]string{"value": id + padding, "job": start.Job.Key}}
	}
	advance := func(d time.Duration) {
		if err := f.node.RunUntil(t.Context(), f.node.Now.Add(d)); err != nil {
			t.Fatal(err)
		}
	}
	f.node.Do(model.Command{Verb: model.DoPause, Job: "b"})
	for i := range count {
		f.node.Do(model.Command{Verb: model.DoTrigger, Job: "a", Inputs: map[string]string{"id": fmt.Sprint(i)}})
	}
	advance(time.Second)
	f.node.Do(model.Command{Verb: model.DoResume, Job: "b"})
	advance(time.Second)
	readsBeforeRetries := counter.reads
	advance(2 * time.Hour)
	if counter.reads == readsBeforeRetries {
		t.Error("no results were read back, so all of them were in memory")
	}
	records := must(f.node.Store.Runs(t.Context(), store.RunFilter{Job: "b", Status: model.Succeeded}))
	for _, record := range records {
		d := record.Detail
		if d.Results["job"] != "b" || d.ParentResults["a"]["value"] != d.Inputs["id"]+padding {
			t.Fatalf("the record for %q has lost results", d.Inputs["id"])
		}
	}
	if len(records) != count {
		t.Errorf("%d runs of b succeeded, want %d", len(records), count)
	}
}

func TestARebuiltRecordHasItsResults(t *testing.T) {
	t.Parallel()
	f := afterLostCommits(t)
	f.lead(everyMinute, core.Identity{Session: 2, LostThrough: 10})
	f.reportSuccess(time.Minute)
	report := &f.node.Inputs().ReportedRuns[0]
	report.ParentResults = model.ParentResults{"parent": {"in": "1"}}
	report.Result.Results = map[string]string{"out": "2"}
	report.Result.Reason = event.ReasonNothingToDo
	id := report.Run
	f.step()
	record := must(f.node.Store.Run(t.Context(), id))
	if got := fmt.Sprintf("%s %v %v", record.Status, record.Detail.ParentResults, record.Detail.Results); got != "skipped map[parent:map[in:1]] map[out:2]" {
		t.Errorf("got %s", got)
	}
}
