package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

func (s *Server) status(ctx context.Context, _ *nothing) (client.Status, error) {
	pulse := s.Node.Pulse()
	if cause := unanswerable(&pulse); cause != "" {
		return client.Status{}, fail(http.StatusServiceUnavailable, "%s", cause)
	}
	answer, err := s.ask(ctx, model.Query{Overview: true})
	if cause := s.Node.Pulse().Err; cause != nil && errors.Is(err, engine.ErrNoLeader) {
		err = fmt.Errorf("this node cannot reach the store: %w", cause)
	}
	if err != nil {
		return client.Status{}, err
	}
	o := answer.Overview
	status := client.Status{
		Name: o.Name, Node: o.Node, Now: stamp(answer.Now), StartedAt: stamp(answer.StartedAt), Standby: answer.Standby, Stopping: answer.Stopping,
		ReadOnly: callerOf(ctx).right() == mayRead, Config: configStatus(s.Node.Setup()),
		Counts:  client.Counts{Jobs: o.Jobs, Paused: o.Paused, Failing: o.Failing, Overdue: o.Overdue, Running: o.Unfinished, Queued: o.Queued},
		Running: convert.BoundedRuns(o.Runs), Next: make([]client.Trigger, len(o.Next)), Pools: poolsOf(o),
		Failing: s.illJobs(ctx, o.FailingJobs), Overdue: s.illJobs(ctx, o.OverdueJobs),
	}
	if err := s.Node.Pulse().Err; err != nil {
		status.StoreError = err.Error()
	}
	status.Blocked = pulse.Blocked
	status.PruneError = pulse.PruneError
	status.Counts.OrphanedRequests = o.OrphanedRequests
	status.Counts.OrphanedTriggers = o.OrphanedTriggers
	status.Orphaned = make([]client.Orphans, len(o.Orphans))
	for i, orphans := range o.Orphans {
		status.Orphaned[i] = client.Orphans(orphans)
	}
	for i := range o.Next {
		status.Next[i] = triggerOf(o.Next[i].Job, &o.Next[i].TriggerView)
	}
	status.Nodes = nodesOf(o, s.Node.Pulse().Roster)
	return status, nil
}

// nodesOf joins the leader's word on who gets runs with this node's roster, which is nil outside a cluster.
func nodesOf(o *model.Overview, roster *engine.Roster) []client.Node {
	if roster == nil {
		return []client.Node{{Name: o.Node, Leader: true, Ready: true}}
	}
	nodes := make([]client.Node, len(roster.Peers))
	for i := range nodes {
		p := &roster.Peers[i]
		ready := slices.ContainsFunc(o.Members, func(m model.Member) bool { return m.Session == p.Session && m.Ready })
		nodes[i] = client.Node{
			Name: p.Node, Leader: p.Session == roster.Leader, Ready: ready && !p.Stopping && (p.Plugins == nil || len(p.Plugins) > 0),
			SeenAt: stamp(p.Seen), Silent: !roster.Fresh(p), FileDiffers: p.Digest != roster.Digest,
		}
	}
	slices.SortStableFunc(nodes, func(a, b client.Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

func (s *Server) illJobs(ctx context.Context, views []model.JobView) []client.Job {
	jobs := make([]client.Job, len(views))
	// The status matters most when the store is in trouble, so it does without what that cannot give.
	readable := s.Node.Pulse().Err == nil
	for i := range views {
		jobs[i] = jobOf(&views[i])
		readable = readable && s.explainLast(ctx, &jobs[i]) == nil
	}
	return jobs
}

func (s *Server) pools(ctx context.Context, _ *nothing) (client.Pools, error) {
	answer, err := s.ask(ctx, model.Query{Overview: true})
	if err != nil {
		return client.Pools{}, err
	}
	return client.Pools{Pools: poolsOf(answer.Overview)}, nil
}

func poolsOf(o *model.Overview) []client.Pool {
	pools := make([]client.Pool, len(o.Pools))
	for i, p := range o.Pools {
		pools[i] = client.Pool(p)
	}
	return pools
}

func (s *Server) plugins(ctx context.Context, _ *nothing) (client.Plugins, error) {
	return client.Plugins{Plugins: s.Node.Plugins(ctx)}, nil
}

func (s *Server) calendars(context.Context, *nothing) (client.Calendars, error) {
	cfg, users := s.Node.Setup().Config, map[string][]string{}
	for _, job := range cfg.Jobs {
		for _, t := range job.Triggers {
			if t.Calendar != "" {
				users[t.Calendar] = append(users[t.Calendar], job.Key+":"+t.Label())
			}
		}
	}
	list := []client.Calendar{}
	for _, name := range slices.Sorted(maps.Keys(cfg.Calendars)) {
		list = append(list, client.Calendar{Name: name, Triggers: append([]string{}, users[name]...)})
	}
	return client.Calendars{Calendars: list}, nil
}

// config names each setting that it shows, so that a new one, which may be a secret, stays out.
func (s *Server) config(context.Context, *nothing) (client.Config, error) {
	setup := s.Node.Setup()
	c := setup.Config
	return client.Config{
		ConfigStatus: configStatus(setup),
		Scheduler: client.SchedulerConfig{
			Name: c.Scheduler.Name, Timezone: c.Scheduler.Timezone.String(),
			MisfireThreshold: schedule.FormatDuration(c.Scheduler.MisfireThreshold), ShutdownTimeout: schedule.FormatDuration(c.Scheduler.ShutdownTimeout),
		},
		Store: string(c.Store.Type), History: client.HistoryConfig{Keep: schedule.FormatDuration(c.History.Keep), MaxRuns: c.History.MaxRuns, MaxSize: c.History.MaxSize.String()},
		ThreadPools: c.Pools, PluginDir: c.PluginDir, Jobs: len(c.Jobs),
		API: client.AccessConfig{
			Listen: c.API.Listen, Token: c.API.Token != "", ReadToken: c.API.ReadToken != "", TLS: c.API.TLSCert != "", Plugins: c.API.Plugins,
		},
	}, nil
}

func configStatus(setup Setup) client.ConfigStatus {
	status := client.ConfigStatus{Path: setup.Path, LoadedAt: stamp(setup.LoadedAt), RejectedPlugins: setup.RejectedPlugins}
	if setup.Rejected == nil {
		return status
	}
	status.Rejected = &client.Rejection{Since: stamp(setup.Rejected.Since)}
	for _, p := range setup.Rejected.Problems {
		status.Rejected.Errors = append(status.Rejected.Errors, client.Problem{
			File: p.Pos.File, Line: p.Pos.Line, Column: p.Pos.Column, Cause: p.Cause, Remedy: p.Remedy, Message: p.Error(),
		})
	}
	return status
}
