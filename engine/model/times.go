package model

import (
	"slices"
	"time"
)

// TimeSet is a set of instants, kept small by writing regular ones as strides.
type TimeSet []Stride

// Stride is First, and every Step after it up to Last, in Unix milliseconds.
// With a Step of 1 it is a whole stretch of time.
type Stride struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	Step  int64 `json:"step"`
}

// maxStrides bounds a set. Past it the oldest strides widen into a stretch,
// which errs towards skipping a time and never towards repeating one.
const maxStrides = 64

func Interval(first, last time.Time) Stride {
	return Stride{First: first.UnixMilli(), Last: last.UnixMilli(), Step: 1}
}

// Find returns a stride that holds t.
func (ts TimeSet) Find(t time.Time) (Stride, bool) {
	ms := t.UnixMilli()
	for _, s := range ts {
		if s.First <= ms && ms <= s.Last && (ms-s.First)%s.Step == 0 {
			return s, true
		}
	}
	return Stride{}, false
}

// Add returns the set with t in it. Like append, it may reuse ts.
func (ts TimeSet) Add(t time.Time) TimeSet {
	ms := t.UnixMilli()
	if len(ts) > 0 {
		s := &ts[len(ts)-1]
		if ms > s.Last && (s.First == s.Last || ms-s.Last == s.Step) {
			s.Step, s.Last = ms-s.Last, ms
			return ts
		}
	}
	return ts.Union(TimeSet{Interval(t, t)})
}

// Union returns both sets in one. Like append, it may reuse ts.
func (ts TimeSet) Union(other TimeSet) TimeSet {
	for _, s := range other {
		if !slices.Contains(ts, s) {
			ts = append(ts, s)
		}
	}
	for len(ts) > maxStrides {
		ts[1] = Stride{First: min(ts[0].First, ts[1].First), Last: max(ts[0].Last, ts[1].Last), Step: 1}
		ts = ts[1:]
	}
	return ts
}

// Without returns a set of whole stretches, less the instants from first to last.
// The result is exact, so maxStrides does not apply: a wider stretch would leave times with no record.
func (ts TimeSet) Without(first, last time.Time) TimeSet {
	cut := Interval(first, last)
	rest := make(TimeSet, 0, len(ts)+1)
	for _, s := range ts {
		if s.First < cut.First {
			rest = append(rest, Stride{First: s.First, Last: min(s.Last, cut.First-1), Step: 1})
		}
		if s.Last > cut.Last {
			rest = append(rest, Stride{First: max(s.First, cut.Last+1), Last: s.Last, Step: 1})
		}
	}
	return rest
}

// After drops the strides that end by t.
func (ts TimeSet) After(t time.Time) TimeSet {
	if len(ts) == 0 {
		return nil
	}
	return slices.DeleteFunc(ts, func(s Stride) bool { return s.Last <= t.UnixMilli() })
}

// ClearUntil returns how far from first, up to limit, no stride begins.
func (ts TimeSet) ClearUntil(first, limit time.Time) time.Time {
	for _, s := range ts {
		if s.First > first.UnixMilli() && s.First <= limit.UnixMilli() {
			limit = FromMillis(s.First - 1)
		}
	}
	return limit
}

func FromMillis(ms int64) time.Time { return time.UnixMilli(ms).UTC() }
