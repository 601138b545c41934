package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// A run is stuck once it has blocked its job's scheduled times for minStuckTime, and for stuckFactor times the job's
	// longest recent success.
	minStuckTime = 10 * time.Minute
	stuckFactor  = 3
	// recentSuccessPeriod is how long before a job's latest success the other successes count as recent. It covers a
	// job that takes longer once a week.
	recentSuccessPeriod = 14 * 24 * time.Hour
	maxLongSuccesses    = 4
)

// noteBlocked is called when a trigger cannot start a run. queued means that its due time is waiting in a queue.
// If a run of the job or partition j is in the way, noteBlocked starts the timer after which that run is stuck.
func (h *healthTracker) noteBlocked(j *job, t *trigger, queued bool) {
	// A trigger can wait for a run in a partition that has been removed.
	if !j.active() || j.health().Blocking.Run != 0 && !j.health().Blocking.Since.After(h.Now) {
		return
	}
	r := j.oldestBlockingRun()
	if r == nil {
		return
	}
	since := h.Now
	if queued && !t.DueAt().After(r.beganAt()) {
		// A time that was due before the run began is only waiting for its turn. Count from the trigger's next time.
		since = t.NextDueWhileWaiting()
	}
	if !since.IsZero() && (j.health().Blocking.Run == 0 || since.Before(j.health().Blocking.Since)) {
		j.editHealth().Blocking = model.BlockingRun{Run: r.record.ID, Since: since}
		h.saveJob(j)
		h.armStuckTimer(j)
	}
}

func (j *job) oldestBlockingRun() (oldest *run) {
	for _, r := range j.runs {
		// If overlap is allowed, a run is in the way only while it occupies a slot of the full pool.
		inTheWay := r.assigned() || j.def.Overlap != config.OverlapAllow
		if inTheWay && (oldest == nil || r.record.ID < oldest.record.ID) {
			oldest = r
		}
	}
	return oldest
}

// beganAt returns when the run's first attempt started, or when the run was assigned if it has not started.
func (r *run) beganAt() time.Time { return cmp.Or(r.record.StartedAt, r.assignedAt) }

// clearBlocking notes that no run blocks the job's scheduled times.
func (s *step) clearBlocking(j *job) {
	if j.health().Blocking.Run == 0 {
		return
	}
	j.editHealth().Blocking = model.BlockingRun{}
	s.saveJob(j)
	if j.health().stuckTimer != nil {
		j.health().stuckTimer.stopWaiting()
	}
}

// restartBlocking is like clearBlocking, but keeps a run that is already stuck, so that job.stuck is raised only once.
func (s *step) restartBlocking(j *job) {
	if !j.health().Blocking.Stuck {
		s.clearBlocking(j)
	}
}

func (h *healthTracker) armStuckTimer(j *job) {
	if j.health().Blocking.Run == 0 || j.health().Blocking.Stuck {
		return
	}
	if j.health().stuckTimer == nil {
		j.editHealth().stuckTimer = &waiter{}
		j.health().stuckTimer.init(forStuckRun, j, int64(j.Digest>>1))
	}
	limit := minStuckTime
	if len(j.health().LongSuccesses) > 0 {
		limit = max(limit, stuckFactor*j.health().LongSuccesses[0].Took)
	}
	h.timers.sleepUntil(j.health().stuckTimer, j.health().Blocking.Since.Add(limit))
}

// markStuck raises job.stuck for the run that blocks the job. It does not if the job would start no run anyway.
func (h *healthTracker) markStuck(j *job, r *run) {
	if r == nil || !j.active() || h.Ledger.Standby || !j.hasTimesToRun() {
		h.clearBlocking(j)
		return
	}
	j.editHealth().Blocking.Stuck = true
	h.saveJob(j)
	e := h.emitAttempt(event.JobStuck, r)
	e.Took = max(h.Now.Sub(cmp.Or(r.beganAt(), j.health().Blocking.Since)), 0)
	e.Note = fmt.Sprintf("%s is stuck: its run for %s has not ended, and has blocked its later scheduled times since %s",
		j.Key, event.FormatTime(r.record.ScheduledAt), event.FormatTime(j.health().Blocking.Since.Truncate(time.Second)))
	h.openAlert(j, r.healthEntry(), e)
}

// hasTimesToRun reports whether the job or partition would start a run for a scheduled time if it were free.
func (j *job) hasTimesToRun() bool {
	if j.Paused {
		return false
	}
	if j.partition != nil && !j.def.FansOut() {
		j = j.partition.parent
	}
	return !nextFire(j).IsZero() || j.hasTriggerBlockedByItsRun() || j.rowsOrEmpty().allTriggers.Scheduled > 0
}

// recordDuration adds a success to JobRecord.LongSuccesses, and removes those that are no longer recent.
func (h *healthTracker) recordDuration(r *run) {
	j := r.job
	latest := model.LongSuccess{At: r.record.FinishedAt}
	if !r.record.StartedAt.IsZero() {
		latest.Took = latest.At.Sub(r.record.StartedAt)
	}
	isLong := stuckFactor*latest.Took > minStuckTime
	if !isLong && j.health().LongSuccesses == nil {
		return
	}
	var kept []model.LongSuccess
	for _, earlier := range j.health().LongSuccesses {
		if earlier.Took > latest.Took && latest.At.Sub(earlier.At) <= recentSuccessPeriod {
			kept = append(kept, earlier)
		}
	}
	if isLong {
		kept = append(kept[:min(len(kept), maxLongSuccesses-1)], latest)
	}
	j.editHealth().LongSuccesses = slices.Clip(kept)
	h.armStuckTimer(j)
}
