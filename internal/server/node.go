package server

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/internal/why"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Node is the process that serves the API. In a cluster, it need not be the leader.
type Node interface {
	Health() engine.Health
	ConfigState() ConfigState
	// LiveOutput returns the output so far of a run that is in progress on this node.
	LiveOutput(run event.RunID) ([]byte, bool)
	Plugins(ctx context.Context) []client.Plugin
	// CheckJob returns an error if the config does not allow the job, or its plugin rejects its data.
	CheckJob(ctx context.Context, spec *config.JobSpec) error
	// Reload returns when the config on disk has been applied or rejected.
	Reload(ctx context.Context) (ConfigState, error)
	// Stop begins a shutdown. If now is true, it also cancels the runs in progress.
	Stop(now bool)
}

// ConfigState is a node's active config, and what the node has rejected.
type ConfigState struct {
	Path     string
	Config   *config.Config
	LoadedAt time.Time
	// Rejected is nil unless the config on disk is rejected.
	Rejected *why.RejectedConfig
	// RejectedPlugins are the files in the plugin folder that are not in use.
	RejectedPlugins []client.RejectedPlugin
}

func (c *ConfigState) status() client.ConfigStatus {
	status := client.ConfigStatus{Path: c.Path, LoadedAt: convert.Time(c.LoadedAt), RejectedPlugins: c.RejectedPlugins}
	if c.Rejected == nil {
		return status
	}
	status.Rejected = &client.Rejection{Since: convert.Time(c.Rejected.Since)}
	for _, p := range c.Rejected.Problems {
		status.Rejected.Errors = append(status.Rejected.Errors, client.Problem{
			File: p.Pos.File, Line: int(p.Pos.Line), Column: int(p.Pos.Column), Cause: p.Cause, Remedy: p.Remedy, Message: p.Error(),
		})
	}
	return status
}

func (s *Server) status(ctx context.Context) (client.Status, error) {
	if problem := queryProblem(s.Node.Health()); problem != "" {
		return client.Status{}, service.Errorf(http.StatusServiceUnavailable, "%s", problem)
	}
	status, err := s.service.Status(ctx, s.Node.Health)
	token := callerFrom(ctx).token
	status.Access = token.Access
	status.Scope = token.Scope
	status.ReadOnly = token.Access == client.AccessRead
	state := s.Node.ConfigState()
	status.Config = state.status()
	if len(token.Scope) > 0 {
		// The errors of a rejected config or plugin may quote other jobs.
		status.Config = client.ConfigStatus{LoadedAt: status.Config.LoadedAt}
		status.Nodes = []client.Node{}
	}
	return status, err
}

func (s *Server) why(ctx context.Context, q client.WhyQuery) (client.Why, error) {
	if service.CallerFrom(ctx).Scoped() {
		return s.service.Why(ctx, q, nil) // The errors of a rejected config may quote other jobs.
	}
	return s.service.Why(ctx, q, s.Node.ConfigState().Rejected)
}

func (s *Server) plugins(ctx context.Context) (client.Plugins, error) {
	return client.Plugins{Plugins: s.Node.Plugins(ctx)}, nil
}

func (s *Server) calendars(context.Context) (client.Calendars, error) {
	cfg := s.Node.ConfigState().Config
	usedBy := map[string][]string{}
	for _, job := range cfg.Jobs {
		for _, t := range job.Triggers {
			for _, name := range cfg.CalendarNames(t.Calendar) {
				usedBy[name] = append(usedBy[name], job.Key+":"+t.Label())
			}
		}
	}
	list := []client.Calendar{}
	for _, name := range slices.Sorted(maps.Keys(cfg.Calendars)) {
		list = append(list, client.Calendar{Name: name, Triggers: append([]string{}, usedBy[name]...)})
	}
	return client.Calendars{Calendars: list}, nil
}

// config copies the settings one by one, so that a new setting, which may be a secret, is not exposed by accident.
func (s *Server) config(context.Context) (client.Config, error) {
	state := s.Node.ConfigState()
	c := state.Config
	limits := map[string]string{}
	for name, limit := range c.Limits {
		limits[name] = limit.String()
	}
	return client.Config{
		ConfigStatus: state.status(),
		Scheduler: client.SchedulerConfig{
			Name:             c.Scheduler.Name,
			Timezone:         c.Scheduler.Timezone.String(),
			MisfireThreshold: schedule.FormatDuration(c.Scheduler.MisfireThreshold),
			ShutdownTimeout:  schedule.FormatDuration(c.Scheduler.ShutdownTimeout),
		},
		History: client.HistoryConfig{Keep: schedule.FormatDuration(c.History.Keep), MaxRuns: c.History.MaxRuns, MaxSize: c.History.MaxSize.String()},
		API: client.AccessConfig{
			Listen: c.API.Listen, Token: c.API.Token != "", ReadToken: c.API.ReadToken != "", TLS: c.API.TLSCert != "", Plugins: c.API.Plugins,
			Tokens: namedTokens(c.API.Tokens),
		},
		Store: string(c.Store.Type), ThreadPools: c.Pools, Limits: limits, PluginDir: c.PluginDir, Jobs: len(c.Jobs),
	}, nil
}

func namedTokens(tokens []config.Token) (list []client.NamedToken) {
	for _, token := range tokens {
		list = append(list, client.NamedToken{Name: token.Name, Access: client.Access(token.Access), Jobs: token.Jobs})
	}
	return list
}

func (s *Server) reload(ctx context.Context) (client.Reloaded, error) {
	s.audit(ctx, event.Event{Note: "reload"})
	s.service.RecordAction(ctx, model.DoRecordReload)
	state, err := s.Node.Reload(ctx)
	if err != nil {
		return client.Reloaded{}, service.ChangeError(err)
	}
	return client.Reloaded{ConfigStatus: state.status(), Jobs: len(state.Config.Jobs)}, nil
}

func (s *Server) stop(ctx context.Context, in *optionalBody[client.StopRequest]) (*body[client.Stopped], error) {
	s.audit(ctx, event.Event{Note: "stop"})
	s.service.RecordAction(ctx, model.DoRecordStop)
	s.Node.Stop(in.value().Now)
	if in.value().Wait {
		select {
		case <-s.closed:
		case <-ctx.Done():
		}
	}
	return &body[client.Stopped]{client.Stopped{Stopped: s.isClosed()}}, nil
}
