package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

type failingScheduler struct {
	engine.Scheduler
	err error
}

func (f failingScheduler) Do(context.Context, ...model.Command) ([]model.Reply, error) {
	return nil, f.err
}

func TestA503SaysWhetherTheChangeMayHaveBeenMade(t *testing.T) {
	for err, want := range map[error]string{
		engine.ErrNoLeader:                               client.MayHaveTakenEffect,
		engine.ErrStopped:                                client.MayHaveTakenEffect,
		context.DeadlineExceeded:                         client.MayHaveTakenEffect,
		fmt.Errorf("%w: disk full", engine.ErrStoreDown): "nothing was changed",
	} {
		s := new(Server)
		s.Scheduler = failingScheduler{err: err}
		s.Record = func(event.Event) {}
		_, err := s.trigger(t.Context(), &body[client.TriggerRequest]{client.TriggerRequest{Job: "job"}})
		if f := failureOf(err); f.Status != http.StatusServiceUnavailable || !strings.HasSuffix(f.Detail, want) {
			t.Errorf("got %d %q, want a 503 that ends in %q", f.Status, f.Detail, want)
		}
	}
}
