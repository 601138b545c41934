package client

import (
	"encoding/json"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// JobQuery names one job.
type JobQuery struct {
	Job string `query:"job" required:"true" doc:"The job's key."`
}

// JobsQuery selects a page of the active jobs and listeners, sorted by key.
type JobsQuery struct {
	Job    string `query:"job" doc:"A job key or a glob."`
	Search string `query:"search" doc:"Words to find in the key or the description, in any order and ignoring case."`
	Only   string `query:"only" enum:"failing,overdue,paused,running,queued,added,orphaned" doc:"Only the jobs in this condition."`
	After  string `query:"after" doc:"The value of next in the previous page."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"The maximum number of jobs."`
}

// JobPage is a page of jobs.
type JobPage struct {
	Jobs []Job `json:"jobs"`
	// Total counts the jobs that match the query, on all pages.
	Total int `json:"total"`
	// Next is the After of the next page, and empty on the last.
	Next string `json:"next,omitempty"`
}

// Job is the current state of a job.
type Job struct {
	Job         string `json:"job"`
	Description string `json:"description,omitempty"`
	Plugin      string `json:"plugin,omitempty"`
	Pool        string `json:"pool,omitempty"`
	// Schedule describes when the job runs: its triggers, a listener's events, or "on demand".
	Schedule string    `json:"schedule"`
	Triggers []Trigger `json:"triggers"`
	// MoreTriggers counts the added triggers that Triggers leaves out. Client.Triggers lists them all.
	MoreTriggers int64 `json:"more_triggers,omitempty"`
	// MorePausedTriggers counts those of MoreTriggers that have their own pause.
	MorePausedTriggers int64 `json:"more_paused_triggers,omitempty"`
	// Inputs are the names of the values that a caller may give a run.
	Inputs []string `json:"inputs,omitempty"`
	// InputSchemas is an object from each input's name to its JSON Schema. It is empty if the inputs are a list of names.
	InputSchemas json.RawMessage `json:"input_schemas,omitempty"`
	Listener     bool            `json:"listener,omitempty"`
	// Partitions is set if the job has partitions. Its health, runs and requests then include theirs. Partition is set
	// instead if this describes one of them.
	Partitions *PartitionSummary `json:"partitions,omitempty"`
	Partition  string            `json:"partition,omitempty"`
	// Added is true if the job was added at run time, and is not in the file.
	Added bool `json:"added,omitempty"`
	// PausedInFile is true if the config pauses the job, so only an edit can resume it.
	PausedInFile bool `json:"paused_in_file,omitempty"`

	Paused  bool `json:"paused"`
	Failing bool `json:"failing"`
	Overdue bool `json:"overdue"`
	// AllTriggersPaused is true if the job is not paused itself, but every trigger that could start a run is.
	AllTriggersPaused bool `json:"all_triggers_paused,omitempty"`
	// PausedUntil is when the job's pause ends, if it has an end. PauseReason is the operator's explanation.
	PausedUntil Time   `json:"paused_until,omitzero"`
	PauseReason string `json:"pause_reason,omitempty"`
	// Running counts its runs that are running or retrying, and Queued its queued requests.
	Running int   `json:"running"`
	Queued  int64 `json:"queued"`
	// NextAt is the earliest time of its unpaused triggers and its queued requests.
	NextAt Time `json:"next_at,omitzero"`
	// Last is the run that ended last. While a trigger with its own data is failing, it is that trigger's last run.
	Last *Outcome `json:"last,omitempty"`
	// LastSuccessAt is the scheduled time of its latest success.
	LastSuccessAt Time `json:"last_success_at,omitzero"`
	// RemovedAt is set if the job was removed from the config.
	RemovedAt Time     `json:"removed_at,omitzero"`
	Orphaned  *Orphans `json:"orphaned,omitempty"`
}

// Orphans counts a job's queued requests and added triggers that cannot run with the active config.
type Orphans struct {
	Job string `json:"job"`
	// Triggers counts only those that have scheduled times left.
	Requests int64  `json:"requests"`
	Triggers int    `json:"triggers"`
	Error    string `json:"error"`
}

// Outcome is how a run ended.
type Outcome struct {
	Run       string `json:"run"`
	Partition string `json:"partition,omitempty"`
	// Trigger is set for the failure of a trigger that has its own data.
	Trigger    string    `json:"trigger,omitempty"`
	Status     RunStatus `json:"status"`
	FinishedAt Time      `json:"finished_at"`
	// Reason and Error are set only in a Status, in a JobDetail and for the failing jobs of a JobPage, and only until the run is pruned.
	Reason event.Reason `json:"reason,omitempty"`
	Error  string       `json:"error,omitempty"`
}

// JobDetail is a Job with its settings, data and state. The job may have been removed recently.
type JobDetail struct {
	Job
	// Timezone is the zone of its first trigger that has a schedule, or else the scheduler's.
	Timezone string `json:"timezone"`
	Overlap  string `json:"overlap,omitempty"`
	// Timeout and ExpectSuccessWithin are durations in the config's format, such as 1h30m.
	Timeout             string `json:"timeout,omitempty"`
	ExpectSuccessWithin string `json:"expect_success_within,omitempty"`
	// Limits are the named limits that its runs hold. RunOn are the labels that a node needs, each as NAME=VALUE.
	Limits []string `json:"limits,omitempty"`
	RunOn  []string `json:"run_on,omitempty"`
	// Attempts is the maximum number of attempts, including the first.
	Attempts int  `json:"attempts,omitempty"`
	Recover  bool `json:"recover,omitempty"`
	// Data is a JSON object. Its references are not resolved. For a job in the file, its scalars are strings.
	Data json.RawMessage `json:"data"`
	// Spec is the definition of an added job, as it was given to Client.AddJob.
	Spec *JobSpec `json:"spec,omitempty"`
	// State is the JSON object that the job's runs save for later runs.
	State json.RawMessage `json:"state"`
	// Runs are the first 20 of the runs that are running or retrying.
	Runs []Run `json:"runs"`
}

// State is the JSON object that a job's runs save for later runs.
type State struct {
	Job       string          `json:"job"`
	Partition string          `json:"partition,omitempty"`
	State     json.RawMessage `json:"state"`
}

// Trigger is the current state of a trigger.
type Trigger struct {
	Job string `json:"job"`
	// Trigger is the name. For a trigger with no name, it is the schedule as written.
	Trigger string `json:"trigger"`
	// Unnamed is true if the trigger has no name.
	Unnamed bool `json:"unnamed,omitempty"`
	// Description is its schedule in words.
	Description string `json:"description"`
	Paused      bool   `json:"paused,omitempty"`
	// PausedUntil and PauseReason are like those of a Job. They cover the pauses of both the trigger and its job.
	PausedUntil Time   `json:"paused_until,omitzero"`
	PauseReason string `json:"pause_reason,omitempty"`
	// Added is true if the trigger was added at run time. Only such a trigger has Inputs.
	Added  bool   `json:"added,omitempty"`
	Inputs Inputs `json:"inputs,omitempty"`
	// Partition is the partition that an added trigger's inputs name.
	Partition string `json:"partition,omitempty"`
	// Spec is the definition of an added trigger, as it can be given to Client.AddTrigger. Only Client.Triggers returns it.
	Spec *NewTrigger `json:"spec,omitempty"`
	// Orphaned says why an added trigger cannot run with the active config.
	Orphaned string `json:"orphaned,omitempty"`
	// Stopped is true if a run removed this trigger of the config. Resume starts it again.
	Stopped bool `json:"stopped,omitempty"`
	// HasData is true if the trigger has its own data. Only then are the next four fields set.
	HasData       bool     `json:"has_data,omitempty"`
	Failing       bool     `json:"failing,omitempty"`
	Overdue       bool     `json:"overdue,omitempty"`
	Last          *Outcome `json:"last,omitempty"`
	LastSuccessAt Time     `json:"last_success_at,omitzero"`
	// After is set for an after trigger.
	After *After `json:"after,omitempty"`
	// Timed is false for an after or watch trigger, which has none of the fields below.
	Timed bool `json:"timed"`
	// FromFinish is true if the interval counts from the end of the previous run. AwaitedRun is that run, until it ends.
	FromFinish bool   `json:"from_finish,omitempty"`
	AwaitedRun string `json:"awaited_run,omitempty"`
	// NextAt is zero if the schedule has ended, or while AwaitedRun is set.
	NextAt     Time   `json:"next_at,omitzero"`
	PreviousAt Time   `json:"previous_at,omitzero"`
	Timezone   string `json:"timezone,omitempty"`
	Calendar   string `json:"calendar,omitempty"`
	Misfire    string `json:"misfire,omitempty"`
	Priority   int    `json:"priority,omitempty"`
	// Held says why a due run has not started. HeldBy names what blocks it.
	Held   event.Reason `json:"held,omitempty"`
	HeldBy string       `json:"held_by,omitempty"`
}

// After says what an after trigger waits for.
type After struct {
	// Jobs are the keys of the parent jobs.
	Jobs []string `json:"jobs"`
	// Mode is AfterAll or AfterAny.
	Mode AfterMode `json:"mode"`
	// Statuses are the outcomes of a parent that count.
	Statuses []string `json:"statuses"`
	// Within is how far apart the parents' scheduled times may be, in the config's format, such as 6h.
	Within string `json:"within,omitempty"`
}

// AfterMode says whether an after trigger waits for several jobs.
type AfterMode string

// The modes.
const (
	// AfterAll starts one run when all the jobs have succeeded.
	AfterAll AfterMode = "all"
	// AfterAny starts a run after one job. Each job in a list has its own trigger.
	AfterAny AfterMode = "any"
)

// TimelineQuery selects a time range and a page of at most 200 jobs.
type TimelineQuery struct {
	JobsQuery
	Partition string    `query:"partition" doc:"Only this partition. Requires one job's key in job."`
	From      time.Time `query:"from" doc:"The start of the range. The default is an hour ago."`
	Until     time.Time `query:"until" doc:"The end of the range, which is not included. The default is an hour from now."`
	PerJob    int       `query:"per_job" minimum:"1" maximum:"500" default:"100" doc:"The maximum number of records, and of upcoming times, for each job."`
}

// Timeline has the records and the upcoming times of a page of jobs.
type Timeline struct {
	Now   Time   `json:"now"`
	From  Time   `json:"from"`
	Until Time   `json:"until"`
	Lanes []Lane `json:"lanes"`
	Total int    `json:"total"`
	Next  string `json:"next,omitempty"`
}

// Lane is one job of a Timeline.
type Lane struct {
	Job string `json:"job"`
	// Paused is true if the job is paused, or all its triggers are.
	Paused  bool `json:"paused,omitempty"`
	Failing bool `json:"failing,omitempty"`
	// Runs are its newest records that were scheduled or in progress in the range, newest first, queued ones included.
	Runs []Run `json:"runs"`
	// Coming are the next scheduled times of its unpaused triggers.
	Coming []Time `json:"coming"`
	// MoreRuns and MoreComing are true if the list was truncated to PerJob.
	MoreRuns   bool `json:"more_runs,omitempty"`
	MoreComing bool `json:"more_coming,omitempty"`
}
