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
// It starts no runs, commits nothing and refuses commands. It is not safe for concurrent use.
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
	in.Members = append(in.Members, lastKnownNodes(snapshot.Jobs, cfg)...)
	for i := range in.Pages {
		page := &in.Pages[i]
		page.Runs, err = stored.Queued(ctx, page.Job, page.After, 1) // Only the first request is shown.
		if err != nil {
			return nil, err
		}
	}
	state.Step(now, in)
	return haltedScheduler{state, stored, now}, nil
}

// lastKnownNodes returns a member for each node that has an active each_node partition, so that the partition stays active.
func lastKnownNodes(records []model.JobRecord, cfg *config.Config) (members []model.Member) {
	for i := range records {
		key, node := model.SplitPartitionKey(records[i].Key)
		if job := cfg.Job(key); node != "" && job != nil && job.EachNode && records[i].RemovedAt.IsZero() {
			members = append(members, model.Member{Session: model.Session(len(members) + 1), Node: node, Labels: job.RunOn})
		}
	}
	return members
}

type haltedScheduler struct {
	state *core.State
	rows  store.Rows
	now   time.Time
}

// loadRows brings the paged trigger and partition that the query names into memory.
func (s haltedScheduler) loadRows(ctx context.Context, query *model.Query) (err error) {
	in := core.Inputs{Halt: true, Queries: []*model.Query{query}}
	in.Triggers, err = s.rows.Triggers(ctx, s.state.NeededTriggers(&in)...)
	if err != nil {
		return err
	}
	in.PartitionKeys = s.state.NeededPartitions(&in)
	in.Partitions, err = s.rows.Partitions(ctx, in.PartitionKeys...)
	if err == nil {
		s.state.Step(s.now, in)
	}
	return err
}

func (s haltedScheduler) Ask(ctx context.Context, query model.Query) (model.Answer, error) {
	if s.state.LacksRows(&query) {
		if err := s.loadRows(ctx, &query); err != nil {
			return model.Answer{}, err
		}
	}
	answer := s.state.Answer(query)
	answer.StartedAt = time.Time{}
	// Report standby only if it has an end time, because no other standby continues when the next engine starts.
	answer.Standby = !answer.StandbyUntil.IsZero()
	return answer, nil
}

func (haltedScheduler) Do(context.Context, ...model.Command) ([]model.Reply, error) {
	return nil, ErrNoLeader
}
