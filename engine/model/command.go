package model

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Alert is the event that says that the store is down, and what became of it at one listener.
type Alert struct {
	Event event.Event `json:"event"`
	// Attempt is the attempt that delivered it. If none did, it is zero, and so are the fields below.
	Attempt    int       `json:"attempt,omitempty"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	Output     []byte    `json:"output,omitempty"`
}

// Verb is what a Command does.
type Verb string

// The verbs, with the fields that each reads.
const (
	// DoTrigger queues a run of Job with Inputs, and with the data of Trigger if that
	// is given: At a time, or now. With a Key that is in use, it moves that request
	// if it is still queued, and otherwise does nothing.
	DoTrigger Verb = "trigger"
	// DoBackfill queues a run of Job's Trigger for the past time At.
	DoBackfill Verb = "backfill"
	// DoCancel ends Run, or Job's request with Key, or else all the runs that Job has begun.
	DoCancel Verb = "cancel"
	// DoPause and DoResume take the jobs that the glob Job matches or, with the glob Trigger, their triggers.
	DoPause  Verb = "pause"
	DoResume Verb = "resume"
	// DoStandby starts nothing but listeners until DoStart. Note says why.
	DoStandby Verb = "standby"
	DoStart   Verb = "start"
	// DoAddTrigger gives Job the trigger NewTrigger, in place of an added one of that name.
	DoAddTrigger Verb = "add-trigger"
	// DoRemoveTrigger removes Job's added Trigger. From a run, it also stops one of the file's.
	DoRemoveTrigger Verb = "remove-trigger"
	// DoAddJob adds NewJob, in place of an added one with its key. DoRemoveJob removes an added Job.
	DoAddJob    Verb = "add-job"
	DoRemoveJob Verb = "remove-job"
	// DoRemoveOrphans removes Job's added triggers that cannot run, and Job itself
	// if it was added and the config no longer allows it.
	DoRemoveOrphans Verb = "remove-orphans"
	// DoResetState empties Job's state.
	DoResetState Verb = "reset-state"
	// DoFiles queues a run of Job's watch Trigger for each of the Files that has a
	// stamp, and notes them all as seen.
	DoFiles Verb = "files"
	// DoRecordAlert records the run that delivered Alert to the listener Job, or
	// queues one if it was not delivered. With a Key that is in use, it does nothing.
	DoRecordAlert Verb = "record-alert"
)

// Command is a change that is asked for at run time. It survives JSON.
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
	// Accepted says that its caller has already been told of success, as by
	// sidereal.schedule in SQL. It follows a rename, and a refusal is recorded.
	Accepted bool `json:"accepted,omitempty"`
	// Backfill identifies the plan that a DoBackfill belongs to. PreviousBackfill is the job's LastBackfill
	// when that plan was made. The command is refused as Stale if another plan has been queued since.
	Backfill         string `json:"backfill,omitempty"`
	PreviousBackfill string `json:"previous_backfill,omitempty"`
}

// Reply is what a Command did.
type Reply struct {
	// Refusal is nil unless the command was refused, and so did nothing.
	Refusal *Refusal `json:"refusal,omitempty"`
	// Changed is false if there was nothing to do.
	Changed bool `json:"changed,omitempty"`
	// Moved says that DoTrigger moved a timer, and did not make one.
	Moved bool `json:"moved,omitempty"`
	// Runs are those that it queued, found by their key, or cancelled.
	Runs []event.RunID `json:"runs,omitempty"`
	// Names are the jobs, or the JOB:TRIGGERs, that it matched.
	Names []string `json:"names,omitempty"`
}

// RefusalKind is the kind of a Refusal.
type RefusalKind string

// The faults.
const (
	NotFound RefusalKind = "not-found"
	Invalid  RefusalKind = "invalid"
	// Conflict is a change to what the file owns, or to something that has ended.
	Conflict RefusalKind = "conflict"
)

// Refusal is why a command or query was refused, with its remedy.
type Refusal struct {
	Kind    RefusalKind `json:"fault"`
	Message string      `json:"message"`
	// UnknownJob is the job key that was not found, if that is the cause. Callers use it to suggest a spelling.
	UnknownJob string `json:"unknown_job,omitempty"`
	// Stale means that the command was planned from outdated information, and that the caller should plan again.
	Stale bool `json:"stale,omitempty"`
}

func (r *Refusal) Error() string { return r.Message }

func Refuse(fault RefusalKind, format string, args ...any) error {
	return &Refusal{Kind: fault, Message: fmt.Sprintf(format, args...)}
}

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

// UnknownTrigger is the refusal for a label that is not among a job's labels.
func UnknownTrigger(job, label string, labels []string) error {
	if len(labels) == 0 {
		return Refuse(NotFound, "%s has no trigger %q, nor any other", job, label)
	}
	return Refuse(NotFound, "%s has no trigger %q; its triggers are %s", job, label, ListLabels(labels))
}
