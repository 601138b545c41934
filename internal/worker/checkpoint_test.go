package worker

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// failingScheduler fails every command with err until the given time. It then replies with the refusal.
type failingScheduler struct {
	engine.Scheduler
	err     error
	until   time.Time
	refusal *model.Refusal
}

func (s *failingScheduler) Do(context.Context, ...model.Command) ([]model.Reply, error) {
	if time.Now().Before(s.until) {
		return nil, s.err
	}
	return []model.Reply{{Refusal: s.refusal}}, nil
}

func TestACheckpointIsRepeatedUntilItIsCommittedOrTimesOut(t *testing.T) {
	for name, c := range map[string]struct {
		err          error
		refusal      *model.Refusal
		outage, took time.Duration
		want         string
	}{
		"an election":    {err: engine.ErrNoLeader, outage: 10 * time.Second, took: 10 * time.Second},
		"a short outage": {err: engine.ErrStoreDown, outage: time.Second, took: time.Second},
		"a long outage":  {err: engine.ErrStoreDown, outage: time.Hour, took: checkpointTimeout, want: "not committed within 30s"},
		"another error":  {err: errors.New("stopped"), outage: time.Hour, want: "stopped"},
		"a later refusal": {
			err: engine.ErrNoLeader, refusal: &model.Refusal{Kind: model.Conflict, Message: "ended"}, outage: time.Second, took: time.Second, want: "ended",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				scheduler := &failingScheduler{err: c.err, until: began.Add(c.outage), refusal: c.refusal}
				attempt := &call{run: &run{worker: &Worker{opts: Options{Scheduler: scheduler, Secrets: secret.New()}}}}
				err := attempt.Checkpoint(t.Context(), []byte(`{"page":1}`))
				if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) || time.Since(began) != c.took {
					t.Errorf("got %v after %v", err, time.Since(began))
				}
			})
		})
	}
}
