package engine

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// LoadHalted returns a Scheduler that answers queries from the stored state, for use while no engine is running.
// It starts no runs, commits nothing and refuses commands.
func LoadHalted(ctx context.Context, stored store.Reader, cfg *config.Config, now time.Time) (Scheduler, error) {
	snapshot, err := stored.Load(ctx)
	if err != nil {
		return nil, err
	}
	state := core.New(core.Identity{Takeover: true, Server: snapshot.Ledger.Server}, snapshot)
	in := core.Inputs{Config: cfg, Halt: true, Pages: state.PendingReads()}
	// The runs in progress must stay as they are recorded, so their nodes count as alive.
	for _, session := range state.Sessions() {
		in.Members = append(in.Members, model.Member{Session: session})
	}
	for i := range in.Pages {
		page := &in.Pages[i]
		page.Runs, err = stored.Queued(ctx, page.Job, page.After, 1) // Only the first request is shown.
		if err != nil {
			return nil, err
		}
	}
	state.Step(now, in)
	return haltedScheduler{state}, nil
}

type haltedScheduler struct{ state *core.State }

func (s haltedScheduler) Ask(_ context.Context, query model.Query) (model.Answer, error) {
	answer := s.state.Answer(query)
	answer.StartedAt = time.Time{}
	// Report standby only if it has an end time, because no other standby continues when the next engine starts.
	answer.Standby = !answer.StandbyUntil.IsZero()
	return answer, nil
}

func (haltedScheduler) Do(context.Context, ...model.Command) ([]model.Reply, error) {
	return nil, ErrNoLeader
}
