package eventlog

import (
	"sync"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

const (
	// maxQueuedBytes limits the events that wait to be formatted. Each counts as eventOverhead plus its text.
	maxQueuedBytes = 512 << 10
	eventOverhead  = 512
)

// eventQueue holds the events that have been published but not yet formatted. It has its own lock,
// so that adding to it never waits for formatting.
type eventQueue struct {
	mu     sync.Mutex
	events []event.Event
	size   int
}

// add copies all of the events to the queue, or none. It reports whether they fit.
func (q *eventQueue) add(events []event.Event) bool {
	size := 0
	for i := range events {
		size += eventOverhead + events[i].Size()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size+size > maxQueuedBytes {
		return false
	}
	q.events = append(q.events, events...)
	q.size += size
	return true
}

// take removes and returns the queued events. The queue reuses the empty slice for later events.
func (q *eventQueue) take(empty []event.Event) []event.Event {
	q.mu.Lock()
	defer q.mu.Unlock()
	events := q.events
	q.events = empty
	q.size = 0
	return events
}
