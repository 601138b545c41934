package core

import "container/heap"

// waiter is something that waits for a time, and then for its turn to run: a
// trigger, a run between attempts, or a job's backlog of requests. With none of
// them, it is the job's deadline for a success.
type waiter struct {
	job     *job
	trigger *trigger
	run     *run
	backlog *backlog
	// order breaks ties, so that a step is repeatable.
	order int64
	timer seat // In State.timers.
	line  seat // In its pool's queue or its job's, while it is due and cannot start.
}

func (w *waiter) init(j *job, order int64) {
	w.job, w.order, w.timer.waiter, w.line.waiter = j, order, w, w
}

// rest takes the waiter out of every queue.
func (w *waiter) rest() {
	w.timer.leave()
	w.line.leave()
}

// queue orders waiters by priority, highest first, and then by time.
type queue struct {
	entries []entry
}

type entry struct {
	priority  int
	at, order int64
	seat      *seat
}

// seat is a waiter's handle on its place in a queue.
type seat struct {
	waiter *waiter
	queue  *queue // Nil while it is in none.
	index  int
}

// put adds the seat's waiter to q, or moves it there.
func (q *queue) put(s *seat, priority int, at int64) {
	if s.queue != q {
		s.leave()
		s.queue, s.index = q, len(q.entries)
		q.entries = append(q.entries, entry{})
	}
	q.entries[s.index] = entry{priority, at, s.waiter.order, s}
	heap.Fix(q, s.index)
}

// take removes and returns the first waiter.
func (q *queue) take() *waiter {
	s := q.entries[0].seat
	s.leave()
	return s.waiter
}

func (s *seat) leave() {
	if s.queue != nil {
		heap.Remove(s.queue, s.index)
		s.queue = nil
	}
}

func (q *queue) Len() int { return len(q.entries) }

func (q *queue) Less(i, j int) bool {
	a, b := &q.entries[i], &q.entries[j]
	switch {
	case a.priority != b.priority:
		return a.priority > b.priority
	case a.at != b.at:
		return a.at < b.at
	}
	return a.order < b.order
}

func (q *queue) Swap(i, j int) {
	e := q.entries
	e[i], e[j] = e[j], e[i]
	e[i].seat.index, e[j].seat.index = i, j
}

// Push and Pop complete heap.Interface. Entries do not pass through them,
// since boxing one would allocate.
func (q *queue) Push(any) {}

func (q *queue) Pop() any {
	last := len(q.entries) - 1
	q.entries[last] = entry{}
	q.entries = q.entries[:last]
	return nil
}
