package worker

import (
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func TestAttemptEnded(t *testing.T) {
	f := newFixture(t)
	const first = event.FirstRunID
	epoch, err := f.store.Lead(t.Context())
	if err == nil {
		err = f.store.Commit(t.Context(), epoch, &model.Changes{Runs: []model.Run{
			{ID: first + 1, Job: "a", Node: "other", Status: model.Running},
			{ID: first + 2, Job: "a", Node: "other", Status: model.Interrupted, Reason: event.ReasonCrash},
			{ID: first + 3, Job: "a", Node: "other", Status: model.Failed, Reason: event.ReasonCrash},
			{ID: first + 4, Job: "a", Node: "other", Status: model.Succeeded},
		}})
	}
	if err != nil {
		t.Fatal(err)
	}
	asking := &run{Start: command(""), worker: f.Worker}
	asking.Attempt = 2
	concurrent := &run{Start: command(""), worker: f.Worker}
	concurrent.Run = first + 9
	for _, r := range []*run{asking, concurrent} {
		r.callID.Store(2)
		f.runs[r.Run] = r
	}
	earlier := concurrent.attemptID()
	earlier.call = 1
	elsewhere := func(run event.RunID, node string) string {
		return attemptID{run: run, folder: "other", node: shortHash(node), call: 1}.String()
	}
	for name, c := range map[string]struct {
		id   string
		want bool
	}{
		"itself":                             {asking.attemptID().String(), false},
		"in progress here":                   {concurrent.attemptID().String(), false},
		"an earlier call here":               {earlier.String(), true},
		"its earlier attempt elsewhere":      {elsewhere(first, "other"), true},
		"in progress on another node":        {elsewhere(first+1, "other"), false},
		"interrupted on another node":        {elsewhere(first+2, "other"), true},
		"its plugin crashed on another node": {elsewhere(first+3, "other"), true},
		"a copy's run on another node":       {elsewhere(first+2, "copy"), false},
		"a copy's run that succeeded here":   {elsewhere(first+4, "other"), false},
		"another scheduler's":                {elsewhere(first+5, "other"), false},
		"not an id":                          {"", false},
	} {
		if got, err := (&call{run: asking}).AttemptEnded(t.Context(), c.id); got != c.want || err != nil {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}
