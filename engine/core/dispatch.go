package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// minRecheckInterval limits how often a waiting or paused trigger records the times that
// it does not run. Without it, a frequent trigger would cost a commit at each of its times.
const minRecheckInterval = time.Second

// dispatcher moves waiters from their timers to their queues, and starts those that are admitted.
type dispatcher struct {
	*step
	tables
	health    *healthTracker
	listeners *listeners
	lifecycle *lifecycle
	// enqueuedTriggers have joined a queue during the current call of dispatch.
	enqueuedTriggers []*trigger
}

// dispatch handles the expired timers, and fills the free slots.
func (d *dispatcher) dispatch() {
	for w := d.timers.popExpired(d.Now); w != nil; w = d.timers.popExpired(d.Now) {
		switch {
		case w.kind == forDeadline:
			d.health.markOverdue(w.job)
		case w.kind == forBlockedTriggers:
			d.enqueuePlaceholder(w.job)
		case w.kind == forTrigger && w.trigger.Removed():
			w.job.triggers.update(w.trigger, w.trigger.EndGracePeriod)
		default:
			d.enqueue(w)
		}
	}
	for _, p := range d.pools.all {
		if !d.Ledger.Standby || p.name == config.ListenerPool {
			d.fillSlots(p)
		}
	}
	for _, t := range d.enqueuedTriggers {
		if t.waiter.queued.heap != nil {
			d.noteWaiting(t)
		}
	}
	d.enqueuedTriggers = reuse(d.enqueuedTriggers)
}

// enqueue puts a due waiter in the queue of whatever keeps it from starting.
func (d *dispatcher) enqueue(w *waiter) {
	j := w.job
	if w.kind == forRequest && d.requests.skipRestored(j.requests) {
		return
	}
	_, obstacle := d.admit(w, false)
	if obstacle == jobBusy && (!d.Ledger.Standby || j.IsListener) {
		if stillDue := d.applyOverlapPolicy(w); !stillDue {
			return
		}
		_, obstacle = d.admit(w, false)
	}
	switch obstacle {
	case jobSuspended:
		w.stopWaiting()
		return
	case triggerPaused:
		d.skipPaused(w.trigger)
		return
	case jobBusy:
		w.waitIn(j.blockedQueueFor(w))
	default:
		w.waitIn(&j.pool.waiting)
	}
	if w.kind == forTrigger {
		d.enqueuedTriggers = append(d.enqueuedTriggers, w.trigger)
	}
}

// fillSlots starts the pool's waiters in order, for as long as it has a free slot.
func (d *dispatcher) fillSlots(p *pool) {
	var notStarted []*waiter
	for p.waiting.len() > 0 && d.pools.hasFreeSlot(p) {
		w := p.waiting.pop()
		if w.kind == forBlockedTriggers {
			d.enqueueBlockedTriggers(w.job)
			continue
		}
		node, obstacle := d.admit(w, true)
		switch obstacle {
		case noObstacle:
			d.start(w, node)
		case noSlot, stepFull:
			notStarted = append(notStarted, w)
		default:
			d.enqueue(w)
		}
	}
	for _, w := range notStarted {
		w.waitIn(&p.waiting)
	}
}

func (d *dispatcher) start(w *waiter, node *model.Member) {
	switch w.kind {
	case forTrigger:
		d.fire(w.trigger, node)
	case forRetry:
		d.lifecycle.assign(w.run, node)
	default:
		d.startRequest(w.job.requests, node)
	}
}

// fire applies the rules for late times to an admitted trigger, and starts the time that they select, if any.
func (d *dispatcher) fire(t *trigger, node *model.Member) {
	t.SkipMisfired()
	if until, deferred := t.DeferForCalendar(); deferred {
		d.timers.sleepUntil(&t.waiter, until)
		return
	}
	following, selected := t.Select()
	switch {
	case !selected:
	case t.job.triggers.alreadyRan(t):
		t.Skip(t.Next, event.ReasonRemoved)
		t.LateSince = time.Time{}
	default:
		d.lifecycle.startScheduled(t, following, node)
	}
	d.reschedule(t)
}

func (d *dispatcher) startRequest(q *requestQueue, node *model.Member) {
	if !d.requests.firstIsDue(q) {
		d.requests.arm(q) // The clock was set back.
		return
	}
	record := q.window[0]
	d.requests.remove(q.job, &record)
	record.Attempt = 1
	d.lifecycle.assign(d.runs.add(q.job, record), node)
	if d.requests.firstIsDue(q) {
		q.timer.remove()
		d.enqueue(&q.waiter)
	}
}

// reschedule makes a trigger whose position has moved wait for its next time.
func (d *dispatcher) reschedule(t *trigger) {
	if t.Due() {
		d.enqueue(&t.waiter)
	} else {
		d.triggers.sleepAfterAdvance(t)
	}
}

// skipDue records all of a trigger's due times as skipped.
func (d *dispatcher) skipDue(t *trigger, reason event.Reason) {
	if t.Due() {
		t.Skip(t.LatestDue(), reason)
	}
	t.EndWait()
	d.reschedule(t)
}

func (d *dispatcher) skipPaused(t *trigger) {
	d.skipDue(t, event.ReasonPaused)
	if !t.Finished() {
		d.timers.sleepUntil(&t.waiter, cursor.Later(t.DueAt(), d.Now.Add(minRecheckInterval)))
	}
}

// noteWaiting records why a due trigger has not started. Its older times are recorded
// as missed while it waits, so that a stuck job is visible at once.
func (d *dispatcher) noteWaiting(t *trigger) {
	if !t.Due() {
		d.triggers.sleep(t) // The clock was set back.
		return
	}
	t.MissSuperseded()
	switch {
	case d.Ledger.Standby:
		t.WaitReason = event.ReasonStandby
	case wouldOverlap(&t.waiter):
		t.WaitReason = event.ReasonOverlap
	default:
		t.WaitReason = event.ReasonPoolFull
		t.PoolHolders = d.pools.describeFull(t.job.pool)
	}

	// Check again at the next scheduled time if that makes this one missed, or if it may replace the current run.
	var recheckAt time.Time
	if !d.Ledger.Standby && (!t.RunsEveryTime() || t.job.def.Overlap == config.OverlapReplace) {
		recheckAt = t.NextDueWhileWaiting()
	}
	if recheckAt.IsZero() {
		t.waiter.timer.remove()
	} else {
		d.timers.set(&t.waiter, cursor.Later(recheckAt, d.Now.Add(minRecheckInterval)))
	}
}

// enqueuePlaceholder puts an idle job in its pool's queue, at the rank of its first blocked trigger.
// A job that has runs needs no placeholder, because its triggers are woken when a run ends.
func (d *dispatcher) enqueuePlaceholder(j *job) {
	if blocked := j.blocked; len(j.runs) == 0 && blocked.triggers.len() > 0 {
		j.pool.waiting.put(&blocked.placeholder.queued, blocked.triggers.entries[0].rank)
	}
}

// enqueueBlockedTriggers is called when a job's placeholder reaches a free slot.
// If the job is still idle, none of the triggers that were woken before has started a run.
func (d *dispatcher) enqueueBlockedTriggers(j *job) {
	if len(j.runs) > 0 {
		return
	}
	for range min(j.blocked.triggers.len(), maxWokenTriggers) {
		d.enqueue(j.blocked.triggers.pop())
	}
	d.enqueuePlaceholder(j)
}

// setStandby enters or leaves standby mode, and reports whether that is a change.
func (d *dispatcher) setStandby(standby bool, note string) bool {
	if d.Ledger.Standby == standby {
		return false
	}
	d.Ledger.Standby = standby
	kind := event.SchedulerResumed
	if standby {
		kind = event.SchedulerStandby
	}
	d.emit(kind, "", "").Note = note

	// The triggers that are waiting now wait for another reason, so they are enqueued again.
	// A job can have blocked triggers only if it has a run, or has just woken some.
	var waiters []*waiter
	for _, p := range d.pools.all {
		waiters = append(waiters, p.waiting.items()...)
	}
	for _, r := range d.runs.byID {
		waiters = append(waiters, &r.waiter)
	}
	for _, w := range waiters {
		if w.kind == forTrigger {
			d.triggers.sleep(w.trigger)
		}
		for blocked := w.job.blocked; blocked != nil && blocked.triggers.len() > 0; {
			d.triggers.sleep(blocked.triggers.pop().trigger)
		}
	}
	return true
}

// applyOverlapPolicy skips a waiter, or cancels the runs that it replaces. It reports whether the waiter is still due.
func (d *dispatcher) applyOverlapPolicy(w *waiter) (stillDue bool) {
	j, t := w.job, w.trigger
	switch {
	case w.kind == forRetry || w.kind == forTrigger && !t.Due():
	case j.def.Overlap == config.OverlapReplace:
		return d.replaceRuns(w)
	case j.def.Overlap == config.OverlapSkip && w.kind == forTrigger:
		// With a policy that runs every time, the times that were owed when the run began wait for it.
		if t.RunsEveryTime() && t.Next.Before(j.runs[0].assignedAt) {
			return true
		}
		t.MissDowntime(d.Now)
		d.skipDue(t, event.ReasonOverlap)
		return false
	}
	return true
}

// replaceRuns cancels the job's runs that began before the waiter became due. A waiter that was already
// due waits instead. Otherwise queued requests, or the times that fire-all keeps, would cancel each other.
func (d *dispatcher) replaceRuns(w *waiter) (stillDue bool) {
	j := w.job
	_, dueSince := w.priorityAndAge()
	if w.kind == forTrigger {
		dueSince = w.trigger.LatestDue()
	}
	older := slices.DeleteFunc(slices.Clone(j.runs), func(r *run) bool {
		return !dueSince.After(r.assignedAt) || r.detail.CancelReason != ""
	})
	if len(older) == 0 {
		return true
	}
	vetoes := d.listeners.pendingVetoes(w)
	if len(vetoes) == 0 {
		for _, r := range older {
			d.lifecycle.cancel(r, event.ReasonReplaced)
		}
		return true
	}

	// A run that will be vetoed must not cancel anything, so its vetoes are checked first. That takes no free slot,
	// since the old run may hold the only one. If it passes, the run is queued as a request and comes back here.
	node := d.pools.leastBusy(j, vetoes)
	if node == nil || slices.ContainsFunc(j.runs, func(r *run) bool { return r.state == runCheckingVetoes }) {
		return true
	}
	d.start(w, node)
	return false
}
