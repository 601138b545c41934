package model

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Alert is the event that reports that the store is down, with the result of its delivery to one listener.
type Alert struct {
	Event event.Event `json:"event"`
	// Attempt is the number of the attempt that delivered the event. If the event was not delivered, Attempt and the
	// fields below are zero.
	Attempt    int       `json:"attempt,omitempty"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	Output     []byte    `json:"output,omitempty"`
}

// Verb is what a Command does.
type Verb string

// The verbs. Each comment names the fields of Command that the verb reads.
const (
	// DoTrigger queues a run of Job with Inputs. The run is due at Command.At, or now if that is zero. If Trigger is
	// set, the run gets that trigger's data. If Key is in use by a queued request, that request is replaced. If Key is
	// in use by a run that has started, nothing happens.
	DoTrigger Verb = "trigger"
	// DoBackfill queues a run of Job's Trigger for the past scheduled time At.
	DoBackfill Verb = "backfill"
	// DoRerun queues a run of Job that repeats Work, with the label Trigger and the scheduled time At. If Key is in use,
	// nothing happens.
	DoRerun Verb = "rerun"
	// DoCancel cancels Run, or Job's request with Key. If neither is set, it cancels all of Job's unfinished runs.
	DoCancel Verb = "cancel"
	// DoPause and DoResume apply to the jobs that match the glob in Job. If Trigger is set, they apply only to the
	// matching triggers of those jobs. DoPause also reads For and Reason.
	DoPause  Verb = "pause"
	DoResume Verb = "resume"
	// DoStandby keeps everything but listeners from starting, until DoStart or for the duration For. Reason is the
	// operator's reason, and Note is text for the log.
	DoStandby Verb = "standby"
	DoStart   Verb = "start"
	// DoEndUntimedStandby is like DoStart, but lets a timed standby continue.
	DoEndUntimedStandby Verb = "end-untimed-standby"
	// DoAddTrigger adds NewTrigger to Job. It replaces an added trigger with the same name.
	DoAddTrigger Verb = "add-trigger"
	// DoRemoveTrigger removes Job's added Trigger. If a run sends the command, it can also stop a trigger that the
	// file defines.
	DoRemoveTrigger Verb = "remove-trigger"
	// DoEditTriggers applies all of Edits, or none. Each is a DoAddTrigger or a DoRemoveTrigger. Removing a trigger
	// that does not exist does nothing.
	DoEditTriggers Verb = "edit-triggers"
	// DoAddJob adds NewJob, and replaces an added job with the same key. It also applies Edits, which add triggers to
	// that job. DoRemoveJob removes the added Job.
	DoAddJob    Verb = "add-job"
	DoRemoveJob Verb = "remove-job"
	// DoRemoveOrphans removes Job's added triggers that cannot run. It also removes Job itself, if that is an added
	// job that the config no longer allows.
	DoRemoveOrphans Verb = "remove-orphans"
	// DoResetState empties Job's state.
	DoResetState Verb = "reset-state"
	// DoReportFiles records that Job's watch Trigger has seen Files. It queues a run for each file that has a Stamp.
	DoReportFiles Verb = "files"
	// DoRecordAlert records the run that delivered Alert to the listener Job. If the alert was not delivered, it
	// queues a run instead. If Key is in use, nothing happens.
	DoRecordAlert Verb = "record-alert"
	// DoCheckpoint saves State as the state of the job or partition whose run has Ticket. DoReportProgress saves
	// Progress in the record of that run. Both are refused if the ticket is outdated. Their replies never have Changed,
	// so they are not in the audit log.
	DoCheckpoint     Verb = "checkpoint"
	DoReportProgress Verb = "progress"
	// DoRecordReload and DoRecordStop only add an entry to the audit log. The caller's node carries out the action.
	DoRecordReload Verb = "reload"
	DoRecordStop   Verb = "stop"
)

// Command is a change that is requested at run time.
type Command struct {
	Verb       Verb                `json:"verb"`
	Job        string              `json:"job,omitempty"`
	Trigger    string              `json:"trigger,omitempty"`
	Run        event.RunID         `json:"run,omitempty,string"`
	Key        string              `json:"key,omitempty"`
	At         time.Time           `json:"at,omitzero"`
	Inputs     input.Values        `json:"inputs,omitempty"`
	NewTrigger *config.TriggerSpec `json:"new_trigger,omitempty"`
	NewJob     *config.JobSpec     `json:"new_job,omitempty"`
	Files      []SeenFile          `json:"files,omitempty"`
	Note       string              `json:"note,omitempty"`
	Alert      *Alert              `json:"alert,omitempty"`
	Edits      []Command           `json:"edits,omitempty"`

	// CompiledTrigger is the result of Config.CompileTrigger for NewTrigger, or nil. It saves the scheduling loop from
	// compiling NewTrigger, unless the config has changed meanwhile. It is not sent to other nodes.
	CompiledTrigger *config.Trigger `json:"-"`

	// Partition limits a DoTrigger, DoBackfill, DoRerun, DoCancel, DoPause, DoResume or DoResetState to one partition.
	// Without it, DoTrigger and DoBackfill queue a run for each partition of a job that fans out, and DoCancel cancels
	// the runs of all partitions that are in memory. In such a job, a Key is stored as FanOutKey returns it.
	Partition string `json:"partition,omitempty"`
	// Glob is set on a DoPause or DoResume for one paged trigger that a glob has selected. It is the selection, as in
	// Pause.Glob. A glob in Trigger does not select paged triggers.
	Glob string `json:"glob,omitempty"`

	// Ticket identifies the attempt that sends a DoCheckpoint or a DoReportProgress.
	Ticket   *Ticket         `json:"ticket,omitempty"`
	State    json.RawMessage `json:"state,omitempty"`
	Progress *Progress       `json:"progress,omitempty"`

	// Actor says who sent the command, for the audit log. It is empty for the scheduler's own commands.
	Actor string `json:"actor,omitempty"`
	// Accepted means that the caller has already been told that the command succeeded, as happens with the SQL
	// function sidereal.schedule. If the job was renamed, the command applies to the new key. If the command is
	// refused, it is recorded as a failed run, or as a TriggerOutcome.
	Accepted bool `json:"accepted,omitempty"`
	// WaitIfPaused makes a DoTrigger wait for the end of its job's pause, even if it has no At.
	WaitIfPaused bool `json:"wait_if_paused,omitempty"`
	// Work has a Rerun, and the inputs, event or file of the record that is repeated.
	Work *Detail `json:"work,omitempty"`
	// Backfill is an id shared by all commands of one backfill or rerun. PreviousBackfill is the job's LastBackfill at
	// the time when the commands were planned. They are refused as Stale if another backfill or rerun has been queued
	// since.
	Backfill         string `json:"backfill,omitempty"`
	PreviousBackfill string `json:"previous_backfill,omitempty"`
	// Paged lets a DoPause or DoResume stop after a page of matches, so that it does not delay other jobs.
	// The caller then repeats the command, with After set to the reply's ContinueAfter.
	Paged bool   `json:"paged,omitempty"`
	After string `json:"after,omitempty"`
	// For is how long a pause or standby lasts, or 0 for no limit. Reason is the operator's explanation.
	For    time.Duration `json:"for,omitempty"`
	Reason string        `json:"reason,omitempty"`
}

// fanOutKeySeparator is long, so that a caller's own key does not look like the result of FanOutKey.
const fanOutKeySeparator = "::partition="

// FanOutKey returns the key under which one partition's request is stored, when a request with the given key fans out.
func FanOutKey(key, partition string) string {
	if key == "" || partition == "" {
		return key
	}
	return key + fanOutKeySeparator + partition
}

// CallerKey returns the request's key as its caller gave it. Show users this instead of Key.
func (r *Run) CallerKey() string {
	if r.Key == "" || r.Partition == "" {
		return r.Key
	}
	return strings.TrimSuffix(r.Key, fanOutKeySeparator+r.Partition)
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
	// ContinueAfter is set if a paged command has more to do.
	ContinueAfter string `json:"continue_after,omitempty"`
	// StillPaused are the Names that a DoResume has left paused.
	StillPaused []string `json:"still_paused,omitempty"`
	// Put and Removed count the triggers that a DoEditTriggers has changed.
	Put     int `json:"put,omitempty"`
	Removed int `json:"removed,omitempty"`
	// Until is the end of the pause or standby that the command asked for, if it has For.
	Until time.Time `json:"until,omitzero"`
}

// RefusalKind classifies a Refusal.
type RefusalKind string

// The kinds of refusal.
const (
	NotFound RefusalKind = "not-found"
	Invalid  RefusalKind = "invalid"
	// Conflict is a change that the current state does not allow, such as removing a job that is in the file.
	Conflict RefusalKind = "conflict"
	// Forbidden is a request for a job outside the caller's Scope.
	Forbidden RefusalKind = "forbidden"
)

// Refusal says why a command or query was refused, and what to do about it.
type Refusal struct {
	Kind    RefusalKind `json:"fault"`
	Message string      `json:"message"`
	// UnknownJob is the job key that was not found, if that is the cause. Callers use it to suggest a spelling.
	UnknownJob string `json:"unknown_job,omitempty"`
	// Stale means that the command was planned from outdated information, and that the caller should plan again.
	Stale bool `json:"stale,omitempty"`
	// Edit is the index in Command.Edits of the edit that was refused.
	Edit int `json:"edit,omitempty"`
}

// NoEdit is the Edit of a Refusal of a DoAddJob, if the job itself was refused.
const NoEdit = -1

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

// UnknownTrigger returns the refusal for a trigger label that the job does not have. The message lists the valid
// labels.
func UnknownTrigger(job, label string, labels []string) error {
	if len(labels) == 0 {
		return Refuse(NotFound, "%s has no trigger %q; it has no triggers at all", job, label)
	}
	return Refuse(NotFound, "%s has no trigger %q; its triggers are %s", job, label, ListLabels(labels))
}

// NoPastTimes returns the refusal for a backfill of a trigger that has `from: finish`.
func NoPastTimes(job, label string) error {
	return Refuse(Invalid, "the trigger %q of %s counts from the end of each run, so it has no fixed times to backfill; "+
		"repeat a recorded time with `sidereal rerun`, or run the job now with `sidereal trigger`", label, job)
}
