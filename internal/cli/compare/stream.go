package compare

import (
	"container/heap"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// stream gives the times that several schedules have in a window, in order.
type stream struct {
	window schedule.Period
	// pending has the schedules that have another time in the window.
	pending scheduleHeap
}

// cursor is a schedule with its next time.
type cursor struct {
	schedule *schedule.Schedule
	next     time.Time
}

// advance moves to the following time, and reports whether there is one up to until.
func (c *cursor) advance(until time.Time) bool {
	next, ok := c.schedule.Next(c.next)
	c.next = next
	return ok && !next.After(until)
}

func newStream(specs []*schedule.Spec, window schedule.Period) *stream {
	s := &stream{window: window}
	for _, spec := range specs {
		if c := (&cursor{spec.Bind(window.From), window.From}); c.advance(window.Until) {
			s.pending = append(s.pending, c)
		}
	}
	heap.Init(&s.pending)
	return s
}

// peek returns the next time, or zero at the end.
func (s *stream) peek() time.Time {
	if len(s.pending) == 0 {
		return time.Time{}
	}
	return s.pending[0].next
}

func (s *stream) pop() time.Time {
	first := s.peek()
	if s.pending[0].advance(s.window.Until) {
		heap.Fix(&s.pending, 0)
	} else {
		heap.Pop(&s.pending)
	}
	return first
}

// all counts a new stream's times, but computes only those that it lists.
func (s *stream) all(maxListed int) (list TimeList) {
	for _, c := range s.pending {
		n, _ := c.schedule.Span(s.window.From, s.window.Until)
		list.Count += n
	}
	for len(list.First) < maxListed && !s.peek().IsZero() {
		list.First = append(list.First, s.pop())
	}
	return list
}

// scheduleHeap implements heap.Interface. The earliest next time comes first.
type scheduleHeap []*cursor

func (h *scheduleHeap) Len() int           { return len(*h) }
func (h *scheduleHeap) Less(i, j int) bool { return (*h)[i].next.Before((*h)[j].next) }
func (h *scheduleHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *scheduleHeap) Push(item any)      { *h = append(*h, item.(*cursor)) }

func (h *scheduleHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
