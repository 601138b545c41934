package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/cluster"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
)

// Status summarizes the scheduler. nodeHealth returns this node's health. The caller fills in Config and ReadOnly.
func (s *Service) Status(ctx context.Context, nodeHealth func() engine.Health) (client.Status, error) {
	answer, err := s.ask(ctx, model.Query{Overview: true})
	health := nodeHealth() // Read after the query, which may have waited for a long time.
	if errors.Is(err, engine.ErrNoLeader) && health.Err != nil {
		err = fmt.Errorf("this node cannot reach the store: %w", health.Err)
	}
	if err != nil {
		return client.Status{}, err
	}
	o := answer.Overview
	if health.Err == nil {
		o.Next = s.tryAddPagedNext(ctx, o.Next)
	}
	status := client.Status{
		Name: o.Name, Node: o.Node, Now: convert.Time(answer.Now), StartedAt: convert.Time(answer.StartedAt),
		Standby: answer.Standby, Stopping: answer.Stopping, Blocked: health.Blocked, PruneError: health.PruneError,
		StandbyUntil: convert.Time(answer.StandbyUntil), StandbyReason: answer.StandbyReason, Paused: convert.Jobs(o.PausedJobs),
		Counts: client.Counts{
			Jobs: o.Jobs, Paused: o.Paused, Failing: o.Failing, Overdue: o.Overdue, Running: o.Unfinished, Queued: o.Queued,
			OrphanedRequests: o.OrphanedRequests, OrphanedTriggers: o.OrphanedTriggers, Stuck: o.Stuck, Undelivered: o.Undelivered,
		},
		Failing: convert.Jobs(o.FailingJobs), Overdue: convert.Jobs(o.OverdueJobs), Running: convert.BoundedRuns(o.Runs),
		Orphaned: make([]client.Orphans, len(o.Orphans)), Next: make([]client.Trigger, len(o.Next)),
		Pools: convert.Pools(o.Pools), Limits: convert.Limits(o.Limits), Nodes: nodes(o, health.Roster),
	}
	status.Stuck = convert.BoundedRuns(o.StuckRuns)
	status.Undelivered = convert.UndeliveredAlerts(o.UndeliveredAlerts)
	status.LastOutage = convert.Outage(o.LastOutage)
	for i, orphans := range o.Orphans {
		status.Orphaned[i] = client.Orphans(orphans)
	}
	for i := range o.Next {
		status.Next[i] = convert.Trigger(o.Next[i].Job, &o.Next[i].TriggerView)
	}
	if health.Err != nil {
		status.StoreError = health.Err.Error()
	} else {
		all := func(*client.Job) bool { return true }
		s.tryAddLastErrors(ctx, status.Failing, all)
		s.tryAddLastErrors(ctx, status.Overdue, all)
		s.tryAddUnhealthyPartitions(ctx, o.FailingJobs, status.Failing)
		s.tryAddUnhealthyPartitions(ctx, o.OverdueJobs, status.Overdue)
	}
	return status, nil
}

// nodes combines the leader's list of ready nodes with this node's roster, which is nil outside a cluster.
func nodes(o *model.Overview, roster *cluster.Roster) []client.Node {
	if roster == nil {
		node := client.Node{Name: o.Node, Leader: true, Ready: true}
		if len(o.Members) > 0 { // A scoped token gets no members.
			node.Labels = o.Members[0].Labels
		}
		return []client.Node{node}
	}
	list := make([]client.Node, len(roster.Peers))
	for i := range list {
		peer := &roster.Peers[i]
		getsRuns := slices.ContainsFunc(o.Members, func(m model.Member) bool { return m.Session == peer.Session && m.Ready })
		hasPlugins := peer.Plugins == nil || len(peer.Plugins) > 0 // nil means all plugins.
		list[i] = client.Node{
			Name: peer.Node, Labels: peer.Labels, Leader: peer.Session == roster.Leader, Ready: getsRuns && hasPlugins && !peer.Stopping,
			SeenAt: convert.Time(peer.Seen), Silent: !roster.Fresh(peer), FileDiffers: peer.Digest != roster.Digest,
		}
	}
	slices.SortStableFunc(list, func(a, b client.Node) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// Pools lists the thread pools and the named limits.
func (s *Service) Pools(ctx context.Context) (client.Pools, error) {
	answer, err := s.ask(ctx, model.Query{Overview: true})
	if err != nil {
		return client.Pools{}, err
	}
	return client.Pools{Pools: convert.Pools(answer.Overview.Pools), Limits: convert.Limits(answer.Overview.Limits)}, nil
}

// Snapshot is the scheduler's state, as the metrics need it.
type Snapshot struct {
	Totals *model.Overview
	// Jobs are the first jobs by key, without their triggers. MoreJobs is true if there are others.
	Jobs     []model.JobView
	MoreJobs bool
}

// Snapshot returns the scheduler's totals and its first maxJobs jobs.
func (s *Service) Snapshot(ctx context.Context, maxJobs int) (*Snapshot, error) {
	totals, err := s.ask(ctx, model.Query{Overview: true, NoTriggers: true})
	if err != nil {
		return nil, err
	}
	list, err := s.ask(ctx, model.Query{List: true, Limit: maxJobs, NoTriggers: true})
	if err != nil {
		return nil, err
	}
	return &Snapshot{Totals: totals.Overview, Jobs: list.Jobs, MoreJobs: list.More}, nil
}
