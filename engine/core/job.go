package core

import (
	"encoding/json"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// job is a stored JobRecord together with the job's in-memory data. A removed job is kept until its history is pruned.
type job struct {
	model.JobRecord
	// def is the job's definition. It is nil while the job is removed.
	def *config.Job
	// compileError is set if the job was added at run time and the active config does not allow it. It gives the reason.
	compileError string
	userState    json.RawMessage
	pool         *pool
	// formerKeys are the keys that the job had before it was renamed. A key is listed until the sweeper deletes it.
	formerKeys []string

	// partition is nil unless this is a partition of another job. rows is nil unless the job has had partitions or
	// paged triggers.
	partition *partition
	rows      *jobRows

	triggers triggerSet
	// pausedTriggers is the set of labels in JobRecord.PausedTriggers. pauses has JobRecord.Pauses, and is nil until it
	// is first needed. If pausesChanged is set, both lists are rebuilt at the end of the step.
	pausedTriggers map[string]bool
	pauses         *pauseDetails
	pausesChanged  bool

	// The small fields are adjacent, to avoid padding.
	changeMarks
	forgotten bool
	// ownsAlerts and undeliveredAlerts are this job's current contribution to the repeater's indexes and counter.
	ownsAlerts        bool
	undeliveredAlerts int

	// labels caches triggerLabels.
	labels []string

	// runs are the unfinished runs, and assignedRuns counts those that are assigned to a node.
	runs         []*run
	assignedRuns int
	// requests, deadline, stuckTimer, blocked and turns are nil until they are first needed.
	requests             *requestQueue
	deadline, stuckTimer *waiter
	blocked              *blockedWaiters
	turns                *turnQueue

	// indexed is this job's current contribution to the jobTable's counters.
	indexed jobCounts
	// failure is the job's entry in jobTable.failures. It is nil unless the job is failing.
	failure *handle[*job]
}

// blockedWaiters holds the waiters that are due but must wait for a run of their own job to end.
type blockedWaiters struct {
	triggers heap[*waiter]
	// others are retries and the job's first request.
	others heap[*waiter]
	// placeholder keeps a place in the job's turnQueue for the blocked triggers. Its kind is forBlockedTriggers.
	placeholder waiter
}

// blockedQueueFor returns the queue in which w waits for the job's runs.
func (j *job) blockedQueueFor(w *waiter) *heap[*waiter] {
	if j.blocked == nil {
		j.blocked = &blockedWaiters{}
		j.blocked.placeholder.init(forBlockedTriggers, j, w.tieBreak)
	}
	if w.kind == forTrigger {
		return &j.blocked.triggers
	}
	return &j.blocked.others
}

// active reports whether the job has a definition, from the file or added at run time.
func (j *job) active() bool { return j.def != nil }

// added reports whether the job was added at run time and has not been deleted.
func (j *job) added() bool { return j.Added != nil && !j.Deleted }

// disabled reports whether the job was added at run time and the active config does not allow it.
func (j *job) disabled() bool { return j.added() && !j.active() }

// triggerLabels lists the job's active triggers of every kind. The caller must not modify the list.
func (j *job) triggerLabels() []string {
	if j.labels != nil {
		return j.labels
	}
	for t := range j.listedTriggers() {
		if !t.Removed() {
			j.labels = append(j.labels, t.Label())
		}
	}
	for _, t := range j.def.RequestTriggers() {
		j.labels = append(j.labels, t.Label)
	}
	return j.labels
}

// requestTrigger returns the job's after or watch trigger with that label, or nil.
func (j *job) requestTrigger(label string) *config.RequestTrigger {
	triggers := j.def.RequestTriggers()
	i := slices.IndexFunc(triggers, func(t *config.RequestTrigger) bool { return t.Label == label })
	if i < 0 {
		return nil
	}
	return triggers[i]
}

// allTriggersPaused reports whether an active job that is not paused itself has a paused trigger, and no other trigger
// that can start a run.
func (j *job) allTriggersPaused() bool {
	rows := j.rowsOrEmpty()
	scheduled := rows.allTriggers.Scheduled + int64(j.triggers.byActivity[activityScheduled])
	paused := rows.allTriggers.Paused + int64(j.triggers.byActivity[activityPaused])
	if p := rows.representative; p != nil {
		scheduled += int64(p.triggers.byActivity[activityScheduled])
		paused += int64(p.triggers.byActivity[activityPaused])
	}
	if j.Paused || !j.hasPausedTrigger() || scheduled > 0 {
		return false
	}
	others := j.def.RequestTriggers()
	if slices.ContainsFunc(others, func(t *config.RequestTrigger) bool { return !j.pausedTriggers[t.Label] }) {
		return false
	}
	return len(others) > 0 || paused > 0
}

func (j *job) hasPausedTrigger() bool {
	return len(j.pausedTriggers) > 0 || j.rowsOrEmpty().allTriggers.Paused > 0
}

// hasOrphans reports whether the job has orphaned work: something that was accepted at run time and cannot run with the
// active config. That can be an added trigger, a queued request, or the added job itself.
func (j *job) hasOrphans() bool {
	return j.RenamedTo == "" && (j.orphanedTriggers() > 0 || j.orphanedRequests() > 0 || j.disabled())
}

func (j *job) orphanedRequests() int64 {
	if j.active() {
		return 0
	}
	return j.Queued + j.rowsOrEmpty().allPartitions.Queued
}

func (j *job) orphanedTriggers() int {
	paged := j.rowsOrEmpty().allTriggers
	switch {
	case j.Deleted:
		return int(j.triggers.orphans) // Its paged triggers are being deleted.
	case j.active():
		return int(j.triggers.orphans) + int(paged.Orphaned)
	}
	return int(j.triggers.orphans) + int(paged.Orphaned+paged.Scheduled+paged.Paused)
}

// orphans describes the job's orphaned work. Call it only if hasOrphans is true.
func (j *job) orphans() model.Orphans {
	orphans := model.Orphans{Job: j.Key, Requests: j.orphanedRequests(), Triggers: j.orphanedTriggers()}
	if !j.active() {
		orphans.Error = j.inactiveCause()
		return orphans
	}
	orphans.Error = j.rowsOrEmpty().OrphanCause
	for t := range j.triggers.all() {
		if t.orphaned() && t.compileError != "" {
			orphans.Error = t.compileError
			break
		}
	}
	return orphans
}

func (j *job) inactiveCause() string {
	if j.disabled() {
		return j.compileError
	}
	return "the job was removed"
}
