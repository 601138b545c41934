package api

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/config"
)

// MayHaveTakenEffect ends the error of a change whose outcome is not known.
const MayHaveTakenEffect = "the change may have taken effect, or may yet do so; check before you repeat it, unless it has a key"

// Result is what a change did.
type Result struct {
	// Changed is false if there was nothing to do.
	Changed bool `json:"changed"`
	// Names are the jobs, or the JOB:TRIGGERs, that it matched.
	Names []string `json:"names,omitempty"`
	// Runs are the first 1,000 of the Count runs that it cancelled.
	Runs  []string `json:"runs,omitempty"`
	Count int      `json:"count,omitempty"`
}

// TriggerRequest asks for a run.
type TriggerRequest struct {
	Job     string            `json:"job" minLength:"1"`
	Trigger string            `json:"trigger,omitempty" doc:"Runs it with this trigger's data. It is needed if the job has several triggers, and each has its own data."`
	Inputs  map[string]string `json:"inputs,omitempty" doc:"Only those that the job declares."`
	At      time.Time         `json:"at,omitzero" doc:"Makes it a timer. By default, now."`
	Key     string            `json:"key,omitempty" doc:"Used again, it moves a request that is still queued, and otherwise does nothing. Cancelling a queued request frees its key."`
}

// checkText refuses what JSON cannot carry.
func (r *TriggerRequest) checkText() error {
	if !utf8.ValidString(r.Key) {
		return errors.New("the key is not UTF-8 text; encode it, as base64 for example")
	}
	for name, value := range r.Inputs {
		if !utf8.ValidString(value) {
			return fmt.Errorf("the input %q is not UTF-8 text; encode it, as base64 for example", name)
		}
	}
	return nil
}

// Triggered is what a TriggerRequest did.
type Triggered struct {
	Job string `json:"job"`
	// Run is the one that it queued, or that already has its key.
	Run    string        `json:"run,omitempty"`
	Result TriggerResult `json:"result" enum:"queued,moved,duplicate,refused"`
	// Error is why it was refused.
	Error *Error `json:"error,omitempty"`
}

// TriggerResult is a Triggered in one word.
type TriggerResult string

// The results. Only a request of a Batch is answered with TriggerRefused.
const (
	TriggerQueued    TriggerResult = "queued"
	TriggerMoved     TriggerResult = "moved"
	TriggerDuplicate TriggerResult = "duplicate"
	TriggerRefused   TriggerResult = "refused"
)

// Batch asks for many runs in one commit. One that is refused does not stop the others.
type Batch struct {
	Requests []TriggerRequest `json:"requests" minItems:"1" maxItems:"10000"`
}

// BatchResult answers each request of a Batch, in order.
type BatchResult struct {
	Results []Triggered `json:"results"`
}

// Selection picks jobs, or their triggers, to pause or resume.
type Selection struct {
	Job     string `json:"job" minLength:"1" doc:"A key or a glob. A glob leaves out the listeners."`
	Trigger string `json:"trigger,omitempty" doc:"A name or a glob, to pick the jobs' triggers in place of the jobs."`
}

// CancelRequest names a Run, or a Job. A Job alone is all the runs that it has begun.
type CancelRequest struct {
	Run      string `json:"run,omitempty"`
	Job      string `json:"job,omitempty"`
	Key      string `json:"key,omitempty" doc:"With job, only its request with this key."`
	Queued   bool   `json:"queued,omitempty" doc:"With job, its queued requests (timers and backfills too) in place of the runs that it has begun."`
	Orphaned bool   `json:"orphaned,omitempty" doc:"With job, what the config no longer lets run: its added triggers and, if the job is removed, its queued requests."`
}

// BackfillRequest asks for a job's past times to be run.
type BackfillRequest struct {
	Job     string    `json:"job" minLength:"1"`
	Trigger string    `json:"trigger,omitempty" doc:"By default, all of the job's."`
	From    time.Time `json:"from"`
	Until   time.Time `json:"until" doc:"Excluded."`
	DryRun  bool      `json:"dry_run,omitempty" doc:"Only says what would run."`
	Again   bool      `json:"again,omitempty" doc:"Also runs the times that succeeded, and those whose history is pruned."`
}

// Backfill is what a BackfillRequest queued, or would.
type Backfill struct {
	Job string `json:"job"`
	// Times are those to run, oldest first.
	Times []BackfillTime `json:"times"`
	// Succeeded counts the times left out because they succeeded, and Unfinished
	// those that are queued or running, or that their trigger has still to run.
	Succeeded  int `json:"succeeded"`
	Unfinished int `json:"unfinished"`
	// First and Last are the ids of its runs, for a ProgressQuery. They are empty if nothing was queued.
	First string `json:"first,omitempty"`
	Last  string `json:"last,omitempty"`
}

// BackfillTime is one time of a Backfill. A dry run has no Run.
type BackfillTime struct {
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

// Progress counts a Backfill's runs. Those that ended and have since been pruned are in no count.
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
	Off bool `json:"off,omitempty"`
}

// Reloaded is the outcome of a reload. A rejected file is an outcome, with the
// status 200: Rejected is then set. Otherwise the file is in force.
type Reloaded struct {
	ConfigStatus
	Jobs int `json:"jobs"`
}

// StopRequest begins a shutdown.
type StopRequest struct {
	Now  bool `json:"now,omitempty" doc:"Cancels the runs in progress at once."`
	Wait bool `json:"wait,omitempty" doc:"Replies when the scheduler has stopped."`
}

// Stopped says whether the shutdown is complete.
type Stopped struct {
	Stopped bool `json:"stopped"`
}

// NewTrigger adds a trigger to a job, in place of an added one of that name.
type NewTrigger struct {
	Job string `json:"job" minLength:"1"`
	config.TriggerSpec
}

// TriggerQuery names one trigger.
type TriggerQuery struct {
	Job     string `query:"job" required:"true" doc:"The job's key."`
	Trigger string `query:"trigger" required:"true" doc:"The trigger's name."`
}
