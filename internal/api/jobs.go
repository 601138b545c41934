package api

import (
	"encoding/json"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// JobQuery names one job.
type JobQuery struct {
	Job string `query:"job" required:"true" doc:"The job's key."`
}

// JobsQuery picks a page of the jobs in force, listeners included, in the order of their keys.
type JobsQuery struct {
	Job    string `query:"job" doc:"A key or a glob."`
	Search string `query:"search" doc:"Text in the key or the description, in any case."`
	Only   string `query:"only" enum:"failing,overdue,paused,running,queued,added,orphaned" doc:"Only the jobs in this condition."`
	After  string `query:"after" doc:"The next of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"How many jobs."`
}

// JobPage is a page of jobs.
type JobPage struct {
	Jobs []Job `json:"jobs"`
	// Total counts the jobs that the query picks, on all pages.
	Total int `json:"total"`
	// Next is the After of the next page, and empty on the last.
	Next string `json:"next,omitempty"`
}

// Job is a job as it stands.
type Job struct {
	Job         string `json:"job"`
	Description string `json:"description,omitempty"`
	Plugin      string `json:"plugin,omitempty"`
	Pool        string `json:"pool,omitempty"`
	// Schedule is when it runs, in words: all its triggers, a listener's events, or "on demand".
	Schedule string    `json:"schedule"`
	Triggers []Trigger `json:"triggers"`
	// Inputs are the names of the values that a caller may give a run.
	Inputs   []string `json:"inputs,omitempty"`
	Listener bool     `json:"listener,omitempty"`
	// Added says that it was added at run time, and is not in the file.
	Added bool `json:"added,omitempty"`

	Paused  bool `json:"paused"`
	Failing bool `json:"failing"`
	Overdue bool `json:"overdue"`
	// Running counts its runs that are running or retrying, and Queued its queued requests.
	Running int   `json:"running"`
	Queued  int64 `json:"queued"`
	// NextAt is the soonest time of its unpaused triggers and its queued requests.
	NextAt Time `json:"next_at,omitzero"`
	// Last is its latest run to end or, while a trigger with its own data is failing, that trigger's.
	Last *Outcome `json:"last,omitempty"`
	// LastSuccessAt is the scheduled time of its latest success.
	LastSuccessAt Time `json:"last_success_at,omitzero"`
	// RemovedAt is set for a job that is out of the config.
	RemovedAt Time     `json:"removed_at,omitzero"`
	Orphaned  *Orphans `json:"orphaned,omitempty"`
}

// Orphans counts the work that was accepted for a job at run time, and that the config no longer lets run.
type Orphans struct {
	Job string `json:"job"`
	// Requests are queued, and Triggers were added and have times left.
	Requests int64  `json:"requests"`
	Triggers int    `json:"triggers"`
	Error    string `json:"error"`
}

// Outcome is how a run ended.
type Outcome struct {
	Run string `json:"run"`
	// Trigger is set for the failure of a trigger that has its own data.
	Trigger    string       `json:"trigger,omitempty"`
	Status     model.Status `json:"status"`
	FinishedAt Time         `json:"finished_at"`
	// Reason and Error are given in a Status and a JobDetail, while history has the run.
	Reason event.Reason `json:"reason,omitempty"`
	Error  string       `json:"error,omitempty"`
}

// JobDetail is all that is known of a job, which may be one that was lately removed.
type JobDetail struct {
	Job
	Overlap string `json:"overlap,omitempty"`
	// Timeout and ExpectSuccessWithin are durations as the file has them, such as 1h30m.
	Timeout             string `json:"timeout,omitempty"`
	ExpectSuccessWithin string `json:"expect_success_within,omitempty"`
	// Attempts counts the first.
	Attempts int  `json:"attempts,omitempty"`
	Recover  bool `json:"recover,omitempty"`
	// PausedInFile says that only an edit can resume it.
	PausedInFile bool `json:"paused_in_file,omitempty"`
	// Data is an object, with its references unresolved and its scalars as they were typed.
	Data json.RawMessage `json:"data"`
	// State is the object that its runs keep for each other.
	State json.RawMessage `json:"state"`
	// Runs are the first of those that are running or retrying.
	Runs []Run `json:"runs"`
}

// State is the object that a job's runs keep for each other.
type State struct {
	Job   string          `json:"job"`
	State json.RawMessage `json:"state"`
}

// Trigger is a trigger as it stands.
type Trigger struct {
	Job string `json:"job"`
	// Trigger is its name, or else its schedule as typed.
	Trigger string `json:"trigger"`
	// Description is its schedule in words.
	Description string `json:"description"`
	Paused      bool   `json:"paused,omitempty"`
	// Added says that it was added at run time, with these Inputs.
	Added  bool              `json:"added,omitempty"`
	Inputs map[string]string `json:"inputs,omitempty"`
	// Orphaned is why it cannot run, if it was added at run time and the config no longer allows it.
	Orphaned string `json:"orphaned,omitempty"`
	// Stopped says that a run has removed it, though it is in the file. A resume starts it again.
	Stopped bool `json:"stopped,omitempty"`
	// HasData says that it has its own data, and so the four fields of health that follow.
	HasData       bool     `json:"has_data,omitempty"`
	Failing       bool     `json:"failing,omitempty"`
	Overdue       bool     `json:"overdue,omitempty"`
	Last          *Outcome `json:"last,omitempty"`
	LastSuccessAt Time     `json:"last_success_at,omitzero"`
	// Timed is false for an after or watch trigger, which has none of the fields below.
	Timed bool `json:"timed"`
	// NextAt is left out once it has no time left.
	NextAt     Time   `json:"next_at,omitzero"`
	PreviousAt Time   `json:"previous_at,omitzero"`
	Timezone   string `json:"timezone,omitempty"`
	Calendar   string `json:"calendar,omitempty"`
	Misfire    string `json:"misfire,omitempty"`
	Priority   int    `json:"priority,omitempty"`
	// Held is why it is due and has not started, and HeldBy names what is in its way.
	Held   event.Reason `json:"held,omitempty"`
	HeldBy string       `json:"held_by,omitempty"`
}

// TriggerPage is the triggers of a page of jobs.
type TriggerPage struct {
	Triggers []Trigger `json:"triggers"`
	Next     string    `json:"next,omitempty"`
}

// TimelineQuery picks a page of jobs, of at most 200, and a stretch of time.
type TimelineQuery struct {
	JobsQuery
	From   time.Time `query:"from" doc:"An hour ago, by default."`
	Until  time.Time `query:"until" doc:"Excluded. In an hour, by default."`
	PerJob int       `query:"per_job" minimum:"1" maximum:"500" default:"100" doc:"How many records, and how many coming times, of each job."`
}

// Timeline is what a page of jobs has done, and will do.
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
	Job     string `json:"job"`
	Paused  bool   `json:"paused,omitempty"`
	Failing bool   `json:"failing,omitempty"`
	// Runs are its newest records in the stretch, newest first, queued ones included.
	Runs []Run `json:"runs"`
	// Coming are the soonest times of its unpaused triggers.
	Coming []Time `json:"coming"`
	// MoreRuns and MoreComing say that PerJob cut a list short.
	MoreRuns   bool `json:"more_runs,omitempty"`
	MoreComing bool `json:"more_coming,omitempty"`
}
