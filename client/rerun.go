package client

import (
	"context"
	"net/http"
	"time"
)

// RerunRequest asks to repeat recorded work. It names either a Run, or a Job with
// Since and at least one of Failed, Missed and Skipped.
type RerunRequest struct {
	Run       string    `json:"run,omitempty" doc:"The record to repeat. A record of several scheduled times needs since or until."`
	Job       string    `json:"job,omitempty" doc:"The job whose records to repeat. Requires since, and one of failed, missed and skipped."`
	Partition string    `json:"partition,omitempty" doc:"With job: only the records of this partition."`
	Trigger   string    `json:"trigger,omitempty" doc:"With job: only the records of this trigger."`
	Failed    bool      `json:"failed,omitempty" doc:"With job: repeat the runs that failed or were interrupted."`
	Missed    bool      `json:"missed,omitempty" doc:"With job: run the scheduled times that were missed."`
	Skipped   bool      `json:"skipped,omitempty" doc:"With job: run the scheduled times that were skipped."`
	Since     time.Time `json:"since,omitzero" doc:"Only the work scheduled at or after this time."`
	Until     time.Time `json:"until,omitzero" doc:"Only the work scheduled before this time."`
	DryRun    bool      `json:"dry_run,omitempty" doc:"List the work, but queue nothing."`
	Again     bool      `json:"again,omitempty" doc:"Also repeat the work that has since succeeded, or is queued or running."`
	Key       string    `json:"key,omitempty" doc:"An idempotency key. Repeating the request with the same key does not queue the same work again."`
}

// Rerun is the reply to a RerunRequest. Both lists are ordered by scheduled time.
type Rerun struct {
	Job string `json:"job"`
	// Runs is the work that was queued, or that a dry run would queue. The first and
	// last of their ids can be used in a ProgressQuery.
	Runs []RerunItem `json:"runs"`
	// LeftOut is the work that was selected and not queued.
	LeftOut []RerunItem `json:"left_out"`
}

// RerunItem is the work of one run or one scheduled time.
type RerunItem struct {
	// RerunOf is the record that is repeated.
	RerunOf     string `json:"rerun_of"`
	Partition   string `json:"partition,omitempty"`
	Trigger     string `json:"trigger,omitempty"`
	ScheduledAt Time   `json:"scheduled_at"`
	// Run is the new run. For work that was left out, it is the run that has done the work, or will do it.
	Run string `json:"run,omitempty"`
	// Reason says why the work was left out. Error gives the cause of LeftOutRefused.
	Reason LeftOutReason `json:"reason,omitempty" enum:"succeeded,unfinished,duplicate,refused"`
	Error  string        `json:"error,omitempty"`
}

// LeftOutReason says why a RerunItem was not queued.
type LeftOutReason string

// The reasons.
const (
	LeftOutSucceeded LeftOutReason = "succeeded"
	// LeftOutUnfinished is work that is queued or running.
	LeftOutUnfinished LeftOutReason = "unfinished"
	// LeftOutDuplicate is work that an earlier request with the same key has queued.
	LeftOutDuplicate LeftOutReason = "duplicate"
	// LeftOutRefused is work that cannot be repeated exactly. A request for a single run gets an error instead.
	LeftOutRefused LeftOutReason = "refused"
)

// Rerun repeats recorded work, with the same scheduled time, trigger, inputs, watched file or event.
func (c *Client) Rerun(ctx context.Context, r RerunRequest) (Rerun, error) {
	return call[Rerun](ctx, c, http.MethodPost, "/rerun", r)
}
