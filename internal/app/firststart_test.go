package app_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// expectNewStoreWarnings checks the warnings so far, and that only the first start has logged store.created.
func (s *site) expectNewStoreWarnings(warnings int) {
	s.t.Helper()
	got := s.all(event.SchedulerWarning)
	if len(s.all(client.EventStoreCreated)) != 1 || len(got) != warnings {
		s.t.Fatalf("got the notices %v and the warnings %v, want 1 and %d", s.all(client.EventStoreCreated), got, warnings)
	}
	for _, e := range got {
		if !strings.Contains(e.Note, "new store") {
			s.t.Errorf("got the warning %q", e.Note)
		}
	}
}

func TestANewStoreIsAWarningOnlyAfterAnEarlierStart(t *testing.T) {
	t.Parallel()
	s := newSite(t, "jobs: []").start()
	s.expectNewStoreWarnings(0)
	s.restart()
	s.expectNewStoreWarnings(0)

	sure(s.Stop(t.Context(), client.StopRequest{Wait: true}))
	must(t, <-s.ended)
	must(t, os.Remove(s.path("state/sidereal.db")))
	s.start().expectNewStoreWarnings(1)
}

func TestTheMemoryStoreWarnsFromTheSecondStart(t *testing.T) {
	t.Parallel()
	s := newSite(t, "store: {type: memory}\njobs: []").start()
	s.expectNewStoreWarnings(0)
	s.restart()
	s.expectNewStoreWarnings(1)
}
