package core

// heap is a priority queue whose items can be moved or removed through a handle. It does not use container/heap, whose
// interface calls are too slow for a step.
type heap[T any] struct {
	entries []heapEntry[T]
}

type heapEntry[T any] struct {
	rank   rank
	handle *handle[T]
}

// rank orders a heap: the highest priority first, then the earliest time.
type rank struct {
	priority int
	// at is in Unix milliseconds.
	at int64
	// tieBreak orders entries that are otherwise equal, so that each step is deterministic.
	tieBreak int64
}

func (r rank) before(other rank) bool {
	switch {
	case r.priority != other.priority:
		return r.priority > other.priority
	case r.at != other.at:
		return r.at < other.at
	}
	return r.tieBreak < other.tieBreak
}

// handle records where an item is in a heap. It is in at most one heap at a time.
type handle[T any] struct {
	item  T
	heap  *heap[T] // Nil while the item is not in a heap.
	index int
}

func (h *heap[T]) len() int { return len(h.entries) }

// put inserts the item with rank r. If the item is already in this heap or another heap, it is moved.
func (h *heap[T]) put(item *handle[T], r rank) {
	if item.heap != h {
		item.remove()
		item.heap = h
		item.index = len(h.entries)
		h.entries = append(h.entries, heapEntry[T]{})
	}
	h.sift(item.index, heapEntry[T]{r, item})
}

// pop removes and returns the first item.
func (h *heap[T]) pop() T {
	first := h.entries[0].handle
	first.remove()
	return first.item
}

// first returns up to n items in order, and leaves them in the heap.
func (h *heap[T]) first(n int) (items []T) {
	var popped []heapEntry[T]
	for len(popped) < n && h.len() > 0 {
		popped = append(popped, h.entries[0])
		items = append(items, h.pop())
	}
	for _, e := range popped {
		h.put(e.handle, e.rank)
	}
	return items
}

// items returns all items, in no particular order.
func (h *heap[T]) items() (items []T) {
	for _, e := range h.entries {
		items = append(items, e.handle.item)
	}
	return items
}

// rank returns the rank of an item that is in a heap.
func (item *handle[T]) rank() rank { return item.heap.entries[item.index].rank }

// remove takes the item out of its heap, if it is in one.
func (item *handle[T]) remove() {
	h := item.heap
	if h == nil {
		return
	}
	item.heap = nil
	lastIndex := len(h.entries) - 1
	last := h.entries[lastIndex]
	h.entries[lastIndex] = heapEntry[T]{}
	h.entries = h.entries[:lastIndex]
	if item.index < lastIndex {
		h.sift(item.index, last)
	}
}

// arity is the number of children of an entry. Four children halve the depth of a binary heap, and so the number of
// handles that a move must update.
const arity = 4

// sift replaces the entry at index i with e, and moves e up or down to where it belongs.
func (h *heap[T]) sift(i int, e heapEntry[T]) {
	entries := h.entries
	for i > 0 && e.rank.before(entries[(i-1)/arity].rank) {
		parent := (i - 1) / arity
		h.set(i, entries[parent])
		i = parent
	}
	for first := arity*i + 1; first < len(entries); first = arity*i + 1 {
		best := first
		for child := first + 1; child < min(first+arity, len(entries)); child++ {
			if entries[child].rank.before(entries[best].rank) {
				best = child
			}
		}
		if !entries[best].rank.before(e.rank) {
			break
		}
		h.set(i, entries[best])
		i = best
	}
	h.set(i, e)
}

func (h *heap[T]) set(i int, e heapEntry[T]) {
	h.entries[i] = e
	e.handle.index = i
}
