package model

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Alert is the event that reports that the store is down, with the result of its delivery to one listener.
type Alert struct {
	Event event.Event `json:"event"`
	// Attempt is the attempt that delivered the event. If none did, it is zero, and so are the fields below.
	Attempt    int       `json:"attempt,omitempty"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	Output     []byte    `json:"output,omitempty"`
}

// Verb is what a Command does.
type Verb string

// The verbs. Each comment names the fields of Command that the verb reads.
const (
	// DoTrigger queues a run of Job with Inputs, at the time At or else now. If Trigger is set, the run gets that
	// trigger's data. If Key is in use by a queued request, that request is replaced. If Key is in use by a run that
	// has started, nothing happens.
	DoTrigger Verb = "trigger"
	// DoBackfill queues a run of Job's Trigger for the past scheduled time At.
	DoBackfill Verb = "backfill"
	// DoCancel cancels Run, or Job's request with Key, or else all of Job's unfinished runs.
	DoCancel Verb = "cancel"
	// DoPause and DoResume apply to the jobs that match the glob Job. If Trigger is set, they apply only to those
	// jobs' triggers that match it.
	DoPause  Verb = "pause"
	DoResume Verb = "resume"
	// DoStandby keeps everything but listeners from starting, until DoStart. Note gives the reason.
	DoStandby Verb = "standby"
	DoStart   Verb = "start"
	// DoAddTrigger adds NewTrigger to Job. It replaces an added trigger with the same name.
	DoAddTrigger Verb = "add-trigger"
	// DoRemoveTrigger removes Job's added Trigger. Sent by a run, it can also stop a trigger in the file.
	DoRemoveTrigger Verb = "remove-trigger"
	// DoAddJob adds NewJob, and replaces an added job with the same key. DoRemoveJob removes the added Job.
	DoAddJob    Verb = "add-job"
	DoRemoveJob Verb = "remove-job"
	// DoRemoveOrphans removes Job's added triggers that cannot run, and Job itself
	// if it was added and the config no longer allows it.
	DoRemoveOrphans Verb = "remove-orphans"
	// DoResetState empties Job's state.
	DoResetState Verb = "reset-state"
	// DoFiles records Files as seen by Job's watch Trigger, and queues a run for each one that has a stamp.
	DoFiles Verb = "files"
	// DoRecordAlert records the run that delivered Alert to the listener Job, or queues a run if it was not delivered.
	// If Key is in use, nothing happens.
	DoRecordAlert Verb = "record-alert"
)

// Command is a change that is requested at run time.
type Command struct {
	Verb       Verb                `json:"verb"`
	Job        string              `json:"job,omitempty"`
	Trigger    string              `json:"trigger,omitempty"`
	Run        event.RunID         `json:"run,omitempty,string"`
	Key        string              `json:"key,omitempty"`
	At         time.Time           `json:"at,omitzero"`
	Inputs     map[string]string   `json:"inputs,omitempty"`
	NewTrigger *config.TriggerSpec `json:"new_trigger,omitempty"`
	NewJob     *config.JobSpec     `json:"new_job,omitempty"`
	Files      []SeenFile          `json:"files,omitempty"`
	Note       string              `json:"note,omitempty"`
	Alert      *Alert              `json:"alert,omitempty"`
	// Accepted means that the caller has already been told of success, as sidereal.schedule in SQL does. Such a
	// command follows a renamed job, and is recorded as a failed run if it is refused.
	Accepted bool `json:"accepted,omitempty"`
	// Backfill identifies the plan that a DoBackfill belongs to. PreviousBackfill is the job's LastBackfill
	// when that plan was made. The command is refused as Stale if another plan has been queued since.
	Backfill         string `json:"backfill,omitempty"`
	PreviousBackfill string `json:"previous_backfill,omitempty"`
}

// Reply is the result of a Command.
type Reply struct {
	// Refusal is set if the command was refused. It then changed nothing.
	Refusal *Refusal `json:"refusal,omitempty"`
	// Changed is false if there was nothing to do.
	Changed bool `json:"changed,omitempty"`
	// Moved means that DoTrigger replaced a queued request with the same key.
	Moved bool `json:"moved,omitempty"`
	// Runs are the runs that the command queued, cancelled, or found by their key.
	Runs []event.RunID `json:"runs,omitempty"`
	// Names are the jobs, or the triggers as JOB:TRIGGER, that the command applied to.
	Names []string `json:"names,omitempty"`
}

// RefusalKind classifies a Refusal.
type RefusalKind string

// The kinds of refusal.
const (
	NotFound RefusalKind = "not-found"
	Invalid  RefusalKind = "invalid"
	// Conflict is a change that the current state does not allow, such as removing a job that is in the file.
	Conflict RefusalKind = "conflict"
)

// Refusal says why a command or query was refused, and what to do about it.
type Refusal struct {
	Kind    RefusalKind `json:"fault"`
	Message string      `json:"message"`
	// UnknownJob is the job key that was not found, if that is the cause. Callers use it to suggest a spelling.
	UnknownJob string `json:"unknown_job,omitempty"`
	// Stale means that the command was planned from outdated information, and that the caller should plan again.
	Stale bool `json:"stale,omitempty"`
}

func (r *Refusal) Error() string { return r.Message }

// Refuse returns a *Refusal with a formatted message.
func Refuse(kind RefusalKind, format string, args ...any) error {
	return &Refusal{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// ListLabels quotes trigger labels for a message. It shortens a long list.
func ListLabels(labels []string) string {
	const maxListed = 20
	if len(labels) > maxListed {
		return fmt.Sprintf("%s and %d more", ListLabels(labels[:maxListed]), len(labels)-maxListed)
	}
	quoted := make([]string, len(labels))
	for i, label := range labels {
		quoted[i] = strconv.Quote(label)
	}
	return strings.Join(quoted, ", ")
}

// UnknownTrigger returns the refusal for a label that is not one of a job's labels.
func UnknownTrigger(job, label string, labels []string) error {
	if len(labels) == 0 {
		return Refuse(NotFound, "%s has no trigger %q; it has no triggers at all", job, label)
	}
	return Refuse(NotFound, "%s has no trigger %q; its triggers are %s", job, label, ListLabels(labels))
}
