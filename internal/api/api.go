// Package api is the HTTP API as it is on the wire: its routes, its requests
// and replies, and a client.
//
// A job's key may hold any text, so it travels in the query or the body and
// never in the path. A query's parameters are the `query` tags of its type.
package api

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Prefix comes before the path of every Route.
const Prefix = "/api/v1"

// The paths that need no token, and have no Prefix.
const (
	PathHealth  = "/healthz"
	PathReady   = "/readyz"
	PathMetrics = "/metrics"
)

// Route is a method and a path, as in "GET /jobs". Every GET reads, and the
// read-only token may call it; every other route changes something.
type Route string

// The routes that read, each with its query and its reply.
const (
	GetStatus    Route = "GET /status"            // Status
	GetJobs      Route = "GET /jobs"              // JobsQuery, JobPage
	GetJob       Route = "GET /job"               // JobQuery, JobDetail
	GetState     Route = "GET /state"             // JobQuery, State
	GetTriggers  Route = "GET /triggers"          // JobsQuery, TriggerPage
	GetTimeline  Route = "GET /timeline"          // TimelineQuery, Timeline
	GetWhy       Route = "GET /why"               // WhyQuery, Why
	GetRuns      Route = "GET /runs"              // RunsQuery, RunPage
	GetRun       Route = "GET /runs/{run}"        // Run
	GetOutput    Route = "GET /runs/{run}/output" // OutputQuery, Output
	FollowOutput Route = "GET /runs/{run}/follow" // OutputQuery, server-sent events of Output until one is Done
	GetBackfill  Route = "GET /backfill"          // ProgressQuery, Progress
	GetCalendars Route = "GET /calendars"         // Calendars
	GetPools     Route = "GET /pools"             // Pools
	GetPlugins   Route = "GET /plugins"           // Plugins
	GetConfig    Route = "GET /config"            // Config
	GetEvents    Route = "GET /events"            // EventsQuery, server-sent events of Event
	GetOpenAPI   Route = "GET /openapi.json"      // the OpenAPI document
)

// The routes that change something, each with its JSON body or its query, and
// its reply, which comes after the commit.
const (
	PostTrigger   Route = "POST /trigger"       // TriggerRequest, Triggered
	PostBatch     Route = "POST /trigger/batch" // Batch, BatchResult
	PostPause     Route = "POST /pause"         // Selection, Result
	PostResume    Route = "POST /resume"        // Selection, Result
	PostCancel    Route = "POST /cancel"        // CancelRequest, Result
	PostBackfill  Route = "POST /backfill"      // BackfillRequest, Backfill
	PostStandby   Route = "POST /standby"       // StandbyRequest, Result
	PostReload    Route = "POST /reload"        // no body, Reloaded
	PostStop      Route = "POST /stop"          // StopRequest, Stopped
	PostJobs      Route = "POST /jobs"          // config.JobSpec, Result
	DeleteJob     Route = "DELETE /job"         // JobQuery, Result
	PostTriggers  Route = "POST /triggers"      // NewTrigger, Result
	DeleteTrigger Route = "DELETE /triggers"    // TriggerQuery, Result
	DeleteState   Route = "DELETE /state"       // JobQuery, Result
)

// Error is the body of every reply with a status of 400 or more (RFC 9457).
type Error struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	// Detail is the cause, with its remedy.
	Detail string `json:"detail"`
}

func (e *Error) Error() string { return e.Detail }

// Time is written as events write theirs: RFC 3339 in UTC, with milliseconds if it has any.
type Time struct{ time.Time }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	return append(event.AppendTime([]byte{'"'}, t.Time), '"'), nil
}
