package core

import (
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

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

// Fault is the kind of a Refusal.
type Fault string

// The faults.
const (
	NotFound Fault = "not-found"
	Invalid  Fault = "invalid"
	// Conflict is a change to what the file owns, or to something that has ended.
	Conflict Fault = "conflict"
)

// Refusal is why a command or query was refused, with its remedy.
type Refusal struct {
	Fault   Fault  `json:"fault"`
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return r.Message }

func refuse(fault Fault, format string, args ...any) error {
	return &Refusal{fault, fmt.Sprintf(format, args...)}
}

func refusalOf(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok || err == nil {
		return refusal
	}
	return &Refusal{Invalid, err.Error()}
}

func (s *State) obey(commands []Command, known *knownRequests) {
	for _, c := range commands {
		if c.Accepted {
			c.Job = s.currentKey(c.Job)
		}
		reply, err := s.do(&c, known)
		if err != nil {
			reply = Reply{Refusal: refusalOf(err)}
			s.recordRefused(&c, reply.Refusal)
		}
		s.out.Replies = append(s.out.Replies, reply)
	}
}

func (s *State) do(c *Command, known *knownRequests) (Reply, error) {
	switch c.Verb {
	case DoStandby, DoStart:
		return Reply{Changed: s.standBy(c.Verb == DoStandby, c.Note)}, nil
	case DoPause, DoResume:
		return s.pauseMatching(c)
	case DoCancel:
		return s.cancelAsked(c, known)
	case DoAddJob:
		return s.addJob(c.NewJob)
	case DoRemoveJob:
		return s.removeAddedJob(c.Job)
	case DoRemoveTrigger:
		return s.removeAddedTrigger(c.Job, c.Trigger)
	case DoRemoveOrphans:
		return s.removeOrphanedTriggers(c.Job)
	}
	j, err := s.liveJob(c.Job)
	if err != nil {
		return Reply{}, err
	}
	switch c.Verb {
	case DoTrigger:
		return s.triggerByHand(j, c, known)
	case DoBackfill:
		return s.backfill(j, c)
	case DoFiles:
		return s.sawFiles(j, c)
	case DoRecordAlert:
		return s.recordAlert(j, c, known)
	case DoAddTrigger:
		return s.addTrigger(j, c.NewTrigger)
	case DoResetState:
		changed := j.data != nil
		s.setData(j, nil)
		return Reply{Changed: changed}, nil
	}
	return Reply{}, refuse(Invalid, "unknown command %q", c.Verb)
}

// liveJob returns a job that is in force.
func (s *State) liveJob(key string) (*job, error) {
	if j := s.jobs[key]; j != nil && j.def != nil {
		return j, nil
	}
	if current := s.currentKey(key); current != key {
		return nil, refuse(NotFound, "the job %q was renamed to %q", key, current)
	}
	if near, ok := data.Nearest(key, s.sortedKeys()); ok && s.jobs[near].def != nil {
		return nil, refuse(NotFound, "no job named %q; did you mean %q?", key, near)
	}
	return nil, refuse(NotFound, "no job named %q; `sidereal jobs` lists them", key)
}
