package core

import "github.com/sidereal-scheduler/sidereal/engine/model"

// Jobs of equal priority take turns at slots and limits, so that one job's backlog cannot starve the others.
// Only one waiter of a job, its contender, is in the queue of a pool or a limit. The contender ranks as if it had
// become due no earlier than the job's latest start. The partitions of a job take turns in the same way.

// turnQueue holds the waiters of one job that need only a limit or a slot.
type turnQueue struct {
	table     *turnTable
	contender *waiter
	// contenderRank is the contender's rank within the job.
	contenderRank rank
	rest          heap[*waiter]
	lastStart     turn
	// vacant means that the queue is in turnTable.vacant.
	vacant bool
}

// turn is when a job or partition last started a run.
type turn struct {
	// at is in Unix milliseconds. number orders the starts within one millisecond.
	at, number int64
}

// storedTurn estimates the last turn of a partition that is read from the store, from the end of its latest run.
// Otherwise a partition that leaves memory between its runs would always rank before those that stay.
func storedTurn(record *model.JobRecord) turn {
	if record.Activity == nil || record.Activity.Trigger == "" {
		return turn{}
	}
	return turn{at: record.Activity.At.UnixMilli(), number: 1}
}

// delay returns r, moved behind all waiters that were due at the time of the turn.
func (t turn) delay(r rank) rank {
	const afterAllIDs = 1 << 62
	if t.at >= r.at && t.number > 0 {
		r.at = t.at
		r.tieBreak = afterAllIDs + t.number
	}
	return r
}

// turnTable tracks the jobs that have several waiters.
type turnTable struct {
	*step
	// backlogged has every queue whose rest is not empty. vacant are those that need a new contender.
	backlogged map[*turnQueue]struct{}
	vacant     []*turnQueue
	starts     int64
}

// of returns the queue of the job's waiters. A job's partitions share one queue, unless each needs a different node.
func (t *turnTable) of(j *job) *turnQueue {
	if j.requiredNode() == "" {
		j = j.root()
	}
	if j.turns == nil {
		j.turns = &turnQueue{table: t}
	}
	return j.turns
}

// contend makes the waiter its job's contender if it ranks first, and reports whether it did. Otherwise the waiter
// is put behind the contender.
func (t *turnTable) contend(w *waiter) bool {
	q := t.of(w.job)
	if q.contender == w {
		return true
	}
	q.lastStart.at = min(q.lastStart.at, t.Now.UnixMilli()) // The clock may have been set back.
	if p := w.job.partition; p != nil {
		p.lastStart.at = min(p.lastStart.at, t.Now.UnixMilli())
	}
	w.turns = q
	own := w.rankInJob()
	if q.contender != nil && !own.before(q.contenderRank) || w.isBehindAnotherIn(&q.rest, own) {
		q.putBehind(w, own)
		return false
	}
	if q.contender != nil {
		q.putBehind(q.contender, q.contenderRank)
	}
	w.queued.remove()
	q.contender = w
	q.contenderRank = own
	return true
}

func (q *turnQueue) putBehind(w *waiter, own rank) {
	q.rest.put(&w.queued, own)
	q.table.backlogged[q] = struct{}{}
	q.noteIfVacant()
}

func (q *turnQueue) noteIfVacant() {
	if q.contender == nil && !q.vacant && len(q.table.backlogged) > 0 {
		q.vacant = true
		q.table.vacant = append(q.table.vacant, q)
	}
}

// giveUpTurn lets another waiter of the job become its contender.
func (w *waiter) giveUpTurn() {
	q := w.turns
	w.turns = nil
	if q != nil && q.contender == w {
		q.contender = nil
		q.noteIfVacant()
	}
}

// noteStart records that the waiter has had its turn.
func (t *turnTable) noteStart(w *waiter) {
	t.starts++
	now := turn{at: t.Now.UnixMilli(), number: t.starts}
	t.of(w.job).lastStart = now
	if p := w.job.partition; p != nil {
		p.lastStart = now
		p.kept = false
	}
	if w.kind == forTrigger {
		w.trigger.kept = false
	}
	w.giveUpTurn()
}

// fillVacancies finds a new contender for each job that has lost its own. It reports whether it enqueued any waiter.
func (d *dispatcher) fillVacancies() (enqueued bool) {
	for _, q := range growing(&d.turns.vacant) {
		for q.contender == nil && q.rest.len() > 0 {
			enqueued = true
			if w := q.rest.pop(); w.kind == forBlockedTriggers {
				d.enqueueBlockedTriggers(w.job)
			} else {
				d.enqueue(w)
			}
		}
		q.vacant = false
		if q.rest.len() == 0 {
			delete(d.turns.backlogged, q)
		}
	}
	d.turns.vacant = reuse(d.turns.vacant)
	return enqueued
}

// awaitedQueue returns the queue of the pool or limit that the waiter waits for, directly or behind other waiters.
func (t *tables) awaitedQueue(w *waiter) *heap[*waiter] {
	if w.turns != nil && w.turns.contender != nil {
		w = w.turns.contender
	}
	return t.limits.groups.awaitedQueue(w)
}

// countBehindContenders returns how many waiters are behind a contender, for each queue of a pool or limit.
func (t *tables) countBehindContenders() map[*heap[*waiter]]int {
	counts := map[*heap[*waiter]]int{}
	for q := range t.turns.backlogged {
		if q.contender != nil {
			counts[t.awaitedQueue(q.contender)] += q.rest.len()
		}
	}
	return counts
}
