package worker

import (
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

func TestProgressIsSavedInBoundedBatches(t *testing.T) {
	w := New(Options{})
	w.progress.active = true // The test takes the batches itself.
	calls := make([]*call, 300)
	for i := range calls {
		calls[i] = &call{run: &run{worker: w}}
		calls[i].reportProgress(&proto.Progress{Done: 1})
		calls[i].reportProgress(&proto.Progress{Done: 2})
	}
	calls[298].Inputs = map[string]string{"large": strings.Repeat("x", progressBytes)}
	w.progress.remove(calls[0].run)

	first, _ := w.progress.take()
	if len(first) != 256 || first[0].run != calls[1].run || first[0].report.GetDone() != 2 {
		t.Fatalf("the first batch has %d reports, and starts with %+v", len(first), first[0])
	}
	calls[1].reportProgress(&proto.Progress{Done: 3})
	if second, _ := w.progress.take(); len(second) != 42 {
		t.Errorf("the second batch has %d reports; it should end with the large record", len(second))
	}
	if third, _ := w.progress.take(); len(third) != 2 || third[1].run != calls[1].run {
		t.Errorf("the third batch is %+v", third)
	}
}

func TestReportsAndRequestsHoldNoSecrets(t *testing.T) {
	t.Setenv("WORKER_TEST_TOKEN", "hunter2-hunter2")
	r := newFixture(t, data.Ref{Kind: data.RefEnv, Name: "WORKER_TEST_TOKEN"})
	padding := strings.Repeat("x", maxProgressMessage-8)
	got := r.cleanProgress(&proto.Progress{Done: -1, Total: 5, Message: "\x1b" + padding + "\nhunter2-hunter2 and more"})
	if want := (model.Progress{Total: 5, Message: padding + " *** and"}); *got != want {
		t.Errorf("got %+v", got)
	}
	c := &call{run: &run{worker: r.Worker}}
	for _, err := range []error{
		c.Checkpoint(t.Context(), []byte(`{"token":"hunter2-hunter2"}`)),
		c.Enqueue(t.Context(), &proto.Enqueue{Inputs: []byte(`{"token":["hunter2-hunter2"]}`)}),
		c.Enqueue(t.Context(), &proto.Enqueue{Key: "hunter2-hunter2"}),
	} {
		if err == nil || !strings.Contains(err.Error(), "never stored") {
			t.Errorf("got %v", err)
		}
	}
}
