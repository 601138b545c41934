package memory

import (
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
