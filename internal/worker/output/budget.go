package output

import "sync/atomic"

// Budget is the memory that the kept output of all runs in progress shares. A nil Budget has no limit.
type Budget struct{ free atomic.Int64 }

// NewBudget returns a Budget of that many bytes.
func NewBudget(bytes int64) *Budget {
	b := new(Budget)
	b.free.Store(bytes)
	return b
}

// take reserves n bytes, and reports whether they were available.
func (b *Budget) take(n int) bool {
	if b == nil {
		return true
	}
	if b.free.Add(-int64(n)) < 0 {
		b.give(n)
		return false
	}
	return true
}

func (b *Budget) give(n int) {
	if b != nil {
		b.free.Add(int64(n))
	}
}
