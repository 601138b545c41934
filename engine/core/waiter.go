package core

import (
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// waiterKind says what a waiter stands for.
type waiterKind uint8

const (
	// forTrigger waits for a trigger's next scheduled time, or for the end of a removed trigger's grace period.
	forTrigger waiterKind = iota
	// forRetry waits for a run's next attempt.
	forRetry
	// forRequest waits for the first request in the job's queue.
	forRequest
	// forDeadline waits until the job is overdue. It never starts a run.
	forDeadline
	// forStuckRun waits until the run that blocks the job is stuck. It never starts a run.
	forStuckRun
	// forBlockedTriggers is a placeholder in the job's turnQueue. lifecycle.wakeBlocked wakes a limited number of a job's
	// blocked triggers at once, and this waiter represents the rest.
	forBlockedTriggers
	// forPartitionAlerts waits until the job's collected partitions are reported. It never starts a run.
	forPartitionAlerts
	// forLeftNode waits for the end of the grace period of a partition whose node has left. It never starts a run.
	forLeftNode
)

// waiter represents work that has not started yet. It first waits on a timer until it is due. If it cannot start then,
// it waits in a queue.
type waiter struct {
	kind waiterKind
	// job is the job or partition in which the work runs.
	job *job
	// turns is set while the waiter needs only a limit or a slot.
	turns *turnQueue
	// trigger is set for forTrigger, and run for forRetry.
	trigger  *trigger
	run      *run
	tieBreak int64
	// timer is the waiter's entry in timers.
	timer handle[*waiter]
	// queued is the waiter's entry in the queue of a pool, a limit, a waiterGroup, a turnQueue or its job, while it is due and cannot start.
	queued handle[*waiter]
}

func (w *waiter) init(kind waiterKind, j *job, tieBreak int64) {
	w.kind = kind
	w.job = j
	w.tieBreak = tieBreak
	w.timer.item = w
	w.queued.item = w
}

// stopWaiting takes the waiter out of the timers and out of its queue.
func (w *waiter) stopWaiting() {
	w.timer.remove()
	w.queued.remove()
	w.giveUpTurn()
}

// isBlocked reports whether the waiter waits for a run of its own job or partition.
func (w *waiter) isBlocked() bool {
	blocked := w.job.health().blocked
	return blocked != nil && (w.queued.heap == &blocked.triggers || w.queued.heap == &blocked.others)
}

func (w *waiter) isContender() bool { return w.turns != nil && w.turns.contender == w }

// waitIn puts the waiter in the queue of a pool, a limit or a job.
func (w *waiter) waitIn(queue *heap[*waiter]) { queue.put(&w.queued, w.rank()) }

// isBehindAnotherIn reports whether the queue has another waiter that ranks before w, whose rank is own.
func (w *waiter) isBehindAnotherIn(queue *heap[*waiter], own rank) bool {
	return queue.len() > 0 && queue.entries[0].handle.item != w && queue.entries[0].rank.before(own)
}

// rank orders the waiter among those of other jobs.
func (w *waiter) rank() rank {
	if w.turns == nil {
		return w.rankInJob()
	}
	return w.turns.lastStart.delay(w.rankInJob())
}

// rankInJob orders the waiter among those of its job and the job's partitions.
func (w *waiter) rankInJob() rank {
	priority, since := w.priorityAndAge()
	own := rank{priority: priority, at: since.UnixMilli(), tieBreak: w.tieBreak}
	if p := w.job.partition; p != nil && w.turns != nil {
		return p.lastStart.delay(own)
	}
	return own
}

// priorityAndAge returns the waiter's priority, and the time at which it became due.
func (w *waiter) priorityAndAge() (priority int, since time.Time) {
	if w.kind == forTrigger {
		return w.trigger.Def.Priority, w.trigger.WaitingSince()
	}
	record, detail := w.record()
	if w.kind == forRetry {
		return detail.Priority, record.DueAt
	}
	return detail.Priority, cursor.Later(record.DueAt, detail.RequestedAt)
}

// record returns the run or request that a forRetry or forRequest waiter would start.
func (w *waiter) record() (*model.Run, *model.Detail) {
	if w.kind == forRetry {
		return &w.run.record, &w.run.detail
	}
	first := &w.job.requests.window[0]
	return first, first.Detail
}

// timers holds the waiters that have something to do at a known time.
type timers struct {
	heap heap[*waiter]
}

// set starts the waiter's timer, and leaves the waiter in any queue that it is in.
func (t *timers) set(w *waiter, at time.Time) {
	t.heap.put(&w.timer, rank{at: at.UnixMilli(), tieBreak: w.tieBreak})
}

// sleepUntil sets the waiter's timer, and removes the waiter from any queue that it is in.
func (t *timers) sleepUntil(w *waiter, at time.Time) {
	w.queued.remove()
	w.giveUpTurn()
	t.set(w, at)
}

// next returns when the earliest timer expires, or false if there are no timers.
func (t *timers) next() (time.Time, bool) {
	if t.heap.len() == 0 {
		return time.Time{}, false
	}
	return model.FromMillis(t.heap.entries[0].rank.at), true
}

// popExpired removes and returns the earliest waiter whose timer has expired, or nil.
func (t *timers) popExpired(now time.Time) *waiter {
	if t.heap.len() == 0 || t.heap.entries[0].rank.at > now.UnixMilli() {
		return nil
	}
	return t.heap.pop()
}
