package memory

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/storetest"
)

func factory() storetest.Factory {
	return storetest.Factory{New: func(testing.TB) store.Store { return New() }}
}

func TestConformance(t *testing.T) { storetest.Run(t, factory()) }

func BenchmarkStore(b *testing.B) { storetest.Bench(b, factory()) }

func TestPrunedJobsLeaveNothingBehind(t *testing.T) {
	s := New()
	epoch, _ := s.Lead(t.Context())
	var changes model.Changes
	for n := range 2000 {
		changes.Runs = append(changes.Runs,
			model.Run{ID: event.RunID(n + 1), Job: fmt.Sprint(n), Status: model.Failed, FinishedAt: time.Unix(1, 0)})
	}
	if err := s.Commit(t.Context(), epoch, &changes); err != nil {
		t.Fatal(err)
	}
	// The second call drops the histories that the first one emptied.
	for range 2 {
		if err := s.Prune(t.Context(), store.Retention{MaxRuns: 10, Before: time.Unix(2, 0), Newest: 1}); err != nil {
			t.Fatal(err)
		}
	}
	if rs := s.records; rs.all.Len()+len(s.pruned)+len(rs.histories)+len(rs.changed) != 0 {
		t.Errorf("left %d records, %d jobs with spans, %d histories, %d touched",
			rs.all.Len(), len(s.pruned), len(rs.histories), len(rs.changed))
	}
}

func TestCloneKeepsPrunedTimesAndCountsOutput(t *testing.T) {
	ctx := t.Context()
	original := New()
	epoch, err := original.Lead(ctx)
	if err != nil {
		t.Fatal(err)
	}
	changes := model.Changes{
		Jobs:    []model.JobRecord{{Key: "a"}},
		Outputs: []model.Output{{Run: 2, Data: make([]byte, 10_000)}},
	}
	for id := event.RunID(1); id <= 2; id++ {
		at := time.Unix(int64(id), 0)
		changes.Runs = append(changes.Runs, model.Run{ID: id, Job: "a", Status: model.Succeeded, ScheduledAt: at, LastAt: at, FinishedAt: at})
	}
	if err := errors.Join(original.Commit(ctx, epoch, &changes), original.Prune(ctx, store.Retention{MaxRuns: 1})); err != nil {
		t.Fatal(err)
	}

	clone := original.Clone()
	if pruned, err := clone.Pruned(ctx, "a"); err != nil || !pruned.Any.Contains(time.Unix(1, 0)) {
		t.Errorf("the pruned times are %+v (%v), want those of the first run", pruned, err)
	}
	if err := clone.Prune(ctx, store.Retention{MaxSize: 1000}); err != nil {
		t.Fatal(err)
	}
	if output, err := clone.Output(ctx, 2); output != nil || err != nil {
		t.Errorf("%d bytes of output are left (%v), want none", len(output), err)
	}
}
