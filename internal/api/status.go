package api

import (
	"encoding/json"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Status is the scheduler at a glance. Each list has the first 50 of what Counts counts.
type Status struct {
	Name string `json:"name"`
	// Node is the one that schedules.
	Node      string `json:"node"`
	Now       Time   `json:"now"`
	StartedAt Time   `json:"started_at"`
	Standby   bool   `json:"standby"`
	Stopping  bool   `json:"stopping"`
	// StoreError is why the store cannot be written. Nothing starts meanwhile.
	StoreError string `json:"store_error,omitempty"`
	// Blocked is the scheduler's own fault that keeps due runs from starting.
	Blocked string `json:"blocked,omitempty"`
	// PruneError is why pruning keeps failing. History grows meanwhile.
	PruneError string `json:"prune_error,omitempty"`
	// ReadOnly says that the caller's token cannot change anything.
	ReadOnly bool         `json:"read_only,omitempty"`
	Config   ConfigStatus `json:"config"`
	Counts   Counts       `json:"counts"`

	Failing  []Job     `json:"failing"`
	Overdue  []Job     `json:"overdue"`
	Orphaned []Orphans `json:"orphaned"`
	// Running are running or retrying, oldest first.
	Running []Run `json:"running"`
	// Next are the triggers whose times come first, so any that are held lead.
	Next  []Trigger `json:"next"`
	Pools []Pool    `json:"pools"`
	Nodes []Node    `json:"nodes"`
}

// Counts counts jobs, but for Running and Queued, which count runs.
type Counts struct {
	Jobs    int   `json:"jobs"`
	Paused  int   `json:"paused"`
	Failing int   `json:"failing"`
	Overdue int   `json:"overdue"`
	Running int   `json:"running"`
	Queued  int64 `json:"queued"`
	// OrphanedRequests, which are among the Queued, and OrphanedTriggers cannot run with the active config.
	OrphanedRequests int64 `json:"orphaned_requests"`
	OrphanedTriggers int   `json:"orphaned_triggers"`
}

// ConfigStatus says which config is in force.
type ConfigStatus struct {
	Path     string `json:"path"`
	LoadedAt Time   `json:"loaded_at"`
	// Rejected is set while the file on disk is not the one in force.
	Rejected *Rejection `json:"rejected,omitempty"`
	// RejectedPlugins are the files in the answering node's plugin folder that are not in use.
	RejectedPlugins []RejectedPlugin `json:"rejected_plugins,omitempty"`
}

// RejectedPlugin is a plugin's file that will not start, or is not compatible with the active config.
type RejectedPlugin struct {
	Name  string `json:"name"`
	Since Time   `json:"since"`
	Error string `json:"error"`
	// OlderActive says that runs use an earlier version of the plugin.
	OlderActive bool `json:"older_active"`
}

// Rejection is why the file on disk is not in force.
type Rejection struct {
	// Since is the first rejection after the last good file.
	Since  Time      `json:"since"`
	Errors []Problem `json:"errors"`
}

// Problem is one mistake in a jobs file.
type Problem struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy,omitempty"`
	// Message is all of those in one line.
	Message string `json:"message"`
}

// Pool is a thread pool as it stands. Size is for each node.
type Pool struct {
	Name    string `json:"name"`
	Size    int    `json:"size"`
	Running int    `json:"running"`
	Waiting int    `json:"waiting"`
	// Holders are the jobs that have its slots.
	Holders []string `json:"holders,omitempty"`
}

// Pools lists the thread pools.
type Pools struct {
	Pools []Pool `json:"pools"`
}

// Node is an engine that runs jobs.
type Node struct {
	Name   string `json:"name"`
	Leader bool   `json:"leader"`
	// Ready says that it takes new runs.
	Ready bool `json:"ready"`
	// The rest is for a cluster. Silent says that its heartbeat, last at SeenAt, is overdue.
	SeenAt Time `json:"seen_at,omitzero"`
	Silent bool `json:"silent,omitempty"`
	// FileDiffers says that its own jobs file is not the one in force.
	FileDiffers bool `json:"file_differs,omitempty"`
}

// Calendar is a set of excluded times.
type Calendar struct {
	Name string `json:"name"`
	// Triggers are the file's triggers that exclude it, each as JOB:TRIGGER.
	Triggers []string `json:"triggers"`
}

// Calendars lists the calendars.
type Calendars struct {
	Calendars []Calendar `json:"calendars"`
}

// Plugin is a plugin that the answering node has.
type Plugin struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Builtin bool   `json:"builtin"`
	// Schema is the JSON Schema of its data.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Error is why it will not start.
	Error string `json:"error,omitempty"`
}

// Plugins lists the plugins.
type Plugins struct {
	Plugins []Plugin `json:"plugins"`
}

// Config is the config in force, with its defaults filled in and no secret.
// Its jobs and calendars have routes of their own.
type Config struct {
	ConfigStatus
	Scheduler   SchedulerConfig `json:"scheduler"`
	Store       string          `json:"store"`
	History     HistoryConfig   `json:"history"`
	ThreadPools map[string]int  `json:"thread_pools"`
	PluginDir   string          `json:"plugin_dir"`
	API         AccessConfig    `json:"api"`
	Jobs        int             `json:"jobs"`
}

// SchedulerConfig is the scheduler key of a Config.
type SchedulerConfig struct {
	Name             string `json:"name"`
	Timezone         string `json:"timezone"`
	MisfireThreshold string `json:"misfire_threshold"`
	ShutdownTimeout  string `json:"shutdown_timeout"`
}

// HistoryConfig is the history key of a Config.
type HistoryConfig struct {
	Keep    string `json:"keep"`
	MaxRuns int    `json:"max_runs,omitempty" doc:"Left out if there is no limit."`
	MaxSize string `json:"max_size"`
}

// AccessConfig is the api key of a Config. It says whether each token is set, and no more.
type AccessConfig struct {
	Listen    string   `json:"listen,omitempty"`
	Token     bool     `json:"token"`
	ReadToken bool     `json:"read_token"`
	TLS       bool     `json:"tls"`
	Plugins   []string `json:"plugins,omitempty"`
}

// EventsQuery picks events. The stream begins with those that come after the request.
type EventsQuery struct {
	Events []string `query:"event" doc:"Names or globs, with commas between. By default, all but run.output."`
	Job    string   `query:"job" doc:"A key or a glob. Events with no job are then left out."`
	Run    string   `query:"run" doc:"A run's id."`
}

// The events that the API adds to the scheduler's.
const (
	// EventListening names the TCP address that the API has begun to listen on.
	EventListening event.Kind = "api.listening"
	// EventWithheld names a variable that jobs do not inherit, because api or store.url refers to it.
	EventWithheld event.Kind = "config.withheld"
	// EventAction records a change that was asked for, and where it came from.
	EventAction event.Kind = "api.action"
	// EventLost tells a reader that fell behind, and no other, the Count of the events that it lost.
	EventLost event.Kind = "api.lost"
)

// Event is one line of the scheduler's JSON log.
type Event struct {
	Time        Time         `json:"time"`
	Level       event.Level  `json:"level"`
	Event       event.Kind   `json:"event"`
	Summary     string       `json:"summary"`
	Job         string       `json:"job,omitempty"`
	Trigger     string       `json:"trigger,omitempty"`
	Run         string       `json:"run,omitempty"`
	ScheduledAt Time         `json:"scheduled_at,omitzero"`
	Attempt     int          `json:"attempt,omitempty"`
	Node        string       `json:"node,omitempty"`
	Plugin      string       `json:"plugin,omitempty"`
	Reason      event.Reason `json:"reason,omitempty"`
	Error       string       `json:"error,omitempty"`
	Count       int64        `json:"count,omitempty"`
	TookMS      int64        `json:"took_ms,omitempty"`
	Stream      event.Stream `json:"stream,omitempty"`
	Line        string       `json:"line,omitempty"`
}
