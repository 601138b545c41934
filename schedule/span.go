package schedule

import (
	"cmp"
	"slices"
	"sort"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// A span is the milliseconds in [from, until).
type span struct{ from, until int64 }

// spans are sorted, and do not touch or overlap.
type spans []span

// merge sorts the spans in place and joins those that touch.
func merge(all []span) spans {
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	merged := all[:0]
	for _, s := range all {
		if last := len(merged) - 1; last >= 0 && s.from <= merged[last].until {
			merged[last].until = max(merged[last].until, s.until)
		} else if s.from < s.until {
			merged = append(merged, s)
		}
	}
	return merged
}

// covers reports whether a span holds v, and where the answer next changes.
func (ss spans) covers(v int64) (covered bool, until int64) {
	i := sort.Search(len(ss), func(i int) bool { return ss[i].until > v })
	switch {
	case i == len(ss):
		return false, wall.Never
	case ss[i].from > v:
		return false, ss[i].from
	}
	return true, ss[i].until
}

// gaps returns the ranges before until that the spans do not cover.
func (ss spans) gaps(until int64) []span {
	gaps := make([]span, 0, len(ss)+1)
	from := -wall.Never
	for _, s := range ss {
		gaps = append(gaps, span{from, s.from})
		from = s.until
	}
	return append(gaps, span{from, until})
}
