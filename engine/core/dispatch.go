package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// minRecheckInterval limits how often a waiting or paused trigger records its missed or skipped times. Without it, a
// frequent trigger would cause a commit at each scheduled time.
const minRecheckInterval = time.Second

// dispatcher moves waiters from their timers to their queues, and starts those that are admitted.
type dispatcher struct {
	*step
	tables
	health    *healthTracker
	listeners *listeners
	lifecycle *lifecycle
	// enqueuedTriggers are the triggers that have joined a queue during the current call of dispatch.
	enqueuedTriggers []*trigger
	// suspendedDeadlines are the deadlines that have passed during the current timed standby.
	suspendedDeadlines heap[*waiter]
}

// dispatch handles the expired timers, and fills the free slots.
func (d *dispatcher) dispatch() {
	for w := d.timers.popExpired(d.Now); w != nil; w = d.timers.popExpired(d.Now) {
		if w.job.partition != nil {
			d.touchJob(w.job) // It may have been in memory only for this timer.
		}
		switch {
		case w.kind == forDeadline:
			d.checkDeadline(w)
		case w.kind == forStuckRun:
			d.health.markStuck(w.job, d.runs.byID[w.job.health().Blocking.Run])
		case w.kind == forBlockedTriggers:
			d.enqueuePlaceholder(w.job)
		case w.kind == forPartitionAlerts:
			d.health.raisePartitionAlerts(w.job)
		case w.kind == forLeftNode:
			d.endWorkOfLeftNode(w)
		case w.kind == forTrigger && w.trigger.Removed():
			w.trigger.set().update(w.trigger, w.trigger.EndGracePeriod)
		case w.kind == forTrigger && w.trigger.Extra().AwaitedRun != 0:
			d.checkAwaitedRun(w.trigger)
		default:
			d.enqueue(w)
		}
	}
	d.fillVacancies()
	d.wakeLimitWaiters()
	for again := true; again; again = d.wakeLimitWaiters() {
		d.fillPools()
	}
	for _, t := range d.enqueuedTriggers {
		if t.waiter.queued.heap != nil {
			d.noteWaiting(t)
		}
	}
	d.enqueuedTriggers = reuse(d.enqueuedTriggers)
}

// endWorkOfLeftNode ends the retries and requests of a partition whose node has not come back.
func (d *dispatcher) endWorkOfLeftNode(w *waiter) {
	if done := d.lifecycle.endWaitingWork(w.job); !done {
		d.timers.sleepUntil(w, d.Now.Add(time.Millisecond))
	}
}

// wakeLimitWaiters enqueues the waiters for which a limit now has room, and reports whether there were any.
func (d *dispatcher) wakeLimitWaiters() bool {
	if d.Ledger.Standby {
		return false
	}
	groups := &d.limits.groups
	advanced := false
	for _, g := range groups.backlogged {
		advanced = d.advanceGroup(g) || advanced
	}
	groups.trimBacklogged()
	woken := d.limits.wake()
	for _, w := range woken {
		d.enqueue(w)
		d.advanceGroup(groups.of(w.job))
	}
	return d.fillVacancies() || advanced || len(woken) > 0
}

// advanceGroup enqueues the group's next waiter if the first one has left its queue, and reports whether it did.
// The group may be nil.
func (d *dispatcher) advanceGroup(g *waiterGroup) (advanced bool) {
	for g != nil && g.rest.len() > 0 && !g.hasFirst() {
		advanced = true
		d.enqueue(g.rest.pop())
	}
	return advanced
}

// enqueue puts a due waiter in the queue of what it must wait for: a run of its job, a limit, or a slot. The waiter
// joins no queue if it is suspended or skipped.
func (d *dispatcher) enqueue(w *waiter) {
	if w.kind == forTrigger && !d.bindToPartition(w.trigger) {
		return
	}
	j := w.job
	if w.kind == forRequest && (d.requests.skipRestored(j.requests) || d.requests.reroute(j.requests)) {
		return
	}
	if w.kind == forTrigger && w.trigger.paged() {
		w.trigger.touch()
	}
	if j.partition != nil || j.rows != nil {
		d.touchJob(j) // What the waiter waits for decides which rows stay in memory.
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
		w.giveUpTurn()
		w.waitIn(j.blockedQueueFor(w))
	default:
		if w.kind == forTrigger && d.missDowntimeEarly(w.trigger) {
			return
		}
		if d.turns.contend(w) {
			d.waitForLimitOrSlot(w)
		}
	}
	if w.kind == forTrigger {
		d.enqueuedTriggers = append(d.enqueuedTriggers, w.trigger)
	}
}

// waitForLimitOrSlot puts the waiter in the queue of a limit that blocks it, or else in its pool's queue.
func (d *dispatcher) waitForLimitOrSlot(w *waiter) {
	// A trigger is enqueued again at each scheduled time. If that moved it out of a limit's queue, it would lose its turn.
	l := d.limits.ownerOfQueue(w.job, w.queued.heap)
	if l == nil {
		l = d.limits.blocking(w)
	}
	if l != nil {
		d.limits.wait(w, l)
	} else {
		d.limits.groups.put(w, w.job.pool.queueFor(w.job), w.rank())
	}
}

// fillPools gives the free slots to waiters.
func (d *dispatcher) fillPools() {
	if len(d.limits.byName) > 0 && !d.Ledger.Standby {
		d.fillSlots(d.pools.all) // Jobs of different pools can share a limit, so their order matters.
		return
	}
	for i, p := range d.pools.all {
		if !d.Ledger.Standby || p.name == config.ListenerPool {
			d.fillSlots(d.pools.all[i : i+1])
		}
	}
}

// fillSlots starts the waiters of those pools in order, for as long as their pools have free slots.
func (d *dispatcher) fillSlots(pools []*pool) {
	var notStarted []*waiter
	for queue := d.pools.nextQueue(pools); queue != nil; queue = d.pools.nextQueue(pools) {
		w := queue.pop()
		group := d.limits.groups.of(w.job)
		node, obstacle := d.admit(w, true)
		switch obstacle {
		case noObstacle:
			d.start(w, node)
		case noSlot, stepFull:
			notStarted = append(notStarted, w)
			continue
		default:
			d.enqueue(w)
		}
		d.fillVacancies()
		d.advanceGroup(group)
	}
	for _, w := range notStarted {
		if w.isContender() {
			d.returnToPool(w)
		}
	}
	for _, p := range pools {
		p.dropEmptyQueues()
	}
}

// returnToPool puts a waiter that could not use a free slot back in a queue of its pool.
func (d *dispatcher) returnToPool(w *waiter) {
	p := w.job.pool
	queue := p.queueFor(w.job)
	if queue == &p.waiting && d.pools.leastBusy(w.job, nil) == nil {
		queue = &p.unplaceable
	}
	if g := d.limits.groups.of(w.job); g != nil && g.first == w {
		g.firstQueue = queue
	}
	w.waitIn(queue)
}

func (d *dispatcher) start(w *waiter, node *model.Member) {
	d.limits.dropReservations(w)
	d.turns.noteStart(w)
	switch w.kind {
	case forTrigger:
		d.fire(w.trigger, node)
	case forRetry:
		d.lifecycle.assign(w.run, node)
	default:
		d.startRequest(w.job.requests, node)
	}
}

// fire starts a run for an admitted trigger. The misfire policy and the calendar decide which scheduled time runs, if
// any.
func (d *dispatcher) fire(t *trigger, node *model.Member) {
	d.restartBlocking(t.waiter.job)
	t.SkipMisfired()
	if until, deferred := t.DeferForCalendar(); deferred {
		t.touch() // A paged trigger can leave memory until then.
		d.timers.sleepUntil(&t.waiter, until)
		t.unbind() // The trigger's partition can also leave memory.
		return
	}
	following, selected := t.Select()
	switch {
	case !selected:
	case !t.paged() && t.job.triggers.alreadyRan(t):
		t.Skip(t.Next, event.ReasonRemoved)
		t.ResetLateness()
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
	if q.job.triggerWasRemoved(record.ID) {
		record = d.requests.endRequest(q.job, record, model.Skipped, event.ReasonRemoved)
		d.emitRun(event.FireSkipped, &record).Count = 1
		return
	}
	d.requests.remove(q.job, &record)
	record.Attempt = 1
	d.lifecycle.assign(d.runs.add(q.job, &record), node)
	if d.requests.firstIsDue(q) {
		q.timer.remove()
		d.enqueue(&q.waiter)
	}
}

// reschedule is called after a trigger's position has moved. It enqueues the trigger if another scheduled time is due,
// and otherwise sets its timer.
func (d *dispatcher) reschedule(t *trigger) {
	if t.Due() {
		d.enqueue(&t.waiter)
	} else {
		d.triggers.resetTimerAfterAdvance(t)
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

// noteWaiting records why a due trigger has not started, and sets a timer to check it again. Unless the misfire policy
// runs every scheduled time, all due times but the latest are recorded as missed now. A stuck job is then visible while
// it is still waiting.
func (d *dispatcher) noteWaiting(t *trigger) {
	if !t.Due() {
		d.triggers.resetTimer(t) // The clock was set back.
		return
	}
	if !t.describesJob() && t.upcoming.heap == nil {
		t.touch() // It is in the index of upcoming times only while it waits.
	}
	t.MissAllButLatest()
	t.SetWait(d.whyWaiting(&t.waiter))
	if !d.Ledger.Standby {
		d.health.noteBlocked(t.waiter.job, t, true)
	}

	// Check again at the next scheduled time, which may make the waiting time missed, or may replace the job's current
	// run.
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

// whyWaiting returns why a waiter that is in a queue has not started, and any details.
func (d *dispatcher) whyWaiting(w *waiter) (reason event.Reason, detail string) {
	switch {
	case d.Ledger.Standby:
		return event.ReasonStandby, ""
	case wouldOverlap(w):
		return event.ReasonOverlap, ""
	}
	if detail := d.pools.describeNoNode(w.job); detail != "" {
		return event.ReasonNoNode, detail
	}
	if l := d.limits.ownerOfQueue(w.job, d.awaitedQueue(w)); l != nil {
		return event.ReasonLimit, l.describeFull()
	}
	return event.ReasonPoolFull, d.pools.describeFull(w.job.pool)
}

// enqueuePlaceholder puts a placeholder for an idle job's blocked triggers in its turnQueue, at the rank of the
// first of those triggers. A job that has runs needs no placeholder, because its triggers are woken when a run ends.
func (d *dispatcher) enqueuePlaceholder(j *job) {
	if blocked := j.health().blocked; len(j.runs) == 0 && blocked.triggers.len() > 0 {
		d.turns.of(j).putBehind(&blocked.placeholder, blocked.triggers.entries[0].rank)
	}
}

// enqueueBlockedTriggers enqueues up to maxWokenTriggers more of a job's blocked triggers. It is called when the job's
// placeholder has its turn. It does nothing if the job has started a run in the meantime.
func (d *dispatcher) enqueueBlockedTriggers(j *job) {
	if len(j.runs) > 0 {
		return
	}
	for range min(j.health().blocked.triggers.len(), maxWokenTriggers) {
		d.enqueue(j.health().blocked.triggers.pop())
	}
	d.enqueuePlaceholder(j)
}

// applyOverlapPolicy applies `overlap: skip` or `overlap: replace` to a waiter that a run of its job blocks. It reports
// whether the waiter is still due.
func (d *dispatcher) applyOverlapPolicy(w *waiter) (stillDue bool) {
	j, t := w.job, w.trigger
	switch {
	case w.kind == forRetry || w.kind == forTrigger && !t.Due():
	case j.def.Overlap == config.OverlapReplace:
		return d.replaceRuns(w)
	case j.def.Overlap == config.OverlapSkip && w.kind == forTrigger:
		// If the misfire policy runs every scheduled time, do not skip a time that was already due when the current run
		// began. It waits for that run to end.
		if t.RunsEveryTime() && t.Next.Before(j.runs[0].assignedAt) {
			return true
		}
		d.health.noteBlocked(t.waiter.job, t, false)
		t.MissDowntime(d.Now)
		d.skipDue(t, event.ReasonOverlap)
		return false
	}
	return true
}

// replaceRuns cancels the job's runs that began before the waiter became due. It does not cancel runs that began later.
// Otherwise each queued request, or each late time under `misfire: fire-all`, would cancel the one before it. It
// reports whether the waiter is still due.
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

	// A run that will be vetoed must not cancel anything, so its vetoes are checked first. The check does not wait for
	// a free slot, since the old run may occupy the only slot. If no listener vetoes the run, it is queued as a
	// request, and replaceRuns is called for it again.
	node := d.pools.leastBusy(j, vetoes)
	if node == nil || slices.ContainsFunc(j.runs, func(r *run) bool { return r.state == runCheckingVetoes }) {
		return true
	}
	d.start(w, node)
	return false
}
