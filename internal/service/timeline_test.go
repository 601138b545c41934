package service_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
)

type panickingStore struct{ store.Store }

func (panickingStore) Runs(context.Context, store.RunFilter) ([]model.Run, error) {
	panic("a bug in the store")
}

func TestAPanicInAConcurrentReadReachesTheRequestsGoroutine(t *testing.T) {
	s := service.New(service.Options{Scheduler: startLeader(t, "jobs: [{name: a, command: x}]"), Store: panickingStore{memory.New()}})
	defer func() {
		got := fmt.Sprint(recover())
		if !strings.Contains(got, "a bug in the store") || !strings.Contains(got, "panickingStore.Runs") {
			t.Errorf("recovered %q, want the value and the stack of the store's panic", got)
		}
	}()
	_, err := s.Timeline(t.Context(), client.TimelineQuery{JobsQuery: client.JobsQuery{Limit: 10}, PerJob: 10})
	t.Errorf("Timeline returned, with the error %v", err)
}
