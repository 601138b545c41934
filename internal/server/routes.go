package server

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/sidereal-scheduler/sidereal/client"
)

func (s *Server) register() *http.ServeMux {
	routes := http.NewServeMux()
	s.addRoutes(humago.New(routes, s.humaConfig()))
	return routes
}

func (s *Server) addRoutes(h huma.API) {
	svc := s.service
	handle(h, "GET /status", "status", "Get a summary of the scheduler", noParams(s.status))
	handle(h, "GET /jobs", "list-jobs", "List jobs", fromURL(svc.Jobs))
	handle(h, "GET /job", "get-job", "Get a job, with its data and state", fromURL(svc.Job))
	handle(h, "GET /state", "get-state", "Get a job's state", fromURL(svc.State))
	handle(h, "GET /partitions", "list-partitions", "List a job's partitions, unhealthy ones first", fromURL(svc.Partitions))
	handle(h, "GET /triggers", "list-triggers", "List triggers", fromURL(svc.Triggers))
	handle(h, "GET /timeline", "timeline", "Get the records and upcoming times of a page of jobs", fromURL(svc.Timeline))
	handle(h, "GET /chain", "chain", "Get the outcomes of a chain of jobs for one scheduled time", fromURL(svc.Chain))
	handle(h, "GET /why", "why", "Explain what happened at a time, or what a job is waiting for", fromURL(s.why))
	handle(h, "GET /runs", "list-runs", "List history, newest first", fromURL(svc.Runs))
	handle(h, "GET /runs/{run}", "get-run", "Get one record of history", s.run)
	handle(h, "GET /runs/{run}/output", "get-output", "Get a run's output", s.output)
	handle(h, "GET /backfill", "backfill-progress", "Get the progress of a backfill", fromURL(svc.Progress))
	handle(h, "GET /audit", "list-audit", "List the audit log, newest first", fromURL(svc.Audit))
	handle(h, "GET /calendars", "list-calendars", "List calendars", noParams(s.calendars))
	handle(h, "GET /pools", "list-pools", "List thread pools and named limits", noParams(svc.Pools))
	handle(h, "GET /plugins", "list-plugins", "List this node's plugins", noParams(s.plugins))
	handle(h, "GET /config", "get-config", "Get the active config, and the errors of a rejected one", noParams(s.config))
	handle(h, "GET /openapi.json", "openapi", "Get this document", noParams(s.newDocument().get))
	handleStream[client.Output](h, "GET /runs/{run}/follow", "follow-output", "Stream a run's output until the run ends", s.follow)
	handleStream[client.Event](h, "GET /events", "events", "Stream events", s.events)

	handle(h, "POST /trigger", "trigger", "Run a job now or later", fromBody(svc.Trigger))
	handle(h, "POST /trigger/batch", "trigger-many", "Request many runs in one commit", fromBody(svc.TriggerMany))
	handle(h, "POST /pause", "pause", "Pause jobs or triggers", fromBody(svc.Pause))
	handle(h, "POST /resume", "resume", "Resume jobs or triggers", fromBody(svc.Resume))
	handle(h, "POST /cancel", "cancel", "Cancel runs or queued requests", fromBody(svc.Cancel))
	handle(h, "POST /backfill", "backfill", "Run a job's past scheduled times", fromBody(svc.Backfill))
	handle(h, "POST /rerun", "rerun", "Repeat runs, or run times that were missed or skipped", fromBody(svc.Rerun))
	handle(h, "POST /standby", "standby", "Enter or leave standby", s.standby)
	handle(h, "POST /reload", "reload", "Reload the config", noParams(s.reload))
	handle(h, "POST /jobs", "add-job", "Add a job", fromBody(s.addJob))
	handle(h, "DELETE /job", "remove-job", "Remove a job that was added through the API", fromURL(svc.RemoveJob))
	handle(h, "POST /triggers", "add-trigger", "Add a trigger to a job", fromBody(s.addTrigger))
	handle(h, editTriggersRoute, "edit-triggers", "Add, replace and remove many triggers in one commit", fromBody(s.editTriggers))
	handle(h, "DELETE /triggers", "remove-trigger", "Remove triggers that were added at run time", fromURL(svc.RemoveTriggers))
	handle(h, "DELETE /state", "reset-state", "Empty a job's state", fromURL(svc.ResetState))
	// This route has no timeout, because a shutdown may take as long as shutdown_timeout.
	huma.Register(h, operation("POST /stop", "stop", "Shut this node down"), s.stop)
}

type runPath struct {
	Run string `path:"run" doc:"The run's id."`
}

func (s *Server) run(ctx context.Context, in *runPath) (client.Run, error) {
	return s.service.Run(ctx, in.Run)
}

func (s *Server) standby(ctx context.Context, in *optionalBody[client.StandbyRequest]) (client.Result, error) {
	return s.service.Standby(ctx, in.value())
}
