package worker

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func TestAResultHasItsLastLinesAsPlainMaskedText(t *testing.T) {
	r := newFixture(t)
	r.opts.Secrets.Hide("hunter2-secret")
	got := r.run(t, command(`seq 30; printf '10%%\r100%%\r\n\033[31mhunter2\033[0m-secret\nnul\000 \377'`)).OutputTail
	lines := strings.Split(got, "\n")
	if len(lines) != event.MaxOutputLines || lines[0] != "14" || !slices.Equal(lines[17:], []string{"100%", "***", "nul \uFFFD"}) {
		t.Errorf("got %q", got)
	}
}

func TestAListenerGetsTheStoredDetailsThatItsEventLacks(t *testing.T) {
	r := newFixture(t)
	r.opts.Secrets.Hide("hunter2-secret")
	r.stored = r.run(t, command("echo waiting for a lock")).Output
	epoch, err := r.store.Lead(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	record := model.Run{ID: event.FirstRunID + 1, Job: "a", Status: model.Running, Detail: &model.Detail{Inputs: map[string]string{"token": "hunter2-secret"}}}
	if err := r.store.Commit(t.Context(), epoch, &model.Changes{Runs: []model.Run{record}}); err != nil {
		t.Fatal(err)
	}
	listener := command(`echo "$SIDEREAL_DATA_X"`, "x", "${event:output}|${event:inputs}|${event:key}")
	listener.Event = &event.Event{Kind: event.JobStuck, Job: "a", Run: record.ID, Key: "order-7"}
	if got := r.run(t, listener).OutputTail; got != `waiting for a lock|{"token":"***"}|order-7` {
		t.Errorf("got %q", got)
	}

	record.End(model.Failed, event.ReasonError, record.StartedAt)
	record.Error = "exit status 3"
	record.Node = "web-1"
	if err := r.store.Commit(t.Context(), epoch, &model.Changes{Runs: []model.Run{record}}); err != nil {
		t.Fatal(err)
	}
	reminder := command(`echo "$SIDEREAL_DATA_X"`, "x", "${event:summary}|${event:node}")
	reminder.Event = &event.Event{Kind: event.JobFailing, Job: "a", Run: record.ID}
	if got := r.run(t, reminder).OutputTail; got != "a is failing: exit status 3|web-1" {
		t.Errorf("for an event with only the run's id, got %q", got)
	}

	r.storeErr = errors.New("the store is down")
	if got := r.run(t, listener); got.Status != model.Succeeded || !strings.HasPrefix(got.OutputTail, "|") {
		t.Errorf("with no stored output, got %+v", got)
	}
}
