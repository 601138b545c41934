// Package event names what the scheduler reports, one Event a line of its log.
package event

import "time"

// Kind is an event's name, such as run.started.
type Kind string

// The events.
const (
	SchedulerStarted Kind = "scheduler.started"
	SchedulerStopped Kind = "scheduler.stopped"
	SchedulerWarning Kind = "scheduler.warning"
	SchedulerError   Kind = "scheduler.error"

	ConfigLoaded   Kind = "config.loaded"
	ConfigRejected Kind = "config.rejected"

	PluginLoaded   Kind = "plugin.loaded"
	PluginRejected Kind = "plugin.rejected"
	PluginCrashed  Kind = "plugin.crashed"

	JobAdded   Kind = "job.added"
	JobChanged Kind = "job.changed"
	JobRemoved Kind = "job.removed"
	JobFailing Kind = "job.failing"
	JobHealthy Kind = "job.healthy"

	TriggerAdded    Kind = "trigger.added"
	TriggerRemoved  Kind = "trigger.removed"
	TriggerFinished Kind = "trigger.finished"

	RunStarted     Kind = "run.started"
	RunOutput      Kind = "run.output"
	RunSucceeded   Kind = "run.succeeded"
	RunFailed      Kind = "run.failed"
	RunCancelled   Kind = "run.cancelled"
	RunInterrupted Kind = "run.interrupted"

	FireMissed  Kind = "fire.missed"
	FireSkipped Kind = "fire.skipped"
)

// Reason says why a run failed, or why a scheduled time did not run.
type Reason string

// The reasons.
const (
	ReasonError    Reason = "error"
	ReasonTimeout  Reason = "timeout"
	ReasonCrash    Reason = "crash"
	ReasonShutdown Reason = "shutdown"

	ReasonDown     Reason = "down"
	ReasonLate     Reason = "late"
	ReasonPoolFull Reason = "pool-full"
	ReasonOverlap  Reason = "overlap"
	ReasonRemoved  Reason = "removed"
)

// Stream says where a line of output came from.
type Stream string

// The streams. Log is a plugin's logger.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
	Log    Stream = "log"
)

// Event is one thing that happened. Fields that do not apply are zero.
type Event struct {
	Time        time.Time
	Kind        Kind
	Job         string
	Trigger     string
	Run         RunID
	ScheduledAt time.Time
	Attempt     int
	Node        string
	Plugin      string
	Reason      Reason
	// Error may have several lines: config.rejected has one for each problem.
	Error string
	// Count is how many times a fire event covers. On job and trigger events
	// with no Job, it is how many a large load changed.
	Count  int64
	Stream Stream
	Line   string
	// Took is how long a finished run took.
	Took time.Duration
	// Note is the summary of an event whose other fields do not make one.
	Note string
}

// Sink receives events, from any goroutine. It must not block or keep the slice.
type Sink interface {
	Publish(events ...Event)
}
