package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// The first parent's retries have more inputs than the core keeps in memory, and there are more arrivals than one step
// handles.
func TestJoinsPassOnInputsThatDoNotFitInMemory(t *testing.T) {
	t.Parallel()
	const count = 300
	padding := strings.Repeat("x", 60_000)
	f := afterLostCommits(t)
	f.lead(`jobs:
  - {name: a, command: x, inputs: [id, text], overlap: allow, retry: {attempts: 2, delay: 1h}}
  - {name: b, command: x, overlap: allow}
  - {name: both, command: x, inputs: [id, text], overlap: allow, after: {all: [a, b]}}`, core.Identity{Session: 2})
	runs := map[string]int{}
	f.node.Work = func(start *model.Start) (time.Duration, model.Result) {
		switch id := start.Inputs["id"]; {
		case start.Job.Key == "a" && start.Attempt == 1:
			return 0, model.Result{Status: model.Failed}
		case start.Job.Key == "both" && start.Inputs["text"] == id+padding:
			runs[id]++
		}
		return 0, model.Result{Status: model.Succeeded}
	}
	for i := range count {
		id := fmt.Sprint(i)
		at := f.node.Now.Add(-time.Duration(i) * time.Second)
		f.node.Do(model.Command{Verb: model.DoTrigger, Job: "a", At: at, Inputs: map[string]string{"id": id, "text": id + padding}})
		f.node.Do(model.Command{Verb: model.DoTrigger, Job: "b", At: at})
	}
	if err := f.node.RunUntil(t.Context(), f.node.Now.Add(2*time.Hour)); err != nil {
		t.Fatal(err)
	}
	for i := range count {
		if got := runs[fmt.Sprint(i)]; got != 1 {
			t.Fatalf("the follower ran %d times with the inputs of request %d, want once", got, i)
		}
	}
}
