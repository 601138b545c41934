package client

import (
	"encoding/json"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Status summarizes the scheduler. Each list has at most 50 entries, and Counts has the totals.
type Status struct {
	Name string `json:"name"`
	// Node is the name of the leader.
	Node      string `json:"node"`
	Now       Time   `json:"now"`
	StartedAt Time   `json:"started_at"`
	Standby   bool   `json:"standby"`
	Stopping  bool   `json:"stopping"`
	// StandbyUntil is when the standby ends, if it has an end. StandbyReason is the operator's explanation.
	StandbyUntil  Time   `json:"standby_until,omitzero"`
	StandbyReason string `json:"standby_reason,omitempty"`
	// StoreError is set while writes to the store fail. No run starts until they succeed.
	StoreError string `json:"store_error,omitempty"`
	// Blocked describes a problem in the scheduler itself that keeps due runs from starting.
	Blocked string `json:"blocked,omitempty"`
	// PruneError is set while pruning keeps failing, so that history grows.
	PruneError string `json:"prune_error,omitempty"`
	// Access is what the caller may do. Scope has the globs of the jobs that its token is limited to, if any.
	Access Access   `json:"access" enum:"read,trigger,admin"`
	Scope  []string `json:"scope,omitempty"`
	// ReadOnly is true if Access is AccessRead.
	ReadOnly bool         `json:"read_only,omitempty"`
	Config   ConfigStatus `json:"config"`
	Counts   Counts       `json:"counts"`

	// Failing has the latest failure first.
	Failing  []Job     `json:"failing"`
	Overdue  []Job     `json:"overdue"`
	Orphaned []Orphans `json:"orphaned"`
	// Stuck are the runs in progress for which job.stuck was raised.
	Stuck       []Run              `json:"stuck"`
	Undelivered []UndeliveredAlert `json:"undelivered"`
	// LastOutage is kept for as long as history.keep.
	LastOutage *Outage `json:"last_outage,omitempty"`
	// Paused are the jobs that are paused, or that have a paused trigger.
	Paused []Job `json:"paused"`
	// Running are the runs that are running or retrying, oldest first.
	Running []Run `json:"running"`
	// Next are the triggers with the earliest scheduled times, so blocked ones come first. The list also has the requests
	// and retries that wait for a missing node. Their Timed is false.
	Next  []Trigger `json:"next"`
	Pools []Pool    `json:"pools"`
	// Limits has all the named limits.
	Limits []Limit `json:"limits"`
	Nodes  []Node  `json:"nodes"`
}

// Access is a caller's access level. Each level includes the ones before it.
type Access string

// The access levels.
const (
	AccessRead    Access = "read"
	AccessTrigger Access = "trigger"
	AccessAdmin   Access = "admin"
)

// Counts has the totals of a Status. Running and Queued count runs, not jobs.
// Paused includes the jobs whose triggers are all paused.
type Counts struct {
	Jobs    int   `json:"jobs"`
	Paused  int   `json:"paused"`
	Failing int   `json:"failing"`
	Overdue int   `json:"overdue"`
	Running int   `json:"running"`
	Queued  int64 `json:"queued"`
	// Stuck counts jobs. Undelivered counts each alert once for each listener that failed to deliver it.
	Stuck       int `json:"stuck"`
	Undelivered int `json:"undelivered"`
	// These cannot run with the active config. Queued includes OrphanedRequests.
	OrphanedRequests int64 `json:"orphaned_requests"`
	OrphanedTriggers int   `json:"orphaned_triggers"`
}

// ConfigStatus says which config is active.
type ConfigStatus struct {
	Path     string `json:"path"`
	LoadedAt Time   `json:"loaded_at"`
	// Rejected is set while the config on disk is rejected.
	Rejected *Rejection `json:"rejected,omitempty"`
	// RejectedPlugins are the files in the answering node's plugin folder that are not in use.
	RejectedPlugins []RejectedPlugin `json:"rejected_plugins,omitempty"`
}

// RejectedPlugin is a plugin file that fails to start, or is not compatible with the active config.
type RejectedPlugin struct {
	Name  string `json:"name"`
	Since Time   `json:"since"`
	Error string `json:"error"`
	// OlderActive is true if runs use an earlier version of the plugin.
	OlderActive bool `json:"older_active"`
}

// Rejection says why the config on disk was rejected.
type Rejection struct {
	// Since is the time of the first rejection after the last valid config.
	Since  Time      `json:"since"`
	Errors []Problem `json:"errors"`
}

// Problem is one error in a jobs file.
type Problem struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy,omitempty"`
	// Message combines the other fields in one line.
	Message string `json:"message"`
}

// Pool is the current state of a thread pool. Size is the number of slots on each node.
type Pool struct {
	Name    string `json:"name"`
	Size    int    `json:"size"`
	Running int    `json:"running"`
	Waiting int    `json:"waiting"`
	// Holders are the jobs that are using its slots.
	Holders []string `json:"holders,omitempty"`
}

// Limit is the current state of a named limit, on all nodes together.
type Limit struct {
	Name string `json:"name"`
	// Max and Rate are as in the config. Each is omitted if it is not set.
	Max  int    `json:"max,omitempty"`
	Rate string `json:"rate,omitempty"`
	// Running counts the runs that hold the limit. Waiting counts the triggers, retries and request queues that it blocks.
	Running int `json:"running"`
	Waiting int `json:"waiting"`
	// Holders are the jobs of those runs. Waiters are the first jobs that wait, in the order in which they will start.
	Holders []string `json:"holders,omitempty"`
	Waiters []string `json:"waiters,omitempty"`
}

// Pools lists the thread pools and the named limits.
type Pools struct {
	Pools  []Pool  `json:"pools"`
	Limits []Limit `json:"limits"`
}

// Node is one process of the scheduler.
type Node struct {
	Name   string `json:"name"`
	Leader bool   `json:"leader"`
	// Labels are those that the node was started with, each as NAME=VALUE.
	Labels []string `json:"labels,omitempty"`
	// Ready is true if the node accepts new runs.
	Ready bool `json:"ready"`
	// The other fields are set only in a cluster. SeenAt is the last heartbeat, and Silent is true if the next is overdue.
	SeenAt Time `json:"seen_at,omitzero"`
	Silent bool `json:"silent,omitempty"`
	// FileDiffers is true if the node's own jobs file differs from the active config.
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
	// Name is the value of a job's plugin key. A plugin with job types has an entry for each, named NAME/TYPE.
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Builtin bool   `json:"builtin"`
	// Schema is the JSON Schema of its data.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Error is set if the plugin fails to start.
	Error string `json:"error,omitempty"`
}

// Plugins lists the plugins.
type Plugins struct {
	Plugins []Plugin `json:"plugins"`
}

// Config is the active config, with defaults filled in and without secrets.
// Its jobs and calendars have routes of their own.
type Config struct {
	ConfigStatus
	Scheduler   SchedulerConfig `json:"scheduler"`
	Store       string          `json:"store"`
	History     HistoryConfig   `json:"history"`
	ThreadPools map[string]int  `json:"thread_pools"`
	// Limits has each named limit as it is written in the config, such as {max: 10, rate: 25/s}.
	Limits    map[string]string `json:"limits,omitempty"`
	PluginDir string            `json:"plugin_dir"`
	API       AccessConfig      `json:"api"`
	Jobs      int               `json:"jobs"`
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
	MaxRuns int    `json:"max_runs,omitempty" doc:"Omitted if there is no limit."`
	MaxSize string `json:"max_size"`
}

// AccessConfig is the api key of a Config. For each token, it says only whether one is set.
type AccessConfig struct {
	Listen    string       `json:"listen,omitempty"`
	Token     bool         `json:"token"`
	ReadToken bool         `json:"read_token"`
	TLS       bool         `json:"tls"`
	Plugins   []string     `json:"plugins,omitempty"`
	Tokens    []NamedToken `json:"tokens,omitempty"`
}

// NamedToken is an entry of api.tokens, without its value.
type NamedToken struct {
	Name   string   `json:"name"`
	Access Access   `json:"access" enum:"read,trigger,admin"`
	Jobs   []string `json:"jobs,omitempty"`
}

// EventsQuery selects events. Events from before the request are not sent.
type EventsQuery struct {
	Events    []string `query:"event" doc:"Event names or globs, separated by commas. The default is all except run.output."`
	Job       string   `query:"job" doc:"A job key or a glob. If set, events that have no job are left out."`
	Partition string   `query:"partition" doc:"Only the events that name this partition."`
	Run       string   `query:"run" doc:"A run's id."`
}

// The events that the API adds to the scheduler's.
const (
	// EventListening names the TCP address that the API has begun to listen on.
	EventListening event.Kind = "api.listening"
	// EventWithheld names a variable that jobs do not inherit, because api or store.url refers to it.
	EventWithheld event.Kind = "config.withheld"
	// EventStoreCreated says that a first start has created an empty store.
	EventStoreCreated event.Kind = "store.created"
	// EventAction records a requested change, and the address of its caller.
	EventAction event.Kind = "api.action"
	// EventLost is sent only to a client that reads too slowly. Count is the number of events that it missed.
	EventLost event.Kind = "api.lost"
)

// Event is one line of the scheduler's JSON log.
type Event struct {
	Time        Time         `json:"time"`
	Level       event.Level  `json:"level"`
	Event       event.Kind   `json:"event"`
	Summary     string       `json:"summary"`
	Job         string       `json:"job,omitempty"`
	Partition   string       `json:"partition,omitempty"`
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
	// Output has the last lines of the run's output. Inputs and Key are those of the run's request.
	Output string `json:"output,omitempty"`
	Inputs Inputs `json:"inputs,omitempty"`
	Key    string `json:"key,omitempty"`
	// AlertKey is the same for an alert, its reminders and the event that ends it.
	AlertKey string `json:"alert_key,omitempty"`
	// Since is when an alert was first raised, or when an outage began.
	Since Time `json:"since,omitzero"`
	// Reminder marks an alert that a listener gets again because of its remind_every.
	Reminder bool `json:"reminder,omitempty"`
	// Jobs are the first jobs that missed times in an outage, at most 20.
	Jobs []string `json:"jobs,omitempty"`
	// Partitions are the first partitions that an alert is about, at most 20. Count is the number of all of them.
	Partitions []string `json:"partitions,omitempty"`
}
