package core

import (
	"slices"
	"time"
)

// Times is a set of instants, kept small by writing regular ones as strides.
type Times []Stride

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

func stretch(first, last time.Time) Stride {
	return Stride{First: first.UnixMilli(), Last: last.UnixMilli(), Step: 1}
}

// find returns a stride that holds t.
func (ts Times) find(t time.Time) (Stride, bool) {
	ms := t.UnixMilli()
	for _, s := range ts {
		if s.First <= ms && ms <= s.Last && (ms-s.First)%s.Step == 0 {
			return s, true
		}
	}
	return Stride{}, false
}

// add returns the set with t in it. Like append, it may reuse ts.
func (ts Times) add(t time.Time) Times {
	ms := t.UnixMilli()
	if len(ts) > 0 {
		s := &ts[len(ts)-1]
		if ms > s.Last && (s.First == s.Last || ms-s.Last == s.Step) {
			s.Step, s.Last = ms-s.Last, ms
			return ts
		}
	}
	return ts.union(Times{stretch(t, t)})
}

// union returns both sets in one. Like append, it may reuse ts.
func (ts Times) union(other Times) Times {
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

// without returns a set of whole stretches, less the instants from first to last.
// The result is exact, so maxStrides does not apply: a wider stretch would leave times with no record.
func (ts Times) without(first, last time.Time) Times {
	cut := stretch(first, last)
	rest := make(Times, 0, len(ts)+1)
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

// after drops the strides that end by t.
func (ts Times) after(t time.Time) Times {
	if len(ts) == 0 {
		return nil
	}
	return slices.DeleteFunc(ts, func(s Stride) bool { return s.Last <= t.UnixMilli() })
}

// clearUntil returns how far from first, up to limit, no stride begins.
func (ts Times) clearUntil(first, limit time.Time) time.Time {
	for _, s := range ts {
		if s.First > first.UnixMilli() && s.First <= limit.UnixMilli() {
			limit = instant(s.First - 1)
		}
	}
	return limit
}

func instant(ms int64) time.Time { return time.UnixMilli(ms).UTC() }

// justBefore is the instant before t: every time is a whole millisecond.
func justBefore(t time.Time) time.Time { return t.Add(-time.Millisecond) }

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
