package cursor

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// JustBefore returns the instant before t. All times are whole milliseconds.
func JustBefore(t time.Time) time.Time { return t.Add(-time.Millisecond) }

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// EarliestSet is like Earlier, but ignores a zero time.
func EarliestSet(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// maxStrides limits the length of a model.TimeSet. Beyond the limit, the oldest strides are merged into one continuous
// range. That adds instants to the set, so a trigger may skip a scheduled time, but never repeats one.
const maxStrides = 64

// wholeRange returns a stride that contains every millisecond in [first, last].
func wholeRange(first, last time.Time) model.Stride {
	return model.Stride{First: first.UnixMilli(), Last: last.UnixMilli(), Step: 1}
}

// findStride returns a stride of the set that contains t.
func findStride(set model.TimeSet, t time.Time) (model.Stride, bool) {
	ms := t.UnixMilli()
	for _, s := range set {
		if s.First <= ms && ms <= s.Last && (ms-s.First)%s.Step == 0 {
			return s, true
		}
	}
	return model.Stride{}, false
}

// addTime returns the set with t added. Like append, it may modify the set.
func addTime(set model.TimeSet, t time.Time) model.TimeSet {
	ms := t.UnixMilli()
	if len(set) > 0 {
		s := &set[len(set)-1]
		if ms > s.Last && (s.First == s.Last || ms-s.Last == s.Step) {
			s.Step = ms - s.Last
			s.Last = ms
			return set
		}
	}
	return union(set, model.TimeSet{wholeRange(t, t)})
}

// union returns the times of both sets. Like append, it may modify its first argument.
func union(set, other model.TimeSet) model.TimeSet {
	for _, s := range other {
		if !slices.Contains(set, s) {
			set = append(set, s)
		}
	}
	for len(set) > maxStrides {
		set[1] = model.Stride{First: min(set[0].First, set[1].First), Last: max(set[0].Last, set[1].Last), Step: 1}
		set = set[1:]
	}
	return set
}

// withRange adds the interval [first, last] to a set of continuous ranges.
func withRange(set model.TimeSet, first, last time.Time) model.TimeSet {
	return append(withoutRange(set, first, last), wholeRange(first, last))
}

// withoutRange removes the interval [first, last] from a set of continuous ranges. The result may exceed maxStrides.
// Merging ranges would add scheduled times to the set, and those would then neither run nor be recorded.
func withoutRange(set model.TimeSet, first, last time.Time) model.TimeSet {
	cut := wholeRange(first, last)
	rest := make(model.TimeSet, 0, len(set)+1)
	for _, s := range set {
		if s.First < cut.First {
			rest = append(rest, model.Stride{First: s.First, Last: min(s.Last, cut.First-1), Step: 1})
		}
		if s.Last > cut.Last {
			rest = append(rest, model.Stride{First: max(s.First, cut.Last+1), Last: s.Last, Step: 1})
		}
	}
	return rest
}

// dropThrough removes the strides that end at or before t. It modifies the set.
func dropThrough(set model.TimeSet, t time.Time) model.TimeSet {
	if len(set) == 0 {
		return nil
	}
	return slices.DeleteFunc(set, func(s model.Stride) bool { return s.Last <= t.UnixMilli() })
}

// endBeforeNextStride returns limit, or the instant before the first stride that begins in (from, limit].
func endBeforeNextStride(set model.TimeSet, from, limit time.Time) time.Time {
	for _, s := range set {
		if s.First > from.UnixMilli() && s.First <= limit.UnixMilli() {
			limit = model.FromMillis(s.First - 1)
		}
	}
	return limit
}
