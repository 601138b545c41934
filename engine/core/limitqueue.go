package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
)

// A waiter that a limit blocks waits in that limit's queue. When the limit has room, the first waiter is woken and
// gets a reservation. The reservation keeps that room from the waiters that rank after it.
//
// The woken waiter may still need another limit, or a slot. It keeps its reservations only while it is first in the
// queue for that resource. These rules have three effects:
//
//   - A run that needs several limits does not starve. It collects them one by one, once it has waited longest.
//   - There is no deadlock, because no reservation can block the waiter that ranks first.
//   - A long queue for one resource reserves only one place in any other limit.
//
// A wait for a rate can take days, so the waiter gives up its reservations in the limits that have no rate. It keeps
// those in the limits that have one. So it waits for each rate only once, and still does not starve.

// maxWokenAtOnce is how many waiters of one limit are woken before the free slots are filled again. It keeps the list
// of reservations short.
const maxWokenAtOnce = 16

type reservation struct {
	waiter *waiter
	rank   rank
}

// allows reports whether the limit has room for a waiter of that rank, after the reservations that rank before it.
func (l *limit) allows(w *waiter, own rank) bool {
	room := l.room()
	for _, r := range l.reservations {
		if r.waiter != w && r.rank.before(own) {
			room--
		}
	}
	return room > 0
}

// blocking returns the first limit that keeps the waiter from starting, or nil.
//
// It also returns nil if no node can run the job. Such a waiter stays in its pool's queue. In the queues of limits it
// would become the first waiter and never start, so the waiters behind it could not keep their reservations.
func (t *limitTable) blocking(w *waiter) *limit {
	names := w.job.def.Limits
	if len(names) == 0 || t.pools.leastBusy(w.job, nil) == nil {
		return nil
	}
	own := w.rank()
	for _, name := range names {
		l := t.getOrAdd(name)
		if w.isBehindAnotherIn(&l.waiting, own) || !l.allows(w, own) {
			return l
		}
	}
	return nil
}

// wait puts the waiter in the limit's queue.
func (t *limitTable) wait(w *waiter, l *limit) {
	t.groups.put(w, &l.waiting, w.rank())
	if !l.contended {
		l.contended = true
		t.contended = append(t.contended, l)
	}
}

// ownerOfQueue returns the limit that the queue belongs to. It returns nil unless that is one of the job's limits.
func (t *limitTable) ownerOfQueue(j *job, queue *heap[*waiter]) *limit {
	for _, name := range j.def.Limits {
		if l := t.byName[name]; l != nil && queue == &l.waiting {
			return l
		}
	}
	return nil
}

// dropReservations is called when a waiter starts a run.
func (t *limitTable) dropReservations(w *waiter) {
	for _, name := range w.job.def.Limits {
		t.getOrAdd(name).unreserve(w)
	}
}

func (l *limit) unreserve(w *waiter) {
	l.reservations = slices.DeleteFunc(l.reservations, func(r reservation) bool { return r.waiter == w })
}

// wake takes the waiters for which there is room out of the limits' queues, and gives them reservations.
// The caller must enqueue them again.
func (t *limitTable) wake() (woken []*waiter) {
	for _, l := range t.contended {
		t.renewReservations(l)
	}
	t.nextWake = time.Time{}
	for _, l := range t.contended {
		for range min(l.waiting.len(), maxWokenAtOnce) {
			first := l.waiting.entries[0]
			if !l.allows(first.handle.item, first.rank) {
				break
			}
			w := l.waiting.pop()
			l.unreserve(w)
			l.reservations = append(l.reservations, reservation{w, first.rank})
			woken = append(woken, w)
		}
		if l.waiting.len() > 0 && l.roomUnderRate() <= len(l.reservations) {
			t.nextWake = cursor.EarliestSet(t.nextWake, l.starts.nextExpiry(l.def.Rate.Per))
		}
		l.contended = l.waiting.len()+len(l.reservations) > 0
	}
	t.contended = slices.DeleteFunc(t.contended, func(l *limit) bool { return !l.contended })
	return woken
}

// renewReservations drops the reservations that their waiters may not keep, and updates the ranks of the others.
func (t *limitTable) renewReservations(l *limit) {
	l.reservations = slices.DeleteFunc(l.reservations, func(r reservation) bool { return !t.mayKeepReservation(r.waiter, l) })
	for i := range l.reservations {
		r := &l.reservations[i]
		r.rank = r.waiter.queued.rank()
	}
}

func (t *limitTable) mayKeepReservation(w *waiter, l *limit) bool {
	j := w.job
	isFirst := w.queued.heap != nil && w.queued.index == 0
	if !isFirst || !j.active() || !slices.Contains(j.def.Limits, l.name) || t.pools.leastBusy(j, nil) == nil {
		return false
	}
	awaited := t.ownerOfQueue(j, w.queued.heap)
	if awaited == nil {
		// A waiter that needs no labels can take any slot, so it is also ahead of a waiter in a label's queue.
		return w.queued.heap == j.pool.queueFor(j) && !w.isBehindAnotherIn(&j.pool.waiting, w.queued.rank())
	}
	return awaited != l && (l.def.Rate.Count > 0 || awaited.roomUnderRate() > 0)
}
