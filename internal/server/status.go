package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/api"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

func (s *Server) status(ctx context.Context, _ *nothing) (api.Status, error) {
	pulse := s.Node.Pulse()
	if cause := unanswerable(&pulse); cause != "" {
		return api.Status{}, fail(http.StatusServiceUnavailable, "%s", cause)
	}
	answer, err := s.ask(ctx, model.Query{Overview: true})
	if cause := s.Node.Pulse().Err; cause != nil && errors.Is(err, engine.ErrNoLeader) {
		err = fmt.Errorf("this node cannot reach the store: %w", cause)
	}
	if err != nil {
		return api.Status{}, err
	}
	o := answer.Overview
	status := api.Status{
		Name: o.Name, Node: o.Node, Now: stamp(answer.Now), StartedAt: stamp(answer.Up), Standby: answer.Standby, Stopping: answer.Stopping,
		ReadOnly: callerOf(ctx).right() == mayRead, Config: configStatus(s.Node.Setup()),
		Counts:  api.Counts{Jobs: o.Jobs, Paused: o.Paused, Failing: o.Failing, Overdue: o.Overdue, Running: o.Unfinished, Queued: o.Queued},
		Running: api.BoundedRunsOf(o.Runs), Next: make([]api.Trigger, len(o.Next)), Pools: poolsOf(o),
		Failing: s.illJobs(ctx, o.FailingJobs), Overdue: s.illJobs(ctx, o.OverdueJobs),
	}
	if err := s.Node.Pulse().Err; err != nil {
		status.StoreError = err.Error()
	}
	status.Blocked = pulse.Blocked
	status.PruneError = pulse.PruneError
	status.Counts.OrphanedRequests = o.OrphanedRequests
	status.Counts.OrphanedTriggers = o.OrphanedTriggers
	status.Orphaned = make([]api.Orphans, len(o.Orphans))
	for i, orphans := range o.Orphans {
		status.Orphaned[i] = api.Orphans(orphans)
	}
	for i := range o.Next {
		status.Next[i] = triggerOf(o.Next[i].Job, &o.Next[i].TriggerView)
	}
	status.Nodes = nodesOf(o, s.Node.Pulse().Roster)
	return status, nil
}

// nodesOf joins the leader's word on who gets runs with this node's roster, which is nil outside a cluster.
func nodesOf(o *model.Overview, roster *engine.Roster) []api.Node {
	if roster == nil {
		return []api.Node{{Name: o.Node, Leader: true, Ready: true}}
	}
	nodes := make([]api.Node, len(roster.Peers))
	for i := range nodes {
		p := &roster.Peers[i]
		ready := slices.ContainsFunc(o.Members, func(m model.Member) bool { return m.Session == p.Session && m.Ready })
		nodes[i] = api.Node{
			Name: p.Node, Leader: p.Session == roster.Leader, Ready: ready && !p.Stopping && (p.Plugins == nil || len(p.Plugins) > 0),
			SeenAt: stamp(p.Seen), Silent: !roster.Fresh(p), FileDiffers: p.Digest != roster.Digest,
		}
	}
	slices.SortStableFunc(nodes, func(a, b api.Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

func (s *Server) illJobs(ctx context.Context, views []model.JobView) []api.Job {
	jobs := make([]api.Job, len(views))
	// The status matters most when the store is in trouble, so it does without what that cannot give.
	readable := s.Node.Pulse().Err == nil
	for i := range views {
		jobs[i] = jobOf(&views[i])
		readable = readable && s.explainLast(ctx, &jobs[i]) == nil
	}
	return jobs
}

func (s *Server) pools(ctx context.Context, _ *nothing) (api.Pools, error) {
	answer, err := s.ask(ctx, model.Query{Overview: true})
	if err != nil {
		return api.Pools{}, err
	}
	return api.Pools{Pools: poolsOf(answer.Overview)}, nil
}

func poolsOf(o *model.Overview) []api.Pool {
	pools := make([]api.Pool, len(o.Pools))
	for i, p := range o.Pools {
		pools[i] = api.Pool(p)
	}
	return pools
}

func (s *Server) plugins(ctx context.Context, _ *nothing) (api.Plugins, error) {
	return api.Plugins{Plugins: s.Node.Plugins(ctx)}, nil
}

func (s *Server) calendars(context.Context, *nothing) (api.Calendars, error) {
	cfg, users := s.Node.Setup().Config, map[string][]string{}
	for _, job := range cfg.Jobs {
		for _, t := range job.Triggers {
			if t.Calendar != "" {
				users[t.Calendar] = append(users[t.Calendar], job.Key+":"+t.Label())
			}
		}
	}
	list := []api.Calendar{}
	for _, name := range slices.Sorted(maps.Keys(cfg.Calendars)) {
		list = append(list, api.Calendar{Name: name, Triggers: append([]string{}, users[name]...)})
	}
	return api.Calendars{Calendars: list}, nil
}

// config names each setting that it shows, so that a new one, which may be a secret, stays out.
func (s *Server) config(context.Context, *nothing) (api.Config, error) {
	setup := s.Node.Setup()
	c := setup.Config
	return api.Config{
		ConfigStatus: configStatus(setup),
		Scheduler: api.SchedulerConfig{
			Name: c.Scheduler.Name, Timezone: c.Scheduler.Timezone.String(),
			MisfireThreshold: schedule.FormatDuration(c.Scheduler.MisfireThreshold), ShutdownTimeout: schedule.FormatDuration(c.Scheduler.ShutdownTimeout),
		},
		Store: string(c.Store.Type), History: api.HistoryConfig{Keep: schedule.FormatDuration(c.History.Keep), MaxRuns: c.History.MaxRuns, MaxSize: c.History.MaxSize.String()},
		ThreadPools: c.Pools, PluginDir: c.PluginDir, Jobs: len(c.Jobs),
		API: api.AccessConfig{
			Listen: c.API.Listen, Token: c.API.Token != "", ReadToken: c.API.ReadToken != "", TLS: c.API.TLSCert != "", Plugins: c.API.Plugins,
		},
	}, nil
}

func configStatus(setup Setup) api.ConfigStatus {
	status := api.ConfigStatus{Path: setup.Path, LoadedAt: stamp(setup.LoadedAt), RejectedPlugins: setup.RejectedPlugins}
	if setup.Rejected == nil {
		return status
	}
	status.Rejected = &api.Rejection{Since: stamp(setup.Rejected.Since)}
	for _, p := range setup.Rejected.Problems {
		status.Rejected.Errors = append(status.Rejected.Errors, api.Problem{
			File: p.Pos.File, Line: p.Pos.Line, Column: p.Pos.Column, Cause: p.Cause, Remedy: p.Remedy, Message: p.Error(),
		})
	}
	return status
}
