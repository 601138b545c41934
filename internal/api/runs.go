package api

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
)

// Run is one record of history: a run with all its attempts, a queued request,
// or Count times in a row that did not run for one reason.
type Run struct {
	Run         string       `json:"run"`
	Job         string       `json:"job"`
	Trigger     string       `json:"trigger,omitempty"`
	ScheduledAt Time         `json:"scheduled_at,omitzero"`
	StartedAt   Time         `json:"started_at,omitzero"`
	FinishedAt  Time         `json:"finished_at,omitzero"`
	Status      model.Status `json:"status" enum:"queued,running,retrying,succeeded,failed,cancelled,interrupted,missed,skipped"`
	Reason      event.Reason `json:"reason,omitempty"`
	Error       string       `json:"error,omitempty"`
	Attempt     int          `json:"attempt,omitempty"`
	Node        string       `json:"node,omitempty"`
	Count       int64        `json:"count"`
	// LastAt is the last of its times, if it has several.
	LastAt Time `json:"last_at,omitzero"`
	// RetryAt is when a retrying run's next attempt is due.
	RetryAt  Time              `json:"retry_at,omitzero"`
	Key      string            `json:"key,omitempty"`
	Inputs   map[string]string `json:"inputs,omitempty"`
	File     string            `json:"file,omitempty"`
	Backfill bool              `json:"backfill,omitempty"`
	// InputsOmitted says that it has large inputs that this reply leaves out. GET /runs/RUN always has them.
	InputsOmitted bool `json:"inputs_omitted,omitempty"`
}

// RunOf returns a record as the API shows it.
func RunOf(r *model.Run) Run {
	run := Run{
		Run: r.ID.String(), Job: r.Job, Trigger: r.Trigger, Key: r.Key,
		ScheduledAt: Time{r.ScheduledAt}, StartedAt: Time{r.StartedAt}, FinishedAt: Time{r.FinishedAt},
		Status: r.Status, Reason: r.Reason, Error: r.Error, Attempt: r.Attempt, Node: r.Node, Count: r.Count,
	}
	if r.Count > 1 {
		run.LastAt = Time{r.LastAt}
	}
	if r.Status == model.Retrying {
		run.RetryAt = Time{r.DueAt}
	}
	if d := r.Detail; d != nil {
		run.Inputs, run.File, run.Backfill = d.Inputs, string(d.File), d.Backfill
		run.InputsOmitted = r.InputsOmitted()
	}
	return run
}

// RunsOf is RunOf for a list. It is never nil.
func RunsOf(records []model.Run) []Run {
	runs := make([]Run, len(records))
	for i := range records {
		runs[i] = RunOf(&records[i])
	}
	return runs
}

// BoundedRunsOf is RunsOf, but omits large inputs once the list has core.PageBytes.
func BoundedRunsOf(records []model.Run) []Run {
	records = slices.Clone(records)
	size := 0
	for i := range records {
		if size >= model.PageBytes {
			records[i].OmitInputs()
		}
		size += records[i].Size()
	}
	return RunsOf(records)
}

// RunsQuery picks a page of history, newest first.
type RunsQuery struct {
	Job     string       `query:"job" doc:"A job's key."`
	Trigger string       `query:"trigger" doc:"With job, a trigger's name."`
	Status  model.Status `query:"status" enum:"queued,running,retrying,succeeded,failed,cancelled,interrupted,missed,skipped"`
	Started bool         `query:"started" doc:"Only the records of runs that started."`
	From    time.Time    `query:"from" doc:"Only the records with a scheduled time from this one on."`
	Until   time.Time    `query:"until" doc:"Only the records with a scheduled time before this one."`
	Before  string       `query:"before" doc:"The next of the page before."`
	Limit   int          `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

// RunPage is a page of history.
type RunPage struct {
	Runs []Run `json:"runs"`
	// Next is the Before of the next page, and empty on the last.
	Next string `json:"next,omitempty"`
}

// OutputQuery says where a reader of a run's output left off.
type OutputQuery struct {
	From int64 `query:"from" minimum:"0" doc:"The next of the reply before."`
}

// Output is more of what a run has printed.
type Output struct {
	// Run is the record as it stands.
	Run   Run    `json:"run"`
	Lines []Line `json:"lines"`
	// Open are the lines that have no end yet. Each comes again in Lines, whole.
	Open []Line `json:"open,omitempty"`
	// Next is the From that gives what comes after Lines.
	Next int64 `json:"next"`
	// Done says that the run has ended, and that there are no more lines.
	Done bool `json:"done"`
}

// Line is one line of output. Where some was left out, a line of the log stream says so.
type Line struct {
	Stream event.Stream `json:"stream" enum:"stdout,stderr,log"`
	Line   string       `json:"line"`
}

// LinesOf returns kept lines as the API shows them. It is never nil.
func LinesOf(kept []output.Line) []Line {
	lines := make([]Line, len(kept))
	for i, line := range kept {
		lines[i] = Line{line.Stream, line.Text}
	}
	return lines
}

// WhyQuery asks what became of a job's time or, with no At, what the job waits for now.
type WhyQuery struct {
	Job     string    `query:"job" required:"true" doc:"The job's key."`
	Trigger string    `query:"trigger" doc:"Asks about this trigger alone."`
	At      time.Time `query:"at" doc:"A whole minute, or a whole second, stands for all of it."`
	// Until is for a day, say, which At alone cannot tell from its first minute.
	Until time.Time `query:"until" doc:"With at, asks about the stretch from at up to this time."`
}

// Why is the answer to a WhyQuery.
type Why struct {
	Job     string `json:"job"`
	Trigger string `json:"trigger,omitempty"`
	// At is the scheduled time that it speaks of, if there is one.
	At    Time  `json:"at,omitzero"`
	Cause Cause `json:"cause"`
	// Summary is the cause in a sentence, with its times in the trigger's zone.
	Summary string `json:"summary"`
	// Run is the record that it speaks of, if there is one.
	Run    *Run `json:"run,omitempty"`
	NextAt Time `json:"next_at,omitzero"`
}

// Cause is a Why in one word.
type Cause string

// What became of a run.
const (
	CauseRan         Cause = "ran"
	CauseFailed      Cause = "failed"
	CauseCancelled   Cause = "cancelled"
	CauseInterrupted Cause = "interrupted"
	CauseRunning     Cause = "running"
	CauseRetrying    Cause = "retrying"
	CauseQueued      Cause = "queued"
)

// Why a time did not run, or has not yet. These are also the reasons in history.
const (
	CauseDown     Cause = "down"
	CauseStandby  Cause = "standby"
	CauseLate     Cause = "late"
	CausePoolFull Cause = "pool-full"
	CauseOverlap  Cause = "overlap"
	CausePaused   Cause = "paused"
	CauseVetoed   Cause = "vetoed"
	CauseRemoved  Cause = "removed"
	CauseRestored Cause = "restored"
	CauseBacklog  Cause = "backlog"
)

// Why nothing is on record.
const (
	CauseExcluded   Cause = "excluded"
	CauseNotDue     Cause = "not-due"
	CauseAddedLater Cause = "added-later"
	CauseRejected   Cause = "edit-rejected"
	CausePruned     Cause = "pruned"
	// CauseScheduled is a time that is still to come.
	CauseScheduled Cause = "scheduled"
)
