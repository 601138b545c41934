package core

import (
	"maps"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
)

// waiterGroup holds the waiters that need the same limits, and a slot of the same pool on the same nodes. Whatever
// blocks the first of them also blocks the others. So only the first waits in the queue of a limit or a pool. Otherwise
// all of them would move to another queue each time that a different resource runs out.
//
// Only jobs that have limits use groups.
type waiterGroup struct {
	// first was put in firstQueue when its job had the definition firstDef. It may have left that queue since.
	first      *waiter
	firstQueue *heap[*waiter]
	firstDef   *config.Job
	// rest are the waiters behind first.
	rest heap[*waiter]
	// backlogged means that the group is in waiterGroups.backlogged.
	backlogged bool
}

func (g *waiterGroup) hasFirst() bool {
	return g.first != nil && g.first.queued.heap == g.firstQueue && g.first.job.def == g.firstDef
}

// hasWaiterBefore reports whether another waiter of the group ranks before w.
func (g *waiterGroup) hasWaiterBefore(w *waiter, own rank) bool {
	if g.first != w && g.hasFirst() && g.first.queued.rank().before(own) {
		return true
	}
	return w.isBehindAnotherIn(&g.rest, own)
}

type groupKey struct{ pool, plugin, limits, labels, node string }

// waiterGroups finds the group of a job.
type waiterGroups struct {
	byKey map[groupKey]*waiterGroup
	// backlogged has every group whose rest is not empty.
	backlogged []*waiterGroup
}

// of returns the group of the job's waiters, or nil if the job has no limits.
func (gs *waiterGroups) of(j *job) *waiterGroup {
	if !j.active() || len(j.def.Limits) == 0 {
		return nil
	}
	key := groupKey{j.def.Pool, j.def.Plugin, strings.Join(j.def.Limits, "\n"), j.def.RunOn.String(), j.requiredNode()}
	g := gs.byKey[key]
	if g == nil {
		g = &waiterGroup{}
		gs.byKey[key] = g
	}
	return g
}

// put puts the waiter in the queue of a limit or a pool. If another waiter of its group ranks before it, it waits in
// the group instead.
func (gs *waiterGroups) put(w *waiter, queue *heap[*waiter], own rank) {
	g := gs.of(w.job)
	switch {
	case g == nil:
	case g.hasWaiterBefore(w, own):
		queue = &g.rest
		if !g.backlogged {
			g.backlogged = true
			gs.backlogged = append(gs.backlogged, g)
		}
	default:
		g.first = w
		g.firstQueue = queue
		g.firstDef = w.job.def
	}
	queue.put(&w.queued, own)
}

// awaitedQueue returns the queue that the waiter is in. For a waiter in a group, it returns the first waiter's queue.
func (gs *waiterGroups) awaitedQueue(w *waiter) *heap[*waiter] {
	if g := gs.of(w.job); g != nil && w.queued.heap == &g.rest {
		return g.firstQueue
	}
	return w.queued.heap
}

// withGroups returns the queue, followed by the rest of each group whose first waiter is in it.
func (gs *waiterGroups) withGroups(queue *heap[*waiter]) []*heap[*waiter] {
	queues := []*heap[*waiter]{queue}
	for _, g := range gs.backlogged {
		if g.firstQueue == queue {
			queues = append(queues, &g.rest)
		}
	}
	return queues
}

// countWaiting returns how many waiters are in the queue, or wait in a group for a waiter that is in it.
func (gs *waiterGroups) countWaiting(queue *heap[*waiter]) (n int) {
	for _, q := range gs.withGroups(queue) {
		n += q.len()
	}
	return n
}

// trimBacklogged removes the groups whose rest is empty from backlogged.
func (gs *waiterGroups) trimBacklogged() {
	gs.backlogged = slices.DeleteFunc(gs.backlogged, func(g *waiterGroup) bool {
		g.backlogged = g.rest.len() > 0
		return !g.backlogged
	})
}

// dropUnused frees the groups that have no waiters.
func (gs *waiterGroups) dropUnused() {
	maps.DeleteFunc(gs.byKey, func(_ groupKey, g *waiterGroup) bool { return !g.hasFirst() && !g.backlogged })
}
