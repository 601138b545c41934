package core

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// A scheduler may have 100,000 jobs in memory, and most fields of model.JobRecord are zero for most of them. So a job
// holds only the common fields directly. The others are in a jobHealth and a jobExtra, which are allocated when one of
// their fields is first set. Exported fields are those of model.JobRecord, which describes them.

// jobHealth holds the fields of a job that has had a failure, a deadline, a long run or a blocked waiter.
type jobHealth struct {
	ExpectedSince time.Time
	TriggerHealth []model.TriggerHealth
	Alerts        []model.OpenAlert
	Blocking      model.BlockingRun
	LongSuccesses []model.LongSuccess
	// failedScheduledAt and failedInputsDigest are the fields of JobRecord.Last that only a failure has.
	failedScheduledAt  time.Time
	failedInputsDigest string

	// deadline, stuckTimer and blocked are nil until they are first needed.
	deadline, stuckTimer *waiter
	blocked              *blockedWaiters
	// failure is the job's entry in jobTable.failures. It is nil unless the job is failing.
	failure *handle[*job]
	// ownsAlerts and undeliveredAlerts are this job's current contribution to the repeater's indexes and counter.
	ownsAlerts        bool
	undeliveredAlerts int
}

// jobExtra holds the other fields that are zero for most jobs.
type jobExtra struct {
	InputNames, NeedsTrigger            []string
	InputTypes                          map[string][]string
	RemovedAt, ForgottenUntil, ListedAt time.Time
	RenamedTo                           string
	PausedTriggers                      []string
	Pauses                              []model.Pause
	Dropped                             model.Gap
	StateVersion                        int64
	LastBackfill                        string
	FailedDeliveries                    model.FailedDeliveries
	Joins                               []model.JoinRecord
	Rows                                *model.JobRows
	Activity                            *model.PartitionActivity
	Paging                              *model.Paging

	// compileError is set if the job was added at run time and the active config does not allow it. It gives the reason.
	compileError string
	userState    json.RawMessage
	// formerKeys are the keys that the job had before it was renamed. A key is listed until the sweeper deletes it.
	formerKeys []string
	// pausedTriggers is the set of labels in PausedTriggers. pauses has Pauses, and is nil until it is first needed.
	pausedTriggers map[string]bool
	pauses         *pauseDetails
	// labels caches triggerLabels.
	labels []string
	// indexedOrphans is this job's current contribution to the jobTable's counts of orphaned work.
	indexedOrphans orphanCounts
}

// noHealth and noExtra are never modified.
var (
	noHealth jobHealth
	noExtra  jobExtra
)

// health returns the job's health fields for reading.
func (j *job) health() *jobHealth {
	if j.healthFields == nil {
		return &noHealth
	}
	return j.healthFields
}

// editHealth returns the job's health fields for writing.
func (j *job) editHealth() *jobHealth {
	if j.healthFields == nil {
		j.healthFields = &jobHealth{}
	}
	return j.healthFields
}

// extra returns the job's extra fields for reading.
func (j *job) extra() *jobExtra {
	if j.extraFields == nil {
		return &noExtra
	}
	return j.extraFields
}

// editExtra returns the job's extra fields for writing.
func (j *job) editExtra() *jobExtra {
	if j.extraFields == nil {
		j.extraFields = &jobExtra{}
	}
	return j.extraFields
}

// lastRun holds the fields of JobRecord.Last that every outcome has.
type lastRun struct {
	Run    event.RunID
	Status model.Status
	At     time.Time
}

// lastOutcome returns JobRecord.Last.
func (j *job) lastOutcome() model.Outcome {
	health := j.health()
	return model.Outcome{
		Run: j.last.Run, Status: j.last.Status, At: j.last.At, ScheduledAt: health.failedScheduledAt, InputsDigest: health.failedInputsDigest,
	}
}

func (j *job) setLastOutcome(outcome model.Outcome) {
	j.last = lastRun{Run: outcome.Run, Status: outcome.Status, At: outcome.At}
	if j.healthFields != nil || !outcome.ScheduledAt.IsZero() || outcome.InputsDigest != "" {
		health := j.editHealth()
		health.failedScheduledAt = outcome.ScheduledAt
		health.failedInputsDigest = outcome.InputsDigest
	}
}

// record returns the job's stored form, which shares its lists.
func (j *job) record() (r model.JobRecord) {
	j.fillRecord(&r)
	return r
}

// fillRecord is like record, but writes to r, which must be zero.
func (j *job) fillRecord(r *model.JobRecord) {
	r.Key = j.Key
	r.Digest = j.Digest
	r.Added = j.Added
	r.Queued = j.Queued
	r.Last = j.lastOutcome()
	r.LastSuccess = j.LastSuccess
	r.SucceededAt = j.SucceededAt
	r.Deleted = j.Deleted
	r.IsListener = j.IsListener
	r.OnlyWatches = j.OnlyWatches
	r.Moving = j.Moving
	r.Paused = j.Paused
	r.PausedByHand = j.PausedByHand
	r.Failing = j.Failing
	r.Overdue = j.Overdue
	if health := j.healthFields; health != nil {
		r.ExpectedSince = health.ExpectedSince
		r.TriggerHealth = health.TriggerHealth
		r.Alerts = health.Alerts
		r.Blocking = health.Blocking
		r.LongSuccesses = health.LongSuccesses
	}
	if extra := j.extraFields; extra != nil {
		r.InputNames = extra.InputNames
		r.InputTypes = extra.InputTypes
		r.NeedsTrigger = extra.NeedsTrigger
		r.RemovedAt = extra.RemovedAt
		r.ForgottenUntil = extra.ForgottenUntil
		r.ListedAt = extra.ListedAt
		r.RenamedTo = extra.RenamedTo
		r.PausedTriggers = extra.PausedTriggers
		r.Pauses = extra.Pauses
		r.Dropped = extra.Dropped
		r.StateVersion = extra.StateVersion
		r.LastBackfill = extra.LastBackfill
		r.FailedDeliveries = extra.FailedDeliveries
		r.Joins = extra.Joins
		r.Rows = extra.Rows
		r.Activity = extra.Activity
		r.Paging = extra.Paging
	}
}

// setRecord replaces all the job's stored fields, and leaves the others unchanged.
func (j *job) setRecord(r *model.JobRecord) {
	j.Key = r.Key
	j.Digest = r.Digest
	j.Added = r.Added
	j.Queued = r.Queued
	j.setLastOutcome(r.Last)
	j.LastSuccess = r.LastSuccess
	j.SucceededAt = r.SucceededAt
	j.Deleted = r.Deleted
	j.IsListener = r.IsListener
	j.OnlyWatches = r.OnlyWatches
	j.Moving = r.Moving
	j.Paused = r.Paused
	j.PausedByHand = r.PausedByHand
	j.Failing = r.Failing
	j.Overdue = r.Overdue

	health := *j.health()
	health.ExpectedSince = r.ExpectedSince
	health.TriggerHealth = r.TriggerHealth
	health.Alerts = r.Alerts
	health.Blocking = r.Blocking
	health.LongSuccesses = r.LongSuccesses
	if j.healthFields != nil || !reflect.ValueOf(&health).Elem().IsZero() {
		*j.editHealth() = health
	}

	extra := *j.extra()
	extra.InputNames = r.InputNames
	extra.InputTypes = r.InputTypes
	extra.NeedsTrigger = r.NeedsTrigger
	extra.RemovedAt = r.RemovedAt
	extra.ForgottenUntil = r.ForgottenUntil
	extra.ListedAt = r.ListedAt
	extra.RenamedTo = r.RenamedTo
	extra.PausedTriggers = r.PausedTriggers
	extra.Pauses = r.Pauses
	extra.Dropped = r.Dropped
	extra.StateVersion = r.StateVersion
	extra.LastBackfill = r.LastBackfill
	extra.FailedDeliveries = r.FailedDeliveries
	extra.Joins = r.Joins
	extra.Rows = r.Rows
	extra.Activity = r.Activity
	extra.Paging = r.Paging
	if j.extraFields != nil || !reflect.ValueOf(&extra).Elem().IsZero() {
		*j.editExtra() = extra
	}
}
