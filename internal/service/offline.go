package service

import (
	"context"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/why"
)

// Offline answers questions about jobs from a store, when no scheduler answers.
// Job and Why behave like the same methods of client.Client.
type Offline struct {
	service *Service
	// Zone is the scheduler's time zone.
	Zone *time.Location
}

// NewOffline loads the stored state into a core that starts nothing, and whose changes are never committed.
func NewOffline(ctx context.Context, stored store.Reader, cfg *config.Config, now time.Time) (*Offline, error) {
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
	return &Offline{New(Options{Scheduler: haltedScheduler{state}, Store: stored}), cfg.Scheduler.Timezone}, nil
}

// Job returns one job.
func (o *Offline) Job(ctx context.Context, job string) (client.JobDetail, error) {
	return o.service.Job(ctx, client.JobQuery{Job: job})
}

// Why explains what happened at a scheduled time, or what a job is waiting for.
func (o *Offline) Why(ctx context.Context, q client.WhyQuery) (client.Why, error) {
	return why.Explain(ctx, why.Sources{AskJob: o.service.askJob, History: o.service.boundedStore(), Down: true}, q)
}

// haltedScheduler is an engine.Scheduler that only answers queries.
type haltedScheduler struct{ state *core.State }

func (s haltedScheduler) Ask(_ context.Context, query model.Query) (model.Answer, error) {
	answer := s.state.Answer(query)
	// No engine has started, so a stored standby is not what keeps jobs from running.
	answer.StartedAt = time.Time{}
	answer.Standby = false
	return answer, nil
}

func (haltedScheduler) Do(context.Context, ...model.Command) ([]model.Reply, error) {
	return nil, engine.ErrNoLeader
}
