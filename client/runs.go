package client

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// RunStatus is the status of a record.
type RunStatus string

// The statuses.
const (
	Queued      RunStatus = "queued"
	Running     RunStatus = "running"
	Retrying    RunStatus = "retrying"
	Succeeded   RunStatus = "succeeded"
	Failed      RunStatus = "failed"
	Cancelled   RunStatus = "cancelled"
	Interrupted RunStatus = "interrupted"
	Missed      RunStatus = "missed"
	Skipped     RunStatus = "skipped"
)

// Final reports whether the record has ended.
func (s RunStatus) Final() bool { return s != Queued && s != Running && s != Retrying }

// Run is one record of history: a run with all its attempts, a queued request,
// or Count consecutive scheduled times that did not run for the same reason.
type Run struct {
	Run         string       `json:"run"`
	Job         string       `json:"job"`
	Partition   string       `json:"partition,omitempty"`
	Trigger     string       `json:"trigger,omitempty"`
	ScheduledAt Time         `json:"scheduled_at,omitzero"`
	StartedAt   Time         `json:"started_at,omitzero"`
	FinishedAt  Time         `json:"finished_at,omitzero"`
	Status      RunStatus    `json:"status" enum:"queued,running,retrying,succeeded,failed,cancelled,interrupted,missed,skipped"`
	Reason      event.Reason `json:"reason,omitempty"`
	Error       string       `json:"error,omitempty"`
	Attempt     int          `json:"attempt,omitempty"`
	Node        string       `json:"node,omitempty"`
	Count       int64        `json:"count"`
	// LastAt is the last scheduled time, if Count is above 1.
	LastAt Time `json:"last_at,omitzero"`
	// RetryAt is when a retrying run's next attempt is due.
	RetryAt  Time   `json:"retry_at,omitzero"`
	Key      string `json:"key,omitempty"`
	Inputs   Inputs `json:"inputs,omitempty"`
	File     string `json:"file,omitempty"`
	Backfill bool   `json:"backfill,omitempty"`
	// RerunOf is the record whose work this run repeats.
	RerunOf string `json:"rerun_of,omitempty"`
	// CPUMillis is the CPU time of all the run's attempts, and PeakMemoryBytes is the highest peak of any of them.
	// Both are set when an attempt that started a command has ended. PeakMemoryBytes is 0 if the command was too
	// short to measure.
	CPUMillis       *int64 `json:"cpu_ms,omitempty"`
	PeakMemoryBytes int64  `json:"peak_memory_bytes,omitempty"`
	// PluginVersion is the version of the drop-in plugin that ran the latest attempt. It is set when that attempt has
	// ended. It is empty for a built-in plugin.
	PluginVersion string `json:"plugin_version,omitempty"`
	// Progress is the latest report of a run that is running, if its plugin has sent one.
	Progress *RunProgress `json:"progress,omitempty"`
	// Results are the values that the run set for the jobs that come after it.
	Results map[string]string `json:"results,omitempty"`
	// ParentResults are the results that the run got through an after trigger. Only Client.Run returns them.
	ParentResults []JobResults `json:"parent_results,omitempty"`
	// InputsOmitted is true if this reply leaves out large inputs. Client.Run always returns them.
	InputsOmitted bool `json:"inputs_omitted,omitempty"`
	// ResultsOmitted is true if this reply leaves out large results. Client.Run always returns them.
	ResultsOmitted bool `json:"results_omitted,omitempty"`
}

// RunProgress is how much of its work a run has done.
type RunProgress struct {
	Done int64 `json:"done"`
	// Total is 0 if it is not known.
	Total   int64  `json:"total,omitempty"`
	Message string `json:"message,omitempty"`
}

// CountsAsSuccess reports whether the run succeeded, or ran and found nothing to do.
func (r *Run) CountsAsSuccess() bool {
	return r.Status == Succeeded || r.Status == Skipped && r.Reason == event.ReasonNothingToDo
}

// JobResults are the results of one run of Job.
type JobResults struct {
	Job     string            `json:"job"`
	Results map[string]string `json:"results"`
}

// RunsQuery selects a page of history, newest first.
type RunsQuery struct {
	Job       string    `query:"job" doc:"A job's key."`
	Partition string    `query:"partition" doc:"One of the job's partitions. Requires job."`
	Trigger   string    `query:"trigger" doc:"A trigger's name. Requires job."`
	Key       string    `query:"key" doc:"A request's idempotency key. Requires job."`
	Status    RunStatus `query:"status" enum:"queued,running,retrying,succeeded,failed,cancelled,interrupted,missed,skipped"`
	Started   bool      `query:"started" doc:"Only the records of runs that started."`
	From      time.Time `query:"from" doc:"Only the records scheduled at or after this time."`
	Until     time.Time `query:"until" doc:"Only the records scheduled before this time."`
	Before    string    `query:"before" doc:"The value of next in the previous page."`
	Limit     int       `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

// RunPage is a page of history.
type RunPage struct {
	Runs []Run `json:"runs"`
	// Next is the Before of the next page, and empty on the last.
	Next string `json:"next,omitempty"`
}

// OutputQuery says where to start reading a run's output.
type OutputQuery struct {
	From int64 `query:"from" minimum:"0" doc:"The value of next in the previous reply."`
}

// Output is a part of a run's output.
type Output struct {
	// Run is the current record.
	Run   Run    `json:"run"`
	Lines []Line `json:"lines"`
	// Open are the lines that have no newline yet. A later reply has each in Lines, complete.
	Open []Line `json:"open,omitempty"`
	// Next is the From for the next request.
	Next int64 `json:"next"`
	// Done is true if the run has ended, so there will be no more lines.
	Done bool `json:"done"`
}

// Line is one line of output. A line on the log stream marks where output was dropped.
type Line struct {
	Stream event.Stream `json:"stream" enum:"stdout,stderr,log"`
	Line   string       `json:"line"`
	// Omitted is set on such a mark. It is the number of lines that were dropped there.
	Omitted int64 `json:"omitted,omitempty"`
}

// WhyQuery asks what happened at a scheduled time. Without At, it asks what the job is waiting for now.
type WhyQuery struct {
	Job       string    `query:"job" required:"true" doc:"The job's key."`
	Partition string    `query:"partition" doc:"Ask only about this partition. Without it, the answer summarizes the job's partitions."`
	Trigger   string    `query:"trigger" doc:"Ask only about this trigger."`
	At        time.Time `query:"at" doc:"The time to ask about. A whole second or minute also matches scheduled times within it."`
	Until     time.Time `query:"until" doc:"Ask about the range from at up to this time. Requires at."`
	Run       string    `query:"run" doc:"Ask about this record of the job, such as a queued run, instead of a time."`
	Key       string    `query:"key" doc:"Ask about the request with this idempotency key, instead of a time."`
}

// Why is the answer to a WhyQuery.
type Why struct {
	Job string `json:"job"`
	// Partition is the partition that Cause is about, if there is one.
	Partition string `json:"partition,omitempty"`
	Trigger   string `json:"trigger,omitempty"`
	// At is the scheduled time that the answer is about, if there is one.
	At    Time  `json:"at,omitzero"`
	Cause Cause `json:"cause"`
	// Summary explains the cause in English. Its times are in the trigger's time zone.
	Summary string `json:"summary"`
	// Run is the record that the answer is about, if there is one.
	Run    *Run `json:"run,omitempty"`
	NextAt Time `json:"next_at,omitzero"`
}

// Cause classifies a Why.
type Cause string

// The status of a run.
const (
	CauseRan         Cause = "ran"
	CauseNothingToDo Cause = "nothing-to-do"
	CauseFailed      Cause = "failed"
	CauseCancelled   Cause = "cancelled"
	CauseInterrupted Cause = "interrupted"
	CauseRunning     Cause = "running"
	CauseRetrying    Cause = "retrying"
	CauseQueued      Cause = "queued"
)

// Why a scheduled time did not run, or has not run yet. These are also the reasons in history.
const (
	CauseDown     Cause = "down"
	CauseStandby  Cause = "standby"
	CauseLate     Cause = "late"
	CausePoolFull Cause = "pool-full"
	CauseLimit    Cause = "limit"
	CauseNoNode   Cause = "no-node"
	CauseOverlap  Cause = "overlap"
	CausePaused   Cause = "paused"
	CauseVetoed   Cause = "vetoed"
	CauseRemoved  Cause = "removed"
	CauseRestored Cause = "restored"
	CauseBacklog  Cause = "backlog"
)

// Why there is no record.
const (
	CauseExcluded   Cause = "excluded"
	CauseNotDue     Cause = "not-due"
	CauseAddedLater Cause = "added-later"
	CauseRejected   Cause = "edit-rejected"
	CausePruned     Cause = "pruned"
	// CauseUpstream means that the job runs after another, which has not started it. Why.Run
	// is then the job's own skipped record, or belongs to the first job in that chain that has a cause of its own.
	CauseUpstream Cause = "upstream"
	// CauseScheduled is a scheduled time in the future.
	CauseScheduled Cause = "scheduled"
)
