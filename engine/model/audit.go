package model

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// AuditID identifies an entry of the audit log. Later entries have greater ids.
type AuditID int64

// AuditKind separates frequent entries from rare ones. Each kind has its own size limit, so that a flood of one
// kind does not displace the other. The values are stored.
type AuditKind int

// The kinds of audit entry.
const (
	// AuditAdministrative is an action such as a pause, or an edit of the config.
	AuditAdministrative AuditKind = iota
	// AuditRoutine is an action that applications take in large numbers, such as requesting a run.
	AuditRoutine

	// AuditKinds is the number of kinds.
	AuditKinds
)

// JobActorPrefix starts the actor of an entry if a job took the action. The job's key follows.
const JobActorPrefix = "job "

// AuditEntry records an action or a change to the config. It is committed together with what it records. It has no
// inputs, data or config values.
type AuditEntry struct {
	ID     AuditID   `json:"id,string"`
	Kind   AuditKind `json:"kind,omitempty"`
	Time   time.Time `json:"time"`
	Actor  string    `json:"actor"`
	Action string    `json:"action"`
	// Job is empty if the entry is about the whole scheduler. IsGlob means that Job is a glob instead of a key.
	Job       string `json:"job,omitempty"`
	IsGlob    bool   `json:"glob,omitempty"`
	Partition string `json:"partition,omitempty"`
	Trigger   string `json:"trigger,omitempty"`
	// Run is the first run that the action queued or cancelled.
	Run event.RunID `json:"run,omitempty,string"`
	// Count is the number of runs, jobs or triggers that the entry covers.
	Count  int64     `json:"count,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Keys are the names of the config keys that an edit changed. Never modify the slice in place.
	Keys []string `json:"keys,omitempty"`
}

// Size estimates the bytes that the entry takes in a store, including its index entries.
func (e *AuditEntry) Size() int64 {
	const overhead = 250
	size := overhead + len(e.Actor) + len(e.Action) + 3*len(e.Job) + len(e.Partition) + len(e.Trigger) + len(e.Reason)
	for _, key := range e.Keys {
		size += len(key) + len(`"",`)
	}
	return int64(size)
}
