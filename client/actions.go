package client

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"
)

// Result is the reply to a change.
type Result struct {
	// Changed is false if there was nothing to do.
	Changed bool `json:"changed"`
	// Names are the jobs, or the triggers as JOB:TRIGGER, that the request matched.
	Names []string `json:"names,omitempty"`
	// Matched counts the triggers that a pause, a resume or a removal by glob has matched. Names has the first 1,000.
	Matched int `json:"matched,omitempty"`
	// Count is the number of cancelled runs. Runs has the ids of the first 1,000.
	Runs  []string `json:"runs,omitempty"`
	Count int      `json:"count,omitempty"`
	// StillPaused are the Names that a resume has left paused, because they have another pause too.
	StillPaused []string `json:"still_paused,omitempty"`
	// StillPausedCount counts the triggers that are still paused. StillPaused has the first 1,000.
	StillPausedCount int `json:"still_paused_count,omitempty"`
	// Until is the end of the pause or standby that was requested with For.
	Until Time `json:"until,omitzero"`
}

// TriggerRequest requests a run.
type TriggerRequest struct {
	Job       string    `json:"job" minLength:"1"`
	Trigger   string    `json:"trigger,omitempty" doc:"Run with this trigger's data. Required if the job has several triggers that all have their own data."`
	Inputs    Inputs    `json:"inputs,omitempty" doc:"Values for inputs that the job declares."`
	At        time.Time `json:"at,omitzero" doc:"When to run. The default is now."`
	Key       string    `json:"key,omitempty" doc:"An idempotency key. If a request with this key is still queued, it is updated. If it has started, nothing happens. Cancelling a queued request frees its key."`
	Partition string    `json:"partition,omitempty" doc:"Run only this partition. Without it, a job with for_each or each_node runs all its partitions."`
}

// checkUTF8 rejects text that JSON encoding would silently change.
func (r *TriggerRequest) checkUTF8() error {
	if !utf8.ValidString(r.Key) {
		return errors.New("the key is not UTF-8 text; encode it, as base64 for example")
	}
	if !utf8.ValidString(r.Partition) {
		return errors.New("the partition is not UTF-8 text; encode it, as base64 for example")
	}
	for name, value := range r.Inputs {
		if !utf8.ValidString(value) {
			return fmt.Errorf("the input %q is not UTF-8 text; encode it, as base64 for example", name)
		}
	}
	return nil
}

// Triggered is the reply to a TriggerRequest.
type Triggered struct {
	Job string `json:"job"`
	// Run is the id of the queued run, or of the run that already has the key.
	Run    string        `json:"run,omitempty"`
	Result TriggerResult `json:"result" enum:"queued,moved,duplicate,refused"`
	// Runs has one run for each partition, if the request is for several. Run is then the first of them.
	Runs []string `json:"runs,omitempty"`
	// Error is set if Result is TriggerRefused.
	Error *Error `json:"error,omitempty"`
}

// TriggerResult says what a TriggerRequest did.
type TriggerResult string

// The results. TriggerRefused occurs only in a BatchResult.
const (
	TriggerQueued    TriggerResult = "queued"
	TriggerMoved     TriggerResult = "moved"
	TriggerDuplicate TriggerResult = "duplicate"
	TriggerRefused   TriggerResult = "refused"
)

// Batch requests many runs in one commit. A rejected request does not stop the others.
type Batch struct {
	Requests []TriggerRequest `json:"requests" minItems:"1" maxItems:"10000"`
}

// BatchResult has a result for each request of a Batch, in order.
type BatchResult struct {
	Results []Triggered `json:"results"`
}

// Selection selects jobs, or their triggers, to pause or resume.
type Selection struct {
	Job       string `json:"job" minLength:"1" doc:"A job key or a glob. A glob does not match listeners."`
	Partition string `json:"partition,omitempty" doc:"Select only this partition of the job."`
	Trigger   string `json:"trigger,omitempty" doc:"A trigger name or a glob. If set, the matching triggers are selected instead of the jobs."`
	For       string `json:"for,omitempty" doc:"For a pause: how long it lasts, such as 2h. The default is until it is resumed."`
	Reason    string `json:"reason,omitempty" doc:"Why, in one line of at most 500 bytes."`
}

// CancelRequest names either a Run or a Job. A Job alone means all its running and retrying runs.
type CancelRequest struct {
	Run       string `json:"run,omitempty"`
	Job       string `json:"job,omitempty"`
	Partition string `json:"partition,omitempty" doc:"With job: cancel only in this partition."`
	Key       string `json:"key,omitempty" doc:"With job: cancel only the request that has this key."`
	Queued    bool   `json:"queued,omitempty" doc:"With job: cancel its queued requests, including timers and backfills, instead of its runs in progress."`
	Through   string `json:"through,omitempty" doc:"With queued: a run id. Requests that were made after that one are not cancelled."`
	Orphaned  bool   `json:"orphaned,omitempty" doc:"With job: delete its added triggers that the active config does not allow. If the job or one of its partitions was removed, also cancel their queued requests."`
}

// BackfillRequest requests runs for a job's past scheduled times.
type BackfillRequest struct {
	Job       string    `json:"job" minLength:"1"`
	Partition string    `json:"partition,omitempty" doc:"The default is all of the job's partitions."`
	Trigger   string    `json:"trigger,omitempty" doc:"The default is all of the job's triggers."`
	From      time.Time `json:"from"`
	Until     time.Time `json:"until" doc:"The end of the range, which is not included."`
	DryRun    bool      `json:"dry_run,omitempty" doc:"List the scheduled times, but queue nothing."`
	Again     bool      `json:"again,omitempty" doc:"Also run the scheduled times that succeeded, or whose records were pruned."`
}

// Backfill is the reply to a BackfillRequest.
type Backfill struct {
	Job string `json:"job"`
	// Times are the scheduled times to run, oldest first.
	Times []BackfillTime `json:"times"`
	// Succeeded counts the scheduled times that were left out because they succeeded. Unfinished
	// counts those left out because they are queued or running, or their trigger will still run them.
	Succeeded  int `json:"succeeded"`
	Unfinished int `json:"unfinished"`
	// First and Last are the first and last run ids, for a ProgressQuery. They are empty if nothing was queued.
	First string `json:"first,omitempty"`
	Last  string `json:"last,omitempty"`
}

// BackfillTime is one scheduled time of a Backfill. A dry run has no Run.
type BackfillTime struct {
	Partition   string `json:"partition,omitempty"`
	Trigger     string `json:"trigger"`
	ScheduledAt Time   `json:"scheduled_at"`
	Run         string `json:"run,omitempty"`
}

// ProgressQuery names a Backfill.
type ProgressQuery struct {
	Job   string `query:"job" required:"true"`
	First string `query:"first" required:"true"`
	Last  string `query:"last" required:"true"`
}

// Progress counts a Backfill's runs by status. Pruned runs are not counted.
type Progress struct {
	Queued    int `json:"queued"`
	Running   int `json:"running"`
	Succeeded int `json:"succeeded"`
	// Failed counts every other outcome.
	Failed int  `json:"failed"`
	Done   bool `json:"done"`
}

// StandbyRequest enters standby, or leaves it.
type StandbyRequest struct {
	Off    bool   `json:"off,omitempty"`
	For    string `json:"for,omitempty" doc:"How long the standby lasts, such as 2h. It then continues after a restart. The default is until off or a restart."`
	Reason string `json:"reason,omitempty" doc:"Why, in one line of at most 500 bytes."`
}

// Reloaded is the result of a reload. A rejected config is not an error: the
// status is 200, and Rejected is set.
type Reloaded struct {
	ConfigStatus
	Jobs int `json:"jobs"`
}

// StopRequest begins a shutdown.
type StopRequest struct {
	Now  bool `json:"now,omitempty" doc:"Cancel the runs in progress immediately."`
	Wait bool `json:"wait,omitempty" doc:"Do not reply until the scheduler has stopped."`
}

// Stopped says whether the shutdown is complete.
type Stopped struct {
	Stopped bool `json:"stopped"`
}
