package app_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

func (s *site) expectNewStoreEvents(notices, warnings int) {
	s.t.Helper()
	got := s.all(event.SchedulerWarning)
	if len(s.all(client.EventStoreCreated)) != notices || len(got) != warnings {
		s.t.Fatalf("got the notices %v and the warnings %v, want %d and %d", s.all(client.EventStoreCreated), got, notices, warnings)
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
	s.expectNewStoreEvents(1, 0)
	s.restart()
	s.expectNewStoreEvents(1, 0)

	sure(s.Stop(t.Context(), client.StopRequest{Wait: true}))
	must(t, <-s.ended)
	must(t, os.Remove(s.path("state/sidereal.db")))
	s.start().expectNewStoreEvents(1, 1)
}

func TestTheMemoryStoreWarnsFromTheSecondStart(t *testing.T) {
	t.Parallel()
	s := newSite(t, "store: {type: memory}\njobs: []").start()
	s.expectNewStoreEvents(1, 0)
	s.restart()
	s.expectNewStoreEvents(1, 1)
}
