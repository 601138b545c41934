package schedule

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/wall"
)

// Moves records the nominal times that on_excluded has carried across a position
// on a schedule. Stored with the position, it lets a calendar be edited without
// repeating or losing any. The zero value records none.
//
// Each range is [from, until) in milliseconds: since the epoch, or since 1970 on
// the wall clock for a schedule that follows it.
type Moves struct {
	// Early holds nominal times after the position that are dealt with.
	Early [][2]int64 `json:"early,omitempty"`
	// Owed holds nominal times up to the position that are still to come.
	Owed [][2]int64 `json:"owed,omitempty"`
}

// IsZero reports whether nothing has been moved across the position.
func (m Moves) IsZero() bool { return len(m.Early) == 0 && len(m.Owed) == 0 }

// A resumption is what sets a resumed schedule apart from its base.
type resumption struct {
	base    *Schedule
	at      int64
	moves   Moves
	done    spans // the points that are dealt with
	catchUp bool  // nominal times whose place is past come as one, just after at
}

func (s *Schedule) base() *Schedule {
	if s.resumed == nil {
		return s
	}
	return s.resumed.base
}

func (s *Schedule) done() spans {
	if s.resumed == nil {
		return nil
	}
	return s.resumed.done
}

// Moves gives the nominal times that have been moved across at, given that all
// times up to and including it are dealt with.
func (s *Schedule) Moves(at time.Time) Moves {
	r, t := s.resumed, toMillis(at)
	switch {
	case r == nil && s.spec.onExcluded == skip:
		return Moves{}
	case r != nil && t <= r.at:
		return r.moves
	}
	cut := s.position(t + 1)
	var early, owed []span
	if r != nil {
		for _, e := range r.moves.Early {
			early = append(early, span{max(e[0], cut), e[1]})
		}
	}
	if s.spec.onExcluded != skip {
		s.crossings(t, func(positions []int64, length int64) {
			for _, p := range positions {
				if s.spec.onExcluded == earlier {
					early = s.appendPoints(early, max(p, cut), p+length)
				} else {
					owed = s.appendPoints(owed, p, min(p+length, cut))
				}
			}
		})
	}
	return Moves{Early: s.base().ranges(early), Owed: s.base().ranges(owed)}
}

func (s *Schedule) appendPoints(to []span, from, until int64) []span {
	if from < until && s.nextPoint(from) < until {
		return append(to, span{from, until})
	}
	return to
}

// ranges covers the points that the spans cover, and no others, as briefly as it can.
func (s *Schedule) ranges(all []span) (ranges [][2]int64) {
	for _, part := range merge(all) {
		first := s.nextPoint(part.from)
		switch last := len(ranges) - 1; {
		case first >= part.until:
		case last >= 0 && s.nextPoint(ranges[last][1]) == first:
			ranges[last][1] = part.until
		default:
			ranges = append(ranges, [2]int64{first, part.until})
		}
	}
	return ranges
}

// Resume gives the schedule from the position at on. m is what [Schedule.Moves]
// gave for that position, perhaps under another calendar or on_excluded.
//
// A nominal time that is dealt with does not come again, and one that the
// calendar now skips is gone. Any other comes once. If its place is past, it comes
// a millisecond after at, unless it has just been moved back onto a time that is
// dealt with. Before the first load nothing is dealt with, so nothing changes.
func (s *Schedule) Resume(at time.Time, m Moves) *Schedule {
	s = s.base()
	t := toMillis(at)
	if t < s.loaded || m.IsZero() && s.spec.onExcluded == skip {
		return s
	}
	cut := s.position(t + 1)
	done := gapsBetween(m.Owed, cut)
	for _, e := range m.Early {
		done = append(done, span{e[0], e[1]})
	}
	resumed := *s
	resumed.resumed = &resumption{base: s, at: t, moves: m, done: merge(done)}
	resumed.resumed.catchUp = s.owesPast(m.Owed, t) || s.spec.onExcluded == earlier && resumed.strands(t)
	return &resumed
}

// gapsBetween gives all before until that the ranges, which are in order, leave out.
func gapsBetween(ranges [][2]int64, until int64) []span {
	gaps, from := make([]span, 0, len(ranges)+1), -wall.Never
	for _, r := range ranges {
		gaps, from = append(gaps, span{from, r[0]}), r[1]
	}
	return append(gaps, span{from, until})
}

// owesPast reports whether any of the owed points now has its place at or before at.
func (s *Schedule) owesPast(owed [][2]int64, at int64) bool {
	if len(owed) == 0 {
		return false
	}
	only := *s
	only.from, only.until = max(s.from, owed[0][0]), min(s.until, owed[len(owed)-1][1])
	only.resumed = &resumption{at: wall.First, done: merge(gapsBetween(owed, wall.Never))}
	return only.next(wall.First, at+1) != wall.Never
}

// strands reports whether a point still to come is moved back to at or before,
// where no point that is dealt with lands.
func (s *Schedule) strands(at int64) (stranded bool) {
	s.crossings(at, func(positions []int64, length int64) {
		var toCome, dealtWith []int64
		for _, p := range positions {
			if wait := s.nextPoint(p) - p; wait < length {
				toCome = append(toCome, wait)
			} else {
				dealtWith = append(dealtWith, s.base().nextPoint(p)-p)
			}
		}
		for _, wait := range toCome {
			stranded = stranded || !slices.Contains(dealtWith, wait)
		}
	})
	return stranded
}
