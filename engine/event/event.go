// Package event defines the events that the scheduler reports. Each event is a line in the scheduler's log, and can
// start listeners.
package event

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/config/input"
)

// Kind is an event's name, such as run.started.
type Kind string

// The events.
const (
	SchedulerStarted Kind = "scheduler.started"
	SchedulerLeading Kind = "scheduler.leading"
	SchedulerStandby Kind = "scheduler.standby"
	SchedulerResumed Kind = "scheduler.resumed"
	SchedulerStopped Kind = "scheduler.stopped"
	SchedulerWarning Kind = "scheduler.warning"
	SchedulerError   Kind = "scheduler.error"
	SchedulerOutage  Kind = "scheduler.outage"

	ConfigLoaded   Kind = "config.loaded"
	ConfigRejected Kind = "config.rejected"

	PluginLoaded   Kind = "plugin.loaded"
	PluginRejected Kind = "plugin.rejected"
	PluginCrashed  Kind = "plugin.crashed"

	JobAdded   Kind = "job.added"
	JobChanged Kind = "job.changed"
	JobRemoved Kind = "job.removed"
	JobPaused  Kind = "job.paused"
	JobResumed Kind = "job.resumed"
	JobOverdue Kind = "job.overdue"
	JobFailing Kind = "job.failing"
	JobStuck   Kind = "job.stuck"
	JobHealthy Kind = "job.healthy"

	TriggerAdded    Kind = "trigger.added"
	TriggerRemoved  Kind = "trigger.removed"
	TriggerFinished Kind = "trigger.finished"

	RunStarted     Kind = "run.started"
	RunOutput      Kind = "run.output"
	RunRetrying    Kind = "run.retrying"
	RunSucceeded   Kind = "run.succeeded"
	RunSkipped     Kind = "run.skipped"
	RunFailed      Kind = "run.failed"
	RunCancelled   Kind = "run.cancelled"
	RunInterrupted Kind = "run.interrupted"

	FireMissed  Kind = "fire.missed"
	FireSkipped Kind = "fire.skipped"
)

// Reason says why a run failed or was skipped, or why a scheduled time did not run.
type Reason string

// The reasons.
const (
	ReasonError    Reason = "error"
	ReasonTimeout  Reason = "timeout"
	ReasonMemory   Reason = "memory"
	ReasonCrash    Reason = "crash"
	ReasonShutdown Reason = "shutdown"

	ReasonReplaced Reason = "replaced"
	ReasonOperator Reason = "operator"

	// ReasonNothingToDo is the reason of a run that started, and that its job ended as skipped.
	ReasonNothingToDo Reason = "nothing-to-do"

	ReasonStandby  Reason = "standby"
	ReasonPaused   Reason = "paused"
	ReasonVetoed   Reason = "vetoed"
	ReasonBacklog  Reason = "backlog"
	ReasonDown     Reason = "down"
	ReasonLate     Reason = "late"
	ReasonPoolFull Reason = "pool-full"
	ReasonLimit    Reason = "limit"
	ReasonNoNode   Reason = "no-node"
	ReasonOverlap  Reason = "overlap"
	ReasonRemoved  Reason = "removed"
	ReasonRestored Reason = "restored"
	ReasonUpstream Reason = "upstream"
)

// Stream says where a line of output came from.
type Stream string

// The streams. Log is a plugin's logger.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
	Log    Stream = "log"
)

// Event is one thing that happened. Fields that do not apply are zero. The JSON tags are the format in which a
// listener's request stores the event. The log has its own format.
type Event struct {
	Time        time.Time `json:"time,omitzero"`
	Kind        Kind      `json:"kind,omitzero"`
	Job         string    `json:"job,omitzero"`
	Partition   string    `json:"partition,omitzero"`
	Trigger     string    `json:"trigger,omitzero"`
	Run         RunID     `json:"run,omitzero"`
	ScheduledAt time.Time `json:"scheduled_at,omitzero"`
	Attempt     int       `json:"attempt,omitzero"`
	Node        string    `json:"node,omitzero"`
	Plugin      string    `json:"plugin,omitzero"`
	Reason      Reason    `json:"reason,omitzero"`
	// Error may have several lines. For config.rejected, it has a line for each problem.
	Error string `json:"error,omitzero"`
	// Count is how many scheduled times a fire.missed or fire.skipped event covers. A large reload is summarized by
	// job.* and trigger.* events that have no Job. There, Count is the number of jobs or triggers affected.
	// For scheduler.outage, it is the number of missed times.
	Count  int64  `json:"count,omitzero"`
	Stream Stream `json:"stream,omitzero"`
	Line   string `json:"line,omitzero"`
	// Took is how long a finished run took, how long a stuck run has taken so far, how long a retry waits, or how long
	// an outage lasted.
	Took time.Duration `json:"took,omitzero"`
	// Late is the delay between when a run was due and when it started.
	Late time.Duration `json:"late,omitzero"`
	// Note is a custom summary. It replaces the text that Summary would build from the other fields, so it should name
	// the job, if there is one. Summary appends the first line of Error, unless Note already contains that line. For
	// SchedulerStandby and SchedulerResumed, Note is instead appended to the usual summary. The log has no separate
	// field for Note.
	Note string `json:"note,omitzero"`

	// Output has the run's last lines. Inputs and Key are those of the run's request. Never modify Inputs in place.
	Output string       `json:"output,omitzero"`
	Inputs input.Values `json:"inputs,omitzero"`
	Key    string       `json:"key,omitzero"`
	// Jobs are the first few jobs that missed times in an outage.
	Jobs []string `json:"jobs,omitzero"`
	// Partitions are the first few partitions that a health event is about. Count is the number of all of them, and
	// the fields about a run describe the first.
	Partitions []string `json:"partitions,omitzero"`
	// HealthKey names what a health event is about: JOB, or JOB:TRIGGER for a trigger that has its own health.
	HealthKey string `json:"health_key,omitzero"`
	// Since is when an alert was first raised, or when an outage began.
	Since time.Time `json:"since,omitzero"`
	// Reminder marks an alert that is repeated because of a listener's remind_every.
	Reminder bool `json:"reminder,omitzero"`
}

// Sink receives events. Publish may be called from any goroutine, and must not block or keep the slice.
type Sink interface {
	Publish(events ...Event)
}
