package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// job is a stored JobRecord together with the job's in-memory data. A removed job is kept until its history is pruned.
// The fields that most jobs do not use are in jobrecord.go.
type job struct {
	// Exported fields are those of model.JobRecord, which describes them.
	Key                      string
	Digest                   uint64
	Added                    *config.JobSpec
	Queued                   int64
	LastSuccess, SucceededAt time.Time
	last                     lastRun

	// The small fields are adjacent, to avoid padding.
	Deleted, IsListener, OnlyWatches, Moving bool
	Paused, PausedByHand, Failing, Overdue   bool
	changeMarks
	forgotten bool
	// pausesChanged means that PausedTriggers and Pauses must be rebuilt at the end of the step.
	pausesChanged bool
	// assignedRuns counts the runs that are assigned to a node.
	assignedRuns int32

	// def is the job's definition. It is nil while the job is removed.
	def  *config.Job
	pool *pool
	// partition is nil unless this is a partition of another job. rows is nil unless the job has had partitions or
	// paged triggers.
	partition *partition
	rows      *jobRows

	triggers triggerSet
	// runs are the unfinished runs.
	runs []*run
	// These are nil until they are first needed.
	requests     *requestQueue
	turns        *turnQueue
	healthFields *jobHealth
	extraFields  *jobExtra

	// indexed is this job's current contribution to the jobTable's counters.
	indexed jobCounts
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
	health := j.editHealth()
	if health.blocked == nil {
		health.blocked = &blockedWaiters{}
		health.blocked.placeholder.init(forBlockedTriggers, j, w.tieBreak)
	}
	if w.kind == forTrigger {
		return &health.blocked.triggers
	}
	return &health.blocked.others
}

// active reports whether the job has a definition, from the file or added at run time.
func (j *job) active() bool { return j.def != nil }

// removed reports whether the job is recorded as removed. A job that was just loaded is not active, but may not be removed.
func (j *job) removed() bool { return !j.extra().RemovedAt.IsZero() }

// added reports whether the job was added at run time and has not been deleted.
func (j *job) added() bool { return j.Added != nil && !j.Deleted }

// disabled reports whether the job was added at run time and the active config does not allow it.
func (j *job) disabled() bool { return j.added() && !j.active() }

// triggerLabels lists the job's active triggers of every kind. The caller must not modify the list.
func (j *job) triggerLabels() []string {
	extra := j.editExtra()
	if extra.labels != nil {
		return extra.labels
	}
	for t := range j.listedTriggers() {
		if !t.Removed() {
			extra.labels = append(extra.labels, t.Label())
		}
	}
	for _, t := range j.def.RequestTriggers() {
		extra.labels = append(extra.labels, t.Label)
	}
	return extra.labels
}

// forgetLabels clears the cache of triggerLabels.
func (j *job) forgetLabels() {
	if j.extraFields != nil {
		j.extraFields.labels = nil
	}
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
	if slices.ContainsFunc(others, func(t *config.RequestTrigger) bool { return !j.extra().pausedTriggers[t.Label] }) {
		return false
	}
	return len(others) > 0 || paused > 0
}

func (j *job) hasPausedTrigger() bool {
	return len(j.extra().pausedTriggers) > 0 || j.rowsOrEmpty().allTriggers.Paused > 0
}

// hasOrphans reports whether the job has orphaned work: something that was accepted at run time and cannot run with the
// active config. That can be an added trigger, a queued request, or the added job itself.
func (j *job) hasOrphans() bool {
	return j.extra().RenamedTo == "" && (j.orphanedTriggers() > 0 || j.orphanedRequests() > 0 || j.disabled())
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
		if t.orphaned() && t.Extra().CompileError != "" {
			orphans.Error = t.Extra().CompileError
			break
		}
	}
	return orphans
}

func (j *job) inactiveCause() string {
	if j.disabled() {
		return j.extra().compileError
	}
	return "the job was removed"
}
