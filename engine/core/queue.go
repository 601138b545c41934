package core

import "container/heap"

// queue orders triggers by priority, highest first, then by time, then by id.
type queue struct {
	entries []entry
}

type entry struct {
	priority int
	at       int64
	id       TriggerID
	seat     *seat
}

// seat is a trigger's handle on its place in a queue.
type seat struct {
	trigger *trigger
	queue   *queue // Nil while it is in none.
	index   int
}

// put adds the seat's trigger to q, or moves it there.
func (q *queue) put(s *seat, priority int, at int64) {
	if s.queue != q {
		s.leave()
		s.queue, s.index = q, len(q.entries)
		q.entries = append(q.entries, entry{})
	}
	q.entries[s.index] = entry{priority, at, s.trigger.ID, s}
	heap.Fix(q, s.index)
}

// take removes and returns the first trigger.
func (q *queue) take() *trigger {
	s := q.entries[0].seat
	s.leave()
	return s.trigger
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
	return a.id < b.id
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
